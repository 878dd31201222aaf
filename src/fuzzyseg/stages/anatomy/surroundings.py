"""The tissue around a cyst, on a grid of a standard size, with each pixel's membership of the fluid."""

from typing import NamedTuple

import cv2
import numpy as np

from fuzzyseg.stages.fcm import fcm
from fuzzyseg.stages.fields import Floats, Image, Mask, Spacing
from fuzzyseg.stages.raster import Window, blur, count_greys, distance_to, paint, resize, trace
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
#: A spur's least length, and the least echo of its darkest tenth, from the cyst (0) to the tissue (1).
#: A pointed end of the cyst is just as narrow, but holds some true fluid.
SPUR_MM = 1.0
SPUR_ECHO = 0.08


class Surroundings(NamedTuple):
    """A crop around a cyst, resampled to square pixels."""

    #: The crop's rows and columns in the image.
    box: Window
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
    #: Where the mask of a clear cyst strays from the body into a shadow or dark tissue.
    spurs: Mask

    def to_points(self, points: Floats) -> Floats:
        """Carry x and y from the working grid to the image."""
        corner = np.array([self.box[1].start, self.box[0].start])
        return corner + (points + 0.5) * np.divide(self._shape(), self.grey.shape)[::-1] - 0.5

    def to_regions(self, mask: Mask) -> list[Region]:
        """Carry the regions of a mask from the working grid to the image."""
        return regions(resize(mask, self._shape()), self.box[1].start, self.box[0].start)

    def without(self, cyst: Region, parts: Mask) -> Region:
        """Cut the spurs and the given parts off the cyst, with whatever they alone had joined to it."""
        # Parts are taken with their blurred rim, or that would stay on the cyst as a ring.
        apart = distance_to(parts | self.spurs)
        cut = (apart < 1.5) | (apart < 0.6 * MM) & (self.distance > 0)
        kept = _paint(cyst, self.box) & ~resize(cut, self._shape())
        body = resize(self.body, self._shape())
        pieces = regions(kept)
        if not pieces:
            return cyst
        box, pixels = max(pieces, key=lambda piece: np.count_nonzero(body[piece.box] & piece.pixels))
        return regions(pixels, self.box[1].start + box[1].start, self.box[0].start + box[0].start)[0]

    def _shape(self) -> tuple[int, ...]:
        return tuple(side.stop - side.start for side in self.box)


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
    shape = tuple(max(round(length), 1) for length in original[box].shape * pitch * MM)
    scanned = np.ones(shape, np.bool_) if area is None else resize(area[box], shape)
    grey = blur(cv2.resize(original[box], shape[::-1], interpolation=cv2.INTER_AREA), 0.15 * MM) * scanned
    marked = resize(_paint(cyst, box), shape) & scanned
    outside = distance_to(marked)
    near = scanned & (outside < 4 * MM)
    if not marked.any() or not (near & ~marked).any():
        return None
    fluid_grey, tissue_grey = float(np.median(grey[marked])), float(np.median(grey[near & ~marked]))
    if fluid_grey >= MAX_ECHO * tissue_grey:
        return None

    # Fluid, tissue, and the bright band behind a cyst, which would otherwise push tissue into the fluid.
    clusters = fcm(count_greys(grey, near), clusters=3)
    own = int(clusters.classes[int(fluid_grey)])
    membership = clusters.memberships[: own + 1].sum(axis=0).astype(np.float32)
    # Far from every centre FCM's memberships even out, but darker is never less like fluid.
    membership[: int(clusters.centres[own])] = 1
    fluid = np.minimum.accumulate(membership)[grey] * scanned

    cyst_fluid = (fluid > 0.5) & (outside < 0.8 * MM)
    # Fluid shows a thin wall that the mask ran over. But where debris fills the cyst, only the mask knows it.
    clear = cyst_fluid[marked].mean() > 0.8
    body = _body(cyst_fluid if clear else cyst_fluid | marked, marked)
    if body is None:
        return None
    distance = distance_to(body)
    spurs = np.zeros_like(body)
    for part in regions(marked & (distance > 1.5)) if clear else []:
        echo = (np.percentile(grey[part.box][part.pixels], 10) - fluid_grey) / (tissue_grey - fluid_grey)
        if echo > SPUR_ECHO and distance[part.box][part.pixels].max() > SPUR_MM * MM:
            spurs[part.box] |= part.pixels
    return Surroundings(box, grey, scanned, fluid, fluid_grey, tissue_grey, body, distance, spurs)


def _body(fluid: Mask, marked: Mask) -> Mask | None:
    """Open the fluid with a disc half as thick as the cyst, and keep the part that the mask marks most."""
    solid = paint(trace(fluid), fluid.shape)
    thickness = distance_to(~solid)
    radius = 0.5 * thickness[marked].max()
    cores = regions(thickness > radius)
    if not cores:
        return None
    core = max(cores, key=lambda core: np.count_nonzero(marked[core.box] & core.pixels))
    whole = slice(0, fluid.shape[0]), slice(0, fluid.shape[1])
    return (distance_to(_paint(core, whole)) <= radius + 1) & solid


def _paint(region: Region, box: Window) -> Mask:
    """The region as a mask of a box that holds it."""
    margins = [
        (inner.start - outer.start, outer.stop - inner.stop)
        for inner, outer in zip(region.box, box, strict=True)
    ]
    return np.pad(region.pixels, margins)
