"""Which preset suits an image, where the user names none."""

from fuzzyseg.data.entry import Case
from fuzzyseg.data.readers.formats import kind_of
from fuzzyseg.errors import InputError


def default_preset(case: Case, path: str) -> tuple[str, str]:
    """The preset, and the reason for it."""
    if case.modality in ("US", "MR"):
        return (
            "cyst-auto" if case.modality == "US" else "brain-auto",
            f"the DICOM modality is {case.modality}",
        )
    if case.modality not in ("", "OT"):
        raise InputError(
            f"{path}: no preset is made for the modality {case.modality}; name one with --method"
        )
    if kind_of(path) in ("nifti", "mat") or case.slice_mm:
        return "brain-auto", "volumes, NIfTI and Cheng's files are taken for MRI"
    return "cyst-auto", "files that name no modality are taken for ultrasound"
