import numpy as np
import pytest

from fuzzyseg.stages.stretch import TABLE_1, defuzzify, fire_rules, grey_range, trapezoid, triangle


def histogram_with(mean, darkest, brightest):
    histogram = np.zeros(256, int)
    histogram[[darkest, brightest]] = brightest - mean, mean - darkest
    return histogram


@pytest.mark.parametrize(
    ("greys", "reach", "by_triangle", "by_trapezoid"),
    [
        ((60, 5, 250), 60, (3.00, 117.00), (29.33, 90.00)),
        ((100, 20, 150), 50, (66.67, 133.33), (45.86, 125.00)),
        ((80, 0, 255), 80, (4.00, 156.00), (39.33, 120.00)),
        ((160, 10, 250), 95, (89.22, 230.78), (73.75, 207.50)),
    ],
)
def test_worked_limits(greys, reach, by_triangle, by_trapezoid):
    histogram, mean = histogram_with(*greys), greys[0]
    assert grey_range(histogram) == (mean - reach, mean, mean + reach)
    assert triangle(histogram).limits == pytest.approx(by_triangle, abs=0.005)
    assert defuzzify(*grey_range(histogram), np.ones(3)) == pytest.approx(by_trapezoid, abs=0.005)


def test_the_table_is_equation_7():
    table, (alpha, beta) = triangle(histogram_with(100, 20, 150))
    assert (table[:67] == 0).all() and (table[134:] == 255).all()
    assert table[80] == round((80 - alpha) / (beta - alpha) * 255)


def test_rules_fire_by_min_and_max():
    # The mean is 80. I-L, 60, is half M and half H; I-U, 100, is half L and half M.
    histogram = np.zeros(256, int)
    histogram[[0, 255]] = 1
    histogram[[60, 100]] = 10**9
    assert fire_rules(histogram) == pytest.approx([0.5, 0.5, 0.5], abs=1e-6)
    assert fire_rules(histogram, {}) == pytest.approx([0, 0.5, 0], abs=1e-6)


@pytest.mark.parametrize("pair", TABLE_1)
def test_every_rule_can_change_the_result(pair):
    rng = np.random.default_rng(0)
    changed = TABLE_1 | {pair: "B"}
    histograms = (np.bincount(rng.integers(0, 256, 4), rng.integers(1, 50, 4), 256) for _ in range(500))
    assert any(trapezoid(one).limits != trapezoid(one, rules=changed).limits for one in histograms)


def test_a_half_without_mass_falls_back_to_its_middle():
    assert defuzzify(0, 80, 160, np.array([1.0, 0, 0]))[1] == 120
    assert defuzzify(0, 80, 160, np.array([0, 0, 1.0]))[0] == 40


@pytest.mark.parametrize("stretch", [triangle, trapezoid])
@pytest.mark.parametrize("grey", [0, 90, 255])
def test_a_flat_image_keeps_its_greys(stretch, grey):
    assert stretch(np.bincount([grey], minlength=256)).table.tolist() == list(range(256))
