"""Kim et al.'s choice of the cyst among the darkest cluster's regions (section 3)."""

import math
from typing import Annotated, Literal, NamedTuple

import cv2
import numpy as np
from annotated_types import Interval

from fuzzyseg.stages.assisted.picked import on_grid, picked_cluster
from fuzzyseg.stages.borders import cores, without_specks
from fuzzyseg.stages.fields import Floats, Image, Mask, Point, Table
from fuzzyseg.stages.flow import without_vessels
from fuzzyseg.stages.raster import (
    Contour,
    depth_inside,
    grow,
    paint,
    shrink,
    signed_distance,
    where_grey,
    window_around,
)
from fuzzyseg.stages.spline import bright_line

Share = Annotated[float, Interval(ge=0, le=1)]

#: Regions are sorted out on a picture of this size, so that the settings hold at any resolution.
_COARSE = 192
#: In a screenshot, the scan spans less than this share of the picture.
_SMALL_SCAN = 0.6
#: Bright objects with an outline shorter than this share of the area's side are noise, such as calipers.
_SPECK = 0.3


class Cyst(NamedTuple):
    mask: Mask
    membership: Floats


class _Candidate(NamedTuple):
    contour: Contour
    #: How far the bright area had been expanded when the region was accepted.
    reach: float
    size: float


def upper_centre(
    image: Image,
    classes: Table,
    memberships: Floats,
    area: Mask | None = None,
    seed: Point | None = None,
    cluster: int | None = None,
    flow: Mask | None = None,
    *,
    expansion: Annotated[
        float, Interval(ge=0, le=0.1), "Growth of the bright area in a round, as a share of the area's side."
    ] = 0.012,
    rounds: Annotated[int, Interval(ge=1, le=100), "Rounds of expansion for regions that fail a limit."] = 8,
    smallest: Annotated[Share, "Least size of a cyst, as a share of the scanned area."] = 0.003,
    largest: Annotated[Share, "Greatest size of a cyst, as a share of the scanned area."] = 0.8,
    rim: Annotated[Share, "Greatest share of a cyst's outline that may lie on the area's rim."] = 0.25,
    solidity: Annotated[Share, "Least share of its convex hull that a cyst fills."] = 0.6,
    depth: Annotated[Share, "Depth of the upper centre, as a share of the scanned area's height."] = 0.25,
    size_weight: Annotated[Share, "Distance to the upper centre is divided by size to this power."] = 0.25,
    bound: Annotated[
        Literal["none", "above", "below"], "Search only above or below a spline along the brightest tissue."
    ] = "none",
) -> Cyst:
    """Take the darkest cluster, drop bright specks, expand the bright area, trace contours, drop regions of
    the wrong size, and keep the one nearest the upper centre. The expansion is then undone on that region.

    The paper does not say how far to expand. Here it goes on for regions that are too large, too ragged or
    on the rim, which parts a cyst from a shadow. The paper's 10% size limit would delete most real cysts.
    A person's ``seed`` or ``cluster`` replaces the upper centre or the darkest cluster.
    """
    area = np.ones(image.shape, bool) if area is None else area
    last = picked_cluster(image, classes, seed, cluster) or 0
    membership = np.minimum(memberships[: last + 1].sum(axis=0), 1)
    dark = where_grey(image, classes <= last) & area
    if bound != "none":
        dark &= (np.arange(len(image))[:, None] < bright_line(image, area)) == (bound == "above")

    frame, mask = _frame(area), np.zeros(image.shape, bool)
    dark, area = shrink(dark[frame], _COARSE), shrink(area[frame], _COARSE)
    side = math.sqrt(np.count_nonzero(area))
    thickness = np.ascontiguousarray(depth_inside(without_specks(dark, _SPECK * side)))
    point = seed and on_grid(
        (seed[0] - frame[1].start, seed[1] - frame[0].start), mask[frame].shape, dark.shape
    )
    from_rim = np.ascontiguousarray(depth_inside(area))
    accepted, refused = [], []
    for reach in (max(expansion * side, 0.5) * turn for turn in range(1, rounds + 1)):
        points, facts = cores(thickness, reach, from_rim)
        if not len(facts):
            break
        for start, length, doubled, on_rim in facts[::-1].tolist():
            core = doubled / 2
            # Steiner's formula gives the size before the expansion.
            size = core + length * (reach + 0.5) + math.pi * reach**2
            if not (0 if seed else smallest) <= size / side**2 <= largest:
                continue
            contour = points[start : start + length]
            if on_rim <= rim * length and core >= solidity * cv2.contourArea(cv2.convexHull(contour)):
                accepted.append(_Candidate(contour, reach, size))
                cv2.fillPoly(thickness, [contour], 0)
            elif seed:
                refused.append(_Candidate(contour, reach, size))

    if point:
        # A region under the seed wins even if it failed a limit; the smallest has shed most of its shadow.
        ranked = accepted + sorted(refused, key=lambda found: found.size)
        best = min(
            ranked,
            key=lambda found: max(-signed_distance(found.contour, point) - found.reach, 0),
            default=None,
        )
    else:
        rows, columns = window_around(area)
        centre = (columns.start + columns.stop) / 2, rows.start + depth * (rows.stop - rows.start)

        def remoteness(found: _Candidate) -> float:
            middle = np.divide(cv2.sumElems(found.contour[:, None])[:2], len(found.contour))
            # The offset keeps a speck that happens to lie on the centre from winning outright.
            return (math.dist(middle, centre) + 0.1 * side) / found.size**size_weight

        best = min(accepted, key=remoteness, default=None)
    if best is not None:
        mask[frame] = grow(paint([best.contour], dark.shape), best.reach, mask[frame].shape)
    return Cyst(mask if seed else without_vessels(mask, flow), membership)


def _frame(area: Mask) -> tuple[slice, slice]:
    """The whole picture, unless the scan is so small a part of it that the coarse picture would blur the scan."""
    window = window_around(area)
    return window if 0 < max(area[window].shape) < _SMALL_SCAN * max(area.shape) else np.s_[0:, 0:]
