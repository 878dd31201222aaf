"""The classical detectors that the genetic-neuro-fuzzy one is compared with.

Their defaults come from ``benchmarks/tune_edges.py``: the best mean F over clean and speckled scenes.
"""

import math
from typing import Annotated

import cv2
import numpy as np
from annotated_types import Interval
from numpy.typing import NDArray

from fuzzyseg.stages.edges.common import (
    Density,
    Hysteresis,
    choose_edges,
    crest_tracer,
    fill_outside,
    without_corners,
)
from fuzzyseg.stages.fields import Floats, Image, Mask

#: The ratio detector takes this many rows at a time, so that its sums stay in the processor's cache.
STRIP = 96
#: The x and the y of the unit vector across each of its four lines.
NORMALS = np.array([[1, 0.5**0.5, 0.5**0.5, 0], [0, -(0.5**0.5), 0.5**0.5, 1]], np.float32)

Sigma = Annotated[float, Interval(ge=0, le=50), "Gaussian blur, in pixels; 0 for none."]
Step = Annotated[
    float, Interval(gt=0, le=255), "The height of the faintest sharp step that is an edge, in grey levels."
]


def _smooth(image: Image, area: Mask | None, sigma: float) -> Floats:
    greys = fill_outside(image, area).astype(np.float32)
    size = 2 * math.ceil(3.5 * sigma) + 1
    return cv2.GaussianBlur(greys, (size, size), sigma)


def _gradient(smooth: Floats, sigma: float) -> tuple[Floats, Floats]:
    """Sobel's gradient, scaled so that a step gives about its own height whatever the blur."""
    scale = math.sqrt(2 * math.pi * sigma**2 + 4) / 8
    return cv2.Sobel(smooth, -1, 1, 0, scale=scale), cv2.Sobel(smooth, -1, 0, 1, scale=scale)


def canny(
    image: Image,
    area: Mask | None = None,
    *,
    sigma: Sigma = 5.6,
    threshold: Step = 31.0,
    hysteresis: Hysteresis = 0.91,
    density: Density = None,
) -> Mask:
    """Canny's detector (1986): the crests of the smoothed gradient, followed with hysteresis.

    Raise `sigma` for coarser speckle, and lower it for fine detail in clean images.
    """
    trace = crest_tracer(*_gradient(_smooth(image, area, sigma), sigma), hysteresis)
    return choose_edges(trace, threshold, density, image, area)


def sobel(
    image: Image,
    area: Mask | None = None,
    *,
    sigma: Sigma = 5.6,
    threshold: Step = 28.0,
    density: Density = None,
) -> Mask:
    """Sobel's gradient with one threshold, thinned to its crests. With `sigma` 0 it is the bare operator."""
    return canny(image, area, sigma=sigma, threshold=threshold, hysteresis=1, density=density)


def zero_crossing(
    image: Image,
    area: Mask | None = None,
    *,
    sigma: Sigma = 4.9,
    threshold: Step = 30.0,
    density: Density = None,
) -> Mask:
    """Marr and Hildreth's detector (1980): where the Laplacian of the smoothed image changes sign.

    A crossing counts if the gradient there reaches the threshold. It is marked on its bright side.
    """
    smooth = _smooth(image, area, sigma)
    laplacian = cv2.Laplacian(smooth, -1)
    highest = cv2.dilate(laplacian, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    step = cv2.magnitude(*_gradient(smooth, sigma)) * ((laplacian <= 0) & (highest > 0))
    return choose_edges(lambda least: without_corners(step >= least), threshold, density, image, area)


def _shifted_sum(values: NDArray[np.int32], down: int, across: int, count: int) -> NDArray[np.int32]:
    """Sum `count` elements a step apart from each element on, by doubling. Rows run on into the next."""
    step = down * values.shape[1] + across
    total = flat = np.append(values, np.zeros(count * step, np.int32))
    summed = 1
    for bit in f"{count:b}"[1:]:
        total = total[: -summed * step] + total[summed * step :]
        summed *= 2
        if bit == "1":
            total = total[:-step] + flat[summed * step :]
            summed += 1
    return total[: values.size].reshape(values.shape)


def half_window_sums(padded: Image, radius: int) -> list[tuple[Floats, Floats]]:
    """The sums either side of a line through each whole window: upright, falling, rising and level."""
    rows, columns = np.subtract(padded.shape, 2 * radius)
    size = 2 * radius + 1
    # Running sums along each row: a stretch of a row is the difference of two.
    running = np.diff(cv2.integral(padded), axis=0)
    upright, falling, rising = (_shifted_sum(running, 1, slope, size)[:rows] for slope in (0, 1, -1))
    lines = upright[:, radius:], falling, rising[:, 2 * radius :]
    halves = [
        (at[:, :columns] - upright[:, :columns], upright[:, size:] - at[:, 1 : columns + 1]) for at in lines
    ]
    band = _shifted_sum(running[:, size:] - running[:, :columns], 1, 0, radius)
    halves.append((band[:rows], band[radius + 1 : radius + 1 + rows]))
    return [(one.astype(np.float32), other.astype(np.float32)) for one, other in halves]


def ratio(
    image: Image,
    area: Mask | None = None,
    *,
    radius: Annotated[int, Interval(ge=1, le=50), "The window reaches this many pixels from its centre."] = 8,
    sigma: Sigma = 2.5,
    offset: Annotated[
        float, Interval(gt=0, le=255), "Added to every grey level, so that noise near black is no edge."
    ] = 170.0,
    threshold: Annotated[
        float, Interval(gt=0, lt=1), "The least of 1 − darker mean / brighter mean that is an edge."
    ] = 0.082,
    hysteresis: Hysteresis = 0.71,
    density: Density = None,
) -> Mask:
    """The ratio detector of Touzi, Lopes and Bousquet (1988), whose false alarms under multiplicative
    speckle do not depend on brightness.

    A square window is halved in four directions, and the halves whose means have the most extreme ratio
    give the response. The blur, the offset, the thinning to crests and the hysteresis are additions; an
    `offset` near 0 gives the pure ratio, which takes every faint step near black for an edge.
    """
    padded = np.pad(cv2.convertScaleAbs(_smooth(image, area, sigma)), radius, "symmetric")
    floor = offset * radius * (2 * radius + 1)
    best, direction = np.zeros(image.shape, np.float32), np.zeros(image.shape, np.uint8)
    for top in range(0, len(image), STRIP):
        rows = slice(top, top + STRIP)
        for index, (one, other) in enumerate(
            half_window_sums(padded[top : top + STRIP + 2 * radius], radius)
        ):
            response = cv2.absdiff(one, other) / (np.maximum(one, other) + floor)
            np.maximum(direction[rows], (response > best[rows]) * np.uint8(index), out=direction[rows])
            np.maximum(best[rows], response, out=best[rows])
    dx, dy = (best * cv2.LUT(direction, np.resize(part, 256)) for part in NORMALS)
    return choose_edges(crest_tracer(dx, dy, hysteresis), threshold, density, image, area)
