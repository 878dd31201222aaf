import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fuzzyseg.evaluation import statistics
from fuzzyseg.evaluation.comparisons import cross_validate


def outcomes(successes, total):
    return np.arange(total) < successes, np.arange(total)


@pytest.mark.parametrize(("successes", "total"), [(81, 263), (0, 20), (29, 29), (1, 5)])
def test_a_rate_has_clopper_and_pearsons_interval(successes, total):
    interval = stats.binomtest(successes, total).proportion_ci()
    assert statistics.mean(*outcomes(successes, total)) == pytest.approx(
        (successes / total, *interval), abs=1e-8
    )


def test_copies_of_a_patients_image_add_no_certainty():
    values, patients = np.random.default_rng(0).random(30), np.arange(30)
    for given in (values > 0.3, np.ones(30), values):
        copied = statistics.mean(np.repeat(given, 8), np.repeat(patients, 8))
        assert copied == pytest.approx(statistics.mean(given, patients))


def test_a_mean_has_the_interval_of_its_random_weights():
    rng = np.random.default_rng(0)
    values, weights = rng.beta(8, 2, 20), rng.dirichlet(np.ones(21), 100_000)
    expected = np.quantile(weights @ [*values, 0], 0.025), np.quantile(weights @ [*values, 1], 0.975)
    assert statistics.mean(values, range(20))[1:] == pytest.approx(expected, abs=0.004)


def test_many_patients_give_the_normal_interval():
    values = np.random.default_rng(0).normal(0.5, 0.1, 4000)
    expected = stats.norm.interval(0.95, values.mean(), stats.sem(values))
    assert statistics.mean(values, np.arange(4000))[1:] == pytest.approx(expected, abs=3e-4)


@pytest.mark.parametrize("count", [5, 10, 30])
@pytest.mark.parametrize("misses", [0.1, 0.3])
def test_intervals_cover_the_truth(count, misses):
    rng, patients, covered = np.random.default_rng(count), np.arange(count), []
    for _ in range(200):
        hits, dice, others = rng.random(count) > misses, *rng.beta(18, 2, (2, count))
        slices = np.repeat(patients, rng.integers(1, 12, count))
        both = np.arange(2 * count)
        estimates = [
            (statistics.mean(hits, patients), 1 - misses),
            (statistics.mean(hits[slices], slices), 1 - misses),
            (statistics.mean(hits * dice, patients), 0.9 * (1 - misses)),
            (statistics.mean(np.where(hits, 5, 500), patients, (0, 500)), 5 + 495 * misses),
            (statistics.difference(hits * dice, others, patients, yes_or_no=False).estimate(), -0.9 * misses),
            (statistics.auc(rng.normal(2 * (both < count)), both < count, both), stats.norm.cdf(2**0.5)),
        ]
        covered.append([low <= truth <= high for (_, low, high), truth in estimates])
    assert np.mean(covered, axis=0).min() >= 0.93


def test_one_changed_outcome_moves_an_interval_little():
    patients = np.repeat(np.arange(10), 20)
    before, after = (statistics.mean(np.arange(200) >= wrong, patients) for wrong in (0, 1))
    assert np.abs(np.subtract(before, after)).max() < 0.01


def test_four_patients_give_no_interval_and_no_test():
    four = statistics.Mean(np.linspace(0.5, 1, 40), np.arange(40) % 4)
    assert four.value == pytest.approx(0.75) and np.isnan([*four.estimate()[1:], four.p()]).all()


def test_paired_outcomes_get_mcnemars_exact_test():
    first, second = np.repeat([[1, 0, 1], [0, 1, 1]], [10, 2, 30], axis=1)
    # Two discordant pairs against ten: twice the binomial tail, 2 × (1 + 12 + 66) / 4096.
    assert statistics.difference(first, second, range(42), yes_or_no=True).p() == pytest.approx(158 / 4096)
    assert statistics.difference(first, first, range(42), yes_or_no=True).p() == 1


def test_the_test_and_the_interval_agree():
    rng, verdicts = np.random.default_rng(0), set()
    for lead in np.linspace(0, 0.4, 100):
        first, second = rng.beta(6, 3, (2, 15))
        difference = statistics.difference(first, second * (1 - lead), range(15), yes_or_no=False)
        _, low, high = difference.estimate()
        verdicts.add((difference.p() < 0.05, low > 0 or high < 0))
    assert verdicts == {(True, True), (False, False)}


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
        statistics.mean([], []),
        statistics.mean([math.nan], [0]),
        statistics.auc([1, 2], [1, 1], [0, 1]),
    ):
        assert np.isnan(estimate).all()


def test_a_sweep_of_pure_noise_gains_nothing_by_cross_validation():
    # Each patient has five equal images, which a split by image would leak.
    index = pd.MultiIndex.from_product([range(50), range(5)], names=["lot", "case"])
    sweeps = [
        pd.DataFrame(np.repeat(noise, 5, axis=0), index)
        for noise in np.random.default_rng(0).normal(size=(20, 50, 100))
    ]
    assert np.mean([values.mean().max() for values in sweeps]) > 0.3
    assert np.mean([cross_validate(values)[0].mean() for values in sweeps]) == pytest.approx(0, abs=0.1)
