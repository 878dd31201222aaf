"""Where to look: the scanned area of an ultrasound picture, and the inside of the skull."""

import cv2
import numpy as np

from fuzzyseg.stages.fields import Box, Image, Mask
from fuzzyseg.stages.raster import (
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


def scanned_area(image: Image, region: Box | None = None) -> Mask:
    """Find the rectangle or fan that holds echoes, without the surround and the text in it.

    It is the convex hull of the main bodies of echoes, so that cysts and shadows belong to it. Nothing
    outside ``region``, the scanner's own statement of where the scan lies, is ever part of it.
    """
    if region is not None:
        left, top, right, bottom = region
        area = np.zeros(image.shape, bool)
        area[top:bottom, left:right] = scanned_area(image[top:bottom, left:right])
        return area
    small = shrink(image, _COARSE)
    echoes = small > _surround_grey(small) + _FAINTEST_ECHO
    bodies = trace(dilate(erode(echoes, 3), 3))
    if not bodies:
        return np.ones(image.shape, bool)
    sizes = [cv2.contourArea(body) for body in bodies]
    # A shadow can cut a scan in two; lettering and colour bars are far smaller than either half.
    kept = [body for body, size in zip(bodies, sizes, strict=True) if size >= 0.25 * max(sizes)]
    hull = paint([cv2.convexHull(np.concatenate(kept))], small.shape)
    if hull.mean() > 0.98:
        return np.ones(image.shape, bool)
    return resize(hull, image.shape)


def _surround_grey(small: Image) -> int:
    """The flat, dark grey along the picture's rim, or -1 minus the echo margin where echoes fill the rim."""
    rim = np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]])
    counts = np.bincount(rim, minlength=64)[:64]
    grey = int(counts.argmax())
    return grey if counts[grey] >= 0.12 * rim.size else -1 - _FAINTEST_ECHO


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
