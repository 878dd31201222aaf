"""Put a mask on its image by their places in the patient."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from fuzzyseg.data.geometry import LPS_TO_RAS, Grid
from fuzzyseg.data.scan import Scan
from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Mask

#: How far voxels of one lattice may lie apart, in voxels. Headers are rounded.
TOLERANCE = 0.25


@dataclass
class Canvas:
    """The image that the mask file at ``path`` is drawn on."""

    path: str
    scan: Scan
    resample: bool = False
    #: What was assumed on the way, for the user to read.
    notes: list[str] = field(default_factory=list)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.scan.values.shape[:3]

    def place(self, mask: Mask, own: Grid | None) -> Mask:
        """``mask`` is in the order of its file. Without both grids, it is taken to be stored as the image is."""
        grid, as_stored = self.scan.grid if self.scan.located else None, self._as_stored(mask)
        fits = as_stored.shape in (self.shape, (1, *self.shape[1:]))
        if own is not None and grid is None and not fits and own.origins[0].any():
            # 3D Slicer crops a picture's mask too, and has given the picture ITK's default place.
            grid = Grid.of_affine(np.diag([*LPS_TO_RAS, 1]), self.shape)
        if grid is None or (own is None and not fits):
            return as_stored
        if own is None or (fits and _is_made_up(own, grid)):
            self.notes.append("the mask states no place of its own, so it was matched voxel by voxel")
            return as_stored
        if not mask.any():
            return np.zeros(self.shape, bool)
        placed = _on_lattice(mask, own, grid)
        grids = f"the mask has {own}; the image has {grid}"
        if placed is None and not self.resample:
            raise InputError(
                f"{self.path}: its voxels are not those of its image ({grids}); if both are right, "
                "set the dataset's 'resample_masks'"
            )
        if placed is None:
            placed = _resampled(mask, own, grid)
        elif self.shape[0] > 1 and np.count_nonzero(placed) < np.count_nonzero(mask):
            self.notes.append("a part of the mask lies outside its image, and does not count")
        # One slice of a volume may well miss the lesion.
        if not placed.any() and (self.shape[0] > 1 or not _resampled(np.ones_like(mask), own, grid).any()):
            raise InputError(f"{self.path}: all that it marks lies outside its image ({grids})")
        return placed

    def _as_stored(self, mask: Mask) -> Mask:
        if self.scan.turn is None:
            return mask
        from nibabel.orientations import apply_orientation

        return np.ascontiguousarray(apply_orientation(mask.T, self.scan.turn).T)


class Segment(NamedTuple):
    """One label of a mask file, or a part of one. It is drawn only if it is wanted."""

    number: int | None
    name: str
    draw: Callable[[Canvas], Mask]
    #: A ``hole`` is cut out of what was drawn before it. The ``body`` counts only where it is asked for.
    role: Literal["lesion", "hole", "body"] = "lesion"


def check_fit(path: object, mask: Sequence[int], image: Sequence[int]) -> None:
    """Compare two shapes of frames by rows by columns."""
    if tuple(mask) != tuple(image):
        sizes = [f"{c} x {r}" + (f" x {frames}" if frames > 1 else "") for frames, r, c in (mask, image)]
        raise InputError(f"{path}: the mask is {sizes[0]} pixels, but its image is {sizes[1]}")


def _is_made_up(own: Grid, grid: Grid) -> bool:
    """Whether a mask's grid is what a program writes that knows none, or that cannot hold a tilt."""
    if own.step is None:
        return False
    if grid.is_tilted and not own.is_tilted:
        return np.allclose(
            [own.across, own.down, own.origins[0]], [grid.across, grid.down, grid.origins[0]], atol=0.01
        )
    return np.allclose(np.abs(own.affine), np.eye(4)) and not (grid.step is not None and _same_box(own, grid))


def _same_box(one: Grid, other: Grid) -> bool:
    centres = [grid.affine @ [*(np.array(grid.shape[::-1]) - 1) / 2, 1] for grid in (one, other)]
    return np.allclose(*centres)


def _turned(mask: Mask, own: Grid, grid: Grid) -> tuple[Mask, Grid] | None:
    """Swap and flip the mask's axes until its rows and columns run as the image's do."""
    step = own.normal if own.step is None else own.step
    axes = np.array([step, own.down, own.across])
    cosines = (axes / np.linalg.norm(axes, axis=1)[:, None]) @ np.array([grid.down, grid.across]).T
    rows, columns = np.abs(cosines).argmax(axis=0).tolist()
    frames = 3 - rows - columns
    if rows == columns or (frames and own.step is None):
        return None
    mask, (step, down, across) = mask.transpose(frames, rows, columns), axes[[frames, rows, columns]]
    origins = own.origins[0] + np.arange(len(mask))[:, None] * step if frames else own.origins
    if cosines[rows, 0] < 0:
        mask, origins, down = mask[:, ::-1], origins + (mask.shape[1] - 1) * down, -down
    if cosines[columns, 1] < 0:
        mask, origins, across = mask[:, :, ::-1], origins + (mask.shape[2] - 1) * across, -across
    thickness = abs(float(step @ grid.normal)) if frames else own.thickness
    return mask, replace(
        own, shape=mask.shape, across=across, down=down, origins=origins, thickness=thickness
    )


def _on_lattice(mask: Mask, own: Grid, grid: Grid) -> Mask | None:
    """None if the mask's voxels are not the image's."""
    if (turned := _turned(mask, own, grid)) is None:
        return None
    mask, own = turned
    for ours, theirs, count in (own.across, grid.across, mask.shape[2]), (own.down, grid.down, mask.shape[1]):
        if np.linalg.norm(ours - theirs) * count > TOLERANCE * np.linalg.norm(theirs):
            return None
    depths, own_depths = grid.origins @ grid.normal, own.origins @ grid.normal
    reach = TOLERANCE * (min(filter(None, (grid.thickness, own.thickness)), default=1))
    meets = np.abs(depths[:, None] - own_depths) <= reach
    between = (own_depths > depths.min()) & (own_depths < depths.max()) & ~meets.any(axis=0)
    coarser = min(len(mask), len(depths)) > 1 and own.thickness > 1.5 * grid.thickness > 0
    # Where a slice of the series is missing, the mask has one more.
    if coarser or not meets.any() or (between.any() and grid.step is not None):
        return None
    placed = np.zeros(grid.shape, bool)
    for frame, own_frame in np.argwhere(meets):
        corner = grid.in_plane(own.origins[own_frame] - grid.origins[frame])[::-1]
        # An upright mask cannot meet every slice of a tilted series on a whole pixel.
        if np.abs(corner - corner.round()).max() > TOLERANCE and not grid.is_tilted:
            return None
        start = corner.round().astype(int)
        (top, left), (bottom, right) = np.clip([start, start + mask.shape[1:]], 0, grid.shape[1:])
        if top < bottom and left < right:
            part = mask[own_frame, top - start[0] : bottom - start[0], left - start[1] : right - start[1]]
            placed[frame, top:bottom, left:right] |= part
    return placed


def _resampled(mask: Mask, own: Grid, grid: Grid) -> Mask:
    """Each voxel of the image takes the nearest of the mask."""
    to_own = np.column_stack([own.in_plane(np.eye(3)), own.normal])
    corners = own.origins @ to_own
    order = corners[:, 2].argsort()
    borders = (corners[order[1:], 2] + corners[order[:-1], 2]) / 2
    rows, columns = (np.arange(count)[:, None] for count in grid.shape[1:])
    plane = (rows * grid.down @ to_own)[:, None] + columns * grid.across @ to_own
    placed = np.zeros(grid.shape, bool)
    for frame, origin in enumerate(grid.origins):
        points = plane + origin @ to_own
        nearest = order[borders.searchsorted(points[..., 2])]
        points -= corners[nearest]
        x, y = np.floor(points[..., :2] + 0.5).astype(int).transpose(2, 0, 1)
        inside = np.abs(points[..., 2]) <= (own.thickness or grid.thickness or 1) / 2 + 1e-6
        inside &= (x >= 0) & (x < mask.shape[2]) & (y >= 0) & (y < mask.shape[1])
        placed[frame][inside] = mask[nearest[inside], y[inside], x[inside]]
    return placed
