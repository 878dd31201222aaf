"""What the edge detectors share: keeping to the scanned area, tracing crests and choosing a threshold."""

from collections.abc import Callable
from typing import Annotated

import cv2
import numpy as np
from annotated_types import Interval

from fuzzyseg.stages.fields import Floats, Image, Mask

#: No edge is reported within this many pixels of the area's rim. The image's own border is no rim.
RIM = 2

Density = Annotated[
    float | None,
    Interval(gt=0, le=0.2),
    "Choose the threshold for each image so that this share of the area's pixels are edges.",
]
Hysteresis = Annotated[
    float, Interval(gt=0, le=1), "An edge is followed while it keeps this share of the threshold."
]


def outline(region: Mask) -> Mask:
    """The pixels of a region with a side on the background. The image's border is no outline."""
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return region & (cv2.erode(region.astype(np.uint8), cross) == 0)


def interior(image: Image, area: Mask | None) -> Mask:
    """Where edges may be reported."""
    if area is None:
        return np.ones(image.shape, bool)
    return cv2.erode(area.astype(np.uint8), np.ones((2 * RIM + 1, 2 * RIM + 1), np.uint8)).view(bool)


def fill_outside(image: Image, area: Mask | None) -> Image:
    """Replace what lies outside the area by the mean grey nearby inside, so that wide filters see no step."""
    if area is None or area.all():
        return image
    rows, columns = image.shape
    coarse = (-(-columns // 8), -(-rows // 8))
    total, weight = (
        cv2.GaussianBlur(cv2.resize(layer, coarse, interpolation=cv2.INTER_AREA), (13, 13), 1.2)
        for layer in ((image * area).astype(np.float32), area.astype(np.float32))
    )
    nearby = cv2.resize(cv2.convertScaleAbs(total / np.maximum(weight, 1e-12)), (columns, rows))
    return np.where(area, image, nearby)


def without_corners(edges: Mask) -> Mask:
    """Drop the inner pixel of each step in a staircase, which leaves lines one pixel wide and connected."""
    padded = np.pad(edges, 1)
    before, here, after = slice(None, -2), slice(1, -1), slice(2, None)
    for up, down in (before, after), (after, before):
        for left, right in (before, after), (after, before):
            beyond = padded[down, here] | padded[here, right] | padded[down, right]
            padded[here, here] &= beyond | ~(padded[up, here] & padded[here, left])
    return padded[here, here]


def crest_tracer(dx: Floats, dy: Floats, hysteresis: float) -> Callable[[float], Mask]:
    """Give the function from a threshold to the crests of a vector field's length, across the vectors.

    This is Canny's non-maximum suppression and hysteresis, which OpenCV does on 16-bit vectors.
    """
    scale = 20_000 / max(cv2.norm(dx, cv2.NORM_INF), cv2.norm(dy, cv2.NORM_INF), 1e-2)
    across, down = (cv2.addWeighted(part, scale, part, 0, 0, dtype=cv2.CV_16S) for part in (dx, dy))

    def trace(threshold: float) -> Mask:
        high = threshold * scale
        return without_corners(cv2.Canny(across, down, hysteresis * high, high, L2gradient=True) > 0)

    return trace


def choose_edges(
    detect: Callable[[float], Mask], threshold: float, density: float | None, image: Image, area: Mask | None
) -> Mask:
    """Detect at the threshold or, given a density, at the threshold that comes nearest to it.

    An image with too few candidates stays below the density, and a flat one has no edges.
    """
    if image.min() == image.max():
        return np.zeros(image.shape, bool)
    allowed = interior(image, area)
    best = detect(threshold) & allowed
    if density is None:
        return best
    wanted = density * (image.size if area is None else np.count_nonzero(area))
    excess = least = np.count_nonzero(best) - wanted
    step = 2.0
    for _ in range(24):
        if abs(least) <= wanted / 500:
            break
        rising = excess > 0
        threshold *= step if rising else 1 / step
        edges = detect(threshold) & allowed
        excess = np.count_nonzero(edges) - wanted
        if abs(excess) < abs(least):
            best, least = edges, excess
        # Steps start to shrink once the density has been passed.
        if step < 2 or rising != (excess > 0):
            step **= 0.5
    return best
