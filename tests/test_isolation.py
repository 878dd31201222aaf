import os
import time

import numpy as np
import pytest

from fuzzyseg.experiment.isolation import Crash, Isolated, map_in


def echo(item):
    number, crashes, seconds = item
    time.sleep(seconds)
    if crashes:
        os._exit(3)
    # More than a pipe holds.
    return number, bytes(500_000)


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
@pytest.mark.parametrize("small", [False, True])
@pytest.mark.parametrize(("count", "processes"), [(0, 2), (1, 2), (30, 1), (40, 3)])
def test_a_crash_costs_its_own_item_and_the_others_come_in_order(small, count, processes):
    rng = np.random.default_rng(count)
    items = [(number, rng.random() < 0.25, rng.choice([0, 0, 0.005])) for number in range(count)]
    results = map_in([Isolated(echo, copy=True) for _ in range(processes)], items, small)
    assert [None if isinstance(one, Crash) else one[0] for one in results] == [
        None if crashes else number for number, crashes, _ in items
    ]
