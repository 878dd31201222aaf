"""Tell the formats apart and hand each to its reader, which is imported only then."""

import os
from collections.abc import Sequence

from fuzzyseg.data.readers import pictures
from fuzzyseg.data.scan import Plane, Scan, reading
from fuzzyseg.errors import InputError

KINDS = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp"), "picture"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **dict.fromkeys((".dcm", ".dicom", ".ima"), "dicom"),
    **dict.fromkeys((".nii", ".nii.gz"), "nifti"),
    ".mat": "mat",
}
SUPPORTED = "PNG, JPEG, TIFF, BMP, DICOM, NIfTI or Cheng's .mat"
_HEAD = 132


def split_name(path: str) -> tuple[str, str]:
    """Give a file's stem and its image suffix in lower case. ``IM.001`` is all stem."""
    name = path.rpartition(os.sep)[2]
    dot = len(name) - 7 if name[-7:].lower() == ".nii.gz" else name.rfind(".")
    suffix = name[dot:].lower()
    return (name[:dot], suffix) if dot > 0 and suffix in KINDS else (name, "")


def kind_of(path: str) -> str:
    """Give a value of KINDS, or nothing. Only a file without a known suffix is opened."""
    if suffix := split_name(path)[1]:
        return KINDS[suffix]
    try:
        with open(path, "rb") as file:
            return "dicom" if _is_dicom(file.read(_HEAD)) else ""
    except OSError:
        return ""


def _is_dicom(head: bytes) -> bool:
    # Old files have no preamble, and start with an element of group 0008.
    return head[128:] == b"DICM" or (head[:2] == b"\x08\x00" and head[3:4] == b"\x00")


def read_scan(files: Sequence[str], plane: Plane = "axial") -> Scan:
    """Read one file, or the files of a DICOM series. Content outranks the suffix: pictures get renamed."""
    path = files[0]
    with reading(path, "an image"), open(path, "rb") as file:
        head = file.read(_HEAD)
        if not head:
            raise InputError(f"{path}: the file is empty")
        # A DICOM preamble may hold a TIFF header.
        if head[128:] != b"DICM" and (scan := pictures.read(path, file, head)):
            return scan
    kind = KINDS.get(split_name(path)[1])
    if kind == "nifti":
        from fuzzyseg.data.readers import nifti

        return nifti.read(path, plane)
    if kind == "mat":
        from fuzzyseg.data.readers import cheng

        return cheng.read(path)
    if kind == "dicom" or _is_dicom(head):
        from fuzzyseg.data.readers import dicom

        return dicom.read(files)
    raise InputError(f"{path}: not a {SUPPORTED} file")
