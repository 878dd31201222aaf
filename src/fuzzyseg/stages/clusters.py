"""What every quantiser takes and gives. On one grey channel, clustering the histogram is clustering the pixels."""

from typing import NamedTuple

import numpy as np

from fuzzyseg.stages.fields import LEVELS, Floats, Histogram, Table


class Clusters(NamedTuple):
    """``classes[image]`` is the quantised image and ``memberships[k][image]`` is cluster k's map."""

    #: Ascending, in stretched grey levels.
    centres: Floats
    memberships: Floats
    classes: Table


def occupied_greys(histogram: Histogram, table: Table | None) -> tuple[Floats, Floats]:
    """The greys that occur after stretching, and how often. An empty area counts as one black pixel."""
    counts = histogram if table is None else np.bincount(table, histogram, LEVELS)
    greys = np.flatnonzero(counts)
    if not greys.size:
        return np.zeros(1), np.ones(1)
    return greys.astype(float), counts[greys].astype(float)


def stretched_greys(table: Table | None) -> Floats:
    return np.arange(LEVELS, dtype=float) if table is None else table.astype(float)


def fuzzy_clusters(centres: Floats, memberships: Floats) -> Clusters:
    return Clusters(centres, memberships.astype(np.float32), memberships.argmax(axis=0).astype(np.uint8))


def crisp_clusters(centres: Floats, classes: np.ndarray) -> Clusters:
    return fuzzy_clusters(centres, classes == np.arange(len(centres))[:, None])
