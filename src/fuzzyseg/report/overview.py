"""One picture of a whole volume: three cuts through its largest lesion, and a row of slices."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from fuzzyseg.report.overlay import BLACK, GREEN, WHITE, Picture
from fuzzyseg.stages.fields import Image
from fuzzyseg.stages.learned.planes import in_standard_order, standard_order

_SIDE, _SLICES = 360, 6
_FONT = cv2.FONT_HERSHEY_SIMPLEX, 0.45


def draw_overview(
    volume: Image, labels: NDArray, voxel_mm: Sequence[float], axes: str, caption: str
) -> Picture:
    """``labels`` holds the lesions' numbers. Without any, the cuts go through the middle."""
    greys, numbers = in_standard_order(volume, axes), in_standard_order(labels, axes)
    sizes, largest = np.array(voxel_mm)[standard_order(axes)], numbers == 1
    cuts = []
    for plane, name in enumerate(("axial", "coronal", "sagittal")):
        areas = np.moveaxis(largest, plane, 0).sum(axis=(1, 2))
        at = int(areas.argmax()) if areas.any() else len(areas) // 2
        cuts.append(
            _panel(greys.take(at, plane), numbers.take(at, plane), np.delete(sizes, plane), _SIDE, name)
        )
    marked = np.flatnonzero(labels.any(axis=(1, 2)))
    shown = marked if len(marked) else np.arange(len(volume))
    shown = np.unique(shown[((np.arange(_SLICES) + 0.5) * len(shown) / _SLICES).astype(int)])
    row = [
        _panel(volume[at], labels[at], np.array(voxel_mm[1:]), _SIDE // 2, f"slice {at + 1}") for at in shown
    ]
    row += [np.zeros_like(row[0])] * (_SLICES - len(row))
    title = cv2.putText(
        np.zeros((26, 3 * _SIDE, 3), np.uint8), caption, (8, 18), *_FONT, WHITE, 1, cv2.LINE_AA
    )
    return np.vstack([title, np.hstack(cuts), np.hstack(row)])


def _panel(image: Image, labels: NDArray, pixel_mm: NDArray, side: int, name: str) -> Picture:
    extent = np.multiply(image.shape, pixel_mm)
    rows, columns = np.maximum(extent * side / extent.max(), 1).astype(int).tolist()
    top, left, panel = (side - rows) // 2, (side - columns) // 2, np.zeros((side, side, 3), np.uint8)
    shrinks = rows < len(image)
    grey = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
    panel[top : top + rows, left : left + columns] = grey[..., None]
    numbers = cv2.resize(labels, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)
    for number in np.unique(numbers[numbers > 0]):
        outlines, _ = cv2.findContours(
            (numbers == number).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top)
        )
        cv2.drawContours(panel, outlines, -1, GREEN, 1)
        x, y, width, _ = cv2.boundingRect(np.concatenate(outlines))
        cv2.putText(panel, str(number), (x + width + 2, y + 6), *_FONT, GREEN, 1, cv2.LINE_AA)
    (width, _), _ = cv2.getTextSize(name, *_FONT, 1)
    cv2.rectangle(panel, (0, side - 19), (width + 10, side), BLACK, cv2.FILLED)
    return cv2.putText(panel, name, (6, side - 6), *_FONT, WHITE, 1, cv2.LINE_AA)
