"""Find what is burnt into a picture's margins, so that it is erased before anything is computed or stored."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fuzzyseg.stages.area import is_drawn, rim_greys, scanned_area
from fuzzyseg.stages.fields import Box, Image, Mask
from fuzzyseg.stages.raster import count_greys

#: Grey levels from the surround at which a mark can be read.
_VISIBLE = 24
#: The height of the tallest letter, as a share of the picture's longer side.
_TALLEST = 0.1
#: The height of the lowest, in pixels.
_LOWEST = 5
#: The least step at a mark's edge, as a share of its brightness: for a faint mark, and for a bright one.
_SHARP = (64, 160), (0.8, 0.5)
#: The ground beside a mark has at most this share of its brightness.
_GROUND = 0.12

#: The pixels to erase, and the grey to give them.
Erasure = tuple[Mask, int]


def find_lettering(image: Image, region: Box | None = None, *, sliced: bool = False) -> Erasure | None:
    """Find lettering, symbols, title bars and a light surround outside the scan; None if there are none.

    A drawing's objects can lie anywhere, and so can the parts of a ``sliced`` body (MR, CT). There, and on
    a noisy surround, only rows of letters count.
    """
    if not sliced and not (area := scanned_area(image, region)).all():
        around = count_greys(image, ~area)
        surround = int(around.argmax())
        if is_drawn(image, area):
            return _marks(image, area, surround, only_rows=True)
        if surround > _VISIBLE and around[surround] > 0.3 * around.sum():
            return ~area, 0
        # On a noisy surround, the area takes in noise and lettering too.
        if (erasure := _marks(image, area, surround, only_rows=False)) or 2 * np.count_nonzero(
            area
        ) < area.size:
            return erasure
    counts = rim_greys(image)
    if counts[: 2 * _VISIBLE].sum() < 0.7 * counts.sum():
        return None
    median = int(np.searchsorted(counts.cumsum(), counts.sum() / 2))
    above_noise = cv2.threshold(image, _VISIBLE + 2 * median, 0, cv2.THRESH_TOZERO)[1]
    return _marks(image, scanned_area(above_noise), median, only_rows=True)


def _marks(image: Image, body: Mask, surround: int, only_rows: bool) -> Erasure | None:
    outside = (~body).view(np.uint8)
    contrast = cv2.absdiff(image, np.full_like(image, surround)) if surround else image
    # On a noisy surround, the noise must not join the letters.
    ink = cv2.threshold(
        contrast, _VISIBLE + min(2 * surround, 2 * _VISIBLE) * only_rows, 1, cv2.THRESH_BINARY
    )[1]
    ink &= outside
    if not cv2.hasNonZero(apart := ink & cv2.erode(outside, None)):
        return None
    # Whole words go, with JPEG's ripple, or the erased shapes would spell them in the noise.
    side = 2 * max(max(image.shape) // 100, 4) + 1
    zones, erased = cv2.dilate(ink, np.ones((side, side), np.uint8)), np.zeros(image.shape, bool)
    tallest = _TALLEST * max(image.shape)
    for outline in cv2.findContours(zones, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        box = np.s_[top : top + height, left : left + width]
        # Most marks are specks of tissue that the body's coarse outline has cut off.
        if not cv2.hasNonZero(apart[box]) and cv2.countNonZero(ink[box]) < side**2:
            continue
        if only_rows and not _could_be_a_row(ink[box]):
            continue
        zone = cv2.fillPoly(np.zeros((height, width), np.uint8), [outline], 1, offset=(-left, -top))
        zone &= zones[box] & outside[box]
        own = ink[box] & zone
        if _is_burnt_in(contrast[box], own, zone):
            erased[box] |= _without_anatomy(image[box], own, zone, outside[box], tallest, side, only_rows)
    return (erased, surround) if erased.any() else None


def _could_be_a_row(ink: Image) -> bool:
    return min(cv2.boundingRect(ink)[2:]) >= _LOWEST


def _is_burnt_in(contrast: Image, ink: Image, zone: Image) -> bool:
    """Lettering rises at once from a flat ground; echoes and tissue swell from their dimmer neighbours."""
    peak = cv2.minMaxLoc(contrast, ink)[1]
    if cv2.mean(contrast, zone & ~cv2.dilate(ink, None))[0] > _GROUND * peak:
        return False
    step = cv2.minMaxLoc(cv2.morphologyEx(contrast, cv2.MORPH_GRADIENT, None), ink)[1]
    return step >= np.interp(peak, *_SHARP) * peak


def _without_anatomy(
    image: Image, ink: Image, zone: Image, outside: Image, tallest: float, side: int, only_rows: bool
) -> Mask:
    """The part of a zone to erase. The body's outline is coarse, and cuts through scalp and a fan's corners."""
    if outside.all() and not only_rows:
        return zone.view(bool)
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(ink)
    body, square = 1 - outside, np.ones((side, side), np.uint8)
    kept = np.zeros(len(boxes), bool)
    if only_rows:
        if not _holds_a_row(boxes[1:], tallest):
            return np.zeros(zone.shape, bool)
        kept = boxes[:, cv2.CC_STAT_HEIGHT] > tallest

    def within(reach: Image) -> Mask:
        return np.bincount(pieces[(reach & ink).view(bool)], minlength=len(kept)) > 0

    adjoining = within(cv2.dilate(body, None))
    if (large := boxes[:, 2:4].min(axis=1) > tallest)[1:].any():
        adjoining |= large & within(cv2.dilate(body, square, iterations=3))
    for piece in np.flatnonzero(adjoining):
        # Ink and panels are flat; scalp is not, even where it stands clear of the brain.
        kept[piece] |= boxes[piece, cv2.CC_STAT_AREA] < side**2 or not is_drawn(image, pieces == piece)
    if kept[1:].all():
        return np.zeros(zone.shape, bool)
    kept[0] = False
    spared = kept[pieces]
    return (cv2.dilate(ink & ~spared, square) & zone).view(bool) & ~spared


def _holds_a_row(boxes: NDArray[np.int32], tallest: float) -> bool:
    """Whether two marks of a letter's shape stand side by side on one line, or several have run together."""
    left, top, width, height, pixels = boxes[(boxes[:, 3] >= _LOWEST) & (boxes[:, 3] <= tallest)][:1000].T
    if not (stroked := (pixels < 0.8 * width * height) & (pixels > 0.25 * width * height)).any():
        return False
    bottom, gap = top + height, left - (left + width)[:, None]
    beside = (np.abs(bottom - bottom[:, None]) <= 0.15 * height) & (gap >= -1) & (gap <= height)
    beside &= (np.abs(height - height[:, None]) <= 0.35 * height) & (stroked | stroked[:, None])
    return bool(beside.sum() >= 2 or (stroked & (width > 3 * height) & (pixels > 0.4 * width * height)).any())
