"""Where to look: the scanned area of an ultrasound picture, and the inside of the skull."""

import cv2
import numpy as np

from fuzzyseg.stages.fields import Box, Image, Mask
from fuzzyseg.stages.raster import (
    Contour,
    blur,
    depth_inside,
    dilate,
    erode,
    largest_region,
    paint,
    resize,
    shrink,
    trace,
)

#: Both areas are smooth shapes, so they are found on a picture of this size.
_COARSE = 128
#: Grey levels above the surround that count as an echo; JPEG ripple stays below.
_FAINTEST_ECHO = 3
_BRIGHTEST_SURROUND = 64


def scanned_area(image: Image, region: Box | None = None) -> Mask:
    """Find the rectangle or fan that holds echoes, without the surround and the text in it.

    It is the convex hull of the main bodies of echoes, so that cysts and shadows belong to it. Nothing
    outside ``region``, the scanner's own statement of where the scan lies, is ever part of it.
    """
    left, top, right, bottom = region or (0, 0, *image.shape[::-1])
    stated = image[top:bottom, left:right]
    top, bottom = top + _banner_rows(stated), bottom - _banner_rows(stated[::-1])
    area = np.zeros(image.shape, bool)
    area[top:bottom, left:right] = _hull_of_echoes(image[top:bottom, left:right])
    return area


def _banner_rows(image: Image) -> int:
    """The height of a title bar: one flat grey from side to side, with lettering, that ends at once."""
    rows = image[: len(image) // 4 + 1, :: max(image.shape[1] // _COARSE, 1)]
    grey = np.sort(rows[0])[rows.shape[1] // 2]
    if np.count_nonzero(rows[0] == grey) < 0.4 * rows.shape[1]:
        return 0
    flat = (np.abs(rows.astype(np.int16) - grey) <= 1).mean(axis=1)
    end = int((flat < 0.3).argmax())
    return end if end and flat[max(end - 3, 0) : end].max() > 0.85 else 0


def _hull_of_echoes(image: Image) -> Mask | bool:
    rim = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    counts = np.bincount(rim, minlength=_BRIGHTEST_SURROUND)[:_BRIGHTEST_SURROUND]
    if counts.max() < 0.12 * rim.size:
        return True
    _, lit = cv2.threshold(image, int(counts.argmax()) + _FAINTEST_ECHO, 255, cv2.THRESH_BINARY)
    # The surround shows between the strokes of lettering, but hardly between echoes.
    echoes = shrink(lit, _COARSE) > 200
    bodies = trace(dilate(erode(echoes, 2), 2))
    bodies = [body for body in bodies if not _is_bar(body)] or bodies
    if not bodies:
        return True
    sizes = [cv2.contourArea(body) for body in bodies]
    # A shadow or a cyst can cut a scan in two; colour bars are far smaller than either part.
    kept = [body for body, size in zip(bodies, sizes, strict=True) if size >= 0.1 * max(sizes)]
    hull = paint([cv2.convexHull(np.concatenate(kept))], echoes.shape)
    return True if hull.all() else resize(hull, image.shape)


def _is_bar(body: Contour) -> bool:
    """Menus and title bars are long and low."""
    _, _, width, height = cv2.boundingRect(body)
    return width > 8 * height


def head_area(image: Image) -> Mask:
    """The outline of the head, filled."""
    small = blur(shrink(image, _COARSE), 1)
    otsu, _ = cv2.threshold(small, 0, 1, cv2.THRESH_OTSU)
    air = float(np.percentile(small, 5))
    tissue = erode(dilate(small > air + 0.4 * (otsu - air), 3), 3)
    head = largest_region(dilate(erode(tissue, 1), 1))
    return resize(head, image.shape) if head.any() else np.ones(image.shape, bool)


def inside_skull(head: Mask, skull: float) -> Mask:
    """Peel scalp and bone off the head: a layer whose thickness is ``skull`` times the head's radius."""
    depth = depth_inside(shrink(head, 2 * _COARSE))
    return resize(depth, head.shape) > skull * depth.max() if skull > 0 else head
