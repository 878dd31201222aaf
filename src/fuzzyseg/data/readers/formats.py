"""Tell the formats apart and hand each to its reader, which is imported only then."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from fuzzyseg.data.readers import pictures
from fuzzyseg.data.scan import Plane, Scan, pick_sequence, reading, unsupported
from fuzzyseg.errors import InputError

KINDS = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp"), "picture"),
    **dict.fromkeys((".tif", ".tiff"), "tiff"),
    **dict.fromkeys((".dcm", ".dicom", ".ima"), "dicom"),
    **dict.fromkeys((".nii", ".nii.gz"), "nifti"),
    **dict.fromkeys((".nrrd", ".nhdr"), "nrrd"),
    **dict.fromkeys((".mha", ".mhd"), "metaimage"),
    **dict.fromkeys((".mp4", ".m4v", ".mov", ".avi"), "video"),
    **dict.fromkeys((".json", ".xml"), "drawings"),
    ".mat": "mat",
}
#: Files of voxels, which have a place in space and no display of their own.
VOLUME_KINDS = ("nifti", "nrrd", "metaimage")
SUPPORTED = "PNG, JPEG, TIFF, BMP, DICOM, NIfTI, NRRD, MetaImage, MP4, AVI or Cheng's .mat"
_HEAD = 132
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_DATA_FILE = re.compile(rb"(?m)^(?:data ?file: |ElementDataFile\s*=)\s*(.*\S)")
_LONGEST_HEADER = 2**20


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
    # Some files have no preamble, and start with an element of group 0002 or 0008.
    return head[128:] == b"DICM" or (head[:2] in (b"\x02\x00", b"\x08\x00") and head[3:4] == b"\x00")


def detached_data(path: str) -> list[str]:
    """The files that hold the voxels of a .nhdr or .mhd header."""
    if path[-5:].lower().endswith((".nhdr", ".mhd")):
        with suppress(OSError), open(path, "rb") as file:
            if named := _DATA_FILE.search(header := file.read(_LONGEST_HEADER)):
                names = _data_names(os.fsdecode(named[1]), os.fsdecode(header[named.end() :]))
                return [os.path.normpath(os.path.join(os.path.dirname(path), name)) for name in names]
    return []


def _data_names(stated: str, rest: str) -> list[str]:
    """A header names one file, lists them in its remaining lines, or numbers them by a pattern."""
    if stated.split()[0] == "LIST":
        return [line.strip() for line in rest.splitlines() if line.strip()]
    if numbered := re.fullmatch(r"([^%]*%0?\d?d[^%\s]*) (\d{1,5}) (\d{1,5}) ([1-9]\d*)(?: \d)?", stated):
        first, last, step = map(int, numbered.groups()[1:])
        return [numbered[1] % number for number in range(first, last + 1, step)]
    return [] if stated.upper() == "LOCAL" else [stated]


def read_scan(
    files: Sequence[str], plane: Plane = "axial", sequence: int | str | None = None, stack: int | None = 1
) -> Scan:
    """Read one file, or the files of a DICOM series. Content outranks the suffix: pictures get renamed.

    ``stack`` picks among the volumes of a multi-frame DICOM file; None gives all of its frames as stored.
    """
    path = files[0]
    kind = KINDS.get(split_name(path)[1])
    with reading(path, "an image"), open(path, "rb") as file:
        head = file.read(_HEAD)
        if not head:
            raise InputError(f"{path}: the file is empty")
        # A DICOM preamble may hold a TIFF header.
        plain = head[128:] != b"DICM"
        if plain and head.startswith(_TIFF_SIGNATURES):
            from fuzzyseg.data.readers import tiff

            file.seek(0)
            return tiff.read(path, file, sequence)
        if kind not in VOLUME_KINDS:
            pick_sequence(path, 1, sequence)
        if plain and (scan := pictures.read(path, file, head)):
            return scan
        if plain and kind == "video":
            from fuzzyseg.data.readers import video

            return video.read(path, file)
    if kind in VOLUME_KINDS:
        if kind == "nifti":
            from fuzzyseg.data.readers.nifti import read
        else:
            from fuzzyseg.data.readers.itk import read

        return read(path, plane, sequence)
    if kind == "mat":
        from fuzzyseg.data.readers import cheng

        return cheng.read(path)
    if kind == "drawings":
        from fuzzyseg.data.readers.drawings import labelme

        return labelme.read_picture(path)
    if kind == "dicom" or _is_dicom(head):
        from fuzzyseg.data.readers import dicom

        return dicom.read(files, stack)
    raise unknown_format(path)


def unknown_format(path: str) -> InputError:
    return unsupported(path, f"its format, which is not {SUPPORTED},")
