"""Find what is burnt into a picture's margins, so that it is erased before anything is computed or stored."""

import cv2
import numpy as np

from fuzzyseg.stages.area import is_drawn, rim_greys, scanned_area
from fuzzyseg.stages.fields import Box, Image, Mask
from fuzzyseg.stages.raster import count_greys, mean_grey, sum_rows

#: Grey levels from the surround at which a mark can be read.
_VISIBLE = 24
#: The height of the tallest letter, as a share of the picture's longer side.
_TALLEST = 0.1
#: The height of the lowest, in pixels.
_LOWEST = 5
#: The step at a mark's edge, as a share of its brightness: the least for a faint mark, and for a bright one.
_SHARP = (64, 160), (0.5, 0.3)
#: Beside the body, a lone mark that is darker than this may be an echo.
_BRIGHT = 128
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
    visible = _VISIBLE + min(2 * surround, 2 * _VISIBLE) * only_rows
    ink = cv2.threshold(contrast, visible, 1, cv2.THRESH_BINARY)[1] & outside
    if not cv2.hasNonZero(apart := ink & cv2.erode(outside, None)):
        return None
    # Whole words go, with JPEG's ripple, or the erased shapes would spell them in the noise.
    side = 2 * max(max(image.shape) // 100, 4) + 1
    # Where only rows count, a short word needs its neighbours.
    zones = cv2.dilate(ink, np.ones((side, side + 2 * side * only_rows), np.uint8))
    erased = np.zeros(image.shape, bool)
    tallest = _TALLEST * max(image.shape)
    for outline in cv2.findContours(zones, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        box = np.s_[top : top + height, left : left + width]
        # Most marks are specks of tissue that the body's coarse outline has cut off.
        if not cv2.hasNonZero(apart[box]) and cv2.countNonZero(ink[box]) < side**2:
            continue
        if min(cv2.boundingRect(ink[box])[2:]) < _LOWEST:
            continue
        zone = cv2.fillPoly(np.zeros((height, width), np.uint8), [outline], 1, offset=(-left, -top))
        zone &= zones[box] & outside[box]
        own = ink[box] & zone
        if _rises_at_once(contrast[box], own, zone & ~cv2.dilate(own, None)):
            erased[box] |= _lettering(contrast[box], own, outside[box], tallest, side, only_rows) & (zone > 0)
    return (erased, surround) if erased.any() else None


def _rises_at_once(contrast: Image, ink: Image, ground: Image) -> bool:
    """Lettering does, from a flat ground and all around; echoes and tissue swell from their dimmer neighbours."""
    peak = cv2.minMaxLoc(contrast, ink)[1]
    if mean_grey(contrast, ground) > _GROUND * peak:
        return False
    step = mean_grey(cv2.morphologyEx(contrast, cv2.MORPH_GRADIENT, None), ink & ~cv2.erode(ink, None))
    return step >= np.interp(peak, *_SHARP) * peak


def _lettering(
    contrast: Image, ink: Image, outside: Image, tallest: float, side: int, only_rows: bool
) -> Mask:
    """What to erase of a zone. The body's outline is coarse, and cuts through scalp and a fan's corners."""
    if outside.all() and not only_rows:
        return outside.view(bool)
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(ink)
    body, square = 1 - outside, np.ones((side, side), np.uint8)
    kept = (boxes[:, cv2.CC_STAT_HEIGHT] > tallest) & only_rows

    def within(reach: Image) -> Mask:
        return np.bincount(pieces[(reach & ink).view(bool)], minlength=len(kept)) > 0

    beside = cv2.dilate(body, None, iterations=2)
    adjoining = within(beside)
    if (large := boxes[:, 2:4].min(axis=1) > tallest)[1:].any():
        adjoining |= large & within(cv2.dilate(body, square, iterations=3))
    kept |= adjoining & (boxes[:, cv2.CC_STAT_AREA] < side**2)
    for piece in np.flatnonzero(adjoining & ~kept):
        # Ink and panels are flat; scalp is not, even where it stands clear of the brain.
        kept[piece] = not is_drawn(contrast, pieces == piece)
    kept[0] = False
    spared = kept.take(pieces)
    rest = ink & ~spared
    peak = cv2.minMaxLoc(contrast, rest)[1]
    among_tissue = only_rows or peak < _BRIGHT or np.count_nonzero(spared) > cv2.countNonZero(rest)
    if among_tissue and not _holds_a_row(rest & (contrast > int(0.6 * peak)), tallest):
        return np.zeros(ink.shape, bool)
    return (cv2.dilate(rest, square) & ~beside | rest).view(bool) & ~spared


def _holds_a_row(strokes: Image, tallest: float) -> bool:
    """A line through letters crosses many thin strokes; one through an ear, a streak of echo or a disc does not."""
    crossings, inked = sum_rows((strokes[:, 1:] > strokes[:, :-1]).view(np.uint8)), sum_rows(strokes)
    lettered = (crossings >= 4) & (inked <= crossings * tallest / 4)
    return bool((lettered[2:] & lettered[1:-1] & lettered[:-2]).any())
