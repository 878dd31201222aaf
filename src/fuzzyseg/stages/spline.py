"""Kim et al.'s monotone cubic spline, in its two readings: a smooth outline, and a bound on the search."""

from typing import Annotated

import cv2
import numpy as np
from annotated_types import Interval

from fuzzyseg.stages.fields import Floats, Image, Mask
from fuzzyseg.stages.raster import Contour, blur, paint, trace


def monotone_spline(knots: Floats, positions: Floats) -> Floats:
    """Interpolate values given at 0, 1, 2, ... without overshoot (Fritsch and Butland's slopes, level ends)."""
    steps = np.diff(knots)
    slopes = np.zeros(len(knots))
    product = steps[:-1] * steps[1:]
    np.divide(2 * product, steps[:-1] + steps[1:], out=slopes[1:-1], where=product > 0)
    piece = np.clip(positions.astype(int), 0, len(steps) - 1)
    t = positions - piece
    rise = t * t * (3 - 2 * t) * steps[piece]
    return knots[piece] + rise + t * (1 - t) * ((1 - t) * slopes[piece] - t * slopes[piece + 1])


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
    curve = [monotone_spline(coordinate, positions) for coordinate in points.T]
    return np.rint(np.stack(curve, axis=1)).astype(np.int32)


def bright_line(image: Image, area: Mask, knots: int = 9) -> Floats:
    """The row, for each column, of a spline through the brightest tissue of evenly spaced vertical strips."""
    strips = cv2.resize((image * area).astype(np.float32), (knots, len(image)), interpolation=cv2.INTER_AREA)
    rows = np.array([blur(strip.copy(), len(image) / 100).argmax() for strip in strips.T], float)
    positions = (np.arange(image.shape[1]) + 0.5) * knots / image.shape[1] - 0.5
    return monotone_spline(rows, np.clip(positions, 0, knots - 1))
