"""Kim et al.'s monotone cubic spline, in three readings: smooth borders in the image, a smooth outline, a bound."""

from typing import Annotated, NamedTuple

import cv2
import numpy as np
from annotated_types import Interval

from fuzzyseg.stages.fields import LEVELS, Floats, Histogram, Image, Mask, Table
from fuzzyseg.stages.raster import Contour, blur, count_greys, paint, shrink, trace


def monotone_spline(knots: Floats, positions: Floats) -> Floats:
    """Interpolate rows given at 0, 1, 2, ... without overshoot (Fritsch and Butland's slopes, level ends)."""
    steps, slopes = knots[1:] - knots[:-1], np.zeros_like(knots)
    product = steps[:-1] * steps[1:]
    np.divide(2 * product, steps[:-1] + steps[1:], out=slopes[1:-1], where=product > 0)
    piece = np.clip(positions.astype(int), 0, len(steps) - 1)
    t = (positions - piece).astype(knots.dtype).reshape(-1, *[1] * (knots.ndim - 1))
    base, step, before, after = (one.take(piece, axis=0) for one in (knots, steps, slopes, slopes[1:]))
    rest = 1 - t
    return base + t * t * (3 - 2 * t) * step + t * rest * (rest * before - t * after)


class Smoothed(NamedTuple):
    image: Image
    histogram: Histogram
    #: It changes no grey, as the stretch is in the image now.
    table: Table


def smooth_image(
    image: Image,
    table: Table | None = None,
    area: Mask | None = None,
    *,
    knots: Annotated[
        int, Interval(ge=4, le=1000), "Along the longer side; fewer give smoother borders."
    ] = 128,
) -> Smoothed:
    """Redraw the stretched image as monotone cubic splines, along columns and then rows, through its local means.

    Kim et al. smooth "the boundary lines" between the stretch and the clustering, and say no more.
    """
    values = shrink(image if table is None else cv2.LUT(image, table), knots).astype(np.float32)
    for side in image.shape:
        positions = np.clip((np.arange(side) + 0.5) * len(values) / side - 0.5, 0, len(values) - 1)
        values = (monotone_spline(values, positions) if len(values) > 1 else values.repeat(side, axis=0)).T
    smooth = np.ascontiguousarray(values.round().astype(np.uint8))
    return Smoothed(smooth, count_greys(smooth, area), np.arange(LEVELS, dtype=np.uint8))


def smooth_outline(
    mask: Mask,
    *,
    knots: Annotated[int, Interval(ge=4, le=1000), "Points on each outline; fewer give a smoother one."] = 32,
) -> Mask:
    """Redraw each region's outline as a monotone cubic spline through evenly spaced points of it."""
    return paint([_through_knots(contour, knots) for contour in trace(mask)], mask.shape)


def _through_knots(contour: Contour, knots: int) -> Contour:
    if len(contour) <= knots:
        return contour
    # A knot before the start and two past the end close the curve smoothly.
    points = contour[np.arange(-1, knots + 2) % knots * len(contour) // knots].astype(float)
    positions = 1 + np.arange(len(contour)) * knots / len(contour)
    return np.rint(monotone_spline(points, positions)).astype(np.int32)


def bright_line(image: Image, area: Mask, knots: int = 9) -> Floats:
    """The row, for each column, of a spline through the brightest tissue of evenly spaced vertical strips."""
    strips = cv2.resize((image * area).astype(np.float32), (knots, len(image)), interpolation=cv2.INTER_AREA)
    rows = np.array([blur(strip.copy(), len(image) / 100).argmax() for strip in strips.T], float)
    positions = (np.arange(image.shape[1]) + 0.5) * knots / image.shape[1] - 0.5
    return monotone_spline(rows, np.clip(positions, 0, knots - 1))
