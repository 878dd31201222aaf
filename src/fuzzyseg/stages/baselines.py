"""Plain baselines: Otsu's thresholds, and Chan and Vese's active contour."""

from typing import Annotated

import numpy as np
from annotated_types import Ge, Interval

from fuzzyseg.stages.clusters import Clusters, crisp_clusters, occupied_greys, stretched_greys
from fuzzyseg.stages.compiled import kernel
from fuzzyseg.stages.fields import Floats, Histogram, Image, Mask, Table
from fuzzyseg.stages.raster import depth_inside, paint, trace, window_around


def otsu(histogram: Histogram, table: Table | None = None) -> Clusters:
    """Two classes, split at Otsu's threshold."""
    return multi_otsu(histogram, table, clusters=2)


def multi_otsu(
    histogram: Histogram,
    table: Table | None = None,
    *,
    clusters: Annotated[int, Interval(ge=2, le=64), "Number of classes."] = 4,
) -> Clusters:
    """Several classes, split at the multi-Otsu thresholds."""
    greys, counts = occupied_greys(histogram, table)
    starts = np.arange(min(clusters, len(greys)))
    _best_starts(np.r_[0, counts.cumsum()], np.r_[0, (counts * greys).cumsum()], starts)
    centres = np.add.reduceat(greys * counts, starts) / np.add.reduceat(counts, starts)
    return crisp_clusters(centres, np.searchsorted(greys[starts[1:] - 1], stretched_greys(table)))


@kernel
def _best_starts(counts: Floats, sums: Floats, starts: np.ndarray) -> None:
    """Each class's first grey, for the greatest variance between classes. ``counts`` and ``sums`` are running ones.

    That variance is a sum over the classes, so the best split of the darker greys is part of the best split of all.
    """
    merit, start_of_last = np.zeros(len(counts)), np.zeros((len(starts), len(counts)), np.int64)
    merit[1:] = sums[1:] ** 2 / counts[1:]
    for number in range(1, len(starts)):
        for end in range(len(counts) - 1, number if number < len(starts) - 1 else len(counts) - 2, -1):
            merit[end] = -1
            for start in range(number, end):
                own = merit[start] + (sums[end] - sums[start]) ** 2 / (counts[end] - counts[start])
                if own > merit[end]:
                    merit[end], start_of_last[number, end] = own, start
    end = len(counts) - 1
    for number in range(len(starts) - 1, 0, -1):
        starts[number] = end = start_of_last[number, end]


def chan_vese(
    image: Image,
    mask: Mask,
    *,
    mu: Annotated[float, Ge(0), "Weight of the contour's length; more gives rounder regions."] = 0.25,
    iterations: Annotated[int, Interval(ge=1, le=100_000), "The most iterations."] = 100,
) -> Mask:
    """Chan-Vese active contour, started from the mask, in a window of twice its size."""
    if not mask.any():
        return mask
    window = window_around(mask, round(np.sqrt(mask.sum()) / 2))
    start = mask[window]
    if start.all() or np.ptp(image[window]) == 0:
        return mask
    signed_depth = depth_inside(start) - depth_inside(~start)
    greys = (image[window] - image[window].min()) / np.ptp(image[window])
    level = np.pad(signed_depth.astype(float) / signed_depth.max(), 1, "edge")
    found = _evolved(greys, level, float(mu), iterations)[1:-1, 1:-1] > 0
    # The model splits the whole window in two; only the parts that grew from the mask are the lesion.
    parts = [part for part in trace(found) if (paint([part], start.shape) & start).any()]
    refined = np.zeros(mask.shape, bool)
    refined[window] = paint(parts, start.shape)
    return refined


@kernel
def _evolved(greys: Floats, level: Floats, mu: float, iterations: int) -> Floats:
    """Getreuer's semi-implicit scheme (IPOL, 2012) in steps of ½, until the level's mean square change is 10⁻⁶.

    ``level`` has a frame of one pixel that repeats its edge.
    """
    (rows, columns), after, total = greys.shape, level.copy(), greys.sum()
    for _ in range(iterations):
        count, inside, change = 0, 0.0, 0.0
        for y in range(rows):
            for x in range(columns):
                count += level[y + 1, x + 1] > 0
                inside += greys[y, x] * (level[y + 1, x + 1] > 0)
        inner, outer = inside / max(count, 1), (total - inside) / max(greys.size - count, 1)
        for y in range(rows):
            above, row, below, new, own = level[y], level[y + 1], level[y + 2], after[y + 1], greys[y]
            for x in range(columns):
                here, left, right, up, down = row[x + 1], row[x], row[x + 2], above[x + 1], below[x + 1]
                across, along = 1e-16 + ((right - left) / 2) ** 2, 1e-16 + ((down - up) / 2) ** 2
                to_left, to_right = (
                    1 / np.sqrt(along + (here - left) ** 2),
                    1 / np.sqrt(along + (right - here) ** 2),
                )
                to_up, to_down = (
                    1 / np.sqrt(across + (here - up) ** 2),
                    1 / np.sqrt(across + (down - here) ** 2),
                )
                pull = mu * (left * to_left + right * to_right + up * to_up + down * to_down)
                force, step = pull + (own[x] - outer) ** 2 - (own[x] - inner) ** 2, 0.5 / (1 + here**2)
                new[x + 1] = (here + step * force) / (1 + step * mu * (to_left + to_right + to_up + to_down))
            for x in range(columns):
                change += (new[x + 1] - row[x + 1]) ** 2
            new[0], new[-1] = new[1], new[-2]
        after[0], after[-1] = after[1], after[-2]
        level, after = after, level
        if change <= 1e-6 * greys.size:
            break
    return level
