"""The tissue around a cyst, on a grid of a standard size, with each pixel's membership of the fluid."""

from typing import NamedTuple

import cv2
import numpy as np

from fuzzyseg.stages.fcm import fcm
from fuzzyseg.stages.fields import LEVELS, Floats, Image, Mask, Spacing
from fuzzyseg.stages.regions import Region, regions

#: Pixels of the working grid to a millimetre.
MM = 8
#: The diameter that a cyst is taken to have when the spacing is unknown, and the range of a ganglion's. The
#: grid is scaled to bring other cysts into that range, which also bounds the work.
USUAL_DIAMETER_MM = 9
DIAMETERS_MM = (3, 20)
#: How far the crop reaches beyond the cyst.
REACH_MM = 14
#: A cyst with fewer pixels leaves nothing to resolve beside it.
MIN_PIXELS = 30
#: A lesion brighter than this share of the tissue around it holds no clear fluid.
MAX_ECHO = 0.6


class Surroundings(NamedTuple):
    """A crop around a cyst, resampled to square pixels."""

    #: The crop's rows and columns in the image.
    box: tuple[slice, slice]
    #: Greys with the speckle smoothed away; 0 outside the scanned area.
    grey: Image
    scanned: Mask
    #: The FCM membership of the cyst's cluster, from 0 to 1.
    fluid: Floats
    fluid_grey: float
    tissue_grey: float
    #: The cyst without whatever hangs on it by a neck.
    body: Mask
    #: Pixels from the body.
    distance: Floats

    def to_points(self, points: Floats) -> Floats:
        """Carry x and y from the working grid to the image."""
        corner = np.array([self.box[1].start, self.box[0].start])
        return corner + (points + 0.5) * np.divide(self._size(), self.grey.shape[::-1]) - 0.5

    def to_regions(self, mask: Mask) -> list[Region]:
        """Carry the regions of a mask from the working grid to the image."""
        return regions(_resample(mask, self._size()), self.box[1].start, self.box[0].start)

    def without(self, cyst: Region, parts: Mask) -> Region:
        """Cut parts off the cyst, with whatever they alone had joined to it."""
        if not parts.any():
            return cyst
        # Parts are taken with their blurred rim, or that would stay on the cyst as a ring.
        cut = (distance_to(parts) < 0.6 * MM) & (self.distance > 1.5) | (distance_to(parts) < 1.5)
        kept = _paint(cyst, self.box) & ~_resample(cut, self._size())
        body = _resample(self.body, self._size())
        pieces = regions(kept)
        if not pieces:
            return cyst
        box, pixels = max(pieces, key=lambda piece: np.count_nonzero(body[piece.box] & piece.pixels))
        return regions(pixels, self.box[1].start + box[1].start, self.box[0].start + box[0].start)[0]

    def _size(self) -> tuple[int, int]:
        return self.box[1].stop - self.box[1].start, self.box[0].stop - self.box[0].start


def surroundings(
    cyst: Region, original: Image, area: Mask | None, spacing: Spacing | None
) -> Surroundings | None:
    """Cluster the greys in and near a cyst. There is no result for a lesion that is tiny or not dark."""
    pixels = np.count_nonzero(cyst.pixels)
    if pixels < MIN_PIXELS:
        return None
    pitch = np.array(spacing or (1.0, 1.0))
    diameter = 2 * np.sqrt(pixels * pitch.prod() / np.pi)
    pitch = pitch * (np.clip(diameter, *DIAMETERS_MM) if spacing else USUAL_DIAMETER_MM) / diameter
    rows, columns = (
        slice(max(side.start - reach, 0), min(side.stop + reach, length))
        for side, reach, length in zip(
            cyst.box, np.ceil(REACH_MM / pitch).astype(int).tolist(), original.shape, strict=True
        )
    )
    box = rows, columns
    size = np.maximum(np.rint(original[box].shape * pitch * MM), 1).astype(int).tolist()[::-1]
    scanned = np.ones(size[::-1], np.bool_) if area is None else _resample(area[box], size)
    grey = cv2.GaussianBlur(cv2.resize(original[box], size, interpolation=cv2.INTER_AREA), (0, 0), 0.15 * MM)
    grey *= scanned
    marked = _resample(_paint(cyst, box), size) & scanned
    outside = distance_to(marked)
    near = scanned & (outside < 4 * MM)
    if not marked.any() or not (near & ~marked).any():
        return None
    fluid_grey, tissue_grey = float(np.median(grey[marked])), float(np.median(grey[near & ~marked]))
    if fluid_grey >= MAX_ECHO * tissue_grey:
        return None

    # Fluid, tissue, and the bright band behind a cyst, which would otherwise push tissue into the fluid.
    clusters = fcm(np.bincount(grey[near], minlength=LEVELS), clusters=3)
    own = int(clusters.classes[int(fluid_grey)])
    membership = clusters.memberships[: own + 1].sum(axis=0).astype(np.float32)
    # Far from every centre FCM's memberships even out, but darker is never less like fluid.
    membership[: int(clusters.centres[own])] = 1
    fluid = np.minimum.accumulate(membership)[grey] * scanned

    cyst_fluid = (fluid > 0.5) & (outside < 0.8 * MM)
    # Fluid shows a thin wall that the mask ran over. But where debris fills the cyst, only the mask knows it.
    body = _body(cyst_fluid if cyst_fluid[marked].mean() > 0.9 else cyst_fluid | marked, marked)
    if body is None:
        return None
    return Surroundings(box, grey, scanned, fluid, fluid_grey, tissue_grey, body, distance_to(body))


def distance_to(mask: Mask) -> Floats:
    """Each pixel's distance from the nearest pixel of a mask."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5)


def _body(fluid: Mask, marked: Mask) -> Mask | None:
    """Open the fluid with a disc half as thick as the cyst, and keep the part that the mask marks most."""
    solid = np.zeros(fluid.shape, np.uint8)
    walls, _ = cv2.findContours(fluid.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(solid, walls, -1, 1, cv2.FILLED)
    thickness = distance_to(solid == 0)
    radius = 0.5 * thickness[marked].max()
    cores = regions(thickness > radius)
    if not cores:
        return None
    core = max(cores, key=lambda core: np.count_nonzero(marked[core.box] & core.pixels))
    whole = slice(0, fluid.shape[0]), slice(0, fluid.shape[1])
    return (distance_to(_paint(core, whole)) <= radius + 1) & (solid > 0)


def _paint(region: Region, box: tuple[slice, slice]) -> Mask:
    """The region as a mask of a box that holds it."""
    margins = [
        (inner.start - outer.start, outer.stop - inner.stop)
        for inner, outer in zip(region.box, box, strict=True)
    ]
    return np.pad(region.pixels, margins)


def _resample(mask: Mask, size: tuple[int, int] | list[int]) -> Mask:
    return cv2.resize(mask * np.uint8(255), size, interpolation=cv2.INTER_LINEAR) > 127
