"""Sort the frames of a series or of one file into stacks, each a pass through the body."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from fuzzyseg.data.readers.dicom.frames import SAME_DIRECTION, Frame, frames_of

#: What may differ between frames in one place, each in its functional group.
_DIMENSIONS = (
    ("MREchoSequence", "EffectiveEchoTime"),
    ("MREchoSequence", "EchoTime"),
    ("MRDiffusionSequence", "DiffusionBValue"),
    ("MRImageFrameTypeSequence", "ComplexImageComponent"),
    ("MRImageFrameTypeSequence", "FrameType"),
    ("MRImageFrameTypeSequence", "ImageType"),
    ("FrameContentSequence", "TemporalPositionIndex"),
    ("FrameContentSequence", "TemporalPositionIdentifier"),
    ("CardiacSynchronizationSequence", "NominalCardiacTriggerDelayTime"),
    ("FrameContentSequence", "AcquisitionNumber"),
)
#: Where Siemens, GE and Philips keep the b-value of a single-frame file.
_B_VALUES = (0x0019100C, 0x00431039, 0x20011003)
#: Parallel stacks have at least so many slices, and lie more than so many steps apart.
_THINNEST_SLAB, _SLAB_GAP = 3, 4.5


class Slice(NamedTuple):
    #: Its turn in the acquisition, and its number among the frames that are being sorted.
    turn: int
    number: int
    #: Frames that differ in this are never in one stack.
    kind: Hashable
    axes: NDArray | None
    #: Millimetres along the normal.
    depth: float | None
    dimensions: tuple[str, ...]


def slice_of(frame: Frame, turn: int, number: int) -> Slice:
    origin, axes, dataset = frame.position, frame.orientation, frame.dataset
    normal = (0, 0, 1) if axes is None else np.cross(axes[:3], axes[3:])
    dimensions = [frame.get(*dimension) for dimension in _DIMENSIONS]
    dimensions += [dataset[tag].value if tag in dataset else None for tag in _B_VALUES]
    indices = frame.numbers(
        "FrameContentSequence", "DimensionIndexValues", len(dataset.get("DimensionIndexSequence") or ())
    )
    dimensions += [] if indices is None else indices[~_follows_position(dataset)].tolist()
    kind = str(dataset.get("EchoNumbers")), str(frame.get("FrameContentSequence", "StackID")), origin is None
    depth = None if origin is None else round(float(origin @ normal), 2)
    return Slice(turn, number, kind, axes, depth, tuple(map(str, dimensions)))


def _follows_position(dataset: Dataset) -> NDArray:
    pointers = [item.get("DimensionIndexPointer") for item in dataset.DimensionIndexSequence]
    # In-Stack Position Number and Image Position (Patient)
    return np.array([pointer in (0x00209057, 0x00200032) for pointer in pointers])


def sort_into_stacks(slices: Iterable[Slice]) -> list[list[int]]:
    """Give the numbers of each stack's slices, by depth."""
    directions: list[NDArray] = []

    def direction(axes: NDArray | None) -> int:
        if axes is None:
            return -1
        if not (
            same := [i for i, other in enumerate(directions) if np.abs(other - axes).max() < SAME_DIRECTION]
        ):
            directions.append(axes)
        return same[0] if same else len(directions) - 1

    groups = _split(sorted(slices, key=lambda one: one[:2]), lambda one: (one.kind, direction(one.axes)))
    passes = (sorted(one, key=lambda one: one.depth or 0) for group in groups for one in _passes(group))
    return [[one.number for one in slab] for one_pass in passes for slab in _slabs(one_pass)]


def _slabs(slices: list[Slice]) -> list[list[Slice]]:
    """Part slices, in the order of their depths, at gaps that are too wide for a few lost files."""
    if len(slices) < 2 * _THINNEST_SLAB or slices[0].depth is None:
        return [slices]
    gaps = np.diff(np.array([one.depth for one in slices]))
    cuts = [0, *np.flatnonzero(gaps > _SLAB_GAP * np.median(gaps)) + 1, len(slices)]
    return [slices[a:b] for a, b in pairwise(cuts)] if np.diff(cuts).min() >= _THINNEST_SLAB else [slices]


def stacks_in(dataset: Dataset) -> list[list[Frame]]:
    """Of one file. A cine loop, or a sweep whose frames are not parallel, stays whole and as stored."""
    frames = frames_of([dataset])
    if len(frames) == 1 or not dataset.get("PerFrameFunctionalGroupsSequence"):
        return [frames]
    stacks = sort_into_stacks(slice_of(frame, frame.number, frame.number) for frame in frames)
    if 2 * len(stacks) > len(frames):
        return [frames]
    # A stack that is stored from its far end keeps that direction, as a NIfTI file does.
    ordered = (stack[::-1] if stack == sorted(stack, reverse=True) else stack for stack in stacks)
    return [[frames[number] for number in stack] for stack in ordered]


def _split(slices: Sequence[Slice], key: Callable[[Slice], Hashable]) -> list[list[Slice]]:
    groups = defaultdict(list)
    for one in slices:
        groups[key(one)].append(one)
    return list(groups.values())


def _passes(slices: list[Slice]) -> list[list[Slice]]:
    """Where depths come again, part the slices by what they differ in, or else by their turns."""
    repeats = max(Counter(one.depth for one in slices if one.depth is not None).values(), default=1)
    if repeats == 1:
        return [slices]
    for dimension in range(min(len(one.dimensions) for one in slices)):
        # What has more values than a depth has repeats changes from slice to slice.
        if 1 < len(groups := _split(slices, lambda one: one.dimensions[dimension])) <= repeats:  # noqa: B023
            return [stack for group in groups for stack in _passes(group)]
    visits: Counter[float | None] = Counter()

    def visit(one: Slice) -> int:
        visits[one.depth] += 1
        return visits[one.depth]

    return _split(slices, visit)
