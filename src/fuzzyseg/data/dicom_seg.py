"""Write masks as a DICOM segmentation. It carries its patient's identifiers, so only a user's wish leads here."""

import io
from collections.abc import Sequence
from typing import Any

import highdicom
import numpy as np
from pydicom.sr.coding import Code

from fuzzyseg import __version__
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.geometry import LPS_TO_RAS, Grid
from fuzzyseg.data.readers.dicom.frames import frame_count, privately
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
    frames = frames[entry.frame - 1 : entry.frame] if entry.frame and len(frames) > 1 else frames
    sources = list({id(frame.dataset): frame.dataset for frame in frames}.values())
    with privately(path):
        planes: dict[str, Any] = {}
        if grid and is_mosaic(sources[0]):
            planes = _planes(grid, entry.frame)
        elif len(sources) == 1:
            whole = np.zeros((frame_count(sources[0]), *stack.shape[1:]), np.uint8)
            whole[[frame.number for frame in frames]] = stack
            stack = whole
        # Where the image has none of these, the SEG has nothing to agree with.
        made_up = {
            name: highdicom.UID() for name in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")
        }
        for source in sources:
            for name, uid in (made_up | {"SOPInstanceUID": highdicom.UID()}).items():
                setattr(source, name, source.get(name) or uid)
            for name in _MAY_BE_EMPTY:
                source.setdefault(name)
            if grid and not source.get("SliceThickness"):
                source.SliceThickness = f"{grid.thickness or 1:.6g}"
            if not grid:  # Without a place in the patient, the frames are matched by their numbers.
                source.pop("FrameOfReferenceUID", None)
        try:
            seg = highdicom.seg.Segmentation(
                sources,
                stack,
                "BINARY",
                [_description(method, assisted)],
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
        except (AttributeError, ValueError, KeyError) as error:
            raise InputError(f"{path}: no SEG can be made for it ({error})") from None
        seg.save_as(content := io.BytesIO())
    return content.getvalue()


def _description(method: str, assisted: bool) -> highdicom.seg.SegmentDescription:
    name = method.encode("ascii", "replace").decode()[:64]
    algorithm = highdicom.AlgorithmIdentificationSequence(name, _FAMILY, __version__)
    kind = "SEMIAUTOMATIC" if assisted else "AUTOMATIC"
    return highdicom.seg.SegmentDescription(1, "lesion", _ALTERED, _LESION, kind, algorithm)


def _planes(grid: Grid, frame: int | None) -> dict[str, Any]:
    """The slices of a mosaic are not the frames of its file."""
    origins = grid.origins[frame - 1 : frame] if frame else grid.origins
    return {
        "plane_positions": [
            highdicom.PlanePositionSequence("PATIENT", (origin * LPS_TO_RAS).tolist()) for origin in origins
        ]
    }
