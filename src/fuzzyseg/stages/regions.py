"""Connected regions, each held in its own bounding box, and their sizes."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from fuzzyseg.stages.fields import Floats, Mask, Spacing
from fuzzyseg.stages.raster import Window, trace

#: Sizes are taken between the middles of the pixels' sides, so a lone pixel is 1 by 1.
SIDES = np.array([[0.5, 0], [-0.5, 0], [0, 0.5], [0, -0.5]])
SIZES = ("area_px", "area_mm2", "long_axis_px", "long_axis_mm", "short_axis_px", "short_axis_mm")


class Region(NamedTuple):
    """One 8-connected region."""

    #: Its rows and columns in the image.
    box: Window
    pixels: Mask

    def outline(self, method: int = cv2.CHAIN_APPROX_SIMPLE) -> NDArray[np.int32]:
        """The x and y in the image of its outer boundary's pixels."""
        corner = (self.box[1].start, self.box[0].start)
        contours, _ = cv2.findContours(self.pixels.view(np.uint8), cv2.RETR_EXTERNAL, method, offset=corner)
        return contours[0][:, 0]


def regions(mask: Mask, left: int = 0, top: int = 0) -> list[Region]:
    """Split a mask into regions, the largest first. `left` and `top` place a crop in its image."""
    pixels = np.asarray(mask, np.bool_).view(np.uint8)
    x0, y0, width, height = cv2.boundingRect(pixels)
    if width == 0:
        return []
    crop, left, top = pixels[y0 : y0 + height, x0 : x0 + width], left + x0, top + y0
    # Outlines give the boxes ten times sooner than OpenCV's statistics, and a lone region needs no labelling.
    outlines = trace(crop.view(bool), nested=True, every_pixel=False)
    if len(outlines) == 1:
        return [Region((slice(top, top + height), slice(left, left + width)), crop.astype(bool))]
    labels, found = cv2.connectedComponents(crop)[1], {}
    for outline in outlines:
        (x, y, width, height), label = cv2.boundingRect(outline), labels[outline[0, 1], outline[0, 0]]
        box = slice(top + y, top + y + height), slice(left + x, left + x + width)
        own = labels[y : y + height, x : x + width] == label
        found[-np.count_nonzero(own), label] = Region(box, own)
    return [found[rank] for rank in sorted(found)]


def region_sizes(region: Region, spacing: Spacing | None, aspect: float = 1.0) -> dict[str, Any]:
    """The area, axes and calipers of a region. With a spacing, the calipers mark the axes in mm.

    Without one, the axes count pixel widths, of which a pixel's height is ``aspect``.
    """
    boundary = region.outline(cv2.CHAIN_APPROX_NONE)
    area = int(np.count_nonzero(region.pixels))
    pixel = np.array([1, 1 if spacing else aspect])
    calipers = _calipers(boundary, pixel)
    long_px, short_px = _lengths(calipers * pixel).tolist()
    in_mm: list[float | None] = [None, None]
    if spacing:
        scale = np.array(spacing[::-1])
        if spacing[0] != spacing[1]:
            calipers = _calipers(boundary, scale)
        in_mm = _lengths(calipers * scale).tolist()
    long_caliper, short_caliper = calipers.round(2).tolist()
    return {
        "area_px": area,
        "area_mm2": area * spacing[0] * spacing[1] if spacing else None,
        "long_axis_px": long_px,
        "long_axis_mm": in_mm[0],
        "short_axis_px": short_px,
        "short_axis_mm": in_mm[1],
        "long_caliper": long_caliper,
        "short_caliper": short_caliper,
    }


def sizes(mask: Mask, spacing: Spacing | None = None, aspect: float = 1.0) -> dict[str, float | None]:
    """The area and axes of a mask's largest region, as `measure` takes them. None for an empty mask."""
    found = regions(mask)
    measured = region_sizes(found[0], spacing, aspect) if found else {}
    return {name: measured.get(name) for name in SIZES}


def _lengths(calipers: Floats) -> Floats:
    return np.hypot(*(calipers[:, 1] - calipers[:, 0]).T)


def _calipers(boundary: NDArray[np.int32], scale: Floats) -> Floats:
    """The ends, in pixels, of the longest chord and of the longest chord at right angles to it."""
    # As complex numbers, points are turned by one multiplication.
    to_complex = scale * [1, 1j]
    corners = (cv2.convexHull(boundary) + SIDES).reshape(-1, 2).astype(np.float32)
    hull = cv2.convexHull(corners)[:, 0] @ to_complex
    start, end = hull[list(divmod(int(np.abs(hull[:, None] - hull).argmax()), len(hull)))]
    direction = (end - start) / abs(end - start)

    turned = (boundary @ to_complex - start) / direction
    # No step along the boundary can jump over a strip this wide, so each strip holds both walls.
    strip = abs(direction.real) * scale[0] + abs(direction.imag) * scale[1]
    strips = (turned.real / strip + 1e-6).astype(np.intp)
    near, far = np.full(strips.max() + 1, np.inf), np.full(strips.max() + 1, -np.inf)
    np.minimum.at(near, strips, turned.imag)
    np.maximum.at(far, strips, turned.imag)
    widths = far - near
    ties = (widths > widths.max() - 1e-6).nonzero()[0]
    widest = ties[len(ties) // 2]
    margin = max(abs(direction.imag) * scale[0], abs(direction.real) * scale[1]) / 2
    along = turned.real[strips == widest]
    across = along.sum() / len(along) + 1j * np.array([near[widest] - margin, far[widest] + margin])
    return np.array([start, end, *(start + across * direction)]).view(float).reshape(2, 2, 2) / scale
