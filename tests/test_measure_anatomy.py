"""Daughters and the pedicle, on scenes that share no code with the wrist phantoms."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.stages.measure import measure

SPACING = (0.1, 0.1)
Y, X = np.mgrid[:300, :360]
CYST = np.hypot((X - 180) / 55, (Y - 90) / 35) < 1
WINDING_X = 180 + 8 * np.sin((Y - 125) / 12)
PEDICLE = (np.abs(X - WINDING_X) < 5) & (Y > 120) & (Y < 200)


def disc(x, y, radius=15):
    return np.hypot(X - x, Y - y) < radius


def scan(fluid, shadow=None):
    echo = np.where(fluid, 12.0, 110.0)
    if shadow is not None:
        echo[shadow] *= 0.2
    speckle = np.random.default_rng(3).gamma(8, 1 / 8, echo.shape)
    return np.clip(ndimage.gaussian_filter(echo, 1) * speckle, 0, 255).astype(np.uint8)


def look(image, mask=CYST, spacing=SPACING, **settings):
    return measure(mask, image, None, spacing, **{"daughters": True, "pedicle": True, **settings})


def kinds(measured):
    return [lesion["kind"] for lesion in measured.lesions]


@pytest.mark.parametrize("spacing", [SPACING, None])
def test_a_daughter_is_labelled_and_a_distant_vessel_is_not(spacing):
    daughter = disc(100, 90)
    found = look(scan(CYST | daughter | disc(320, 80)), spacing=spacing)
    assert kinds(found) == ["main", "daughter"]
    assert np.array_equal(found.labels == 1, CYST)
    assert ((found.labels == 2) ^ daughter).sum() < 0.2 * daughter.sum()
    assert not found.pedicle["seen"]


@pytest.mark.parametrize(
    "shadow",
    [
        (np.abs(X - 260) < 12) & (Y > 70),
        (np.abs(np.abs(X - 180) - 55) < 5) & (Y > 90),
        (np.abs(X - 180) < 40) & (Y > 110),
        (np.abs(Y - 90) < 4) & (X > 200),
    ],
    ids=["beside", "from the sides", "behind", "a level streak"],
)
def test_a_shadow_is_neither_daughter_nor_pedicle(shadow):
    found = look(scan(CYST, shadow))
    assert kinds(found) == ["main"]
    assert not found.pedicle["seen"]


@pytest.mark.parametrize("every", [1, 2])
def test_the_pedicle_is_traced_to_the_bone_shadow(every):
    image = scan(CYST | PEDICLE, shadow=Y >= 200)
    found = look(image[::every], CYST[::every], (0.1 * every, 0.1))
    pedicle = json.loads(json.dumps(found.pedicle))
    x, y = (np.array(pedicle["path"]) * (1, every)).T
    assert np.hypot(x[0] - 180, y[0] - 125) < 6
    assert y[-1] == pytest.approx(200, abs=10)
    assert np.abs(x - np.interp(y, Y[:, 0], WINDING_X[:, 0])).max() < 6
    true_length = np.hypot(1, np.diff(WINDING_X[125:201, 0])).sum() / 10
    assert pedicle["length_mm"] == pytest.approx(true_length, rel=0.15)
    assert 0.8 < pedicle["confidence"] <= 1
    assert kinds(found) == ["main"]


@pytest.mark.parametrize("error", [-3, 3])
def test_a_mask_that_is_a_few_pixels_off(error):
    mask = ndimage.distance_transform_edt(~CYST) - ndimage.distance_transform_edt(CYST) < error
    found = look(scan(CYST | PEDICLE | disc(100, 90)), mask)
    assert kinds(found) == ["main", "daughter"]
    assert found.pedicle["origin"] == pytest.approx([180, 125], abs=6)


def test_what_the_mask_joined_to_the_cyst_is_measured_apart():
    fluid = CYST | PEDICLE | disc(111, 90)
    found = look(scan(fluid), fluid)
    assert kinds(found) == ["main", "daughter"]
    assert found.labels[90, 111] == 2
    assert found.pedicle["origin"] == pytest.approx([180, 125], abs=6)
    cyst = found.lesions[0]
    assert (cyst["long_axis_mm"], cyst["short_axis_mm"]) == pytest.approx((11, 7), rel=0.05)


def test_a_spur_of_shadow_is_left_out_of_the_cyst():
    shadow = (np.abs(X - 232) < 5) & (Y > 90)
    image = scan(CYST, shadow & ~CYST)
    image[shadow & ~CYST] += 15
    found = look(image, CYST | shadow & (Y < 150))
    assert found.lesions[0]["long_axis_mm"] == pytest.approx(11, rel=0.05)


def test_a_daughter_that_the_mask_holds_gets_one_row():
    fluid = CYST | disc(100, 90) | disc(320, 80, 10)
    found = look(scan(fluid), fluid)
    assert kinds(found) == ["main", "daughter", "further"]
    assert np.array_equal(found.labels > 0, fluid)


def test_each_is_reported_only_when_asked_for():
    image = scan(CYST | PEDICLE | disc(100, 90))
    assert kinds(look(image, daughters=False)) == ["main"]
    assert look(image, pedicle=False).pedicle is None


def test_the_settings_take_effect():
    image = scan(CYST | PEDICLE | disc(90, 90))
    assert kinds(look(image)) == ["main", "daughter"]
    assert kinds(look(image, daughter_gap_mm=1)) == ["main"]
    assert not look(image, min_pedicle_mm=10).pedicle["seen"]


def test_nothing_is_found_outside_the_scanned_area():
    area = (X > 120) & (Y < 135)
    found = measure(CYST, scan(CYST | PEDICLE | disc(100, 90)), area, SPACING, daughters=True, pedicle=True)
    assert kinds(found) == ["main"]
    assert not found.pedicle["seen"]


def test_a_bright_lesion_has_neither():
    found = look(255 - scan(CYST | PEDICLE | disc(100, 90)))
    assert kinds(found) == ["main"]
    assert not found.pedicle["seen"]


@given(
    arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=8), fill=st.nothing()),
    st.sampled_from([(1, 1), (1, 40), (6, 6)]),
    st.sampled_from([None, SPACING, (5.0, 0.01)]),
    st.sampled_from([0, 100]),
)
def test_any_mask_has_a_result(coarse, zoom, spacing, tissue):
    mask = np.kron(coarse, np.ones(zoom, bool))
    found = look((~mask * tissue).astype(np.uint8), mask, spacing)
    assert bool(found.lesions) == mask.any()
    assert [lesion["area_px"] for lesion in found.lesions] == np.bincount(found.labels.ravel())[1:].tolist()


def test_wrist_phantoms_are_read_rightly():
    right = 0
    for number in range(20):
        image, mask, truth = phantom("wrist", number, seed=11)
        found = look(image, mask, (truth["spacing_mm"],) * 2)
        told = kinds(found).count("daughter"), "yes" if found.pedicle["seen"] else "no"
        right += told == (truth["daughters"], truth["pedicle"])
    assert right >= 18
