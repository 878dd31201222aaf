"""Fuzzy contrast stretching (Kim et al. 2021, section 2), computed from the histogram."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

import numpy as np

from fuzzyseg.stages.fields import LEVELS, Floats, Histogram, Table

Pair = Literal["LL", "LM", "LH", "ML", "MM", "MH", "HL", "HM", "HH"]
Output = Literal["A", "B", "C"]

#: The paper's Table 1: the grades of I-L and I-U, and the output set. Pairs that it leaves out give B.
TABLE_1: dict[Pair, Output] = {"LL": "A", "LM": "A", "ML": "A", "MH": "C", "HM": "C", "HH": "C"}
GREYS = np.arange(LEVELS)
_CORNERS = tuple(np.eye(3))


class Stretched(NamedTuple):
    table: Table
    #: α and β, the greys that become black and white.
    limits: tuple[float, float]


def grey_range(histogram: Histogram) -> tuple[float, float, float]:
    """I_min, I_mid and I_max (Eq. 1 to 5). The third test of Eq. 4 is misprinted; this is the intended one."""
    present = histogram.nonzero()[0]
    if not present.size:
        return 0.0, 0.0, 0.0
    mean = float(histogram @ GREYS / histogram.sum())
    to_darkest, to_brightest = mean - float(present[0]), float(present[-1]) - mean
    if mean > 128:
        reach = 255 - mean
    elif mean <= to_darkest:
        reach = to_darkest
    elif mean >= to_brightest:
        reach = to_brightest
    else:
        reach = mean
    return mean - reach, mean, mean + reach


def triangle(histogram: Histogram) -> Stretched:
    """The paper's baseline: cut a triangular membership function at the level I_min / I_max."""
    low, mid, high = grey_range(histogram)
    cut = low / high if low > 0 else 0.05
    return _stretch_between(low + cut * (mid - low), high - cut * (high - mid))


def trapezoid(
    histogram: Histogram,
    *,
    rules: Annotated[
        dict[Pair, Output], "Output set for each pair of grades of I-L and I-U. Pairs left out give B."
    ] = TABLE_1,
) -> Stretched:
    """The paper's stretch: fuzzy rules clip three output sets, whose centroids are the limits."""
    low, mid, high = grey_range(histogram)
    if low == high:
        return _stretch_between(low, high)
    return _stretch_between(*defuzzify(low, mid, high, fire_rules(histogram, rules)))


def three_sets(values: Floats | float, low: float, mid: float, high: float) -> Floats:
    """Memberships in a falling shoulder, a triangle and a rising shoulder."""
    return np.array([np.interp(values, (low, mid, high), corners) for corners in _CORNERS])


def fire_rules(histogram: Histogram, rules: Mapping[Pair, Output] = TABLE_1) -> Floats:
    """The strengths of A, B and C by min-max inference. I-L and I-U are the mean greys either side of I_mid."""
    low, mid, high = grey_range(histogram)
    grades, split = [], math.ceil(mid)
    for half, start, end in ((np.s_[:split], low, mid), (np.s_[split:], mid, high)):
        count = histogram[half].sum()
        mean = histogram[half] @ GREYS[half] / count if count else mid
        grades.append(dict(zip("LMH", three_sets(mean, start, (start + end) / 2, end).tolist(), strict=True)))
    outputs: dict[str, str] = {str(pair): output for pair, output in rules.items()}
    strengths = dict.fromkeys("ABC", 0.0)
    for lower, lower_grade in grades[0].items():
        for upper, upper_grade in grades[1].items():
            output = outputs.get(lower + upper, "B")
            strengths[output] = max(strengths[output], min(lower_grade, upper_grade))
    return np.array(list(strengths.values()))


def defuzzify(low: float, mid: float, high: float, strengths: Floats) -> tuple[float, float]:
    """α and β: the centroids of the clipped sets' envelope below and above I_mid (Eq. 6)."""
    envelope = np.minimum(three_sets(GREYS.astype(float), low, mid, high), strengths[:, None]).max(axis=0)

    def centroid(part: slice, without_mass: float) -> float:
        return float(envelope[part] @ GREYS[part] / mass) if (mass := envelope[part].sum()) else without_mass

    split = math.ceil(mid)
    return centroid(np.s_[:split], (low + mid) / 2), centroid(np.s_[split : int(high) + 1], (mid + high) / 2)


def _stretch_between(alpha: float, beta: float) -> Stretched:
    """Eq. 7, clipped. An image with no range to stretch keeps its greys."""
    if beta <= alpha:
        alpha, beta = 0.0, LEVELS - 1.0
    table = np.rint((GREYS - alpha) / (beta - alpha) * (LEVELS - 1)).clip(0, LEVELS - 1)
    return Stretched(table.astype(np.uint8), (alpha, beta))
