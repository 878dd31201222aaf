import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fuzzyseg.evaluation import statistics
from fuzzyseg.evaluation.comparisons import cross_validate


def outcomes(successes, total):
    return np.arange(total) < successes, np.arange(total)


@pytest.mark.parametrize(("successes", "total"), [(81, 263), (0, 20), (29, 29), (1, 1)])
def test_wilson_equals_scipy(successes, total):
    interval = stats.binomtest(successes, total).proportion_ci(method="wilson")
    assert statistics.wilson(*outcomes(successes, total)) == pytest.approx((successes / total, *interval))


def test_copies_of_a_patients_image_add_no_certainty():
    rng = np.random.default_rng(0)
    values, patients = rng.normal(0.2, 1, 30), np.arange(30)
    for function, given in [
        (statistics.wilson, values > 0),
        (statistics.wilson, np.ones(30)),
        (statistics.mean, values),
        (statistics.wilcoxon, values),
        (statistics.mcnemar, np.sign(values)),
    ]:
        assert function(np.repeat(given, 8), np.repeat(patients, 8)) == pytest.approx(
            function(given, patients)
        )


def test_the_bootstrap_is_seeded_and_near_the_normal_interval():
    values = np.random.default_rng(0).normal(5, 2, 400)
    estimate = statistics.mean(values, np.arange(400))
    assert estimate == statistics.mean(values, np.arange(400))
    assert estimate[1:] == pytest.approx(
        stats.norm.interval(0.95, values.mean(), stats.sem(values)), abs=0.025
    )


def test_the_bootstrap_equals_scipys():
    values = np.random.default_rng(0).exponential(size=500)
    expected = stats.bootstrap((values,), np.mean, n_resamples=1000, method="percentile", rng=0)
    assert statistics.mean(values, np.arange(500))[1:] == pytest.approx(expected.confidence_interval)


def test_mcnemar_by_hand():
    # Two discordant pairs against ten: twice the binomial tail, 2 × (1 + 12 + 66) / 4096.
    assert statistics.mcnemar([1] * 10 + [-1] * 2 + [0] * 30, range(42)) == pytest.approx(158 / 4096)
    assert statistics.mcnemar([0, 0], [0, 1]) == 1


def test_wilcoxon_on_darwins_maize():
    differences = [6, 8, 14, 16, 23, 24, 28, 29, 41, -48, 49, 56, 60, -67, 75]
    assert statistics.wilcoxon(differences, range(15)) == pytest.approx(0.04126, abs=1e-5)


def test_holm_by_hand():
    adjusted = statistics.holm([0.01, 0.04, math.nan, 0.03, 0.005])
    assert adjusted == pytest.approx([0.03, 0.06, math.nan, 0.06, 0.02], nan_ok=True)
    assert statistics.holm([0.01, 0.3], family=10) == pytest.approx([0.1, 1])


def test_auc_is_mann_whitneys_share_and_the_area_under_the_curve():
    rng = np.random.default_rng(0)
    lesion = rng.random(80) < 0.4
    scores = (rng.normal(size=80) + lesion).round(1)
    expected = stats.mannwhitneyu(scores[lesion], scores[~lesion]).statistic / (
        lesion.sum() * (~lesion).sum()
    )
    value, low, high = statistics.auc(scores, lesion, np.arange(80))
    false, true = statistics.roc(scores, lesion)
    assert value == pytest.approx(expected) == np.trapezoid(true, false)
    assert 0.5 < low < value < high < 1


def test_kappa_by_hand():
    first, second = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [20, 5, 10, 15], axis=1)
    assert statistics.cohen_kappa(first, second) == pytest.approx(0.4)


def test_nothing_to_count_is_undefined():
    for estimate in (
        statistics.wilson([], []),
        statistics.mean([math.nan], [0]),
        statistics.auc([1, 2], [1, 1], [0, 1]),
    ):
        assert np.isnan(estimate).all()


def test_a_sweep_of_pure_noise_gains_nothing_by_cross_validation():
    # Each patient has five equal images, which a split by image would leak.
    index = pd.MultiIndex.from_product([range(50), range(5)], names=["unit", "case"])
    sweeps = [
        pd.DataFrame(np.repeat(noise, 5, axis=0), index)
        for noise in np.random.default_rng(0).normal(size=(20, 50, 100))
    ]
    assert np.mean([values.mean().max() for values in sweeps]) > 0.3
    assert np.mean([cross_validate(values)[0].mean() for values in sweeps]) == pytest.approx(0, abs=0.1)
