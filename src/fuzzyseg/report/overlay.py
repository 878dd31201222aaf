"""Draw what was found on the image that it was found in."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from fuzzyseg.stages.fields import Image, Mask, Spacing

Picture = NDArray[np.uint8]
Colour = tuple[int, int, int]

#: The papers' own colours; they never share a picture.
RED = (255, 0, 0)
GREEN = (0, 255, 0)
#: From Okabe and Ito's palette. They differ from red, and from each other, in lightness as well as hue.
SKY_BLUE = (86, 180, 233)
YELLOW = (240, 228, 66)
PURPLE = (204, 121, 167)
WHITE = (255, 255, 255)
BLACK = (0, 0, 0)

OPACITY = 0.55
#: A scale bar needs room for its text.
MIN_SIDE_FOR_BAR = 96


def draw_overlay(
    original: Image,
    mask: Mask,
    *,
    style: Literal["fill", "contour", "edges"],
    labels: NDArray[np.uint8] | None = None,
    lesions: Sequence[Mapping[str, Any]] = (),
    pedicle: Mapping[str, Any] | None = None,
    spacing: Spacing | None = None,
    flow: Mask | None = None,
) -> Picture:
    """Return an RGB picture on the input's grid.

    `fill` is Kim et al.'s red cyst, `contour` Vianney-Kinani et al.'s green line, and `edges` a yellow edge
    map. `labels`, `lesions` and `pedicle` come from `measure`: daughters are blue, the pedicle is yellow with
    a ring at its origin, and the main lesion has white calipers. Colour flow is purple.
    """
    picture = cv2.cvtColor(original, cv2.COLOR_GRAY2RGB)
    stroke = max(1, round(min(original.shape) / 450))
    if style == "edges":
        picture[mask] = YELLOW
    else:
        filled = style == "fill"
        daughters = [lesion["label"] for lesion in lesions if lesion["kind"] == "daughter"]
        if labels is not None:
            mask = labels > 0
            for label in daughters:
                daughter = labels == label
                mask &= ~daughter
                _paint(picture, daughter, SKY_BLUE, filled, stroke)
        _paint(picture, mask, RED if filled else GREEN, filled, stroke)
    if flow is not None:
        picture[flow] = PURPLE
    # Each view of a split screen has its own main lesion.
    mains = [lesion for number, lesion in enumerate(lesions) if not number or lesion["kind"] == "main"]
    for tract in (pedicle, *(main.get("pedicle") for main in mains[1:])):
        if tract and tract["seen"]:
            cv2.polylines(picture, [_whole(tract["path"])], False, YELLOW, stroke + 1, cv2.LINE_AA)
            cv2.circle(picture, _whole(tract["origin"]).tolist(), 5 * stroke, YELLOW, stroke, cv2.LINE_AA)
    for main in mains:
        for caliper in ("long_caliper", "short_caliper"):
            _draw_caliper(picture, np.array(main[caliper]), stroke)
    if spacing and min(original.shape) >= MIN_SIDE_FOR_BAR:
        _draw_scale_bar(picture, spacing[1], stroke)
    return picture


def _whole(points: ArrayLike) -> NDArray[np.int32]:
    return np.rint(points).astype(np.int32)


@cache
def _tint(colour: Colour) -> NDArray[np.float64]:
    return np.column_stack([np.eye(3) * (1 - OPACITY), np.multiply(colour, OPACITY)])


def _paint(picture: Picture, region: Mask, colour: Colour, filled: bool, stroke: int) -> None:
    x, y, width, height = cv2.boundingRect(region.view(np.uint8))
    if width == 0:
        return
    pixels = region[y : y + height, x : x + width].view(np.uint8)
    if filled:
        crop = picture[y : y + height, x : x + width]
        cv2.copyTo(cv2.transform(crop, _tint(colour)), pixels, crop)
    outlines, _ = cv2.findContours(pixels, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(x, y))
    cv2.drawContours(picture, outlines, -1, colour, stroke if filled else stroke + 1)


def _draw_caliper(picture: Picture, ends: NDArray[np.float64], stroke: int) -> None:
    """Two crosses with a dotted line between them, as on a scanner's screen."""
    count = int(math.dist(*ends) / (6 * stroke)) + 2
    dots = _whole(ends[0] + np.arange(count)[:, None] * ((ends[1] - ends[0]) / (count - 1)))
    # A line from a point to itself is a dot.
    cv2.polylines(picture, dots[:, None].repeat(2, axis=1), False, WHITE, max(2 * stroke - 2, 1))
    for end in _whole(ends).tolist():
        cv2.drawMarker(picture, end, WHITE, cv2.MARKER_CROSS, 8 * stroke, stroke)


def _draw_scale_bar(picture: Picture, column_mm: float, stroke: int) -> None:
    """A level bar at the lower left, of the longest round length within a quarter of the width."""
    height, width = picture.shape[:2]
    room_mm = width * column_mm / 4
    decade = 10 ** np.floor(np.log10(room_mm))
    bar_mm = decade * max((step for step in (2, 5) if step * decade <= room_mm), default=1)
    left, bottom = 10 * stroke, height - 10 * stroke
    right = left + round(bar_mm / column_mm) - 1
    text = f"{bar_mm:g} mm"
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.4 * stroke
    (text_width, text_height), _ = cv2.getTextSize(text, *font, stroke)
    baseline, margin = bottom - 6 * stroke, 3 * stroke
    corner = max(right, left + text_width) + margin, baseline - text_height - margin
    cv2.rectangle(picture, (left - margin, bottom + margin), corner, BLACK, cv2.FILLED)
    cv2.rectangle(picture, (left, bottom), (right, bottom - 2 * stroke), WHITE, cv2.FILLED)
    cv2.putText(picture, text, (left, baseline), *font, WHITE, stroke, cv2.LINE_AA)
