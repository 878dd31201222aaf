"""Exact distances between the borders of two masks, in two or three dimensions."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fuzzyseg.stages.compiled import kernel
from fuzzyseg.stages.fields import Floats, Mask
from fuzzyseg.stages.raster import window_around

Whole = NDArray[np.int32]

#: Partners within so many of the finest steps are looked up directly.
_NEAR = 6
#: Up to so many pairs of points, as in most pictures, trying them all is the quickest way.
_FEW_PAIRS = 4_000_000
#: Between the slices of a picture, which has but one.
_OUT_OF_REACH = 1e9


def border_points(mask: Mask) -> Whole:
    """The indices of the mask's pixels that share a side with the background or the image's edge, in order."""
    volume = mask.reshape(-1, *mask.shape[-2:])
    used = np.flatnonzero(volume.any(axis=(1, 2))) if mask.ndim == 3 else [0]
    slices = slice(used[0], used[-1] + 1) if len(used) else slice(0, 1)
    box = slices, *window_around(volume[slices].max(axis=0) if mask.ndim == 3 else mask)
    part = volume[box]
    framed = np.zeros(np.add(part.shape, 2), np.uint8)
    framed[1:-1, 1:-1, 1:-1] = part
    points = np.empty((np.count_nonzero(framed) + 1, 3), np.int32)
    count = _list_border(framed, int(mask.ndim == 3), points)
    return (points[:count] + np.array([side.start for side in box], np.int32))[:, -mask.ndim :]


@kernel
def _list_border(framed: NDArray[np.uint8], deep: int, points: Whole) -> int:
    count, edge = 0, np.empty(framed.shape[2] - 2, np.uint8)
    for z in range(1, framed.shape[0] - 1):
        for y in range(1, framed.shape[1] - 1):
            row, up, down = framed[z, y], framed[z, y - 1], framed[z, y + 1]
            before, behind = framed[z - deep, y], framed[z + deep, y]
            for x in range(len(edge)):
                edge[x] = (
                    row[x + 1] > row[x] & row[x + 2] & up[x + 1] & down[x + 1] & before[x + 1] & behind[x + 1]
                )
            for x in range(len(edge)):
                if edge[x]:
                    points[count, 0], points[count, 1], points[count, 2] = z - 1, y - 1, x
                    count += 1
    return count


def distances_to(target: Whole, points: Whole, spacing: Sequence[float]) -> Floats:
    """From each point to the nearest of the target, whose points are in reading order. ``spacing`` is by axis."""
    deep, high, wide = map(float, (_OUT_OF_REACH, *spacing)[-3:])
    few = target.shape[1] == 2 and high == wide and len(target) * len(points) <= _FEW_PAIRS
    if few and max(target.max(), points.max()) < 2**15:
        return _try_all(*target.T.copy(), *points.T.copy()) * wide
    target, points = (
        np.column_stack([np.zeros((len(one), 3 - one.shape[1]), np.int32), one]) for one in (target, points)
    )
    distances = _look_around(target, points, *_steps(deep, high, wide))
    if len(far := np.flatnonzero(distances < 0)):
        distances[far] = _search(target, points[far], deep, high, wide)
    return distances


@kernel
def _try_all(ys: Whole, xs: Whole, rows: Whole, columns: Whole) -> Floats:
    """In square pixels. With 32 bits for each number, a processor tries eight or more at once."""
    distances = np.empty(len(rows))
    for number in range(len(rows)):
        best = np.int32(2**31 - 1)
        for other in range(len(ys)):
            down, across = np.int32(ys[other] - rows[number]), np.int32(xs[other] - columns[number])
            best = min(best, np.int32(down * down + across * across))
        distances[number] = np.sqrt(best)
    return distances


@lru_cache(maxsize=8)
def _steps(*spacing: float) -> tuple[NDArray[np.int64], Floats]:
    """The steps that stay in a small ball, the shortest first, and their lengths."""
    steps = np.indices([2 * _NEAR + 1] * 3).reshape(3, -1).T - _NEAR
    lengths = np.linalg.norm(steps * spacing, axis=1)
    order = np.argsort(lengths, kind="stable")[: np.count_nonzero(lengths <= _NEAR * min(spacing))]
    return steps[order], lengths[order]


@kernel
def _look_around(target: Whole, points: Whole, steps: NDArray[np.int64], lengths: Floats) -> Floats:
    """Most points have their partner close by. The others get -1."""
    first, size = np.empty(3, np.int64), np.empty(3, np.int64)
    for axis in range(3):
        reach = steps[:, axis].max()
        first[axis] = target[:, axis].min() - 2 * reach
        size[axis] = target[:, axis].max() + 2 * reach + 1 - first[axis]
    held = np.zeros(size.prod(), np.uint8)
    for z, y, x in target:
        held[((z - first[0]) * size[1] + y - first[1]) * size[2] + x - first[2]] = 1
    jumps, distances = (
        (steps[:, 0] * size[1] + steps[:, 1]) * size[2] + steps[:, 2],
        np.full(len(points), -1.0),
    )
    deep, high, wide = steps[:, 0].max(), steps[:, 1].max(), steps[:, 2].max()
    for number in range(len(points)):
        z, y, x = points[number, 0] - first[0], points[number, 1] - first[1], points[number, 2] - first[2]
        if deep <= z < size[0] - deep and high <= y < size[1] - high and wide <= x < size[2] - wide:
            place = (z * size[1] + y) * size[2] + x
            for step in range(len(jumps)):
                if held[place + jumps[step]]:
                    distances[number] = lengths[step]
                    break
    return distances


@kernel
def _search(
    target: Whole,
    points: Whole,
    deep: float,
    high: float,
    wide: float,
) -> Floats:
    """The target is held as its rows. The last point's partner is nearly as good for the next, and so bounds the
    slices and rows that could hold a better one."""
    front, back, top, bottom = target[0, 0], target[-1, 0], target[:, 1].min(), target[:, 1].max()
    height = bottom - top + 1
    counts = np.zeros((back - front + 1) * height + 1, np.int32)
    for other in range(len(target)):
        counts[(target[other, 0] - front) * height + target[other, 1] - top + 1] += 1
    starts, partner, distances = counts.cumsum(), 0, np.empty(len(points))
    for number in range(len(points)):
        z, y, x = points[number]
        steps = target[partner, 0] - z, target[partner, 1] - y, target[partner, 2] - x
        best = (steps[0] * deep) ** 2 + (steps[1] * high) ** 2 + (steps[2] * wide) ** 2
        reach = int(np.sqrt(best) / deep)
        for layer in range(max(z - reach, front), min(z + reach, back) + 1):
            depth = ((layer - z) * deep) ** 2
            if depth >= best:
                continue
            rows, offset = int(np.sqrt(best - depth) / high), (layer - front) * height - top
            low, last = max(y - rows, top), min(y + rows, bottom)
            if low > last:
                continue
            for other in range(starts[offset + low], starts[offset + last + 1]):
                own = depth + ((target[other, 1] - y) * high) ** 2 + ((target[other, 2] - x) * wide) ** 2
                if own < best:
                    best, partner = own, other
        distances[number] = np.sqrt(best)
    return distances
