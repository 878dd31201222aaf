"""Pick the tumour among the clusters' regions, which Vianney-Kinani et al. leave to a specialist."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from annotated_types import Ge, Interval

from fuzzyseg.stages.assisted.picked import on_grid, picked_cluster
from fuzzyseg.stages.fields import Floats, Image, Mask, Point, Table
from fuzzyseg.stages.raster import (
    Contour,
    depth_inside,
    distance_to,
    grow,
    paint,
    shrink,
    signed_distance,
    trace,
    where_grey,
)

#: Regions are compared on a picture of this size.
_COARSE = 160
#: Bridges of these half-widths, as shares of the brain's side, are cut in turn.
_BRIDGES = np.array([0.01, 0.015, 0.025, 0.04, 0.06, 0.09])
#: In coarse pixels from a region: the ring that it is compared with, and the band that should be brain.
_RING, _BAND = 3, (2, 8)
#: A grey within this share of the area's median is taken for brain tissue.
_TISSUE = 0.25


class Tumour(NamedTuple):
    mask: Mask
    membership: Floats
    #: The best region's prominence, whether or not it reached the threshold.
    confidence: float


def prominent_region(
    image: Image,
    original: Image,
    classes: Table,
    memberships: Floats,
    area: Mask | None = None,
    seed: Point | None = None,
    cluster: int | None = None,
    *,
    threshold: Annotated[float, Ge(0), "The least prominence of a tumour; 0 always picks a region."] = 0.06,
    size_weight: Annotated[float, Interval(ge=0, le=4), "Power of a region's width in its prominence."] = 1.5,
) -> Tumour:
    """Take the brightest cluster, and keep its most prominent region, or none if that is too faint.

    Prominence is contrast with the surroundings, times roundness squared, times a power of the width, times
    the share of brain tissue around it, which fat in the orbits and the neck lacks. Holes are filled first, as
    a tumour may enhance only at its rim. A person's ``cluster`` replaces the brightest one. With a ``seed``,
    only regions under it compete, of its own cluster too. Both lift the threshold, and a dark region may win.
    """
    area = np.ones(image.shape, bool) if area is None else area
    brightest = int(classes.max())
    picked = picked_cluster(image, classes, seed, cluster)
    choices = [brightest] if picked is None else [picked] if cluster else sorted({picked, brightest})
    greys = shrink(original, _COARSE)
    inside = greys[shrink(area, _COARSE)]
    side, tissue = np.sqrt(inside.size), _quantile(inside, 0.5)
    point = seed and on_grid(seed, image.shape, greys.shape)

    best, winner = 0.0, None
    for choice in choices:
        members = where_grey(image, classes == choice) & area
        for core, reach in _cores(shrink(members, _COARSE), side):
            if point and signed_distance(core, point) < -reach:
                continue
            within, ring, band = _greys_around(core, reach, greys)
            if not band.size or not ring.size:
                continue
            grey = _quantile(within, 0.5)
            if picked is None:
                # Against the ring's upper quartile, so that lying beside air or bone is no contrast.
                in_brain = np.count_nonzero(np.abs(band - float(tissue)) < _TISSUE * tissue) / band.size
                contrast = _contrast(grey, _quantile(ring, 0.75)) * float(in_brain)
            else:
                contrast = abs(_contrast(grey, _quantile(ring, 0.5)))
            size, perimeter = within.size, cv2.arcLength(core, True) + 2 * np.pi * (reach + 0.5)
            roundness = min(4 * np.pi * size / perimeter**2, 1)
            # Scaled so that a region of a tenth of the brain's width scores its plain contrast.
            prominence = contrast * roundness**2 * (10 * np.sqrt(size) / side) ** size_weight
            if prominence > best:
                best, winner = float(prominence), (choice, core, reach)
    if winner is None or (picked is None and best < threshold):
        return Tumour(np.zeros(image.shape, bool), memberships[brightest], best)
    choice, core, reach = winner
    return Tumour(grow(paint([core], greys.shape), reach + 0.5, image.shape), memberships[choice], best)


def _cores(members: Mask, side: float) -> Iterator[tuple[Contour, float]]:
    """What is left of each region when a layer is peeled off, and that layer's thickness."""
    holes = [hole for hole in trace(~members, nested=True) if len(hole) < side]
    thickness = depth_inside(members | paint(holes, members.shape))
    for reach in _BRIDGES * side:
        yield from ((core, reach) for core in trace(thickness > reach) if len(core) > 1 or reach >= 2)


def _greys_around(core: Contour, reach: float, greys: Image) -> tuple[Image, Image, Image]:
    """The greys of the region that a core grows back to, of its ring and of its band."""
    margin = int(reach) + _BAND[1] + 2
    start = np.maximum(core.min(axis=0) - margin, 0)
    stop = core.max(axis=0) + margin + 1
    greys = greys[start[1] : stop[1], start[0] : stop[0]]
    beyond = distance_to(paint([core - start], greys.shape)) - (reach + 0.5)
    ring, band = ((beyond > near) & (beyond <= far) for near, far in ((0, _RING), _BAND))
    return greys[beyond <= 0], greys[ring], greys[band]


def _quantile(greys: Image, share: float) -> int:
    return int(np.sort(greys, kind="stable")[int(share * greys.size)]) if greys.size else 0


def _contrast(grey: int, around: int) -> float:
    return (grey - around) / max(grey + around, 1)
