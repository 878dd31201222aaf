"""Link the findings of a volume's slices into lesions in three dimensions."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from annotated_types import Interval
from numpy.typing import NDArray

from fuzzyseg.stages.fields import Mask, Point, Spacing
from fuzzyseg.stages.regions import Region, regions


class Linked(NamedTuple):
    """Like every field of this stage, each is a list with an item for each slice."""

    #: Without its unsupported findings.
    mask: list[Mask]
    #: The lesions that the slice cuts: `lesion` (from 1, largest first), `voxels`, `volume_ml`, and
    #: `first_slice` and `last_slice` (from 1, as in the cases' names), and `confidence`.
    solids: list[list[dict[str, Any]]]


def link(
    mask: Sequence[Mask],
    spacing: Sequence[Spacing | None],
    slice_mm: Sequence[float],
    seed: Sequence[Point | None] = (),
    confidence: Sequence[float | None] = (),
    peaks: Sequence[list[list[float]] | None] = (),
    *,
    min_slices: Annotated[int, Interval(ge=1, le=100), "The fewest slices that a lesion must span."] = 2,
    min_mm: Annotated[float, Interval(ge=0, le=100), "The least depth of the slices that it spans."] = 0.0,
    min_ml: Annotated[float, Interval(ge=0, le=100), "Its least volume, where the spacing is known."] = 0.0,
) -> Linked:
    """Join findings that overlap in neighbouring slices, and drop lesions that span too few.

    A specificity of 0.95 a slice would flag nearly every healthy head, but false findings seldom repeat in
    the same place. The price is a true lesion thinner than `min_slices` slices. A volume with fewer slices
    than that keeps what spans all of them, and one with a seed keeps all. `volume_ml` is None without a spacing.
    A lesion's confidence is the locator's, or else the mean of its slices'.
    """
    linked, count = Linked(list(mask), [[] for _ in mask]), 0
    dropped: dict[int, list[Finding]] = {}
    fewest = min(max(min_slices, min_mm / slice_mm[0]), len(mask))
    for parts in solids_in(mask):
        first, last, voxels = parts[0].slice, parts[-1].slice, sum(part.pixels for part in parts)
        volume_ml = voxels * math.prod(spacing[0]) * slice_mm[0] / 1000 if spacing[0] else None
        if (last - first + 1 < fewest or (volume_ml or min_ml) < min_ml) and not any(seed):
            for part in parts:
                dropped.setdefault(part.slice, []).append(part)
            continue
        count += 1
        solid = {"lesion": count, "voxels": voxels, "volume_ml": volume_ml}
        solid["confidence"] = _confidence(parts, confidence, peaks)
        for solids in linked.solids[first : last + 1]:
            solids.append(solid | {"first_slice": first + 1, "last_slice": last + 1})

    for index, parts in dropped.items():
        linked.mask[index] = kept = mask[index].copy()
        for part in parts:
            kept[part.region.box] &= ~part.region.pixels
    return linked


class Finding(NamedTuple):
    """One region of one slice."""

    slice: int
    region: Region
    pixels: int


def _confidence(
    parts: Sequence[Finding], of_slices: Sequence[float | None], peaks: Sequence[list[list[float]] | None]
) -> float | None:
    held = [
        confidence
        for part in parts
        for x, y, confidence in (peaks and peaks[part.slice]) or ()
        if all(side.start <= at < side.stop for at, side in zip((y, x), part.region.box, strict=True))
    ]
    own = [value for value in of_slices[parts[0].slice : parts[-1].slice + 1] if value is not None]
    return max(held) if held else sum(own) / len(own) if own else None


def solids_in(masks: Sequence[Mask]) -> list[list[Finding]]:
    """The findings of each lesion, slice by slice; the largest lesion first."""
    findings, overlaps = _findings(masks)
    members: dict[int, list[Finding]] = {}
    for root, finding in zip(_join(len(findings), overlaps), findings, strict=True):
        members.setdefault(root, []).append(finding)
    return sorted(members.values(), key=lambda parts: -sum(part.pixels for part in parts))


def numbered(solids: Sequence[Sequence[Finding]], shape: Sequence[int]) -> NDArray[np.uint16]:
    """A volume that holds each lesion's number."""
    labels = np.zeros(shape, np.uint16)
    for number, parts in enumerate(solids, 1):
        for part in parts:
            labels[part.slice][part.region.box][part.region.pixels] = min(number, 2**16 - 1)
    return labels


def _findings(masks: Sequence[Mask]) -> tuple[list[Finding], list[tuple[int, int]]]:
    """List the findings and the pairs that overlap."""
    findings: list[Finding] = []
    overlaps: list[tuple[int, int]] = []
    # The last slice's findings, counted from 1 there, and the place of its first in the list.
    previous, start = np.zeros(masks[0].shape, np.int32), 0
    for index, mask in enumerate(masks):
        end = len(findings)
        for region in regions(mask):
            under = previous[region.box][region.pixels]
            touched = start + np.flatnonzero(np.bincount(under)[1:])
            overlaps += [(other, len(findings)) for other in touched.tolist()]
            findings.append(Finding(index, region, under.size))
        for finding in findings[start:end]:
            previous[finding.region.box] = 0
        for number, finding in enumerate(findings[end:], 1):
            previous[finding.region.box][finding.region.pixels] = number
        start = end
    return findings, overlaps


def _join(count: int, pairs: list[tuple[int, int]]) -> list[int]:
    """Name each item's group by one of its members (union-find)."""
    parents = list(range(count))

    def root(item: int) -> int:
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    for first, second in pairs:
        parents[root(second)] = root(first)
    return [root(item) for item in range(count)]
