"""Link the findings of a volume's slices into lesions in three dimensions."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import cv2
import numpy as np
from annotated_types import Interval
from numpy.typing import NDArray

from fuzzyseg.stages.fields import Mask, Spacing


class Linked(NamedTuple):
    """The lesions of a volume."""

    #: Each slice without its unsupported findings. A slice that lost nothing is the input's own array.
    masks: list[Mask]
    #: Largest first: `lesion` (from 1), `voxels`, `volume_ml`, `first_slice`, `last_slice` (from 0).
    lesions: list[dict[str, Any]]
    #: For each slice, the x and y of one pixel of every finding that was kept, and its `lesion`.
    findings: list[list[tuple[int, int, int]]]

    def labels(self, index: int) -> NDArray[np.int32]:
        """One slice with each pixel's `lesion`, or 0. Made on demand, as a whole volume would be large."""
        labels = -self.masks[index].astype(np.int32)
        for x, y, lesion in self.findings[index]:
            cv2.floodFill(labels, None, (x, y), lesion, flags=8)
        return labels


def link(
    masks: Sequence[Mask],
    spacing: Spacing | None = None,
    slice_mm: float | None = None,
    *,
    min_slices: Annotated[int, Interval(ge=1, le=100), "The fewest slices that a lesion must span."] = 2,
) -> Linked:
    """Join findings that overlap in neighbouring slices, and drop lesions that span too few.

    A specificity of 0.95 a slice would flag nearly every healthy head, but false findings seldom repeat in
    the same place. The price is a true lesion thinner than `min_slices` slices. A volume with fewer slices
    than that keeps what spans all of them. `volume_ml` is None unless both spacings are known.
    """
    findings, overlaps = _findings(masks)
    roots = _join(len(findings), overlaps)
    members: dict[int, list[Finding]] = {}
    for root, finding in zip(roots, findings, strict=True):
        members.setdefault(root, []).append(finding)

    linked = Linked(list(masks), [], [[] for _ in masks])
    dropped: dict[int, list[Finding]] = {}
    for parts in sorted(members.values(), key=lambda parts: -sum(part.pixels for part in parts)):
        first, last = parts[0].slice, parts[-1].slice
        if last - first + 1 < min(min_slices, len(masks)):
            for part in parts:
                dropped.setdefault(part.slice, []).append(part)
            continue
        number, voxels = len(linked.lesions) + 1, sum(part.pixels for part in parts)
        volume_ml = voxels * spacing[0] * spacing[1] * slice_mm / 1000 if spacing and slice_mm else None
        linked.lesions.append(
            {
                "lesion": number,
                "voxels": voxels,
                "volume_ml": volume_ml,
                "first_slice": first,
                "last_slice": last,
            }
        )
        for part in parts:
            linked.findings[part.slice].append((part.x, part.y, number))

    for index, parts in dropped.items():
        kept = np.array(masks[index], np.uint8, order="C")
        for part in parts:
            cv2.floodFill(kept, None, (part.x, part.y), 0, flags=8)
        linked.masks[index] = kept.view(np.bool_)
    return linked


class Finding(NamedTuple):
    """One region of one slice, known by one of its pixels."""

    slice: int
    x: int
    y: int
    pixels: int


def _findings(masks: Sequence[Mask]) -> tuple[list[Finding], list[tuple[int, int]]]:
    """List the findings and the pairs that overlap. Only two slices' labels are held at once."""
    findings: list[Finding] = []
    overlaps: list[tuple[int, int]] = []
    previous, previous_start = None, 0
    for index, mask in enumerate(masks):
        if not mask.any():
            previous = None
            continue
        count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
        start = len(findings) - 1
        for label, (x, y, width, _, pixels) in enumerate(stats[1:].tolist(), start=1):
            findings.append(Finding(index, x + int((labels[y, x : x + width] == label).argmax()), y, pixels))
        if previous is not None:
            shared = mask & (previous > 0)
            pairs = np.unique(previous[shared].astype(np.int64) * count + labels[shared])
            overlaps += [(previous_start + pair // count, start + pair % count) for pair in pairs.tolist()]
        previous, previous_start = labels, start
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
