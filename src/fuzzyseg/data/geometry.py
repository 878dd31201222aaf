"""Where the pixels of an image or a mask lie in the patient."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fuzzyseg.errors import InputError

#: DICOM's and ITK's axes point left and back; ours and NIfTI's point right and forward. It also turns them back.
LPS_TO_RAS = np.array([-1.0, -1.0, 1.0])
# How far a slice may lie from an even grid, in steps, for the slices to count as a volume.
_UNEVENNESS = 0.1
#: Slices nearer than this many millimetres lie in one place.
SAME_PLACE = 1e-2


@dataclass(frozen=True, eq=False)
class Grid:
    """Parallel frames of one size. Vectors and points are in RAS millimetres."""

    #: Frames, rows and columns.
    shape: tuple[int, ...]
    #: From one column to the next, and from one row to the next.
    across: NDArray
    down: NDArray
    #: The centre of each frame's first pixel.
    origins: NDArray
    #: From one frame to the next, where they are evenly spaced.
    step: NDArray | None
    #: The depth that a frame stands for; 0 if unknown.
    thickness: float

    @classmethod
    def of_affine(cls, affine: NDArray, shape: tuple[int, ...]) -> Grid:
        """``affine`` maps column, row and frame."""
        across, down, step, origin = affine[:3].T
        origins = origin + np.arange(shape[0])[:, None] * step
        return cls(shape, across, down, origins, step, abs(float(step @ _normal(across, down))))

    @classmethod
    def of_planes(
        cls, shape: tuple[int, ...], across: NDArray, down: NDArray, origins: NDArray, thickness: float = 0
    ) -> Grid:
        """``thickness`` counts only where all frames lie in one place."""
        normal = _normal(across, down)
        gaps = np.diff(np.sort(origins @ normal))
        if not (gaps := gaps[gaps > SAME_PLACE]).size:
            return cls(shape, across, down, origins, None, thickness)
        step = (origins[-1] - origins[0]) / (len(origins) - 1)
        gap = abs(float(step @ normal))
        if np.abs(np.linspace(origins[0], origins[-1], len(origins)) - origins).max() < _UNEVENNESS * gap:
            return cls(shape, across, down, origins, step, gap)
        return cls(shape, across, down, origins, None, float(gaps.min()))

    @property
    def normal(self) -> NDArray:
        return _normal(self.across, self.down)

    @property
    def is_volume(self) -> bool:
        return self.step is not None and self.shape[0] > 1

    @property
    def affine(self) -> NDArray:
        assert self.step is not None
        return np.vstack(
            [np.column_stack([self.across, self.down, self.step, self.origins[0]]), [0, 0, 0, 1]]
        )

    @property
    def axes(self) -> str:
        """Where a volume's frames, rows and columns lead, as three of the letters R, L, A, P, S and I."""
        directions = (self.affine[:3, :3] / np.linalg.norm(self.affine[:3, :3], axis=0)).T[::-1]
        nearest = max(permutations(range(3)), key=lambda order: np.abs(directions[range(3), order]).sum())
        return "".join(
            ("LPI", "RAS")[int(own[axis] > 0)][axis] for own, axis in zip(directions, nearest, strict=True)
        )

    @property
    def is_tilted(self) -> bool:
        """Whether the slices slide sideways, as from a tilted gantry, by more than a fraction of a pixel."""
        return self.is_volume and bool(np.abs(self.in_plane(self.origins[-1] - self.origins[0])).max() > 0.25)

    def in_plane(self, vectors: NDArray) -> NDArray:
        """Vectors in columns and rows, without their part along the normal."""
        return vectors @ np.linalg.pinv(np.array([self.across, self.down]))

    def __str__(self) -> str:
        def spelt(numbers: Iterable[float], between: str = ", ") -> str:
            return between.join(f"{round(number, 3) + 0:g}" for number in numbers)

        width, height = np.linalg.norm([self.across, self.down], axis=1)
        sizes = spelt(filter(None, (width, height, self.thickness)), " x ")
        axes = f"({spelt(self.across / width)}) and ({spelt(self.down / height)})"
        start = f"RAS ({spelt(self.origins[0])})"
        return f"{spelt(self.shape[::-1], ' x ')} voxels of {sizes} mm from {start} along {axes}"


def _normal(across: NDArray, down: NDArray) -> NDArray:
    normal = np.cross(across, down)
    return normal / np.linalg.norm(normal)


def checked_spacing(spacing: ArrayLike | None, axes: int = 2) -> Any:
    """A size in mm for each axis, from those or from one for all."""
    if spacing is None:
        return None
    sizes = np.ravel(spacing).astype(float)
    if sizes.size not in (1, axes) or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise InputError(
            f"the spacing {spacing!r} is not one or {('two', 'three')[axes - 2]} sizes above 0, in mm"
        )
    return tuple(np.broadcast_to(sizes, axes).tolist())
