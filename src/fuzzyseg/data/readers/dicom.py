"""Read DICOM pixels and geometry. Nothing that names a patient or a date leaves this module."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread
from pydicom.pixels import apply_color_lut, apply_modality_lut, iter_pixels, pixel_array
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian

from fuzzyseg.data.grey import luminance
from fuzzyseg.data.readers.dicom_jpeg import plugin_for
from fuzzyseg.data.scan import Scan, check_size, reading
from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Box, Spacing

# Codes of the ultrasound region calibration module (PS3.3 C.8.5.5).
_TWO_DIMENSIONAL = 1
_TISSUE_OR_FLOW = (1, 2)
_CENTIMETRES = 3
# How far a slice may lie from an even grid, in steps, for the slices to count as a volume.
_UNEVENNESS = 0.1
SLICED_MODALITIES = ("MR", "CT", "PT")
_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")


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


def read(files: Sequence[str]) -> Scan:
    """Read one file, or the files of a series in the order given."""
    datasets, stacks = [], []
    for path in files:
        with privately(path):
            dataset = dcmread(path, defer_size="4 MB", force=True)
            if not dataset.get("Rows") or not any(keyword in dataset for keyword in _PIXEL_KEYWORDS):
                raise InputError(f"{path}: the DICOM file has no pixel data; it is truncated or not an image")
            check_size(path, dataset.Rows, dataset.Columns, frame_count(dataset) * len(files))
            with reading(path, f"DICOM in {_encoding(dataset)}", private=True):
                stacks.append(_grey(dataset))
            for keyword in _PIXEL_KEYWORDS:
                dataset.pop(keyword, None)
            datasets.append(dataset)
    with privately(files[0]):
        first = datasets[0]
        regions = _scan_regions(first)
        affine = volume_affine(datasets)
        return Scan(
            _rescaled(datasets, stacks),
            lossy=first.get("LossyImageCompression") == "01",
            spacing=_pixel_spacing(first) or _region_spacing(regions),
            region=_bounding_box(regions, first),
            modality=str(first.get("Modality") or ""),
            affine=affine,
            sliced=first.get("Modality") in SLICED_MODALITIES and not any(map(_is_screen_capture, datasets)),
        )


def _is_screen_capture(dataset: Dataset) -> bool:
    return (
        dataset.get("BurnedInAnnotation") == "YES"
        or "ConversionType" in dataset
        or "SCREEN SAVE" in (dataset.get("ImageType") or ())
    )


def _encoding(dataset: Dataset) -> str:
    """Name the transfer syntax, after filling it in where the file states none."""
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
    syntax = dataset.file_meta.TransferSyntaxUID
    return syntax.name if syntax.keyword else "a private encoding"


def _grey(dataset: Dataset) -> NDArray:
    plugin = plugin_for(dataset.file_meta.TransferSyntaxUID)
    shape = (frame_count(dataset), dataset.Rows, dataset.Columns)
    if dataset.SamplesPerPixel > 1 and dataset.BitsAllocated == 8:
        # pydicom turns YBR into RGB through floats, which for a whole cine loop would take gigabytes.
        frames = islice(iter_pixels(dataset, decoding_plugin=plugin), shape[0])
        return np.stack([luminance(frame) for frame in frames]).reshape(shape)
    values = pixel_array(dataset, decoding_plugin=plugin, allow_excess_frames=False)
    if dataset.SamplesPerPixel > 1:
        return luminance(values.reshape(*shape, -1))
    values = values.reshape(shape)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        indices = np.arange(2**dataset.BitsStored, dtype=values.dtype)
        return luminance(apply_color_lut(indices[None], dataset))[0][values]
    values = _without_padding(values, dataset)
    return apply_modality_lut(values, dataset) if dataset.get("ModalityLUTSequence") else values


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
    return np.where(
        padding, rest.max() if dataset.PhotometricInterpretation == "MONOCHROME1" else rest.min(), values
    )


def _rescaled(datasets: Sequence[Dataset], stacks: Sequence[NDArray]) -> NDArray:
    """Values that rise with brightness, on one scale. A scale that all frames share changes no grey."""
    values = stacks[0] if len(stacks) == 1 else np.concatenate(stacks)
    scales = []
    for dataset, frame in _frames(datasets):
        sign = -1 if dataset.PhotometricInterpretation == "MONOCHROME1" else 1
        slope = _lookup(dataset, frame, "PixelValueTransformationSequence", "RescaleSlope")
        intercept = _lookup(dataset, frame, "PixelValueTransformationSequence", "RescaleIntercept")
        scales.append((sign * float(slope or 1), sign * float(intercept or 0)))
    if len(set(scales)) == 1 and values.dtype.kind != "f":
        return values if scales[0][0] > 0 else ~values
    slopes, intercepts = np.array(scales, np.float32).T[..., None, None]
    return values * slopes + intercepts


def _frames(datasets: Sequence[Dataset]) -> list[tuple[Dataset, int]]:
    return [(dataset, frame) for dataset in datasets for frame in range(frame_count(dataset))]


def _lookup(dataset: Dataset, frame: int, group: str, keyword: str) -> Any:
    """A frame's attribute: from its own functional group, from the shared one, or from the top level."""
    own = dataset.get("PerFrameFunctionalGroupsSequence") or []
    shared = dataset.get("SharedFunctionalGroupsSequence") or []
    for groups in (*own[frame : frame + 1], *shared):
        if groups.get(group) and keyword in groups.get(group)[0]:
            return groups.get(group)[0].get(keyword)
    return dataset.get(keyword)


def _numbers(dataset: Dataset, frame: int, group: str, keyword: str, count: int) -> NDArray | None:
    """Geometry is optional, so a malformed value counts as none."""
    try:
        numbers = np.array(_lookup(dataset, frame, group, keyword), float)
    except (TypeError, ValueError):
        return None
    return numbers if numbers.shape == (count,) and np.isfinite(numbers).all() else None


def position(dataset: Dataset, frame: int = 0) -> NDArray | None:
    return _numbers(dataset, frame, "PlanePositionSequence", "ImagePositionPatient", 3)


def orientation(dataset: Dataset, frame: int = 0) -> NDArray | None:
    return _numbers(dataset, frame, "PlaneOrientationSequence", "ImageOrientationPatient", 6)


def _pixel_spacing(dataset: Dataset) -> Spacing | None:
    sizes = _numbers(dataset, 0, "PixelMeasuresSequence", "PixelSpacing", 2)
    return None if sizes is None or sizes.min() <= 0 else (float(sizes[0]), float(sizes[1]))


def volume_affine(datasets: Sequence[Dataset]) -> NDArray | None:
    """Map column, row and frame to RAS millimetres, if the frames are parallel and evenly spaced."""
    frames = _frames(datasets)
    spacing, axes = _pixel_spacing(datasets[0]), orientation(datasets[0])
    if len(frames) < 2 or spacing is None or axes is None:
        return None
    origins = []
    for dataset, frame in frames:
        origin, own_axes = position(dataset, frame), orientation(dataset, frame)
        if origin is None or own_axes is None or np.abs(own_axes - axes).max() > 1e-3:
            return None
        origins.append(origin)
    step = (origins[-1] - origins[0]) / (len(origins) - 1)
    gap = abs(step @ np.cross(axes[:3], axes[3:]))
    if (
        gap < 1e-4
        or np.abs(np.linspace(origins[0], origins[-1], len(origins)) - origins).max() > _UNEVENNESS * gap
    ):
        return None
    affine = np.eye(4)
    affine[:3] = np.column_stack([axes[:3] * spacing[1], axes[3:] * spacing[0], step, origins[0]])
    affine[:2] *= -1  # DICOM's axes point left and back
    return affine


def _corners(region: Dataset) -> list[int]:
    return [region.get(f"RegionLocation{corner}") or 0 for corner in ("MinX0", "MinY0", "MaxX1", "MaxY1")]


def _scan_regions(dataset: Dataset) -> list[Dataset]:
    """The regions that show tissue. If one lies outside the image, which was resized, none is trusted."""
    regions = [
        region
        for region in dataset.get("SequenceOfUltrasoundRegions") or []
        if region.get("RegionSpatialFormat") == _TWO_DIMENSIONAL
        and region.get("RegionDataType") in _TISSUE_OR_FLOW
    ]
    # The corners are inclusive, but some scanners write the image's width for its last column.
    inside = (
        0 <= left < right <= dataset.Columns and 0 <= top < bottom <= dataset.Rows
        for left, top, right, bottom in map(_corners, regions)
    )
    return regions if all(inside) else []


def _bounding_box(regions: Sequence[Dataset], dataset: Dataset) -> Box | None:
    if not regions:
        return None
    lefts, tops, rights, bottoms = zip(*map(_corners, regions), strict=True)
    return min(lefts), min(tops), min(max(rights) + 1, dataset.Columns), min(max(bottoms) + 1, dataset.Rows)


def _region_spacing(regions: Sequence[Dataset]) -> Spacing | None:
    """Two views side by side at different depths have no one spacing."""
    spacings = [
        (10 * abs(region.get("PhysicalDeltaY") or 0), 10 * abs(region.get("PhysicalDeltaX") or 0))
        for region in regions
        if region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES
    ]
    return (
        spacings[0]
        if spacings and min(spacings[0]) > 0 and np.allclose(spacings, spacings[0], 1e-3)
        else None
    )
