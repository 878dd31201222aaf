"""Compare a mask with its reference, in two or three dimensions."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fuzzyseg.stages.fields import Mask
from fuzzyseg.stages.link import Finding, numbered, solids_in
from fuzzyseg.stages.raster import window_around
from fuzzyseg.stages.regions import regions

SURFACE_MEASURES = ("hd95", "assd", "surface_dice")
#: A found lesion and a true one are the same from this overlap on. How well it is outlined is measured apart.
LEAST_IOU = 0.1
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


def surface_measures(
    found: Mask, reference: Mask, spacing: Sequence[float] | None = None, tolerance: float = 2
) -> dict[str, float]:
    """From the distances between the masks' border pixels, in the units of ``spacing`` (by axis) or else in pixels.

    ``hd95`` is the larger of the two directed 95th percentiles, ``assd`` the mean of all distances, and
    ``surface_dice`` the share of them within ``tolerance``. A missed lesion lies the image's diagonal away, and an
    empty reference gives NaN.
    """
    if not reference.any():
        return dict.fromkeys(SURFACE_MEASURES, math.nan)
    if not found.any():
        return dict.fromkeys(SURFACE_MEASURES, diagonal(found.shape, spacing)) | {"surface_dice": 0.0}
    scale = np.ones(found.ndim) if spacing is None else np.array(spacing, float)
    directed = _nearest(border_points(found), border_points(reference), scale)
    distances = np.concatenate(directed)
    return {
        "hd95": max(map(_percentile_95, directed)),
        "assd": float(distances.mean()),
        "surface_dice": np.count_nonzero(distances <= tolerance * (1 + 1e-9)) / len(distances),
    }


def match_lesions(found: Mask, reference: Mask, least_iou: float = LEAST_IOU) -> tuple[list[bool], int]:
    """Whether each found lesion, from the largest, has a partner in the reference; and the reference's lesions.

    Pairs are one to one, and the best overlaps pair first.
    """
    ours, theirs = (
        [[Finding(0, region, 0)] for region in regions(mask)] if mask.ndim == 2 else solids_in(list(mask))
        for mask in (found, reference)
    )
    if min(len(ours), len(theirs)) == 0:
        return [False] * len(ours), len(theirs)
    if len(ours) == len(theirs) == 1:
        return [overlap(found, reference)["iou"] >= least_iou], 1
    shape = (1, *found.shape)[-3:]
    first, second = (numbered(solids, shape).ravel() for solids in (ours, theirs))
    both = np.flatnonzero(found & reference)
    pairs, shared = np.unique([first[both], second[both]], axis=1, return_counts=True)
    sizes = [np.bincount(labels[mask.ravel()]) for labels, mask in ((first, found), (second, reference))]
    ious = shared / (sizes[0][pairs[0]] + sizes[1][pairs[1]] - shared)
    matched, taken = [False] * len(ours), set()
    for one, other in pairs.T[
        np.argsort(-ious, kind="stable")[: np.count_nonzero(ious >= least_iou)]
    ].tolist():
        if not matched[one - 1] and other not in taken:
            matched[one - 1] = True
            taken.add(other)
    return matched, len(theirs)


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
