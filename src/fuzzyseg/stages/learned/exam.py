"""Decide on a whole volume: a lesion must show in neighbouring slices and, if they can be cut, in other planes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fuzzyseg.stages.fields import Floats, Image
from fuzzyseg.stages.learned.planes import LONGEST_VOXEL, in_standard_order, standard_order

#: The volume's map has cells of about this many millimetres, or the voxels' size if that is larger.
CELL_MM = 1.5
#: Slices are cut anew only from a volume this deep, whose own are no thicker than this.
_LEAST_DEPTH_MM, _THICKEST_MM = 100, 7.5
#: A confidence is the map's mean over about this many millimetres, and over at least the neighbouring slices.
_SUPPORT_MM = 2.5
#: A lesion reaches as far as the map stays above this.
_EXTENT = 0.25


class Candidate(NamedTuple):
    confidence: float
    box: tuple[slice, ...]
    #: Its cells in that box.
    cells: np.ndarray


def can_cut_anew(shape: Sequence[int], voxel_mm: Sequence[float]) -> bool:
    return max(voxel_mm) <= _THICKEST_MM and min(np.multiply(shape, voxel_mm)) >= _LEAST_DEPTH_MM


def map_volume(
    volume: Image, voxel_mm: Sequence[float], axes: str, look: Callable[[Image], Floats], all_planes: bool
) -> Floats:
    """The mean of the planes' maps, for each slice, on cells. ``look`` maps one upright picture."""
    cells = [
        max(round(side * min(size / CELL_MM, 1)), 1)
        for side, size in zip(volume.shape, voxel_mm, strict=True)
    ]
    total = np.zeros((len(volume), *cells[1:]), np.float32)
    greys, sums, order = in_standard_order(volume, axes), in_standard_order(total, axes), standard_order(axes)
    planes = range(3) if all_planes else [order.index(0)]
    # Cuts across thick slices are blurred, so both together weigh as much as the slices themselves.
    weights = {plane: 2 if voxel_mm[order[plane]] > LONGEST_VOXEL else 1 for plane in planes}
    air = int(volume.max()) // 10
    for plane, weight in weights.items():
        pictures, maps = np.moveaxis(greys, plane, 0), np.moveaxis(sums, plane, 0)
        # The slice that lies in the middle of each cell is looked at, and stands for those around it.
        count = cells[order[plane]]
        owners = ((np.arange(len(maps)) + 0.5) * count / len(maps)).astype(int)
        for cell in range(count):
            picture = np.ascontiguousarray(pictures[int((cell + 0.5) * len(pictures) / count)])
            if picture.max() > max(air, picture.min()):
                maps[owners == cell] += weight * cv2.resize(
                    look(picture), maps.shape[:0:-1], interpolation=cv2.INTER_AREA
                )
    return total / sum(weights.values())


def find_candidates(chance: Floats, cell_mm: Floats) -> tuple[list[Candidate], Floats]:
    """The map's bodies, the surest first, and each slice's greatest support."""
    from scipy import ndimage

    # The mirror keeps an outermost slice from being its own neighbour.
    reach = np.maximum(_SUPPORT_MM / cell_mm, (0.6, 0, 0))
    support = ndimage.gaussian_filter(chance, reach, mode="mirror", truncate=2.5)
    numbers, _ = ndimage.label(chance > _EXTENT)
    found = []
    for number, box in enumerate(ndimage.find_objects(numbers), 1):
        cells = numbers[box] == number
        found.append(Candidate(min(float(support[box][cells].max()), 1.0), box, cells))
    return sorted(found, key=lambda candidate: -candidate.confidence), support.max(axis=(1, 2))
