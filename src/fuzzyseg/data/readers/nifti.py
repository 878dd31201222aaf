"""Read and write NIfTI volumes."""

import gzip
import math

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from fuzzyseg.data.readers.voxels import Stored
from fuzzyseg.data.scan import Plane, Scan, check_size, pick_sequence, reading
from fuzzyseg.errors import InputError

_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}
_GEOMETRY = (
    *("pixdim", "xyzt_units", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)


def _open(path: str) -> tuple[nibabel.Nifti1Image, Stored]:
    volume = nibabel.load(path, mmap=False)
    if not isinstance(volume, nibabel.Nifti1Image):
        raise InputError(f"{path}: not a NIfTI volume")
    check_size(path, *(shape := (*volume.shape, 1, 1)[:3]))
    scale = _MILLIMETRES.get(volume.header.get_xyzt_units()[0], 1.0)
    located = bool(volume.header["sform_code"] or volume.header["qform_code"])
    return volume, Stored(
        shape, np.diag([scale, scale, scale, 1]) @ volume.affine, located, math.prod(volume.shape[3:])
    )


def read(path: str, plane: Plane, sequence: int | str | None) -> Scan:
    with reading(path, "NIfTI"):
        volume, stored = _open(path)
        index, note = pick_sequence(path, stored.volumes, sequence)
        proxy = volume.dataobj
        if stored.volumes > 1:
            voxels = proxy.reshape((*stored.shape, -1))[..., index]  # type: ignore[attr-defined]
        else:
            # A rising scale would change no grey, and would need eight bytes a voxel.
            voxels = proxy.get_unscaled() if proxy.slope > 0 else np.asarray(proxy)  # type: ignore[attr-defined]
        voxels = voxels.reshape(stored.shape)
        return stored.upright(
            structured_to_unstructured(voxels) if voxels.dtype.names else voxels, plane, note
        )


def read_labels(path: str) -> tuple[NDArray, Stored]:
    """Give the voxels as stored, the slowest axis first."""
    with reading(path, "NIfTI"):
        volume, stored = _open(path)
        if stored.volumes > 1:
            raise InputError(f"{path}: holds {stored.volumes} volumes, but a mask is one volume of labels")
        return np.asarray(volume.dataobj).reshape(stored.shape).T, stored


def read_geometry(path: str) -> Stored:
    with reading(path, "NIfTI"):
        return _open(path)[1]


def encode_like(path: str, masks: NDArray, plane: Plane) -> bytes:
    """Lay slices out as the volume at ``path`` is stored, with its geometry and none of its text."""
    with reading(path, "NIfTI"):
        source, stored = _open(path)
    header, voxels = source.header_class(), stored.as_stored(masks, plane)
    header.set_data_shape(voxels.shape)
    for name in _GEOMETRY:
        header[name] = source.header[name]
    return _compressed(type(source)(voxels, None, header, dtype=voxels.dtype))


def encode(voxels: NDArray, affine: NDArray) -> bytes:
    """``affine`` maps the voxels' axes to the scanner's RAS millimetres, and has no shear."""
    volume = nibabel.Nifti1Image(voxels, affine)
    volume.set_sform(affine, "scanner")
    volume.set_qform(affine, "scanner")
    volume.header.set_xyzt_units("mm")
    return _compressed(volume)


def _compressed(volume: nibabel.Nifti1Image) -> bytes:
    return gzip.compress(volume.to_bytes(), compresslevel=1, mtime=0)
