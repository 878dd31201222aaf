"""A volume's axial, coronal and sagittal slices, each upright, whichever way it was acquired."""

import numpy as np
from numpy.typing import NDArray

#: In the standard order, frames lead down, rows back and columns to the patient's left.
_STANDARD = ("IS", "PA", "LR")
#: Slices that are cut anew are sharp where the voxels are no longer than this many millimetres.
LONGEST_VOXEL = 3.2


def standard_order(axes: str) -> list[int]:
    """Which of a volume's axes is each standard one. ``axes`` says where its frames, rows and columns lead."""
    return [next(number for number, code in enumerate(axes) if code in pair) for pair in _STANDARD]


def in_standard_order(volume: NDArray, axes: str) -> NDArray:
    """A view, so that writing to it fills the volume. Any index of any of its axes gives an upright slice."""
    order = standard_order(axes)
    backwards = tuple(axis for axis, pair in enumerate(_STANDARD) if axes[order[axis]] == pair[1])
    return np.flip(volume.transpose(order), backwards)
