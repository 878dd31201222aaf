"""Read the MATLAB files of Cheng et al.'s brain tumour set, each a struct ``cjdata``."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import h5py
import numpy as np

from fuzzyseg.data.scan import Header, Scan, check_size, reading
from fuzzyseg.errors import InputError

_TYPES = {1: "meningioma", 2: "glioma", 3: "pituitary"}
# MR040240B is a further scan of MR040240.
_SCAN_LETTER = re.compile(r"(?<=\d)[A-Za-z]$")


@contextmanager
def _struct(path: str) -> Iterator[Mapping[str, Any] | None]:
    """The fields as version 7.3 stores them: axes reversed, and text as character codes."""
    with reading(path, "a MATLAB file"):
        if h5py.is_hdf5(path):
            # Locking fails on some read-only and network file systems.
            with h5py.File(path, "r", locking=False) as file:
                yield file.get("cjdata")
        else:
            from scipy.io import loadmat

            struct = loadmat(path, variable_names=["cjdata"], chars_as_strings=False).get("cjdata")
            yield None if struct is None else {name: struct[0, 0][name].T for name in struct.dtype.names}


def read(path: str) -> Scan:
    with _struct(path) as struct:
        if struct is None:
            raise InputError(f"{path}: holds no struct 'cjdata', so it is not one of Cheng's files")
        image, mask = struct["image"], struct.get("tumorMask")
        columns, rows = image.shape
        check_size(path, rows, columns)
        if mask is not None and mask.shape != image.shape:
            raise InputError(f"{path}: 'tumorMask' and 'image' differ in size")
        tumour = None if mask is None else np.greater(mask[()].T[None], 0, order="C")
        return Scan(image[()].T[None], modality="MR", sliced=True, mask=tumour)


def describe(path: str) -> Header:
    """Give the patient and the tumour type. A damaged file has neither, and fails when it is read."""
    with suppress(InputError), _struct(path) as struct:
        if struct is None:
            return Header(skipped="not one of Cheng's files")
        codes = struct["PID"][()].ravel()
        patient = "".join(codes if codes.dtype.kind == "U" else map(chr, codes.astype(int))).strip("\0 ")
        label = int(struct["label"][()].ravel()[0])
        return Header(patient=_SCAN_LETTER.sub("", patient), type=_TYPES.get(label, ""))
    return Header()
