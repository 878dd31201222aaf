"""The range of a scan's values, without those that are no tissue: stray pixels, padding and labels."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

#: The bulk of the values is judged on about so many pixels.
_SAMPLE = 8192
#: With fewer distinct values than this, a picture is a drawing, in which every value counts.
_FEWEST_VALUES = 16
#: How many times the bulk's range a value must lie beyond it to be a stray pixel, or padding.
_STRAY, _PADDING = 1.5, 3
#: What a label is: the shares of the range at which it starts and the tissue ends, its fewest pixels, and how far its
#: soft edge and thin strokes reach. The further it stands above the tissue, the less is asked of it.
_LABELS = ((0.75, 0.45, 20, 4), (0.75, 0.7, 1, 1), (0.999, 0.9, 50, 1))


def tissue_range(rows: NDArray) -> tuple[float, float]:
    """The least and the greatest value that belong to the scan. ``rows`` holds all frames, and is finite."""
    low, high = float(rows.min()), float(rows.max())
    sample = np.sort(rows.ravel()[:: rows.size // _SAMPLE | 1], kind="stable" if rows.itemsize <= 2 else None)
    if np.count_nonzero(sample[1:] != sample[:-1]) < _FEWEST_VALUES:
        return low, high
    # Air and padding may fill most of a volume.
    sample = sample[np.searchsorted(sample, sample[0], "right") :]
    first, last = (float(sample[end]) for end in (len(sample) // 1000, -1 - len(sample) // 1000))
    if high > (fence := last + _STRAY * (last - low)):
        high = float(rows.max(where=rows <= fence, initial=sample[0]))
    if low < (fence := first - _PADDING * (last - first)):
        low = float(rows.min(where=rows >= fence, initial=sample[-1]))
    return low, _under_labels(rows, sample, low, high)


def _under_labels(rows: NDArray, sample: NDArray, low: float, high: float) -> float:
    """The greatest value, once marks are set aside that stand clear above all else and are thin or oblong."""
    span = high - low
    for top, under, fewest, reach in _LABELS:
        # Only a mark's soft edge may lie in the gap, so most scans are cleared by their sample.
        start, stop = np.searchsorted(sample, (low + under * span, low + top * span), "right")
        if stop - start > 2 * (len(sample) - stop) or stop < 0.9 * len(sample):
            continue
        # Whole numbers are compared eight times as fast with a whole number.
        least = low + top * span
        marks = (rows > (least if rows.dtype.kind == "f" else math.floor(least))).view(np.uint8)
        if cv2.countNonZero(marks) < fewest:
            continue
        clear = 1 - cv2.dilate(marks, None, iterations=reach)
        rest = cv2.minMaxLoc(rows if rows.dtype.char in "BbHhfd" else rows.astype(float), clear)[1]
        if low + 0.02 * span < rest <= low + under * span and _are_labels(marks):
            return rest
    return high


def _are_labels(marks: NDArray[np.uint8]) -> bool:
    """A bright tumour is neither as thin as a letter's stroke nor a rectangle, and a skull is too tall."""
    width = marks.shape[1]
    stroke = max(width // 64, 5)
    thick = cv2.erode(marks, np.ones((stroke, stroke), np.uint8))
    for outline in cv2.findContours(marks, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, across, down = cv2.boundingRect(outline)
        if min(across, down) > max(width / 6, 16) or (
            len(outline) > 4 and thick[y : y + down, x : x + across].any()
        ):
            return False
    return True
