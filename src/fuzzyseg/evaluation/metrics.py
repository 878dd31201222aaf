"""Compare a mask with its reference, in two or three dimensions."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fuzzyseg.stages.fields import Mask
from fuzzyseg.stages.raster import window_around

#: Up to this many pairs of border points, measuring them all is quicker than a tree.
_MOST_PAIRS = 2_000_000


def overlap(found: Mask, reference: Mask) -> dict[str, float]:
    """Dice, IoU and the four pixel counts. The ratios are NaN where both masks are empty."""
    both = int(np.count_nonzero(found & reference))
    extra, missed = int(np.count_nonzero(found)) - both, int(np.count_nonzero(reference)) - both
    union = both + extra + missed
    return {
        "dice": 2 * both / (union + both) if union else math.nan,
        "iou": both / union if union else math.nan,
        "tp_px": both,
        "fp_px": extra,
        "fn_px": missed,
        "tn_px": found.size - union,
    }


def hd95(found: Mask, reference: Mask, spacing: Sequence[float] | None = None) -> float:
    """The larger of the two directed 95th percentiles of the distances between the masks' borders.

    It is in the units of ``spacing``, one value for each axis, or else in pixels. A missed lesion gets the
    image's diagonal, and an empty reference NaN.
    """
    scale = np.ones(found.ndim) if spacing is None else np.array(spacing, float)
    if not reference.any():
        return math.nan
    if not found.any():
        return diagonal(found.shape, spacing)
    return max(
        _percentile_95(distances)
        for distances in _nearest(border_points(found), border_points(reference), scale)
    )


def diagonal(shape: Sequence[int], spacing: Sequence[float] | None = None) -> float:
    return math.hypot(*np.multiply(shape, spacing or 1))


def _nearest(first: NDArray, second: NDArray, scale: NDArray) -> list[NDArray]:
    """From each point to the nearest of the other set, both ways."""
    first, second = first - first[0], second - first[0]
    norms = [(points * points).sum(axis=1) for points in (first, second)]
    # Single precision is exact for whole numbers below 2**24.
    if len(first) * len(second) <= _MOST_PAIRS and np.ptp(scale) == 0 and max(map(np.max, norms)) < 2**22:
        left = np.column_stack([first, norms[0], np.ones(len(first))]).astype(np.float32)
        right = np.column_stack([-2 * second, np.ones(len(second)), norms[1]]).astype(np.float32)
        squared = left @ right.T
        return [np.sqrt(squared.min(axis=axis), dtype=float) * scale[0] for axis in (1, 0)]
    from scipy.spatial import KDTree

    # Balanced, tight trees with small leaves are twice as slow where the two borders lie far apart.
    trees = (KDTree(to * scale, 64, compact_nodes=False, balanced_tree=False) for to in (second, first))
    return [tree.query(start * scale)[0] for tree, start in zip(trees, (first, second), strict=True)]


def _percentile_95(values: NDArray) -> float:
    """As numpy.percentile, without its overhead."""
    return float(np.interp(0.95 * (len(values) - 1), np.arange(len(values)), np.sort(values)))


def border_points(mask: Mask) -> NDArray[np.intp]:
    """The indices of the mask's pixels that share a side with the background or the image's edge."""
    window = window_around(mask if mask.ndim == 2 else mask.max(axis=0))
    mask, starts = mask[..., *window], [0] * (mask.ndim - 2) + [side.start for side in window]
    inner = (slice(1, -1),) * mask.ndim
    enclosed = np.zeros(mask.shape, bool)
    enclosed[inner] = True
    for axis in range(mask.ndim):
        for side in (slice(None, -2), slice(2, None)):
            enclosed[inner] &= mask[(*inner[:axis], side, *inner[axis + 1 :])]
    return np.stack(np.unravel_index(np.flatnonzero(mask & ~enclosed), mask.shape), axis=1) + starts
