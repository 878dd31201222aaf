"""Show the voxels of a volume file as upright slices, with the patient's left on the right."""

from typing import NamedTuple

import numpy as np
from nibabel.orientations import apply_orientation, axcodes2ornt, inv_ornt_aff, io_orientation, ornt_transform
from numpy.typing import NDArray

from fuzzyseg.data.geometry import Grid
from fuzzyseg.data.scan import Plane, Scan

# Where columns, rows and slices lead. Slices keep the file's own direction.
_DISPLAY = {"axial": "LPS", "coronal": "LIP", "sagittal": "PIL"}


class Stored(NamedTuple):
    """What the header of a NIfTI, NRRD or MetaImage file says."""

    #: Of one volume, the fastest axis first.
    shape: tuple[int, ...]
    #: Maps those axes to RAS millimetres.
    affine: NDArray
    located: bool
    #: The volumes that it holds.
    volumes: int

    @property
    def grid(self) -> Grid | None:
        return Grid.of_affine(self.affine, self.shape[::-1]) if self.located else None

    def turn(self, plane: Plane) -> NDArray:
        """How the stored axes become columns, rows and slices. A single slice is shown in its own plane."""
        stored = io_orientation(self.affine)
        if np.isnan(stored).any():
            raise ValueError("its affine is singular")
        turns = {name: ornt_transform(stored, axcodes2ornt(codes)) for name, codes in _DISPLAY.items()}
        turn = next((turn for turn in turns.values() if self.shape[turn[:, 0].argmax()] == 1), turns[plane])
        turn[turn[:, 0].argmax(), 1] = 1
        return turn

    def upright(self, voxels: NDArray, plane: Plane, note: str) -> Scan:
        """``voxels`` may have a further axis of colours."""
        turn = self.turn(plane)
        values = apply_orientation(voxels, turn).swapaxes(0, 2)
        grid = Grid.of_affine(self.affine @ inv_ornt_aff(turn, self.shape), values.shape[:3])
        # A header may hold float32, in which 0.7 reads back as 0.699999988.
        rows, columns = (float(f"{np.linalg.norm(axis):.6g}") for axis in (grid.down, grid.across))
        return Scan(
            values,
            spacing=(rows, columns),
            grid=grid,
            located=self.located,
            turn=turn,
            sliced=True,
            note=note,
        )

    def as_stored(self, slices: NDArray, plane: Plane) -> NDArray:
        """Undo ``upright``."""
        return apply_orientation(slices.T, ornt_transform(axcodes2ornt("RAS"), self.turn(plane)))
