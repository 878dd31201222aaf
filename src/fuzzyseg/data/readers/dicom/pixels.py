"""Decode DICOM pixels, and give them values that rise with brightness."""

import io
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, apply_modality_lut, get_decoder, iter_pixels, pixel_array
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian, MPEGTransferSyntaxes

from fuzzyseg.data.readers.dicom.frames import Frame, frame_count
from fuzzyseg.data.readers.dicom.jpeg import plugin_for
from fuzzyseg.data.scan import Scan, reading, unsupported
from fuzzyseg.errors import InputError

PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")


def decode(path: str, dataset: Dataset) -> Scan:
    """All frames of one file, as stored."""
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
    syntax = dataset.file_meta.TransferSyntaxUID
    encoding = f"DICOM in {syntax.name if syntax.keyword else 'a private encoding'}"
    with reading(path, encoding, private=True):
        if syntax in MPEGTransferSyntaxes:
            return _video(path, dataset)
        plugin = plugin_for(syntax)
        if not _can_decode(syntax):
            raise unsupported(path, encoding)
        return _pictures(dataset, plugin)


def _can_decode(syntax: UID) -> bool:
    try:
        return get_decoder(syntax).is_available
    except NotImplementedError:
        return False


def _video(path: str, dataset: Dataset) -> Scan:
    from fuzzyseg.data.readers import video

    # All fragments together are one stream (PS3.5 8.2.5).
    scan = video.read(path, io.BytesIO(b"".join(generate_frames(dataset.PixelData, number_of_frames=1))))
    if len(scan.values) < (count := frame_count(dataset)):
        raise InputError(f"{path}: the clip is truncated after {len(scan.values)} of its {count} frames")
    # An encoder may have padded the frames to whole blocks.
    scan.values = scan.values[:count, : dataset.Rows, : dataset.Columns]
    return scan


def _pictures(dataset: Dataset, plugin: str) -> Scan:
    shape = (frame_count(dataset), dataset.Rows, dataset.Columns)
    if dataset.SamplesPerPixel > 1 and dataset.BitsAllocated == 8:
        # pydicom turns YBR into RGB through floats, which for a whole cine loop would take gigabytes.
        values = np.empty((*shape, dataset.SamplesPerPixel), np.uint8)
        frames = iter_pixels(dataset, decoding_plugin=plugin)
        for frame in values:
            frame[:] = next(frames)
        return Scan(values)
    values = pixel_array(dataset, decoding_plugin=plugin, allow_excess_frames=False)
    if dataset.SamplesPerPixel > 1:
        return Scan(values.reshape(*shape, -1))
    values = values.reshape(shape)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return Scan(
            values, palette=apply_color_lut(np.arange(2**dataset.BitsStored, dtype=values.dtype), dataset)
        )
    values = _without_padding(values, dataset)
    return Scan(apply_modality_lut(values, dataset) if dataset.get("ModalityLUTSequence") else values)


def _is_inverted(dataset: Dataset) -> bool:
    """Where a file says both, it means one inversion (PS3.3 C.8.11.3.1.2)."""
    return (
        dataset.PhotometricInterpretation == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE"
    )


def _without_padding(values: NDArray, dataset: Dataset) -> NDArray:
    """Give the pixels that only fill the frame the darkest value of the others (PS3.3 C.7.5.1.1.2)."""
    kind = {4: "Float", 8: "DoubleFloat"}[values.itemsize] if values.dtype.kind == "f" else ""
    ends = [dataset.get(f"{kind}PixelPadding{name}") for name in ("Value", "RangeLimit")]
    if not (ends := [end for end in ends if isinstance(end, int | float)]):
        return values
    if values.dtype == np.int16:  # some writers state a negative value as unsigned
        ends = [end - 2**16 if end >= 2**15 else end for end in ends]
    padding = (values >= min(ends)) & (values <= max(ends))
    if padding.all() or not padding.any():
        return values
    rest = values[~padding]
    return np.where(padding, rest.max() if _is_inverted(dataset) else rest.min(), values)


def rescaled(frames: Sequence[Frame], values: NDArray) -> NDArray:
    """Values on one scale. A scale that all frames share changes no grey."""
    scales = []
    for frame in frames:
        sign = -1 if _is_inverted(frame.dataset) else 1
        slope, intercept = (
            frame.get("PixelValueTransformationSequence", f"Rescale{name}") for name in ("Slope", "Intercept")
        )
        scales.append((sign * float(slope or 1), sign * float(intercept or 0)))
    if len(set(scales)) == 1 and values.dtype.kind != "f":
        return values if scales[0][0] > 0 else ~values
    slopes, intercepts = np.array(scales, np.float32).T[..., None, None]
    return values * slopes + intercepts
