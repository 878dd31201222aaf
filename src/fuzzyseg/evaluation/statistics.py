"""Intervals and tests whose unit is the patient. With one image a patient they are the textbook ones.

``patients`` numbers the patient of each value. Intervals are 95%. What is undefined is NaN.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 1000
SEED = 0
_Z = 1.959963984540054


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def named(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def _by_patient(values: ArrayLike, patients: ArrayLike) -> tuple[NDArray, NDArray]:
    """Each patient's sum and count of the values that are defined."""
    values = np.asarray(values, float)
    defined = ~np.isnan(values)
    _, patient = np.unique(np.asarray(patients)[defined], return_inverse=True)
    return np.bincount(patient, values[defined]), np.bincount(patient)


def wilson(successes: ArrayLike, patients: ArrayLike) -> Estimate:
    """A rate with Wilson's interval, on the effective sample size of Rao and Scott (1992)."""
    sums, counts = _by_patient(successes, patients)
    if not (total := counts.sum()):
        return Estimate()
    rate = sums.sum() / total
    variance = ((sums - rate * counts) ** 2).sum() / total**2
    # Where every outcome is alike, nothing shows that a patient's images are independent.
    size = min(rate * (1 - rate) / variance, total) if variance > 1e-20 else total**2 / (counts**2).sum()
    centre, half = (
        rate + _Z**2 / (2 * size),
        _Z * math.sqrt(rate * (1 - rate) / size + (_Z / (2 * size)) ** 2),
    )
    low, high = np.clip(np.array([centre - half, centre + half]) / (1 + _Z**2 / size), 0, 1)
    return Estimate(rate, low, high)


def _resampled(statistic: Callable[[NDArray], Any], count: int) -> Estimate:
    """The percentile bootstrap of a statistic of patients' numbers, which lie along the last axis."""
    everyone = np.arange(count)
    if count < 2:
        return Estimate(float(statistic(everyone)))
    rng, batch = np.random.default_rng(SEED), max(1, 2**17 // count)
    sizes = [min(batch, RESAMPLES - done) for done in range(0, RESAMPLES, batch)]
    # A resample that lacks one kind of case has no statistic.
    with np.errstate(invalid="ignore"):
        drawn = np.concatenate([statistic(rng.integers(0, count, (size, count))) for size in sizes])
    return Estimate(float(statistic(everyone)), *np.nanpercentile(drawn, [2.5, 97.5]))


def mean(values: ArrayLike, patients: ArrayLike) -> Estimate:
    """The mean over images, with a seeded bootstrap over patients."""
    sums, counts = _by_patient(values, patients)
    if not len(sums):
        return Estimate()
    if counts.max() == 1:
        return _resampled(lambda drawn: sums[drawn].mean(axis=-1), len(sums))
    return _resampled(lambda drawn: sums[drawn].sum(axis=-1) / counts[drawn].sum(axis=-1), len(sums))


def mcnemar(differences: ArrayLike, patients: ArrayLike) -> float:
    """McNemar's exact p. A patient counts once, for the method that is correct on more of their images."""
    sums, _ = _by_patient(differences, patients)
    if not len(sums):
        return math.nan
    from scipy import stats  # slow to import, and a single method needs no test

    return stats.binomtest(int((sums > 0).sum()), int((sums != 0).sum())).pvalue if sums.any() else 1.0


def wilcoxon(differences: ArrayLike, patients: ArrayLike) -> float:
    """The p of Wilcoxon's signed-rank test on the patients' mean differences."""
    sums, counts = _by_patient(differences, patients)
    if not len(sums):
        return math.nan
    from scipy import stats

    return stats.wilcoxon((sums / counts)[sums != 0]).pvalue if np.count_nonzero(sums) > 1 else 1.0


def holm(p_values: ArrayLike, family: int | None = None) -> NDArray:
    """Holm's adjusted p-values. ``family`` is the number of tests, where only some of them were run."""
    p_values = np.asarray(p_values, float)
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    steps = (family or len(order)) - np.arange(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * steps), 1)
    return adjusted


def roc(scores: ArrayLike, lesions: ArrayLike) -> tuple[NDArray, NDArray]:
    """The false and true positive rates as the threshold falls, from (0, 0) to (1, 1)."""
    _, level = np.unique(-np.asarray(scores, float), return_inverse=True)
    has = np.asarray(lesions, bool)
    false, true = (np.r_[0, np.bincount(level, kind).cumsum()] / kind.sum() for kind in (~has, has))
    return false, true


def auc(scores: ArrayLike, lesions: ArrayLike, patients: ArrayLike) -> Estimate:
    """The area under the ROC curve, with a seeded bootstrap over patients."""
    has = np.asarray(lesions, bool)
    if has.all() or not has.any():
        return Estimate()
    _, level = np.unique(scores, return_inverse=True)
    names, patient = np.unique(patients, return_inverse=True)

    def area(drawn: NDArray) -> float:
        weights = np.bincount(drawn, minlength=len(names))[patient]
        healthy, ill = np.bincount(level, weights * ~has), np.bincount(level, weights * has)
        return ill @ (healthy.cumsum() - healthy / 2) / (ill.sum() * healthy.sum())

    return _resampled(lambda drawn: np.apply_along_axis(area, -1, drawn), len(names))


def cohen_kappa(first: ArrayLike, second: ArrayLike) -> float:
    """Two readers' agreement on yes or no, beyond chance."""
    first, second = np.asarray(first, bool), np.asarray(second, bool)
    chance = first.mean() * second.mean() + (~first).mean() * (~second).mean()
    return ((first == second).mean() - chance) / (1 - chance) if chance < 1 else math.nan
