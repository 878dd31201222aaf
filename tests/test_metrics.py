import math

import numpy as np
import pytest
import surface_distance
from hypothesis import given
from hypothesis import strategies as st
from medpy.metric import binary
from scipy import ndimage

from fuzzyseg.evaluation.metrics import match_lesions, overlap, surface_measures


@given(
    st.integers(0, 999),
    st.sampled_from([(1, 1), (0.3, 0.3), (0.2, 0.7), (2.0, 0.5, 0.7)]),
    st.sampled_from([24, 160]),
)
def test_metrics_equal_medpy(seed, spacing, side):
    noise = np.random.default_rng(seed).normal(size=(2, *(side if len(spacing) == 2 else 24,) * len(spacing)))
    found, reference = (
        smooth > np.percentile(smooth, 80) for smooth in (ndimage.gaussian_filter(one, 2) for one in noise)
    )
    scores = overlap(found, reference)
    assert (scores["dice"], scores["iou"]) == pytest.approx(
        (binary.dc(found, reference), binary.jc(found, reference))
    )
    assert scores["tp_px"] / (scores["tp_px"] + scores["fn_px"]) == pytest.approx(
        binary.recall(found, reference)
    )
    assert scores["tn_px"] / (scores["tn_px"] + scores["fp_px"]) == pytest.approx(
        binary.specificity(found, reference)
    )
    # MedPy's own hd95 pools the two directions.
    directed = getattr(binary, "__surface_distances")
    expected = max(
        np.percentile(directed(a, b, spacing), 95) for a, b in ((found, reference), (reference, found))
    )
    distances = np.r_[directed(found, reference, spacing), directed(reference, found, spacing)]
    assert surface_measures(found, reference, spacing, 1.1) == pytest.approx(
        {
            "hd95": expected,
            "assd": binary.assd(found, reference, spacing),
            "surface_dice": np.mean(distances <= 1.1),
        },
        rel=1e-6,
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("shift", [1, 4, 8])
def test_surface_measures_are_near_those_that_weigh_by_area(shift):
    z, y, x = np.ogrid[-24:24, -24:24, -30:30]
    found, reference = (z**2 + y**2 + (x - at) ** 2 < 18**2 for at in (shift, 0))
    theirs = surface_distance.compute_surface_distances(reference, found, (1, 1, 1))
    ours = surface_measures(found, reference)
    # Their surface runs between the voxels and ours through them, half a voxel apart.
    low, high = (surface_distance.compute_surface_dice_at_tolerance(theirs, mm) for mm in (1.5, 2.5))
    assert low <= ours["surface_dice"] <= high
    assert ours["assd"] == pytest.approx(
        np.mean(surface_distance.compute_average_surface_distance(theirs)), abs=0.5
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("shape", [(60, 60), (14, 30, 30)])
def test_lesions_are_matched_as_panoptica_matches_them(shape):
    from panoptica import Metric, NaiveThresholdMatching, UnmatchedInstancePair

    joined = ndimage.generate_binary_structure(len(shape), 1)
    joined[(1,) if len(shape) == 3 else ()] = True
    for seed in range(8):
        first, second = ndimage.gaussian_filter(
            np.random.default_rng(seed).normal(size=(2, *shape)), (0, *[2] * len(shape))
        )
        found, reference = (field > np.percentile(field, 88) for field in (first, first + second))
        (ours, count), (theirs, lesions) = (ndimage.label(mask, joined) for mask in (found, reference))
        pair = UnmatchedInstancePair(ours.astype(np.uint16), theirs.astype(np.uint16))
        paired = NaiveThresholdMatching(Metric.IOU, 0.1).match_instances(pair).matched_instances
        matched, present = match_lesions(found, reference)
        assert (len(matched), present, sum(matched)) == (count, lesions, len(paired))


def test_empty_masks():
    empty, full = np.zeros((30, 40), bool), np.ones((30, 40), bool)
    assert overlap(empty, full)["dice"] == 0
    assert surface_measures(empty, full) == {"hd95": 50, "assd": 50, "surface_dice": 0}
    assert surface_measures(empty, full, (0.4, 0.4))["hd95"] == pytest.approx(20)
    assert math.isnan(overlap(empty, empty)["dice"]) and math.isnan(surface_measures(full, empty)["hd95"])
    assert (match_lesions(empty, full), match_lesions(full, empty)) == (([], 1), ([False], 0))
