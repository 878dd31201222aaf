"""Small operations on masks and greys that several stages share."""

from functools import cache
from itertools import compress

import cv2
import numpy as np
from numpy.typing import NDArray

from fuzzyseg.stages.fields import LEVELS, Histogram, Image, Mask, Point

Contour = NDArray[np.int32]
Window = tuple[slice, slice]


def count_greys(image: Image, area: Mask | None = None) -> Histogram:
    """Count each grey level inside the area."""
    # OpenCV returns float32 counts, which are exact up to 2**24.
    rows = max(1, 2**24 // image.shape[1])
    counts = np.zeros(LEVELS, np.int64)
    for top in range(0, len(image), rows):
        band = None if area is None else area[top : top + rows].view(np.uint8)
        counts += (
            cv2.calcHist([image[top : top + rows]], [0], band, [LEVELS], [0, LEVELS]).ravel().astype(int)
        )
    return counts


def mean_grey(image: Image, where: Image) -> float:
    """Of the pixels where the mask is not 0; 0 if there are none. OpenCV's own mean takes eight times as long."""
    return cv2.norm(image, cv2.NORM_L1, where) / max(cv2.countNonZero(where), 1)


def sum_rows(values: Image) -> NDArray[np.int32]:
    """Several times quicker than NumPy, which widens each byte first."""
    return cv2.reduce(values, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0]


def where_grey(image: Image, chosen: Mask) -> Mask:
    """The pixels whose grey level is chosen. A cluster is nearly always one run of greys, which is quicker to find."""
    greys = chosen.nonzero()[0].tolist()
    if greys and greys[-1] - greys[0] == len(greys) - 1:
        return image - np.uint8(greys[0]) <= np.uint8(len(greys) - 1)
    return cv2.LUT(image, chosen.view(np.uint8)).view(bool)


def trace(mask: Mask, nested: bool = False, every_pixel: bool = True) -> list[Contour]:
    """Follow the outer contour of each region in 8 directions. Points are (column, row), or only the corners.

    Regions that lie in a hole of another are left out, unless ``nested``.
    """
    method = cv2.CHAIN_APPROX_NONE if every_pixel else cv2.CHAIN_APPROX_SIMPLE
    contours, links = _contours(mask, cv2.RETR_CCOMP if nested else cv2.RETR_EXTERNAL, method)
    if nested and contours:
        contours = list(compress(contours, (links[0, :, 3] < 0).tolist()))
    return [contour[:, 0] for contour in contours]


def polygons(mask: Mask) -> list[list[int]]:
    """Each outline, holes too, as x, y, x, y, ... within a pixel of the true one."""
    contours, _ = _contours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [cv2.approxPolyDP(contour, 0.8, True).ravel().tolist() for contour in contours]


def _contours(mask: Mask, mode: int, method: int) -> tuple[list[Contour], NDArray[np.int32]]:
    """Searching only the bounding box is several times quicker."""
    rows, columns = window_around(mask, 1)
    return cv2.findContours(
        mask[rows, columns].view(np.uint8), mode, method, offset=(columns.start, rows.start)
    )


def paint(contours: list[Contour], shape: tuple[int, ...]) -> Mask:
    """Fill contours, holes and all."""
    canvas = np.zeros(shape, np.uint8)
    # One at a time, or a contour inside another would cut a hole in it.
    for contour in contours:
        cv2.fillPoly(canvas, [contour], 1)
    return canvas.view(bool)


def largest_region(mask: Mask) -> Mask:
    """Keep the largest region, with its holes filled."""
    return paint(sorted(trace(mask), key=cv2.contourArea)[-1:], mask.shape)


def signed_distance(contour: Contour, point: Point) -> float:
    """The point's distance from the contour, positive inside."""
    return cv2.pointPolygonTest(contour, (float(point[0]), float(point[1])), True)


@cache
def disc(radius: int) -> NDArray[np.uint8]:
    rows, columns = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return (rows**2 + columns**2 <= radius * (radius + 0.5)).astype(np.uint8)


def erode(mask: Mask, radius: int) -> Mask:
    return cv2.erode(mask.view(np.uint8), disc(radius)).view(bool)


def dilate(mask: Mask, radius: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), disc(radius)).view(bool)


def in_frame(mask: Mask) -> Image:
    """As 0 and 1, with a pixel of background all around."""
    return cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)


def depth_inside(mask: Mask) -> NDArray[np.float32]:
    """Each pixel's distance from the nearest one outside the mask or the image."""
    if mask.all():
        rows, columns = (
            np.minimum(np.arange(1, side + 1), np.arange(side, 0, -1), dtype=np.float32)
            for side in mask.shape
        )
        return np.minimum.outer(rows, columns)
    return cv2.distanceTransform(in_frame(mask), cv2.DIST_L2, cv2.DIST_MASK_5)[1:-1, 1:-1]


def distance_to(mask: Mask) -> NDArray[np.float32]:
    """Each pixel's distance from the nearest pixel of a mask."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def grow(mask: Mask, reach: float, shape: tuple[int, ...]) -> Mask:
    """Widen a coarse mask by ``reach`` of its pixels, and draw it with a smooth edge on a finer grid."""
    window, farness = window_around(mask, int(2 * reach) + 1), np.full(mask.shape, 255, np.uint8)
    farness[window] = cv2.convertScaleAbs(distance_to(mask[window]), alpha=127.5 / reach)
    return resize(farness, shape) < 128


def window_around(mask: Mask, margin: int = 0) -> Window:
    """The mask's bounding box, widened as far as the image allows."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return (
        slice(max(top - margin, 0), min(top + height + margin, mask.shape[0])),
        slice(max(left - margin, 0), min(left + width + margin, mask.shape[1])),
    )


def shrink(values: NDArray, size: int | None) -> NDArray:
    """Average down until the longer side is ``size``. Smaller arrays are returned as they are."""
    scale = 1.0 if size is None else size / max(values.shape)
    if scale >= 1:
        return values
    return resize(values, tuple(max(1, round(side * scale)) for side in values.shape))


def resize(values: NDArray, shape: tuple[int, ...]) -> NDArray:
    """Resample greys, floats or a mask to another grid over the same extent."""
    if values.shape == shape:
        return values
    if values.dtype == bool:
        return (
            np.ones(shape, bool)
            if values.all()
            else resize(values.view(np.uint8) * np.uint8(255), shape) > 127
        )
    # Halving is OpenCV's fast exact average; the last, smaller step may then interpolate.
    while all(old >= 2 * new for old, new in zip(values.shape, shape, strict=True)):
        values = cv2.resize(values, (values.shape[1] // 2, values.shape[0] // 2))
    return cv2.resize(values, shape[::-1])


def blur(values: NDArray, sigma: float) -> NDArray:
    return cv2.GaussianBlur(values, (0, 0), sigma) if sigma > 0 else values
