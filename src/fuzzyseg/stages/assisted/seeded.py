"""What a seed promises, whatever the method: the mask holds it, and in a volume it stands for one lesion."""

from typing import NamedTuple

import cv2
import numpy as np

from fuzzyseg.stages.assisted.picked import on_grid
from fuzzyseg.stages.fields import Image, Mask, Point
from fuzzyseg.stages.raster import (
    blur,
    depth_inside,
    distance_to,
    paint,
    resize,
    shrink,
    trace,
    window_around,
)

_COARSE = 192
#: A mask that misses its seed by less than this share of its own width is joined to it.
_NEAR = 0.15
#: A grown region covers at most this share of the picture, and fills at least so much of its convex hull.
_LARGEST, _SOLIDITY = 0.3, 0.7


def holding_seed(mask: Mask, original: Image, seed: Point) -> Mask:
    """The mask if it holds the seed or nearly does, and else the region of like greys around the seed."""
    x, y = seed
    if mask[y, x]:
        return mask
    if mask.any():
        points = np.concatenate(trace(mask))
        gaps = np.hypot(*(points - seed).T)
        if gaps.min() <= _NEAR * np.sqrt(np.count_nonzero(mask)):
            # Wide enough to outlast a smoothing of the outline.
            bridge = cv2.convexHull(np.vstack([points[gaps <= 2 * gaps.min() + 3], seed]).astype(np.int32))
            return mask | paint([bridge], mask.shape)
    return grow_from(original, seed)


def grow_from(original: Image, seed: Point) -> Mask:
    """Flood ever more greys from the seed, and keep the compact region with the steepest outline."""
    greys = blur(shrink(original, _COARSE).astype(np.float32), 1.2)
    point = on_grid(seed, original.shape, greys.shape)
    slope = cv2.morphologyEx(greys, cv2.MORPH_GRADIENT, None) / (greys + 30)
    best, merit = None, 0.0
    for reach in np.geomspace(3, 100, 16).tolist():
        for below, above in ((255, reach), (reach, 255), (reach, reach)):
            flooded = np.zeros(np.add(greys.shape, 2), np.uint8)
            flags = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
            count = cv2.floodFill(greys, flooded, point, 0, below, above, flags)[0]
            if not 9 <= count <= _LARGEST * greys.size:
                continue
            (outline,) = trace(flooded[1:-1, 1:-1].view(bool))
            size = cv2.contourArea(outline)
            if (solidity := size / max(cv2.contourArea(cv2.convexHull(outline)), 1)) >= _SOLIDITY:
                steepness = np.median(slope[outline[:, 1], outline[:, 0]])
                if (own := steepness * solidity**2 * size**0.25) > merit:
                    best, merit = outline, own
    mask = (
        np.zeros(original.shape, bool) if best is None else resize(paint([best], greys.shape), original.shape)
    )
    cv2.circle(mask.view(np.uint8), seed, max(original.shape) // 100, 1, cv2.FILLED)
    return mask


class Look(NamedTuple):
    """The median greys of a region and of the tissue around it."""

    inside: float
    around: float


def look_of(mask: Mask, original: Image) -> Look:
    width = max(np.sqrt(np.count_nonzero(mask)) / 4, 2)
    window = window_around(mask, int(width) + 1)
    mask, greys = mask[window], original[window]
    ring = ~mask & (distance_to(mask) <= width)
    return Look(float(np.median(greys[mask])), float(np.median(greys[ring if ring.any() else mask])))


def onwards(start: int, count: int) -> tuple[range, range]:
    """The slices on either side of one, each from the nearest."""
    return range(start + 1, count), range(start - 1, -1, -1)


def next_seed(mask: Mask, original: Image, lesion: Look) -> Point | None:
    """Where a lesion goes on in the next slice: the innermost point under its mask that still has its greys."""
    window = window_around(mask)
    greys = blur(original[window].astype(np.float32), 1)
    alike = mask[window] & (np.abs(greys - lesion.inside) < np.abs(greys - lesion.around))
    if not alike.any():
        return None
    depth = depth_inside(paint(trace(alike), alike.shape))
    row, column = np.unravel_index(depth.argmax(), depth.shape)
    return (window[1].start + int(column), window[0].start + int(row)) if depth.max() > 1.5 else None


def lies_on(mask: Mask, last: Mask) -> bool:
    """Whether a region lies on the last slice's, and has not burst its bounds."""
    size, last_size = np.count_nonzero(mask), np.count_nonzero(last)
    return bool(0 < size <= 3 * last_size and np.count_nonzero(mask & last) >= 0.5 * min(size, last_size))


def continues(mask: Mask, last: Mask, original: Image, lesion: Look) -> bool:
    """Whether a region is the same lesion as the last slice's: on top of it, and standing out as it does."""
    if not lies_on(mask, last):
        return False
    own, contrast = look_of(mask, original), lesion.inside - lesion.around
    stands_out = (own.inside - own.around) * contrast >= 0.35 * contrast**2
    return stands_out and abs(own.inside - lesion.inside) <= abs(own.inside - lesion.around)
