"""Where to look: the scanned area of an ultrasound picture, and the inside of the skull."""

from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np
from xxhash import xxh3_128_intdigest

from fuzzyseg.stages.fields import LEVELS, Box, Histogram, Image, Mask
from fuzzyseg.stages.raster import (
    Contour,
    blur,
    depth_inside,
    dilate,
    erode,
    largest_region,
    paint,
    resize,
    shrink,
    sum_rows,
    trace,
    window_around,
)

#: Both areas are smooth shapes, so they are found on a picture of this size.
_COARSE = 128
#: Grey levels from the surround that count as an echo; JPEG ripple stays below.
_FAINTEST_ECHO = 3
_BRIGHTEST_SURROUND = 64
#: A screenshot may show a page in a window on a desktop.
_MOST_SURROUNDS = 4
_EDGES = np.s_[0, :], np.s_[-1, :], np.s_[:, 0], np.s_[:, -1]


def scanned_area(image: Image, region: Box | None = None) -> Mask:
    """Find the rectangle or fan that holds echoes, without the surround and the text in it.

    It is the convex hull of the main bodies of echoes, so that cysts and shadows belong to it. Nothing
    outside ``region``, the scanner's own statement of where the scan lies, is ever part of it.
    """
    image = image.copy()  # A remembered frame would keep its whole loop in memory.
    return _area_of(_Picture(image, image.shape, xxh3_128_intdigest(image)), region and tuple(region)).copy()


@dataclass(frozen=True)
class _Picture:
    image: Image = field(compare=False)
    shape: tuple[int, ...]
    checksum: int


# The reader asks once or twice to find lettering, and then the first stage asks again.
@lru_cache(maxsize=2)
def _area_of(picture: _Picture, region: Box | None) -> Mask:
    image, area = picture.image, np.zeros(picture.shape, bool)
    left, top, right, bottom = region or (0, 0, *image.shape[::-1])
    part, place, framed = image[top:bottom, left:right], area[top:bottom, left:right], None
    for _ in range(_MOST_SURROUNDS):
        if (inner := _inside_light_surround(part)) is None:
            break
        window = window_around(inner)
        framed = (inner if framed is None else inner & framed)[window]
        part, place = part[window] * framed, place[window]
    rows = slice(_banner_rows(part), len(part) - _banner_rows(part[::-1]))
    place[rows] = _hull_of_echoes(part[rows])
    if framed is not None:
        place &= framed
    return area


def rim_greys(image: Image) -> Histogram:
    return np.bincount(np.concatenate([image[edge] for edge in _EDGES]), minlength=LEVELS)


def is_drawn(image: Image, where: Mask) -> bool:
    """Whether a part is made of flat greys, as no scan is. Black is left out: cysts and air are flat too."""
    step = max(len(image) // _COARSE, 1)
    here, beside = image[::step, :-2], image[::step, 2:]
    lit = where[::step, :-2] & (here > _FAINTEST_ECHO)
    return bool(np.count_nonzero(lit & (here == beside)) >= 0.7 * np.count_nonzero(lit))


def _inside_light_surround(image: Image) -> Mask | None:
    """What a flat surround encloses that is lighter than the scan's black; None if there is no such surround."""
    counts = rim_greys(image)
    grey = 16 + int(counts[16:].argmax())
    if counts[grey] < 0.2 * counts.sum():
        return None
    if grey < _BRIGHTEST_SURROUND and np.count_nonzero(image < grey - 8) < 0.02 * image.size:
        return None
    flat = cv2.inRange(image, grey - _FAINTEST_ECHO, grey + _FAINTEST_ECHO)
    filled = [edge for edge in _EDGES if np.count_nonzero(flat[edge]) > 0.9 * flat[edge].size]
    if not filled:
        return None
    _, zones = cv2.connectedComponents(
        cv2.erode(flat, np.ones((2, 2), np.uint8), anchor=(0, 0)), connectivity=4
    )
    outer = np.zeros(zones.max() + 1, np.uint8)
    for edge in _EDGES:
        outer[zones[edge]] = zones[edge] > 0
    surround = cv2.dilate(outer[zones], np.ones((2, 2), np.uint8), anchor=(1, 1))
    # A frame of one pixel is a surround too.
    for edge in filled:
        surround[edge] = 1
    # Opening cuts off lettering that touches the scan.
    square = np.ones((max(image.shape) // 100 * 2 + 1,) * 2, np.uint8)
    bodies = trace(cv2.morphologyEx(1 - surround, cv2.MORPH_OPEN, square).view(bool))
    bodies = [body for body in bodies if not _is_bar(body)]
    return _hull(_main(bodies), image.shape) if bodies else None


def _banner_rows(image: Image) -> int:
    """The height of a title bar: one flat grey from side to side, with lettering, that ends at once."""
    rows = image[: len(image) // 4 + 1, :: max(image.shape[1] // _COARSE, 1)]
    first = sorted(rows[0].tobytes())
    if first.count(grey := first[len(first) // 2]) < 0.4 * len(first):
        return 0
    alike = cv2.inRange(rows, grey - 1, grey + 1)
    flat = sum_rows(alike) / (255 * rows.shape[1])
    end = int((flat < 0.3).argmax())
    return end if end and flat[max(end - 3, 0) : end].max() > 0.85 else 0


def _hull_of_echoes(image: Image) -> Mask | bool:
    counts = rim_greys(image)
    if counts[:_BRIGHTEST_SURROUND].max() < 0.12 * counts.sum():
        return True
    surround = int(counts[:_BRIGHTEST_SURROUND].argmax())
    _, lit = cv2.threshold(image, surround + _FAINTEST_ECHO, 255, cv2.THRESH_BINARY)
    # The surround shows between the strokes of lettering, but hardly between echoes.
    echoes = shrink(lit, _COARSE) > 200
    bodies = trace(dilate(erode(echoes, 2), 2))
    bodies = [body for body in bodies if not _is_bar(body)] or bodies
    if not bodies:
        return True
    kept = _main(bodies)
    left, top, width, _ = cv2.boundingRect(np.concatenate(kept))
    # Above a large cyst, only a little tissue under the probe may echo.
    kept += [
        body
        for body in bodies
        if body[:, 1].min() < top and abs((body[:, 0].mean() - left) / width - 0.5) < 0.25
    ]
    hull = _hull(kept, echoes.shape)
    return True if hull.all() else resize(hull, image.shape)


def _main(bodies: list[Contour]) -> list[Contour]:
    """A shadow or a cyst can cut a scan in two; colour bars are far smaller than either part."""
    sizes = [cv2.contourArea(body) for body in bodies]
    return [body for body, size in zip(bodies, sizes, strict=True) if size >= 0.1 * max(sizes)]


def _hull(bodies: list[Contour], shape: tuple[int, ...]) -> Mask:
    return paint([cv2.convexHull(np.concatenate(bodies))], shape)


def _is_bar(body: Contour) -> bool:
    """Menus and title bars are long and low."""
    _, _, width, height = cv2.boundingRect(body)
    return width > 8 * height


def head_area(image: Image) -> Mask:
    """The outline of the head, filled."""
    small = blur(shrink(image, _COARSE), 1)
    otsu, _ = cv2.threshold(small, 0, 1, cv2.THRESH_OTSU)
    air = float(np.percentile(small, 5))
    tissue = erode(dilate(small > air + 0.4 * (otsu - air), 3), 3)
    head = largest_region(dilate(erode(tissue, 1), 1))
    return resize(head, image.shape) if head.any() else np.ones(image.shape, bool)


def inside_skull(head: Mask, skull: float) -> Mask:
    """Peel scalp and bone off the head: a layer whose thickness is ``skull`` times the head's radius."""
    depth = depth_inside(shrink(head, 2 * _COARSE))
    return resize(depth, head.shape) > skull * depth.max() if skull > 0 else head
