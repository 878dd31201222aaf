"""Compare a mask with its reference, in two or three dimensions."""

import hashlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzyseg.evaluation.surfaces import border_points, distances_to
from fuzzyseg.stages.fields import Mask
from fuzzyseg.stages.link import Finding, numbered, solids_in
from fuzzyseg.stages.regions import regions

SURFACE_MEASURES = ("hd95", "assd", "surface_dice")
#: A found lesion and a true one are the same from this overlap on. How well it is outlined is measured apart.
LEAST_IOU = 0.1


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
    ours, theirs, scale = border_points(found), border_points(reference), spacing or [1] * found.ndim
    if not len(theirs):
        return dict.fromkeys(SURFACE_MEASURES, math.nan)
    if not len(ours):
        return dict.fromkeys(SURFACE_MEASURES, diagonal(found.shape, spacing)) | {"surface_dice": 0.0}
    directed = distances_to(theirs, ours, scale), distances_to(ours, theirs, scale)
    distances = np.concatenate(directed)
    return {
        "hd95": max(map(_percentile_95, directed)),
        "assd": float(distances.mean()),
        "surface_dice": int(np.count_nonzero(distances <= tolerance * (1 + 1e-9))) / len(distances),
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
    codes, shared = np.unique(first[both].astype(np.int64) << 16 | second[both], return_counts=True)
    pairs = np.array(np.divmod(codes, 1 << 16))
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


def compare(
    found: Mask, reference: Mask, spacing: Sequence[float] | None, tolerance: float
) -> tuple[dict[str, Any], list[bool]]:
    """Every score of a picture or a volume, and whether each of its lesions is a true one."""
    matched, lesions = match_lesions(found, reference)
    row: dict[str, Any] = overlap(found, reference) | surface_measures(found, reference, spacing, tolerance)
    row |= {"hd95_unit": "mm" if spacing else "px"}
    row |= {"reference_lesions": lesions, "true_lesions": sum(matched), "false_lesions": matched.count(False)}
    return row if lesions else row | {"dice": math.nan, "iou": math.nan}, matched


def mask_id(mask: Mask) -> str:
    """The name by which a verdict knows a mask."""
    return "m" + hashlib.sha256(repr(mask.shape).encode() + np.packbits(mask).tobytes()).hexdigest()[:16]


def diagonal(shape: Sequence[int], spacing: Sequence[float] | None = None) -> float:
    return math.hypot(*np.multiply(shape, spacing or 1))


def _percentile_95(values: NDArray) -> float:
    """As numpy.percentile, without its overhead."""
    return float(np.interp(0.95 * (len(values) - 1), np.arange(len(values)), np.sort(values)))
