"""Find daughter cysts: rounded pockets of fluid, walled in by tissue, close to the main cyst."""

import cv2
import numpy as np

from fuzzyseg.stages.anatomy.surroundings import MM, Surroundings
from fuzzyseg.stages.fields import Floats, Mask
from fuzzyseg.stages.raster import distance_to
from fuzzyseg.stages.regions import regions

#: A pocket may open into a shadow or the pedicle. Stricter memberships and wider necks are tried until it
#: comes free.
MEMBERSHIPS = (0.5, 0.8, 0.95)
NECK_RADII_MM = (0.4, 0.7, 1.1)
MIN_AREA_MM2 = 1.3
#: Length over width, and height over width. Tall and dark is what a shadow looks like.
MAX_ELONGATION = 2.4
MAX_TALLNESS = 1.8
#: The least share of its convex hull that a pocket fills.
MIN_SOLIDITY = 0.88
#: The band around a pocket in which its wall is read, and the directions in which it must have one.
WALL_MM = (0.25, 1.0)
DIRECTIONS = np.exp(2j * np.pi * np.arange(12) / 12)
#: The wall's height above the pocket in its weakest direction, at least, as a share of its usual height.
MIN_WALL = 0.45
#: The wall's least usual height, as a share of the tissue's height above the cyst.
MIN_CONTRAST = 0.4
#: A pocket's greatest echo as a share of its wall's, counted from black and from the cyst's grey.
MAX_ECHO = 0.45
MAX_EXTRA_ECHO = 0.2


def find_daughters(around: Surroundings, gap_mm: float) -> Mask:
    """Mark the daughters on the working grid.

    A shadow fails because it is long or open below, a piece of the pedicle because it is open at both ends,
    and a vessel without colour flow only if it is further than `gap_mm` from the cyst.
    """
    daughters = np.zeros_like(around.body)
    largest = int(np.count_nonzero(around.body))
    for membership in MEMBERSHIPS:
        thickness = distance_to((around.fluid <= membership) | (around.distance < 3))
        for radius in np.multiply(NECK_RADII_MM, MM):
            margin = int(radius + WALL_MM[1] * MM) + 2
            for core in regions(thickness > radius):
                if around.distance[core.box][core.pixels].min() > gap_mm * MM + radius:
                    continue
                box = tuple(slice(side.start - margin, side.stop + margin) for side in core.box)
                if any(
                    side.start < 0 or side.stop > end for side, end in zip(box, daughters.shape, strict=True)
                ):
                    continue
                pocket = (distance_to(np.pad(core.pixels, margin)) <= radius + 0.5) & (thickness[box] > 0)
                gap = distance_to(pocket)
                new = not daughters[box][gap < 3].any()
                if new and _is_rounded(pocket, largest) and _is_walled_fluid(around, box, pocket, gap):
                    daughters[box] |= pocket
    return daughters


def _is_rounded(pocket: Mask, largest: int) -> bool:
    if not MIN_AREA_MM2 * MM**2 <= np.count_nonzero(pocket) <= largest:
        return False
    outline = regions(pocket)[0].outline()
    sides = cv2.minAreaRect(outline)[1]
    _, _, width, height = cv2.boundingRect(outline)
    return (
        max(sides) <= MAX_ELONGATION * min(sides)
        and height <= MAX_TALLNESS * width
        and cv2.contourArea(outline) >= MIN_SOLIDITY * cv2.contourArea(cv2.convexHull(outline))
    )


def _is_walled_fluid(around: Surroundings, box: tuple[slice, ...], pocket: Mask, gap: Floats) -> bool:
    rim = (gap > WALL_MM[0] * MM) & (gap <= WALL_MM[1] * MM) & (around.distance[box] > 2)
    if not rim.any():
        return False
    grey = around.grey[box]
    inside, wall = float(np.median(grey[pocket])), float(np.median(grey[rim]))
    if (
        inside > MAX_ECHO * wall
        or inside - around.fluid_grey > MAX_EXTRA_ECHO * (wall - around.fluid_grey)
        or wall - inside < MIN_CONTRAST * (around.tissue_grey - around.fluid_grey)
    ):
        return False
    for step in np.rint(DIRECTIONS * WALL_MM[1] * MM):
        beyond = np.roll(pocket, (int(step.imag), int(step.real)), axis=(0, 1)) & (gap > WALL_MM[0] * MM)
        side = grey[beyond & rim]
        faces_cyst = len(side) <= 0.6 * np.count_nonzero(beyond)
        if not faces_cyst and np.median(side) < inside + MIN_WALL * (wall - inside):
            return False
    return True
