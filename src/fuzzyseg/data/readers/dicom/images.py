"""Read a DICOM file or series as a scan."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread

from fuzzyseg.data.geometry import LPS_TO_RAS, Grid
from fuzzyseg.data.readers.dicom.frames import (
    MASK_MODALITIES,
    SLICED_MODALITIES,
    Frame,
    frame_count,
    frames_of,
    grid_of,
    privately,
    read_header,
)
from fuzzyseg.data.readers.dicom.pixels import PIXEL_KEYWORDS, decode, rescaled
from fuzzyseg.data.readers.dicom.stacks import stacks_in
from fuzzyseg.data.readers.dicom.ultrasound import views_of
from fuzzyseg.data.scan import Scan, check_size
from fuzzyseg.errors import InputError


def read(files: Sequence[str], stack: int | None) -> Scan:
    """The files of a series are read in the order given."""
    datasets, parts = [], []
    for path in files:
        with privately(path):
            dataset = dcmread(path, defer_size="4 MB", force=True)
            if dataset.get("Modality") in MASK_MODALITIES:
                raise InputError(f"{path}: it is a mask, not a scan")
            if not dataset.get("Rows") or not any(keyword in dataset for keyword in PIXEL_KEYWORDS):
                raise InputError(f"{path}: the DICOM file has no pixel data; it is truncated or not an image")
            check_size(path, dataset.Rows, dataset.Columns, frame_count(dataset) * len(files))
            parts.append(decode(path, dataset))
            for keyword in PIXEL_KEYWORDS:
                dataset.pop(keyword, None)
            datasets.append(dataset)
    with privately(files[0]):
        first, scan = datasets[0], parts[0]
        frames = _chosen_frames(files[0], datasets, stack)
        if len(parts) > 1:
            scan = Scan(np.concatenate([part.in_grey() for part in parts]))
        elif (order := [frame.number for frame in frames]) != list(range(frame_count(first))):
            scan.values = scan.values[order]
        if scan.values.ndim == 3 and scan.palette is None:
            scan.values = rescaled(frames, scan.values)
        scan.grid = _grid(files[0], frames)
        if is_mosaic(first) and scan.grid:
            scan.values = _tiles(scan.values[0], scan.grid.shape)
        else:
            scan.instances = [
                (str(frame.dataset.get("SOPInstanceUID")), frame.number + 1) for frame in frames
            ]
        if stack and scan.grid and scan.grid.step is None and np.ptp(scan.grid.origins, axis=0).any():
            scan.note = "its slices are not evenly spaced, so they form no volume; is a file missing?"
        scan.lossy |= first.get("LossyImageCompression") == "01"
        scan.modality = str(first.get("Modality") or "")
        scan.sliced = scan.modality in SLICED_MODALITIES and not any(map(_is_screen_capture, datasets))
        scan.weighting = _weighting(frames[0]) if scan.modality == "MR" else ""
        _set_sizes(scan, frames[0])
        return scan


def read_geometry(files: Sequence[str], stack: int | None) -> tuple[list[Frame], Grid | None]:
    """From the headers alone."""
    with privately(files[0]):
        frames = _chosen_frames(files[0], [read_header(path) for path in files], stack)
        return frames, _grid(files[0], frames)


def _chosen_frames(path: str, datasets: Sequence[Dataset], stack: int | None) -> list[Frame]:
    if len(datasets) > 1 or stack is None:
        return frames_of(datasets)
    if stack > len(stacks := stacks_in(datasets[0])):
        raise InputError(f"{path}: there is no stack {stack}; it holds {len(stacks)}")
    return stacks[stack - 1]


def _set_sizes(scan: Scan, frame: Frame) -> None:
    """Ultrasound's regions outrank PixelSpacing, which converters fill in with any value."""
    scan.spacing = frame.spacing
    if (ratio := frame.numbers("", "PixelAspectRatio", 2)) is not None and ratio.min() > 0:
        scan.aspect = float(ratio[0] / ratio[1])
    if views := views_of(frame.dataset):
        boxes = np.array([box for box, _ in views])
        scan.region = (*boxes.min(axis=0)[:2].tolist(), *boxes.max(axis=0)[2:].tolist())
        spacings = [spacing or scan.spacing for _, spacing in views]
        alike = all(spacings) and np.allclose(np.array(spacings), np.array(spacings[0]), 1e-3)
        scan.spacing = spacings[0] if alike else None
        if len(views) > 1:
            scan.views = [(box, spacing) for (box, _), spacing in zip(views, spacings, strict=True)]


def _weighting(frame: Frame) -> str:
    """Only what a header says plainly. Converters fill in echo times, so those alone are no evidence."""
    stated = f"{frame.dataset.get('SeriesDescription')} {frame.get('MRImageFrameTypeSequence', 'AcquisitionContrast')}"
    for name, pattern in (
        ("t1", "t1|mp.?rage|spgr"),
        ("flair", "flair|fluid"),
        ("t2", r"t2(?!\d)"),
        ("dwi", "dwi|diffusion"),
    ):
        if re.search(rf"(?i)(?<![a-z])(?:{pattern})", stated):
            return name
    return ""


def _is_screen_capture(dataset: Dataset) -> bool:
    return (
        dataset.get("BurnedInAnnotation") == "YES"
        or "ConversionType" in dataset
        or "SCREEN SAVE" in (dataset.get("ImageType") or ())
    )


def is_mosaic(dataset: Dataset) -> bool:
    """Siemens tiles the slices of a volume into one picture."""
    return "MOSAIC" in (dataset.get("ImageType") or ())


def _grid(path: str, frames: Sequence[Frame]) -> Grid | None:
    if not is_mosaic(frames[0].dataset):
        return grid_of(frames)
    from nibabel.nicom.dicomwrappers import wrapper_from_data

    if not (mosaic := wrapper_from_data(frames[0].dataset)).is_mosaic:
        raise InputError(
            f"{path}: it is a mosaic of slices, but has lost the Siemens header that gives their number and order; "
            "use the original file, or convert it with dcm2niix"
        )
    rows, columns, slices = mosaic.image_shape
    return Grid.of_affine(np.diag([*LPS_TO_RAS, 1]) @ mosaic.affine[:, [1, 0, 2, 3]], (slices, rows, columns))


def _tiles(mosaic: NDArray, shape: tuple[int, ...]) -> NDArray:
    slices, rows, columns = shape
    side = len(mosaic) // rows
    return mosaic.reshape(side, rows, side, columns).swapaxes(1, 2).reshape(-1, rows, columns)[:slices]
