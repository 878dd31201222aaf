"""Intervals and tests whose unit is the patient.

``patients`` numbers the patient of each value. Intervals are 95%. What is undefined is NaN.

A small sample often lacks the rare bad case that moves a mean, so its spread alone gives too narrow an interval.
Here each patient gets a random weight, as in the Bayesian bootstrap, and so does one added patient: with the worst
outcome for the lower limit, and the best for the upper. For yes-or-no outcomes of one image a patient, this is
Clopper and Pearson's interval, and for paired ones McNemar's exact test.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

FEWEST_PATIENTS = 5
ALPHA = 0.05


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def named(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


class Mean:
    """The mean over images of values that may be as low and as high as ``extremes``.

    The interval holds just the values that the test does not reject, so the two cannot disagree.
    """

    def __init__(
        self,
        values: ArrayLike,
        patients: ArrayLike,
        extremes: tuple[float, float] = (0, 1),
        weight: float = 1,
    ) -> None:
        """``weight`` is that of the added patient."""
        values = np.asarray(values, float)
        defined = ~np.isnan(values)
        _, patient = np.unique(np.asarray(patients)[defined], return_inverse=True)
        sums, counts = np.bincount(patient, values[defined]), np.bincount(patient)
        self.value = float(sums.sum() / counts.sum()) if len(counts) else math.nan
        self._enough = len(counts) >= FEWEST_PATIENTS
        if self._enough:
            self._means, self._extremes = sums / counts, extremes
            # The added patient has as many images as the patient of a typical image.
            self._sizes = np.append(counts, (counts**2).sum() / counts.sum())
            self._weights = np.append(np.ones(len(counts)), weight)

    def estimate(self, alpha: float = ALPHA) -> Estimate:
        if not self._enough:
            return Estimate(self.value)
        return Estimate(self.value, *(self._limit(side, alpha / 2) for side in (0, 1)))

    def p(self) -> float:
        """Against a true mean of 0, two-sided."""
        return min(2 * min(self._tail(side, 0.0) for side in (0, 1)), 1.0) if self._enough else math.nan

    def _tail(self, side: int, level: float) -> float:
        """The chance that the weighted mean lies at or below ``level`` (side 0), or at or above it (side 1)."""
        from scipy.special import betainc

        leads = (np.append(self._means, self._extremes[side]) - level) * self._sizes * (1 - 2 * side)
        # Each side's weighted sum is taken for the gamma variable of its mean and variance.
        parts = [np.maximum(sign * leads, 0) for sign in (1, -1)]
        (ahead, ahead_squared), (behind, behind_squared) = (
            (float(self._weights @ part), float(self._weights @ part**2)) for part in parts
        )
        if not (ahead_squared and behind_squared):
            return float(not ahead_squared)
        scales = ahead_squared / ahead, behind_squared / behind
        return float(betainc(ahead / scales[0], behind / scales[1], scales[1] / sum(scales)))

    def _limit(self, side: int, chance: float) -> float:
        """By bisection: importing SciPy's root finders would take longer than all tables do."""
        inner = self.value
        outer = float((min, max)[side](self._extremes[side], (self._means.min, self._means.max)[side]()))
        for _ in range(32):
            middle = (inner + outer) / 2
            inner, outer = (middle, outer) if self._tail(side, middle) >= chance else (inner, middle)
        return outer


def mean(values: ArrayLike, patients: ArrayLike, extremes: tuple[float, float] = (0, 1)) -> Estimate:
    """A rate, or a mean score, with its interval."""
    return Mean(values, patients, extremes).estimate()


def difference(first: ArrayLike, second: ArrayLike, patients: ArrayLike, *, yes_or_no: bool) -> Mean:
    """The paired difference of two methods' scores from 0 to 1. The added patient is one that either method misses."""
    first, second = np.asarray(first, float), np.asarray(second, float)
    if yes_or_no:
        return Mean(first - second, patients, (-1, 1))
    gap = abs(first.mean() - second.mean())
    # A whole patient would hide real leads; this weight still keeps the coverage (see the tests).
    return Mean(first - second, patients, (-max(second.mean(), gap), max(first.mean(), gap)), weight=0.75)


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
    """The area under the ROC curve. It is the mean, over either kind of case, of the share of the other kind that
    each is ranked rightly against; the two means' margins add as errors do."""
    has, patients = np.asarray(lesions, bool), np.asarray(patients)
    if has.all() or not has.any():
        return Estimate()
    _, level = np.unique(scores, return_inverse=True)
    healthy, ill = (np.bincount(level, kind) / kind.sum() for kind in (~has, has))
    parts = np.array(
        [
            mean((healthy.cumsum() - healthy / 2)[level[has]], patients[has]),
            mean((1 - ill.cumsum() + ill / 2)[level[~has]], patients[~has]),
        ]
    )
    area, (below, above) = parts[0, 0], np.hypot(*(parts[:, 1:] - parts[:, :1]))
    return Estimate(area, *np.clip([area - below, area + above], 0, 1))


def cohen_kappa(first: ArrayLike, second: ArrayLike) -> float:
    """Two readers' agreement on yes or no, beyond chance."""
    first, second = np.asarray(first, bool), np.asarray(second, bool)
    chance = first.mean() * second.mean() + (~first).mean() * (~second).mean()
    return ((first == second).mean() - chance) / (1 - chance) if chance < 1 else math.nan
