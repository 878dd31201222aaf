"""Fuzzy and possibilistic c-means on the grey histogram."""

from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Interval

from fuzzyseg.stages.clusters import Clusters, fuzzy_clusters, occupied_greys, stretched_greys
from fuzzyseg.stages.compiled import kernel
from fuzzyseg.stages.fields import Floats, Histogram, Table

Count = Annotated[int, Interval(ge=2, le=64)]
Fuzziness = Annotated[float, Interval(ge=1, le=10), "The weighting exponent m; 1 is crisp."]
Tolerance = Annotated[float, Ge(0), "Stop when no membership changes by this much."]
Iterations = Annotated[int, Interval(ge=1, le=100_000), "The most iterations."]

_AUTO_COUNTS = range(3, 13)


def fcm(
    histogram: Histogram,
    table: Table | None = None,
    *,
    clusters: Annotated[
        Count | Literal["auto"], "Number of clusters; auto takes the best Xie-Beni index from 3 to 12."
    ] = 10,
    m: Fuzziness = 2.0,
    tolerance: Tolerance = 1e-3,
    iterations: Iterations = 300,
) -> Clusters:
    """Fuzzy c-means (Kim et al., Eq. 8 to 11; Vianney-Kinani et al., Eq. 8 to 16).

    The centres start evenly spaced over the greys that occur. With no more greys than clusters, each grey is
    a cluster. A grey that lies on a centre belongs to that centre alone.
    """
    greys, counts = occupied_greys(histogram, table)
    fits = [
        _fit(greys, counts, count, m, tolerance, iterations)
        for count in (_AUTO_COUNTS if clusters == "auto" else [clusters])
    ]
    centres = fits[0] if len(fits) == 1 else min(fits, key=lambda fit: xie_beni(greys, counts, fit, m))
    return fuzzy_clusters(centres, memberships_of(stretched_greys(table), centres, float(m)))


def pcm(
    histogram: Histogram,
    table: Table | None = None,
    *,
    clusters: Annotated[Count, "Number of clusters to start from."] = 10,
    m: Annotated[float, Interval(gt=1, le=10), "The weighting exponent m."] = 2.0,
    tolerance: Tolerance = 1e-3,
    iterations: Iterations = 300,
    merge: Annotated[float, Ge(0), "Centres closer than this many greys become one."] = 2.0,
) -> Clusters:
    """Possibilistic c-means (Krishnapuram and Keller), started from FCM, which also sets each cluster's width.

    Centres often run together. They are merged, so fewer clusters may come back. Memberships are
    typicalities: they do not sum to one.
    """
    greys, counts = occupied_greys(histogram, table)
    centres = _fit(greys, counts, clusters, m, tolerance, iterations)
    weights = memberships_of(greys, centres, float(m)) ** m * counts
    spread = (weights * (greys - centres[:, None]) ** 2).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-300)
    # A cluster of one grey still has the width of that grey's bin.
    widths = np.maximum(spread, 1 / 12)
    centres = _iterate(greys, counts, centres, widths, float(m), float(tolerance), iterations)
    order = np.argsort(centres, kind="stable")
    group = np.cumsum(np.diff(centres[order], prepend=centres.min()) > merge)
    centres, widths = (np.bincount(group, values[order]) / np.bincount(group) for values in (centres, widths))
    return fuzzy_clusters(centres, _typicalities(stretched_greys(table), centres, widths, float(m)))


def starting_centres(greys: Floats, clusters: int) -> Floats:
    return greys[0] + (greys[-1] - greys[0]) * (np.arange(clusters) + 0.5) / clusters


def xie_beni(greys: Floats, counts: Floats, centres: Floats, m: float) -> float:
    """Scatter within clusters over the squared gap between the closest two. Lower is better."""
    gap = np.diff(centres).min(initial=np.inf)
    scatter = (memberships_of(greys, centres, float(m)) ** m * (greys - centres[:, None]) ** 2 * counts).sum()
    return float(scatter / (counts.sum() * gap**2)) if gap > 0 else np.inf


def _fit(greys: Floats, counts: Floats, clusters: int, m: float, tolerance: float, iterations: int) -> Floats:
    if len(greys) <= clusters:
        return greys
    start = starting_centres(greys, clusters)
    return np.sort(_iterate(greys, counts, start, np.empty(0), float(m), float(tolerance), iterations))


@kernel
def memberships_of(greys: Floats, centres: Floats, m: float) -> Floats:
    """Eq. 11, scaled by the nearest distance so that neither a zero distance nor an m near 1 overflows."""
    size = len(greys)
    memberships = np.empty((len(centres), size))
    nearest = np.empty(size)
    total = np.empty(size)
    for k in range(size):
        nearest[k] = np.inf
        total[k] = 0.0
    for centre in centres:
        for k in range(size):
            nearest[k] = min(nearest[k], (greys[k] - centre) ** 2)
    for i in range(len(centres)):
        row, centre = memberships[i], centres[i]
        for k in range(size):
            squared = (greys[k] - centre) ** 2
            row[k] = 1.0 if squared == nearest[k] else nearest[k] / squared
        if m != 2:
            for k in range(size):
                row[k] **= 1 / (m - 1)
        for k in range(size):
            total[k] += row[k]
    for k in range(size):
        total[k] = 1 / total[k]
    for i in range(len(centres)):
        row = memberships[i]
        for k in range(size):
            row[k] *= total[k]
    return memberships


@kernel
def _typicalities(greys: Floats, centres: Floats, widths: Floats, m: float) -> Floats:
    typicalities = np.empty((len(centres), len(greys)))
    for i in range(len(centres)):
        for k in range(len(greys)):
            distance = (greys[k] - centres[i]) ** 2 / widths[i]
            typicalities[i, k] = 1 / (1 + (distance if m == 2 else distance ** (1 / (m - 1))))
    return typicalities


@kernel
def _iterate(
    greys: Floats,
    counts: Floats,
    centres: Floats,
    widths: Floats,
    m: float,
    tolerance: float,
    iterations: int,
) -> Floats:
    """Alternate memberships and centres, in place. With ``widths`` the memberships are possibilistic."""
    before: Floats = np.empty((0, 0))
    for step in range(iterations):
        now = _typicalities(greys, centres, widths, m) if len(widths) else memberships_of(greys, centres, m)
        moving = step == 0
        for i in range(len(centres)):
            row = now[i]
            mass = moment = 0.0
            for k in range(len(greys)):
                weight = counts[k] * (row[k] * row[k] if m == 2 else row[k] ** m)
                mass += weight
                moment += weight * greys[k]
            if mass > 0:
                centres[i] = moment / mass
            k = 0
            while not moving and k < len(greys):
                moving = abs(row[k] - before[i, k]) >= tolerance
                k += 1
        if not moving:
            break
        before = now
    return centres
