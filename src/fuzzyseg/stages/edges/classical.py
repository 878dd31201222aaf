"""The classical detectors that the genetic-neuro-fuzzy one is compared with.

Their defaults come from ``benchmarks/tune_edges.py``: the best mean F over clean and speckled scenes.
"""

import math
from typing import Annotated, TypeAlias

import cv2
import numpy as np
from annotated_types import Interval

from fuzzyseg.stages.edges.common import (
    Density,
    Hysteresis,
    choose_edges,
    crest_tracer,
    fill_outside,
    without_corners,
)
from fuzzyseg.stages.fields import Floats, Image, Mask

Sigma: TypeAlias = Annotated[float, Interval(ge=0, le=50), "Gaussian blur, in pixels; 0 for none."]
Step: TypeAlias = Annotated[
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


def half_window_sums(image: Image, radius: int) -> list[tuple[Floats, Floats]]:
    """The sums either side of a line through each pixel's window: upright, falling, rising and level."""
    rows, columns = image.shape
    size = 2 * radius + 1
    # Running sums along each row: a stretch of a row is the difference of two.
    running = np.diff(cv2.integral(np.pad(image, radius, "symmetric")), axis=0)

    def along(slope: int, start: int, width: int) -> np.ndarray:
        total = np.zeros((rows, width), np.int32)
        for row in range(size):
            left = start + slope * (row - radius)
            total += running[row : row + rows, left : left + width]
        return total

    upright = along(0, 0, columns + size)
    lines = upright[:, radius : radius + columns + 1], *(along(s, radius, columns + 1) for s in (1, -1))
    halves = [(line[:, :-1] - upright[:, :columns], upright[:, size:] - line[:, 1:]) for line in lines]
    band = cv2.boxFilter(
        running[:, size:] - running[:, :columns], -1, (1, radius), anchor=(0, 0), normalize=False
    )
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
    smooth = cv2.convertScaleAbs(_smooth(image, area, sigma))
    floor = offset * radius * (2 * radius + 1)
    best, dx, dy = np.zeros((3, *image.shape), np.float32)
    normals = (1, 0), (0.5**0.5, -(0.5**0.5)), (0.5**0.5, 0.5**0.5), (0, 1)
    for (one, other), (across, down) in zip(half_window_sums(smooth, radius), normals, strict=True):
        response = cv2.absdiff(one, other) / (np.maximum(one, other) + floor)
        wins = (response > best).view(np.uint8)
        cv2.copyTo(response * across, wins, dx)
        cv2.copyTo(response * down, wins, dy)
        np.maximum(best, response, out=best)
    return choose_edges(crest_tracer(dx, dy, hysteresis), threshold, density, image, area)
