"""Read DICOM segmentations (PS3.3 A.51), whose frames may come in any order and leave empty slices out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread

from fuzzyseg.data.placing import Canvas, Segment, check_fit
from fuzzyseg.data.readers.dicom.frames import Frame, frame_count, frames_of, grid_of, privately
from fuzzyseg.data.readers.dicom.pixels import decode
from fuzzyseg.data.scan import check_size
from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Mask


def read_segments(path: str, header: Dataset) -> list[Segment]:
    check_size(path, header.Rows, header.Columns, frame_count(header))
    frames, kind = frames_of([header]), header.get("SegmentationType")

    @cache
    def pixels() -> NDArray:
        dataset = dcmread(path, force=True)
        dataset.pop("PixelPaddingValue", None)
        return decode(path, dataset).values

    def draw(number: int, canvas: Canvas) -> Mask:
        with privately(path):
            if kind == "LABELMAP":
                return _placed(pixels() == number, frames, canvas)
            own = [
                f
                for f in frames
                if f.get("SegmentIdentificationSequence", "ReferencedSegmentNumber") == number
            ]
            least = header.MaximumFractionalValue / 2 if kind == "FRACTIONAL" else 0
            return _placed(pixels()[[frame.number for frame in own]] > least, own, canvas)

    return [
        Segment(
            int(item.SegmentNumber), str(item.get("SegmentLabel") or ""), partial(draw, item.SegmentNumber)
        )
        for item in header.SegmentSequence
        # A label map names its background as padding.
        if item.SegmentNumber != header.get("PixelPaddingValue", 0)
    ]


def _placed(masks: NDArray, frames: Sequence[Frame], canvas: Canvas) -> Mask:
    if not masks.any():
        return np.zeros(canvas.shape, bool)
    if canvas.scan.grid and (grid := grid_of(frames)):
        order = (grid.origins @ grid.normal).argsort()
        grid = grid_of([frames[index] for index in order]) or grid
        # A gap between frames may be a slice that was left out.
        return canvas.place(masks[order], replace(grid, thickness=min(grid.thickness, frames[0].thickness)))
    # Ultrasound has no place in the patient, so each frame names the one that it was drawn on.
    check_fit(canvas.path, (1, *masks.shape[1:]), (1, *canvas.shape[1:]))
    places = {instance: index for index, instance in enumerate(canvas.scan.instances)}
    placed, met = np.zeros(canvas.shape, bool), False
    for mask, frame in zip(masks, frames, strict=True):
        for source in frame.get("DerivationImageSequence", "SourceImageSequence") or ():
            instance = (
                str(source.get("ReferencedSOPInstanceUID")),
                int(source.get("ReferencedFrameNumber") or 1),
            )
            if instance in places:
                placed[places[instance]] |= mask
                met = True
    if not met:
        raise InputError(
            f"{canvas.path}: its frames neither name this image nor share its place in the patient"
        )
    return placed
