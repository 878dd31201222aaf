"""Read and write NIfTI volumes, whose slices are shown upright with the patient's left on the right."""

import nibabel
import numpy as np
from nibabel.orientations import apply_orientation, axcodes2ornt, inv_ornt_aff, io_orientation, ornt_transform
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from fuzzyseg.data.scan import Plane, Scan, check_size, reading
from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Mask

# Where columns, rows and slices lead. Slices keep the file's own direction.
_DISPLAY = {"axial": "LPS", "coronal": "LIP", "sagittal": "PIL"}
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}
_AS_STORED = axcodes2ornt("RAS")
_GEOMETRY = (
    *("dim", "pixdim", "xyzt_units", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)


def _open(path: str) -> nibabel.Nifti1Image:
    volume = nibabel.load(path, mmap=False)
    if not isinstance(volume, nibabel.Nifti1Image):
        raise InputError(f"{path}: not a NIfTI volume")
    if (count := int(np.prod(volume.shape[3:]))) > 1:
        raise InputError(f"{path}: holds {count} volumes; save the one to segment as a file of its own")
    check_size(path, *_shape(volume))
    return volume


def _shape(volume: nibabel.Nifti1Image) -> tuple[int, ...]:
    return (*volume.shape, 1, 1)[:3]


def _affine_mm(volume: nibabel.Nifti1Image) -> NDArray:
    scale = _MILLIMETRES.get(volume.header.get_xyzt_units()[0], 1.0)
    return np.diag([scale, scale, scale, 1]) @ volume.affine


def _turn(volume: nibabel.Nifti1Image, plane: Plane) -> NDArray:
    """How the stored axes become columns, rows and slices. A single slice is shown in its own plane."""
    stored, shape = io_orientation(volume.affine), _shape(volume)
    if np.isnan(stored).any():
        raise ValueError("its affine is singular")
    turns = {name: ornt_transform(stored, axcodes2ornt(codes)) for name, codes in _DISPLAY.items()}
    turn = next((turn for turn in turns.values() if shape[turn[:, 0].argmax()] == 1), turns[plane])
    turn[turn[:, 0].argmax(), 1] = 1
    return turn


def read(path: str, plane: Plane) -> Scan:
    with reading(path, "NIfTI"):
        volume = _open(path)
        turn = _turn(volume, plane)
        # A rising scale would change no grey, and would need eight bytes a voxel.
        proxy = volume.dataobj
        stored = proxy.get_unscaled() if proxy.slope > 0 else np.asarray(proxy)  # type: ignore[attr-defined]
        values = apply_orientation(stored.reshape(_shape(volume)), turn).T
    affine = _affine_mm(volume) @ inv_ornt_aff(turn, _shape(volume))
    # The header holds float32, in which 0.7 reads back as 0.699999988.
    columns, rows = (float(f"{size:.6g}") for size in np.linalg.norm(affine[:3, :2], axis=0))
    if values.dtype.names:
        values = structured_to_unstructured(values)
    return Scan(values, spacing=(rows, columns), affine=affine, turn=turn, sliced=True)


def read_labels(path: str, image: Scan | None) -> NDArray:
    """Read a label volume as slices by rows by columns of ``image``."""
    with reading(path, "NIfTI"):
        volume = _open(path)
        turn = _AS_STORED if image is None or image.turn is None else image.turn
        placed = volume.header["sform_code"] or volume.header["qform_code"]
        if placed and image is not None and image.affine is not None:
            own_turn = ornt_transform(io_orientation(volume.affine), io_orientation(image.affine))
            if (own_turn != turn).any():
                _check_overlap(path, volume, image.affine, image.values.shape[::-1])
            turn = own_turn
        values = np.asarray(volume.dataobj).reshape(_shape(volume))
        # A writer that scales to fit an integer type leaves label 1 as 0.99999.
        if values.dtype.kind == "f" and volume.get_data_dtype().kind != "f":
            values = values.round(1)
        return apply_orientation(values, turn).T


def _check_overlap(path: str, mask: nibabel.Nifti1Image, affine: NDArray, shape: tuple[int, ...]) -> None:
    """A mask that was saved with a made-up affine must not be mirrored because of it."""
    centres = [
        m @ [*(np.array(s) - 1) / 2, 1] for m, s in ((_affine_mm(mask), _shape(mask)), (affine, shape))
    ]
    if np.linalg.norm(centres[0] - centres[1]) > 2 * np.linalg.norm(affine[:3, :3], axis=0).max():
        raise InputError(
            f"{path}: the mask's affine puts it elsewhere than its image; save it with the image's"
        )


def like(path: str, masks: Mask, plane: Plane) -> nibabel.Nifti1Image:
    """Lay slices out as the volume at ``path`` is stored, with its geometry and none of its text."""
    with reading(path, "NIfTI"):
        source = _open(path)
        turn = _turn(source, plane)
    stored = apply_orientation(masks.T, ornt_transform(_AS_STORED, turn))
    if stored.shape != _shape(source):
        raise ValueError(f"masks of {masks.shape} are not the {plane} slices of {path}")
    header = source.header_class()
    for name in _GEOMETRY:
        header[name] = source.header[name]
    return type(source)(stored.reshape(source.shape).view(np.uint8), None, header, dtype=np.uint8)


def placed_at(affine: NDArray, masks: Mask) -> nibabel.Nifti1Image:
    """Make a volume. ``affine`` maps column, row and slice to the scanner's RAS millimetres."""
    volume = nibabel.Nifti1Image(masks.T.view(np.uint8), affine)
    volume.set_sform(affine, "scanner")
    volume.set_qform(affine, "scanner")
    volume.header.set_xyzt_units("mm")
    return volume
