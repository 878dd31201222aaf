"""Compare a mask with its reference, in two or three dimensions."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from fuzzyseg.stages.fields import Mask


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
        return math.hypot(*(found.shape * scale))
    borders = [border_points(mask) * scale for mask in (found, reference)]
    return max(
        float(np.percentile(KDTree(target, balanced_tree=False).query(source)[0], 95))
        for source, target in (borders, borders[::-1])
    )


def border_points(mask: Mask) -> NDArray[np.intp]:
    """The indices of the mask's pixels that share a side with the background or the image's edge."""
    starts = []
    for axis in range(mask.ndim):
        used = np.flatnonzero(mask.any(axis=tuple(other for other in range(mask.ndim) if other != axis)))
        mask = mask[(slice(None),) * axis + (slice(used[0], used[-1] + 1),)]
        starts.append(used[0])
    inner = (slice(1, -1),) * mask.ndim
    enclosed = np.zeros(mask.shape, bool)
    enclosed[inner] = True
    for axis in range(mask.ndim):
        for side in (slice(None, -2), slice(2, None)):
            enclosed[inner] &= mask[(*inner[:axis], side, *inner[axis + 1 :])]
    return np.stack(np.unravel_index(np.flatnonzero(mask & ~enclosed), mask.shape), axis=1) + starts
