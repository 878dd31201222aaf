"""Write masks as a DICOM segmentation. It carries its patient's identifiers, so only a user's wish leads here."""

import io
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import highdicom
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels import pack_bits
from pydicom.sr.coding import Code
from pydicom.uid import SecondaryCaptureImageStorage

from fuzzyseg import __version__
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.geometry import LPS_TO_RAS, Grid
from fuzzyseg.data.readers.dicom.frames import Frame, frame_count, privately
from fuzzyseg.data.readers.dicom.images import is_mosaic, read_geometry
from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Mask

_ALTERED = Code("49755003", "SCT", "Morphologically Abnormal Structure")
_LESION = Code("52988006", "SCT", "Lesion")
_FAMILY = Code("123110", "DCM", "Artificial Intelligence")
#: A SEG must have these, though they may be empty. Anonymisers remove them.
_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
)


def encode_seg(entry: Entry, masks: Sequence[Mask], method: str, assisted: bool) -> bytes:
    """``masks`` are in the order of the entry's cases."""
    path, stack = entry.files[0], np.array(masks, np.uint8)
    frames, grid = read_geometry(entry.files, entry.stack or (None if entry.frame else 1))
    picked = slice(entry.frame - 1, entry.frame) if entry.frame else slice(None)
    frames = frames[picked] if len(frames) > 1 else frames
    sources = list({id(frame.dataset): frame.dataset for frame in frames}.values())
    with privately(path):
        _complete(sources, grid)
        # highdicom lays masks on the frames of whole files, and only on those that have a place of their own.
        as_stored = len(stack) == sum(map(frame_count, sources)) and not is_mosaic(sources[0])
        try:
            if grid is None:
                first = deepcopy(sources[0])
                first.NumberOfFrames, first.SOPClassUID = 1, SecondaryCaptureImageStorage
                seg = _segmentation([first], stack[:1], method, assisted)
                _name_frames(seg, frames, stack)
            elif as_stored:
                order = np.argsort([frame.number for frame in frames], kind="stable")
                seg = _segmentation(sources, stack[order], method, assisted)
            else:
                seg = _segmentation(sources, stack, method, assisted, **_planes(grid, picked))
        except (AttributeError, ValueError, KeyError) as error:
            raise InputError(f"{path}: no SEG can be made for it ({error})") from None
        seg.save_as(content := io.BytesIO())
    return content.getvalue()


def _complete(sources: Sequence[Dataset], grid: Grid | None) -> None:
    """Fill in what a SEG copies. Where the image has no UID, the SEG has none to agree with."""
    shared = {
        name: highdicom.UID() for name in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")
    }
    for source in sources:
        for name, uid in (shared | {"SOPInstanceUID": highdicom.UID()}).items():
            setattr(source, name, source.get(name) or uid)
        for name in _MAY_BE_EMPTY:
            source.setdefault(name)
        if grid is None:
            for name in ("FrameOfReferenceUID", "ImageOrientationPatient"):
                source.pop(name, None)
        elif not source.get("SliceThickness"):
            source.SliceThickness = f"{grid.thickness or 1:.6g}"


def _segmentation(
    sources: Sequence[Dataset], masks: NDArray, method: str, assisted: bool, **planes: Any
) -> Dataset:
    algorithm = highdicom.AlgorithmIdentificationSequence(
        method.encode("ascii", "replace").decode()[:64], _FAMILY, __version__
    )
    kind = "SEMIAUTOMATIC" if assisted else "AUTOMATIC"
    return highdicom.seg.Segmentation(
        sources,
        masks,
        "BINARY",
        [highdicom.seg.SegmentDescription(1, "lesion", _ALTERED, _LESION, kind, algorithm)],
        series_instance_uid=highdicom.UID(),
        series_number=900,
        sop_instance_uid=highdicom.UID(),
        instance_number=1,
        manufacturer="fuzzyseg",
        manufacturer_model_name="fuzzyseg",
        software_versions=__version__,
        device_serial_number="none",
        series_description="fuzzyseg: for research only",
        omit_empty_frames=False,
        **planes,
    )


def _planes(grid: Grid, picked: slice) -> dict[str, Any]:
    sizes = np.linalg.norm([grid.across, grid.down], axis=1)
    axes = [grid.across, grid.down] / sizes[:, None] * LPS_TO_RAS
    return {
        "plane_positions": [
            highdicom.PlanePositionSequence("PATIENT", (at * LPS_TO_RAS).tolist())
            for at in grid.origins[picked]
        ],
        "plane_orientation": highdicom.PlaneOrientationSequence("PATIENT", axes.ravel().tolist()),
        "pixel_measures": highdicom.PixelMeasuresSequence(
            sizes[::-1].tolist(), grid.thickness, grid.thickness
        ),
    }


def _name_frames(seg: Dataset, frames: Sequence[Frame], masks: NDArray) -> None:
    """Turn the SEG of one picture into that of several, each frame naming the one that it was drawn on."""
    (model,), series = seg.PerFrameFunctionalGroupsSequence, seg.ReferencedSeriesSequence[0]
    seg.PerFrameFunctionalGroupsSequence, instances = [], {}
    for frame in frames:
        seg.PerFrameFunctionalGroupsSequence.append(groups := deepcopy(model))
        source, instance = (
            groups.DerivationImageSequence[0].SourceImageSequence[0],
            deepcopy(series.ReferencedInstanceSequence[0]),
        )
        source.ReferencedSOPInstanceUID = instance.ReferencedSOPInstanceUID = frame.dataset.SOPInstanceUID
        source.ReferencedSOPClassUID = instance.ReferencedSOPClassUID = frame.dataset.SOPClassUID
        instances[frame.dataset.SOPInstanceUID] = instance
        if frame_count(frame.dataset) > 1:
            source.ReferencedFrameNumber = frame.number + 1
    series.ReferencedInstanceSequence = list(instances.values())
    seg.setdefault("PatientOrientation")
    seg.NumberOfFrames, seg.PixelData = len(masks), pack_bits(masks)
