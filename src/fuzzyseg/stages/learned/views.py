"""The square views of an image that the locator looks at, in training as in use."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from fuzzyseg.stages.fields import Box, Image

#: A close-up spans this many lesion diameters, and at least this share of the whole view.
CLOSE_UP_SPAN = 2.5
CLOSE_UP_LEAST = 0.45


def crop(array: NDArray, box: Box) -> NDArray:
    return array[box[1] : box[3], box[0] : box[2]]


def resample(image: Image, side: int) -> Image:
    """Resize to a square by exact halvings, so that neither axis aliases, however unequal they are."""
    down, across = (max(0, math.ceil(math.log2(length / side / 1.25))) for length in image.shape)
    for done in range(max(down, across) + 1):
        image = cv2.resize(image, (side << max(across - done, 0), side << max(down - done, 0)))
    return image


def content_box(image: Image) -> Box:
    """The image without its black margins, so that padding and field of view do not change the scale."""
    side, margin = 64, 2
    thumbnail = resample(image, side)
    bright = np.sort(thumbnail, axis=None, kind="stable")[-side]
    lit = cv2.medianBlur(thumbnail, 3) > 0.12 * bright
    left, top, width, height = cv2.boundingRect(lit.view(np.uint8)) if lit.any() else (0, 0, side, side)
    rows, columns = image.shape
    return (
        max(left - margin, 0) * columns // side,
        max(top - margin, 0) * rows // side,
        math.ceil(min(left + width + margin, side) * columns / side),
        math.ceil(min(top + height + margin, side) * rows / side),
    )


def close_up_span(diameter: float, least: float) -> float:
    """The side of a lesion's close-up. Both are shares of the whole view."""
    return min(max(CLOSE_UP_SPAN * diameter, least), 1)


def close_up_box(corner: NDArray, extent: NDArray, whole: Box, least: float) -> Box:
    """A box inside ``whole`` and of its shape, around a lesion whose place is given in shares of it."""
    span = close_up_span(extent.max(), least)
    start = np.clip(corner + (extent - span) / 2, 0, 1 - span)
    origin, size = np.array(whole[:2]), np.subtract(whole[2:], whole[:2])
    left, top = (origin + np.floor(start * size)).astype(int).tolist()
    right, bottom = (origin + np.minimum(np.ceil((start + span) * size), size)).astype(int).tolist()
    return left, top, right, bottom
