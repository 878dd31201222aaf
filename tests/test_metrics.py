import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from medpy.metric import binary
from scipy import ndimage

from fuzzyseg.evaluation.metrics import hd95, overlap


@given(st.integers(0, 999), st.sampled_from([(1, 1), (0.3, 0.3), (0.2, 0.7), (2.0, 0.5, 0.7)]))
def test_metrics_equal_medpy(seed, spacing):
    noise = np.random.default_rng(seed).normal(size=(2, *(24,) * len(spacing)))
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
    assert hd95(found, reference, spacing) == pytest.approx(expected, rel=1e-6)


def test_empty_masks():
    empty, full = np.zeros((30, 40), bool), np.ones((30, 40), bool)
    assert overlap(empty, full)["dice"] == 0
    assert hd95(empty, full) == 50
    assert hd95(empty, full, (0.4, 0.4)) == pytest.approx(20)
    assert math.isnan(overlap(empty, empty)["dice"]) and math.isnan(hd95(full, empty))
