"""The assisted protocol: a person picks a cluster, by its number or by a point."""

import numpy as np

from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Image, Point, Table


def picked_cluster(
    image: Image, classes: Table, seed: Point | None, cluster: int | None, radius: int
) -> int | None:
    """The index of the numbered cluster, or else of the median grey around the seed; None when unassisted."""
    if cluster is not None:
        if not 1 <= cluster <= classes.max() + 1:
            raise InputError(f"cluster {cluster} was picked, but there are {classes.max() + 1} clusters")
        return cluster - 1
    if seed is None:
        return None
    x, y = seed
    around = image[max(y - radius, 0) : y + radius + 1, max(x - radius, 0) : x + radius + 1]
    return int(classes[int(np.median(around))])
