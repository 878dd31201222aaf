import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from skimage.draw import ellipse
from skimage.measure import points_in_poly, regionprops

from fuzzyseg.stages.measure import measure
from fuzzyseg.stages.regions import regions, sizes

EIGHT = np.ones((3, 3))


def oval(radii, rotation=0.0, centre=(100, 120)):
    mask = np.zeros((200, 260), bool)
    mask[ellipse(*centre, *radii, rotation=rotation)] = True
    return mask


def grey_for(mask):
    return np.random.default_rng(0).integers(256, size=mask.shape, dtype=np.uint8)


@pytest.mark.parametrize("rotation", np.linspace(0, np.pi, 7))
def test_the_axes_of_an_ellipse(rotation):
    found = sizes(oval((30, 70), rotation), (0.1, 0.1))
    assert found["long_axis_mm"] == pytest.approx(14, abs=0.12)
    assert found["short_axis_mm"] == pytest.approx(6, abs=0.12)
    assert found["area_mm2"] == pytest.approx(np.pi * 3 * 7, rel=0.01)


def test_non_square_pixels_can_swap_the_axes():
    mask = oval((30, 60))
    (lesion,) = measure(mask, grey_for(mask), spacing=(0.5, 0.1)).lesions
    assert (lesion["long_axis_px"], lesion["short_axis_px"]) == pytest.approx((120, 60), abs=1.5)
    assert (lesion["long_axis_mm"], lesion["short_axis_mm"]) == pytest.approx((30, 12), rel=0.03)
    assert lesion["area_mm2"] == pytest.approx(mask.sum() * 0.05)
    assert lesion["depth_mm"] == 71 * 0.5
    long, short = (
        np.diff(lesion[name], axis=0)[0] * (0.1, 0.5) for name in ("long_caliper", "short_caliper")
    )
    assert abs(long[1]) > 5 * abs(long[0])
    assert long @ short == pytest.approx(0, abs=0.2)


def test_the_short_axis_of_a_crescent_is_its_thickness():
    crescent = oval((50, 100)) & ~oval((50, 100), centre=(120, 120))
    crescent[100:] = False
    assert sizes(crescent)["short_axis_px"] < 32  # Its convex hull is 50 high.


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=14), fill=st.nothing()))
def test_any_mask_agrees_with_scikit_image(mask):
    grey = grey_for(mask)
    mask.flags.writeable = grey.flags.writeable = False
    labels, lesions, pedicle = measure(mask, grey)
    assert pedicle is None
    assert np.array_equal(labels > 0, mask)
    assert len(lesions) == ndimage.label(mask, EIGHT)[1]
    assert json.loads(json.dumps(lesions, allow_nan=False)) == lesions
    areas = [lesion["area_px"] for lesion in lesions]
    assert areas == sorted(areas, reverse=True)
    for lesion, expected in zip(lesions, regionprops(labels, grey), strict=True):
        assert lesion["label"] == expected.label
        assert lesion["area_px"] == expected.area
        assert (lesion["centroid_y"], lesion["centroid_x"]) == pytest.approx(expected.centroid)
        assert lesion["mean_grey"] == pytest.approx(expected.intensity_mean)
        assert lesion["long_axis_px"] == pytest.approx(expected.feret_diameter_max, abs=0.5)
        assert 0 < lesion["short_axis_px"] <= lesion["long_axis_px"] + 1e-9
        assert all(value is None for name, value in lesion.items() if "_mm" in name)


def test_a_pixel_and_a_row():
    assert sizes(np.ones((1, 1), bool))["long_axis_px"] == 1
    row = sizes(np.ones((1, 9), bool))
    assert (row["long_axis_px"], row["short_axis_px"]) == (9, 1)


def test_the_outline_encloses_the_lesion():
    mask = oval((20, 45), 0.4)
    points = np.argwhere(np.ones_like(mask))[:, ::-1]
    assert np.array_equal(points_in_poly(points, regions(mask)[0].outline()).reshape(mask.shape), mask)


def test_depth_counts_from_the_scanned_area():
    mask = oval((20, 45))
    area = np.zeros_like(mask)
    area[30:, 10:] = True
    assert measure(mask, grey_for(mask), area).lesions[0]["depth_px"] == 81 - 30


def test_lesions_past_255_share_the_last_label_and_keep_their_rows():
    mask = np.zeros((40, 40), bool)
    mask[::2, ::2] = True
    labels, lesions, _ = measure(mask, grey_for(mask))
    assert [lesion["label"] for lesion in lesions] == [*range(1, 255)] + [255] * 146
    assert np.array_equal(labels > 0, mask)


def test_an_empty_mask():
    mask = np.zeros((5, 5), bool)
    labels, lesions, pedicle = measure(mask, grey_for(mask), daughters=True, pedicle=True)
    assert (labels.any(), lesions, pedicle["seen"]) == (False, [], False)
    assert set(sizes(mask, (1, 1)).values()) == {None}


def test_plain_measuring_imports_nothing_heavy():
    script = (
        "import sys, numpy; from fuzzyseg.stages.measure import measure;"
        "measure(numpy.ones((9, 9), bool), numpy.ones((9, 9), 'u1'));"
        "sys.exit(bool({'numba', 'scipy', 'skimage'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
