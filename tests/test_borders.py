"""The compiled contours against OpenCV's."""

import cv2
import numpy as np
import pytest

from fuzzyseg.stages.borders import cores, without_specks
from fuzzyseg.stages.raster import blur, paint, trace


def fields(count=150):
    """From single pixels to rings within rings."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        values = blur(rng.random(rng.integers(1, 50, 2), np.float32), rng.choice([0, 0, 0.7, 1.5, 3]))
        yield values, float(np.quantile(values, rng.random()))
    rows, columns = np.indices((41, 41)) - 20
    yield np.cos(np.hypot(rows, columns), dtype=np.float32), 0.0
    yield (np.maximum(abs(rows), abs(columns)) % 2).astype(np.float32), 0.5
    yield ((rows + columns) % 2).astype(np.float32), 0.5


def test_cores_are_opencvs_outer_contours():
    for values, level in fields():
        from_rim = np.broadcast_to(np.arange(values.shape[1], dtype=np.float32), values.shape).copy()
        points, facts = cores(values, level, from_rim)
        found = [(points[start : start + length].tolist(), *rest) for start, length, *rest in facts.tolist()]
        expected = [
            (one.tolist(), 2 * cv2.contourArea(one), np.count_nonzero(one[:, 0] <= level + 2))
            for one in trace(values > level)
        ]
        assert sorted(found) == sorted(expected)


@pytest.mark.parametrize("shortest", [0.0, 5.0, 30.0, 1e9])
def test_specks_are_filled_as_opencv_fills_them(shortest):
    for values, level in fields():
        dark = values > level
        specks = [one for one in trace(~dark, nested=True) if len(one) < shortest]
        assert np.array_equal(without_specks(dark, shortest), dark | paint(specks, dark.shape))
