"""Read the MATLAB files of Cheng et al.'s brain tumour set, each a struct ``cjdata``."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import h5py
import numpy as np

from fuzzyseg.data.scan import Header, Scan, check_size, reading
from fuzzyseg.errors import InputError

_TYPES = {1: "meningioma", 2: "glioma", 3: "pituitary"}
# MR040240B is a further scan of MR040240.
_SCAN_LETTER = re.compile(r"(?<=\d)[A-Za-z]$")


@contextmanager
def _struct(path: str) -> Iterator[h5py.Group | None]:
    # Locking fails on some read-only and network file systems.
    with reading(path, "MATLAB v7.3"), h5py.File(path, "r", locking=False) as file:
        yield file.get("cjdata")


def read(path: str) -> Scan:
    with _struct(path) as struct:
        if struct is None:
            raise InputError(f"{path}: holds no struct 'cjdata', so it is not one of Cheng's files")
        image, mask = struct["image"], struct.get("tumorMask")
        columns, rows = image.shape  # MATLAB stores columns first
        check_size(path, rows, columns)
        if mask is not None and mask.shape != image.shape:
            raise InputError(f"{path}: 'tumorMask' and 'image' differ in size")
        tumour = None if mask is None else np.greater(mask[()].T[None], 0, order="C")
        return Scan(image[()].T[None], modality="MR", mask=tumour)


def describe(path: str) -> Header:
    """Give the patient and the tumour type. A damaged file has neither, and fails when its pixels are needed."""
    with suppress(InputError), _struct(path) as struct:
        if struct is None:
            return Header(is_image=False)
        patient = "".join(map(chr, struct["PID"][()].ravel().astype(int))).strip("\0 ")
        label = int(struct["label"][()].ravel()[0])
        return Header(patient=_SCAN_LETTER.sub("", patient), type=_TYPES.get(label, ""))
    with reading(path, "MATLAB"), open(path, "rb") as file:  # noqa: PTH123
        # An older kind of .mat file is somebody's notes, such as the set's own cvind.mat.
        return Header(is_image=not file.read(10).startswith(b"MATLAB 5"))
