"""What stands in for a stage that a method leaves out but cannot do without."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from annotated_types import Interval

from fuzzyseg.stages.clusters import Clusters, crisp_clusters, stretched_greys
from fuzzyseg.stages.fields import LEVELS, Floats, Image, Mask, Table
from fuzzyseg.stages.raster import where_grey


class WholeCluster(NamedTuple):
    mask: Mask
    membership: Floats


def even_bands(
    table: Table | None = None, *, clusters: Annotated[int, Interval(ge=2, le=64), "Number of bands."] = 4
) -> Clusters:
    """No clustering: bands of grey of equal width."""
    width = LEVELS / clusters
    return crisp_clusters((np.arange(clusters) + 0.5) * width, stretched_greys(table) // width)


def whole_cluster(
    image: Image,
    classes: Table,
    memberships: Floats,
    area: Mask | None = None,
    *,
    which: Annotated[Literal["darkest", "brightest"], "The cluster to take."] = "darkest",
) -> WholeCluster:
    """No choice among regions: every pixel of one cluster."""
    index = 0 if which == "darkest" else int(classes.max())
    mask = where_grey(image, classes == index)
    return WholeCluster(mask if area is None else mask & area, memberships[index])
