"""Sort a picture's regions by their outer contours, which are followed in 8 directions (Suzuki and Abe, 1985).

A thresholded scan has dozens of regions. Judging them in compiled code spares making an array for each.
"""

import numpy as np
from numpy.typing import NDArray

from fuzzyseg.stages.compiled import kernel
from fuzzyseg.stages.fields import Floats, Mask
from fuzzyseg.stages.raster import Contour, in_frame

Whole = NDArray[np.int64]

#: What a pixel of a region is: not yet passed, passed, or passed with the background on its right.
_NEW, _PASSED, _CLOSING = 1, 2, 3
#: The steps to a pixel's neighbours, anticlockwise from the right.
_ACROSS, _DOWN = np.array([1, 1, 0, -1, -1, -1, 0, 1]), np.array([0, -1, -1, -1, 0, 1, 1, 1])
_RIGHT, _LEFT = 0, 4


def without_specks(dark: Mask, shortest: float) -> Mask:
    """Darken each bright region, holes and all, whose contour has fewer points than this."""
    _fill_short(filled := dark.copy(), *_outer_contours(~dark, nested=True), shortest)
    return filled


def cores(thickness: Floats, reach: float, from_rim: Floats) -> tuple[Contour, Whole]:
    """The contours of what is thicker than ``reach``, without those in a hole of another.

    Gives their points, and for each its first point, its length, twice its area, and how many points are near the rim.
    """
    points, ends = _outer_contours(thickness > reach, nested=False)
    _describe(facts := np.zeros((len(ends) - 1, 4), np.int64), points, ends, from_rim, np.float32(reach + 2))
    return points, facts


def _outer_contours(mask: Mask, nested: bool) -> tuple[Contour, Whole]:
    """All points as column and row, and where among them each contour starts and the last ends.

    Arrays are made here, as Numba would take seconds to compile that.
    """
    # A contour passes a pixel at most four times.
    points, ends = np.empty((4 * mask.size, 2), np.int32), np.empty(mask.size + 1, np.int64)
    count = _find_all(in_frame(mask), nested, points, ends)
    return points[: ends[count]].copy(), ends[: count + 1]


@kernel
def _fill_short(filled: Mask, points: Contour, ends: Whole, shortest: float) -> None:
    windings = np.zeros(filled.shape, np.int8)
    for number in range(len(ends) - 1):
        last = ends[number + 1] - 1
        if last + 1 - ends[number] < shortest:
            for at in range(ends[number], ends[number + 1]):
                x, y, rise = points[at, 0], points[at, 1], points[last, 1] - points[at, 1]
                upper = at if rise > 0 else last
                filled[y, x], last = True, at
                windings[points[upper, 1], points[upper, 0]] += rise
    for y in range(len(filled)):
        around = 0
        for x in range(filled.shape[1]):
            around += windings[y, x]
            filled[y, x] |= around != 0


@kernel
def _describe(facts: Whole, points: Contour, ends: Whole, from_rim: Floats, near: np.float32) -> None:
    for number in range(len(facts)):
        last, area, on_rim = ends[number + 1] - 1, 0, 0
        for at in range(ends[number], ends[number + 1]):
            area += points[last, 0] * points[at, 1] - points[last, 1] * points[at, 0]
            on_rim += from_rim[points[at, 1], points[at, 0]] <= near
            last = at
        facts[number, 0], facts[number, 1] = ends[number], ends[number + 1] - ends[number]
        facts[number, 2], facts[number, 3] = abs(area), on_rim


@kernel
def _find_all(marks: NDArray[np.uint8], nested: bool, points: Contour, ends: Whole) -> int:
    count = ends[0] = 0
    for y in range(1, len(marks) - 1):
        row, before, used, enclosed = marks[y], np.uint8(0), np.uint8(0), False
        for x in range(len(row)):
            used = np.uint8(used | row[x])
        for x in range(len(row) if used else 0):
            if row[x] == before:
                continue
            outer = before == 0 and row[x] == _NEW and (nested or not enclosed)
            # A hole's border is marked too, or it would pass for a region's.
            if outer or (row[x] == 0 and before != _CLOSING and nested):
                end = _follow(
                    marks, x if outer else x - 1, y, _LEFT if outer else _RIGHT, points, ends[count]
                )
                if outer:
                    count += 1
                    ends[count] = end
            before = row[x]
            if before > _NEW:
                enclosed = before == _PASSED
    return count


@kernel
def _follow(marks: NDArray[np.uint8], x: int, y: int, gap: int, points: Contour, count: int) -> int:
    """Mark and list the border through a pixel that has the background in the direction ``gap``."""
    first_x, first_y, back = x, y, (gap - 1) & 7
    while back != gap and not marks[y + _DOWN[back], x + _ACROSS[back]]:
        back = (back - 1) & 7
    if back == gap:
        marks[y, x], points[count, 0], points[count, 1] = _CLOSING, x - 1, y - 1
        return count + 1
    last_x, last_y = x + _ACROSS[back], y + _DOWN[back]
    while True:
        turn = back + 1
        while not marks[y + _DOWN[turn & 7], x + _ACROSS[turn & 7]]:
            turn += 1
        marks[y, x] = max(marks[y, x], _CLOSING if turn > 8 else _PASSED)
        points[count, 0], points[count, 1] = x - 1, y - 1
        count += 1
        done = x == last_x and y == last_y
        x, y, back = x + _ACROSS[turn & 7], y + _DOWN[turn & 7], (turn + 4) & 7
        if done and x == first_x and y == first_y:
            return count
