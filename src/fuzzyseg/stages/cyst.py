"""Kim et al.'s choice of the cyst among the darkest cluster's regions (section 3)."""

from typing import Annotated, Literal, NamedTuple

import cv2
import numpy as np
from annotated_types import Interval

from fuzzyseg.stages.fields import Floats, Image, Mask, Point, Table
from fuzzyseg.stages.picked import picked_cluster
from fuzzyseg.stages.raster import Contour, dilate, erode, nearest_contour, paint, trace, window_around
from fuzzyseg.stages.spline import bright_line

Share = Annotated[float, Interval(ge=0, le=1)]


class Cyst(NamedTuple):
    mask: Mask
    membership: Floats


def upper_centre(
    image: Image,
    classes: Table,
    memberships: Floats,
    area: Mask | None = None,
    seed: Point | None = None,
    cluster: int | None = None,
    *,
    expansion: Annotated[
        float, Interval(ge=0, le=0.1), "Growth of the bright area, as a share of the scanned area's side."
    ] = 0.01,
    smallest: Annotated[Share, "Least size of a cyst, as a share of the scanned area."] = 0.004,
    largest: Annotated[Share, "Greatest size of a cyst, as a share of the scanned area."] = 0.75,
    rim: Annotated[Share, "Greatest share of a cyst's outline that may lie on the area's rim."] = 0.3,
    depth: Annotated[Share, "Depth of the upper centre, as a share of the scanned area's height."] = 0.3,
    bound: Annotated[
        Literal["none", "above", "below"], "Search only above or below a spline along the brightest tissue."
    ] = "none",
) -> Cyst:
    """Take the darkest cluster, expand the bright area, trace contours, drop regions of the wrong size, and
    keep the one nearest the upper centre. The expansion is then undone on that region.

    The paper's 10% size limit would delete most real cysts. The rim limit is an addition: it drops shadows
    and the probe's footprint. A person's ``seed`` or ``cluster`` replaces the upper centre or the darkest
    cluster, and a seed lifts the limits.
    """
    area = np.ones(image.shape, bool) if area is None else area
    size = int(np.count_nonzero(area))
    radius = round(expansion * np.sqrt(size))
    last = picked_cluster(image, classes, seed, cluster, radius) or 0
    membership = np.minimum(memberships[: last + 1].sum(axis=0), 1)
    dark = cv2.LUT(image, (classes <= last).view(np.uint8)).view(bool) & area
    if bound != "none":
        dark &= (np.arange(len(image))[:, None] < bright_line(image, area)) == (bound == "above")

    contours = trace(erode(dark, radius))
    if seed is None:
        contours = [
            contour
            for contour in contours
            if smallest * size <= _size_before_expansion(contour, radius) <= largest * size
            and _share_on_rim(contour, area, radius + 2) <= rim
        ]
    if not contours:
        return Cyst(np.zeros(image.shape, bool), membership)
    rows, columns = window_around(area)
    centre = (columns.start + columns.stop) // 2, round(rows.start + depth * (rows.stop - rows.start))
    mask = paint([nearest_contour(contours, seed or centre)], image.shape)
    window = window_around(mask, radius)
    mask[window] = dilate(mask[window], radius) & area[window]
    return Cyst(mask, membership)


def _size_before_expansion(contour: Contour, radius: int) -> float:
    """Steiner's formula for a region grown by a disc."""
    return cv2.contourArea(contour) + len(contour) * (radius + 0.5) + np.pi * radius**2


def _share_on_rim(contour: Contour, area: Mask, reach: int) -> float:
    """The share of a contour's points that lie within reach of the edge of the area or the image."""
    x, y = (contour + reach * np.array([[[1, 0]], [[-1, 0]], [[0, 1]], [[0, -1]]])).T
    inside = area[y.clip(0, area.shape[0] - 1), x.clip(0, area.shape[1] - 1)]
    inside &= (x >= 0) & (y >= 0) & (x < area.shape[1]) & (y < area.shape[0])
    return 1 - float(inside.all(axis=1).mean())
