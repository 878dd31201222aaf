"""The attributes and places of DICOM frames, wherever a file keeps them."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread

from fuzzyseg.data.geometry import LPS_TO_RAS, Grid
from fuzzyseg.data.scan import reading
from fuzzyseg.stages.fields import Spacing

SLICED_MODALITIES = ("MR", "CT", "PT")
MASK_MODALITIES = ("SEG", "RTSTRUCT")
#: Scanners round each slice's direction anew.
SAME_DIRECTION = 1e-3


@contextmanager
def privately(path: str) -> Iterator[None]:
    """pydicom's warnings and errors quote header values."""
    with reading(path, "DICOM", private=True), warnings.catch_warnings(action="ignore"):
        yield


def read_header(path: str) -> Dataset:
    with privately(path):
        return dcmread(path, stop_before_pixels=True, force=True)


def frame_count(header: Dataset) -> int:
    return int(header.get("NumberOfFrames") or 1)


class Frame(NamedTuple):
    dataset: Dataset
    #: In its file, from 0.
    number: int = 0

    def get(self, group: str, keyword: str) -> Any:
        """An attribute from the frame's own functional group, from the shared one, or from the top level."""
        own = self.dataset.get("PerFrameFunctionalGroupsSequence") or []
        shared = self.dataset.get("SharedFunctionalGroupsSequence") or []
        for groups in (*own[self.number : self.number + 1], *shared):
            if groups.get(group) and keyword in groups.get(group)[0]:
                return groups.get(group)[0].get(keyword)
        return self.dataset.get(keyword)

    def numbers(self, group: str, keyword: str, count: int) -> NDArray | None:
        """Geometry is optional, so a malformed value counts as none."""
        try:
            numbers = np.array(self.get(group, keyword), float, ndmin=1)
        except TypeError, ValueError:
            return None
        return numbers if numbers.shape == (count,) and np.isfinite(numbers).all() else None

    @property
    def position(self) -> NDArray | None:
        return self.numbers("PlanePositionSequence", "ImagePositionPatient", 3)

    @property
    def orientation(self) -> NDArray | None:
        axes = self.numbers("PlaneOrientationSequence", "ImageOrientationPatient", 6)
        return axes if axes is not None and axes[:3].any() and axes[3:].any() else None

    @property
    def spacing(self) -> Spacing | None:
        sizes = self.numbers("PixelMeasuresSequence", "PixelSpacing", 2)
        return None if sizes is None or sizes.min() <= 0 else (float(sizes[0]), float(sizes[1]))

    @property
    def thickness(self) -> float:
        """The stated distance to the next slice, or else the slice's own depth; 0 if unknown."""
        for keyword in ("SpacingBetweenSlices", "SliceThickness"):
            if (size := self.numbers("PixelMeasuresSequence", keyword, 1)) is not None and size[0]:
                return abs(float(size[0]))
        return 0.0


def frames_of(datasets: Sequence[Dataset]) -> list[Frame]:
    return [Frame(dataset, number) for dataset in datasets for number in range(frame_count(dataset))]


def grid_of(frames: Sequence[Frame]) -> Grid | None:
    """None unless all frames are parallel and have a place."""
    first = frames[0]
    spacing, axes, origins = first.spacing, first.orientation, []
    if spacing is None or axes is None:
        return None
    for frame in frames:
        origin, own_axes = frame.position, frame.orientation
        if origin is None or own_axes is None or np.abs(own_axes - axes).max() > SAME_DIRECTION:
            return None
        origins.append(origin * LPS_TO_RAS)
    across, down = axes[:3] * spacing[1] * LPS_TO_RAS, axes[3:] * spacing[0] * LPS_TO_RAS
    shape = len(frames), first.dataset.Rows, first.dataset.Columns
    return Grid.of_planes(shape, across, down, np.array(origins), first.thickness)
