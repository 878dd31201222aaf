"""Write the masks of a volume's slices so that a viewer lays them over the input."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fuzzyseg.data.entry import Entry
from fuzzyseg.data.geometry import Grid
from fuzzyseg.data.readers import nifti
from fuzzyseg.data.readers.formats import kind_of
from fuzzyseg.data.scan import Plane
from fuzzyseg.stages.fields import Mask


def volume_masks(
    entry: Entry, masks: ArrayLike, plane: Plane = "axial", *, only_nifti: bool = False
) -> dict[str, bytes]:
    """Files with the input's geometry and none of its text, by suffix: NIfTI, and the input's format.

    It applies where the entry's cases have a ``slice_mm``. ``masks`` are in the order of those cases.
    """
    path, stack = entry.files[0], np.asarray(masks)
    stack = stack.view(np.uint8) if stack.dtype == bool else stack
    if (kind := kind_of(path)) == "nifti":
        return {"nii.gz": nifti.encode_like(path, stack, plane)}
    if kind == "dicom":
        from fuzzyseg.data.readers.dicom.images import read_geometry

        grid = read_geometry(entry.files, entry.stack or 1)[1]
        assert grid
        # Only NRRD can hold a tilt as it is.
        own = "nrrd" if grid.is_tilted else ""
    else:
        from fuzzyseg.data.readers import itk

        stored, own = itk.read_geometry(path), "nrrd" if kind == "nrrd" else "mha"
        stack = stored.as_stored(stack, plane).T
        grid = Grid.of_affine(stored.affine, stack.shape)
    files = {"nii.gz": nifti.encode(*_upright(stack, grid))}
    if own and not only_nifti:
        from fuzzyseg.data.readers import itk

        files[own] = itk.encode(stack.T, grid.affine, f".{own}")
    return files


def _upright(stack: NDArray, grid: Grid) -> tuple[NDArray, NDArray]:
    """NIfTI's readers disagree about a tilt, or refuse it. So each slice moves by whole pixels onto a wider grid."""
    affine, shifts = grid.affine, grid.in_plane(grid.origins - grid.origins[0])
    affine[:3, 2] = (affine[:3, 2] @ grid.normal) * grid.normal
    if not grid.is_tilted:
        return stack.T, affine
    shifts = shifts.round().astype(int)
    corner, (_, rows, columns) = shifts.min(axis=0), stack.shape
    affine[:3, 3] += corner @ [grid.across, grid.down]
    wider = np.zeros((len(stack), *(np.ptp(shifts, axis=0)[::-1] + stack.shape[1:])), stack.dtype)
    for frame, (x, y) in enumerate(shifts - corner):
        wider[frame, y : y + rows, x : x + columns] = stack[frame]
    return wider.T, affine


def seg_file(entry: Entry, masks: Sequence[Mask], method: str, assisted: bool) -> dict[str, bytes]:
    """The DICOM segmentation by its suffix; nothing for an input of another format."""
    if kind_of(entry.files[0]) != "dicom":
        return {}
    from fuzzyseg.data.dicom_seg import encode_seg

    return {"seg.dcm": encode_seg(entry, masks, method, assisted)}
