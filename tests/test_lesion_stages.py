import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import interpolate, ndimage
from skimage import exposure
from workbench import scan

import fuzzyseg
from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.errors import InputError
from fuzzyseg.evaluation.metrics import overlap
from fuzzyseg.experiment.config.methods import presets
from fuzzyseg.experiment.registry import ALGORITHMS
from fuzzyseg.stages.area import scanned_area
from fuzzyseg.stages.assisted.picked import picked_cluster
from fuzzyseg.stages.preprocess import enhance, laplacian_sharpen
from fuzzyseg.stages.spline import bright_line, monotone_spline, smooth_outline

ROWS, COLUMNS = np.ogrid[:300, :400]


def disc(x, y, radius):
    return np.hypot(COLUMNS - x, ROWS - y) < radius


def tissue(*dark):
    greys = np.where(np.logical_or.reduce(np.broadcast_arrays(*dark)), 10, 130)
    return (greys * np.random.default_rng(0).uniform(0.7, 1.3, greys.shape)).astype(np.uint8)


def dice(found, truth):
    return overlap(np.asarray(found), truth)["dice"]


def test_sharpening_does_not_wrap_round():
    image = scan()[0]
    expected = (image - ndimage.laplace(image.astype(float), mode="nearest")).clip(0, 255)
    assert np.array_equal(laplacian_sharpen(image), expected)


def test_equalising_counts_only_the_area():
    image = phantom("brain", 0).image
    prepared = enhance(image, area="brain", equalise=True)
    expected = 255 * exposure.equalize_hist(image, mask=prepared.area)
    assert np.abs(prepared.image - expected)[prepared.area].max() <= 0.51
    assert prepared.histogram.sum() == prepared.area.sum() < image.size / 2


@pytest.mark.parametrize("banner", [0, 60])
def test_the_scanned_area_is_the_fan_without_lettering(banner):
    fan = disc(200, 20, 260) & (np.abs(COLUMNS - 200) < 0.7 * (ROWS - 20)) & (ROWS > 45)
    image, lettering = tissue(disc(200, 160, 40)) * fan, np.zeros(fan.shape, np.uint8)
    image[:24] = banner
    for row in (14, 38, 52, 66):
        cv2.putText(lettering, "DOE JANE 1970", (4, row), cv2.FONT_HERSHEY_PLAIN, 0.9, 255)
    area = scanned_area(np.maximum(image, lettering))
    assert dice(area, fan) > 0.97
    assert not lettering[area].any()


def test_the_scanned_area_stays_inside_the_scanners_region():
    assert scanned_area(scan()[0], (10, 20, 100, 80)).sum() == 90 * 60


def test_the_spline_is_scipys_between_its_inner_knots():
    knots, positions = np.random.default_rng(0).normal(size=12), np.linspace(1, 10, 200)
    assert monotone_spline(knots, positions) == pytest.approx(
        interpolate.pchip_interpolate(range(12), knots, positions)
    )


def test_the_spline_smooths_a_ragged_outline():
    ragged = np.hypot(COLUMNS - 200, ROWS - 150) < 80 + 4 * np.sin(64 * np.arctan2(ROWS - 150, COLUMNS - 200))
    edges = [np.abs(np.diff(mask.astype(int))).sum() for mask in (smooth_outline(ragged), ragged)]
    assert edges[0] < edges[1] / 2
    assert dice(smooth_outline(ragged), disc(200, 150, 80)) > 0.95


def test_the_bright_line_bounds_the_search():
    above, below = disc(300, 70, 25), disc(200, 210, 40)
    image = tissue(above, below)
    image[138:146] = 255
    assert np.abs(bright_line(image, np.ones(image.shape, bool)) - 142).max() < 3
    assert dice(fuzzyseg.segment(image, "cyst-fcm", label={"bound": "above"}), above) > 0.9
    assert dice(fuzzyseg.segment(image, "cyst-fcm", label={"bound": "below"}), below) > 0.9


@pytest.mark.parametrize("preset", ["cyst-fcm", "cyst-art2", "cyst-pcm"])
def test_the_upper_centre_wins_unless_a_seed_says_otherwise(preset):
    cyst, deep = disc(190, 80, 35), disc(320, 230, 35)
    image = tissue(cyst, deep, disc(200, 20, 4))
    assert dice(fuzzyseg.segment(image, preset), cyst) > 0.95
    assert dice(fuzzyseg.segment(image, preset, seed=(320, 230)), deep) > 0.95


def test_expansion_parts_a_cyst_from_its_shadow():
    cyst = disc(190, 80, 40)
    image = tissue(cyst, (np.abs(COLUMNS - 215) < 8) & (ROWS > 90), ROWS > 220)
    assert dice(fuzzyseg.segment(image, "cyst-fcm"), cyst) > 0.93


def test_size_limits_drop_a_region():
    image = tissue(disc(190, 80, 35))
    for limits in ({"smallest": 0.1}, {"largest": 0.01, "rounds": 1}):
        assert not fuzzyseg.segment(image, "cyst-fcm", label=limits).mask.any()


def test_brain_fcm_finds_a_tumour_or_says_there_is_none():
    ill, healthy = phantom("brain", 0), phantom("brain", 1)
    assert dice(fuzzyseg.segment(ill.image, "brain-fcm"), ill.mask) > 0.85
    assert not healthy.mask.any() and not fuzzyseg.segment(healthy.image, "brain-fcm").mask.any()
    centre = ndimage.center_of_mass(ill.mask)[::-1]
    assert (
        dice(fuzzyseg.segment(ill.image, "brain-fcm", seed=centre, label={"threshold": 99}), ill.mask) > 0.85
    )


def test_a_picked_cluster_counts_from_one():
    classes = (np.arange(256) // 64).astype(np.uint8)
    assert picked_cluster(scan()[0], classes, None, 4) == 3
    with pytest.raises(InputError, match="there are 4 clusters"):
        picked_cluster(scan()[0], classes, None, 5)


def test_stages_swap_between_papers_and_may_be_left_out():
    image, mask = scan()
    left_out = ({stage: None} for stage in ("preprocess", "quantize", "refine"))
    for changes in ({"refine": "level-set"}, {"stretch": None, "quantize": {"clusters": 4}}, *left_out):
        assert dice(fuzzyseg.segment(image, "cyst-fcm", **changes), mask) > 0.85, changes
    unchosen = fuzzyseg.segment(image, "cyst-fcm", label=None, refine=None)
    assert np.array_equal(unchosen, unchosen.fields["classes"][unchosen.fields["image"]] == 0)
    brain = phantom("brain", 0)
    assert len(fuzzyseg.segment(brain.image, "brain-fcm", quantize="art2").fields["centres"]) > 4


VARIANTS = [
    *((preset, {}) for preset in presets()),
    *(
        ("cyst-fcm", {stage: use})
        for stage in ("stretch", "quantize", "label", "refine")
        for use in ALGORITHMS[stage]
        if use != "located"
    ),
    (
        "cyst-fcm",
        {
            "measure": {"daughters": True, "pedicle": True},
            "label": {"bound": "above"},
            "quantize": {"clusters": "auto"},
        },
    ),
]


@pytest.mark.parametrize(("preset", "changes"), VARIANTS, ids=str)
@given(
    shape=st.sampled_from([(1, 1), (1, 300), (300, 1), (2, 2)])
    | st.tuples(st.integers(3, 90), st.integers(3, 90)),
    greys=st.sampled_from([1, 2, 5, 256]),
    grain=st.sampled_from([1, 9]),
    assisted=st.booleans(),
)
def test_any_image_gives_a_mask_on_its_grid_whatever_its_grey_range(
    preset, changes, shape, greys, grain, assisted
):
    coarse = np.random.default_rng(shape).integers(0, greys, shape).astype(np.uint8)
    image = coarse[np.arange(shape[0]) // grain][:, np.arange(shape[1]) // grain]
    image.flags.writeable = False
    seed = (shape[1] // 2, shape[0] // 2) if assisted else None
    found = fuzzyseg.segment(image, preset, seed=seed, **changes)
    assert found.mask.shape == shape and found.mask.dtype == bool
    assert found.overlay().shape == (*shape, 3)
    assert np.array_equal(
        fuzzyseg.segment(image.astype(np.int32) * 64 - 1024, preset, seed=seed, **changes), found
    )
