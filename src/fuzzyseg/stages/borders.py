"""Sort a picture's regions by their outer contours, which are followed in 8 directions (Suzuki and Abe, 1985).

A thresholded scan has dozens of regions. Judging them in compiled code spares making an array for each.
"""

import numpy as np
from numpy.typing import NDArray

from fuzzyseg.stages.compiled import kernel
from fuzzyseg.stages.fields import Floats, Mask
from fuzzyseg.stages.raster import Contour

#: What a pixel of a region is: not yet passed, passed, or passed with the background on its right.
_NEW, _PASSED, _CLOSING = 1, 2, 3
#: The steps to a pixel's neighbours, anticlockwise from the right.
_ACROSS, _DOWN = np.array([1, 1, 0, -1, -1, -1, 0, 1]), np.array([0, -1, -1, -1, 0, 1, 1, 1])
_RIGHT, _LEFT = 0, 4


@kernel
def without_specks(dark: Mask, shortest: float) -> Mask:
    """Darken each bright region, holes and all, whose contour has fewer points than this."""
    points, ends = _contours(~dark, True)
    filled, windings = dark.copy(), np.zeros(dark.shape, np.int8)
    for number in range(len(ends) - 1):
        if ends[number + 1] - ends[number] < shortest:
            last_x, last_y = points[ends[number + 1] - 1]
            for x, y in points[ends[number] : ends[number + 1]]:
                filled[y, x] = True
                windings[min(y, last_y), x if y < last_y else last_x] += y - last_y
                last_x, last_y = x, y
    for y in range(len(dark)):
        around = 0
        for x in range(dark.shape[1]):
            around += windings[y, x]
            filled[y, x] |= around != 0
    return filled


@kernel
def cores(thickness: Floats, reach: float, from_rim: Floats) -> tuple[Contour, NDArray[np.int64]]:
    """The contours of what is thicker than ``reach``, without those in a hole of another.

    Gives their points, and for each its first point, its length, twice its area, and how many points are near the rim.
    """
    points, ends = _contours(thickness > np.float32(reach), False)
    facts, near = np.zeros((len(ends) - 1, 4), np.int64), np.float32(reach + 2)
    for number in range(len(facts)):
        last_x, last_y = points[ends[number + 1] - 1]
        area = on_rim = 0
        for x, y in points[ends[number] : ends[number + 1]]:
            area += last_x * y - last_y * x
            on_rim += from_rim[y, x] <= near
            last_x, last_y = x, y
        facts[number] = ends[number], ends[number + 1] - ends[number], abs(area), on_rim
    return points[: ends[-1]].copy(), facts


@kernel
def _contours(mask: Mask, nested: bool) -> tuple[Contour, list[int]]:
    """All points as column and row, and where among them each contour starts and the last ends."""
    height, width = mask.shape
    marks = np.zeros((height + 2, width + 2), np.uint8)
    # A contour passes a pixel at most four times.
    points, ends = np.empty((4 * mask.size, 2), np.int32), [0]
    used = np.zeros(height + 1, np.uint8)
    for y in range(height):
        row, given, marked = marks[y + 1, 1:], mask[y].view(np.uint8), np.uint8(0)
        for x in range(width):
            row[x] = given[x]
            marked |= given[x]
        used[y + 1] = marked
    for y in range(1, height + 1):
        if not used[y]:
            continue
        row, before, enclosed = marks[y], np.uint8(0), False
        for x in range(1, width + 2):
            if row[x] == before:
                continue
            if before == 0 and row[x] == _NEW and (nested or not enclosed):
                ends.append(_follow(marks, x, y, _LEFT, points, ends[-1]))
            elif (
                row[x] == 0 and before != _CLOSING and nested
            ):  # A hole's border must not pass for a region's.
                _follow(marks, x - 1, y, _RIGHT, points, ends[-1])
            before = row[x]
            if before > _NEW:
                enclosed = before == _PASSED
    return points, ends


@kernel
def _follow(marks: NDArray[np.uint8], x: int, y: int, gap: int, points: Contour, count: int) -> int:
    """Mark and list the border through a pixel that has the background in the direction ``gap``."""
    first_x, first_y, back = x, y, (gap - 1) & 7
    while back != gap and not marks[y + _DOWN[back], x + _ACROSS[back]]:
        back = (back - 1) & 7
    if back == gap:
        marks[y, x], points[count] = _CLOSING, (x - 1, y - 1)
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
