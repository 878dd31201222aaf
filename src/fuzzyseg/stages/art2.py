"""ART2 quantisation, the alternative that Kim et al. compare FCM with."""

from typing import Annotated

import numpy as np
from annotated_types import Interval

from fuzzyseg.stages.clusters import Clusters, crisp_clusters, occupied_greys, stretched_greys
from fuzzyseg.stages.compiled import kernel
from fuzzyseg.stages.fields import LEVELS, Floats, Histogram, Table

#: Each grey's place in the order 0, 128, 64, 192, 32, 160 and so on: its bits reversed.
_TURN = np.array([int(f"{grey:08b}"[::-1], 2) for grey in range(LEVELS)])


def art2(
    histogram: Histogram,
    table: Table | None = None,
    *,
    vigilance: Annotated[
        float, Interval(gt=0, le=1), "Greatest distance from a centre, as a share of the grey range."
    ] = 0.1,
    clusters: Annotated[int, Interval(ge=2, le=64), "The most clusters that may open."] = 16,
    iterations: Annotated[int, Interval(ge=1, le=100_000), "The most passes over the greys."] = 100,
) -> Clusters:
    """The nearest centre wins. Within the vigilance it moves to its running mean; otherwise a cluster opens.

    The result depends on the order of the input. Greys come from coarse to fine (0, 128, 64, 192, ...), each
    with all of its pixels, so mirroring or turning the image changes nothing.
    """
    greys, counts = occupied_greys(histogram, table)
    order = np.argsort(_TURN[greys.astype(int)])
    centres = np.sort(_learn(greys[order], counts[order], vigilance * (LEVELS - 1.0), clusters, iterations))
    return crisp_clusters(centres, np.abs(stretched_greys(table) - centres[:, None]).argmin(axis=0))


@kernel
def _learn(greys: Floats, counts: Floats, vigilance: float, most: int, passes: int) -> Floats:
    centres = np.zeros(most)
    masses = np.zeros(most)
    owners = np.zeros(len(greys), np.int64)
    opened = 0
    for sweep in range(passes):
        settled = sweep > 0
        for k in range(len(greys)):
            winner, distance = 0, np.inf
            for i in range(opened):
                if abs(greys[k] - centres[i]) < distance:
                    winner, distance = i, abs(greys[k] - centres[i])
            if distance > vigilance and opened < most:
                winner = opened
                opened += 1
            if sweep > 0:
                owner = owners[k]
                if owner == winner:
                    continue
                # A grey counts once in the running means, so it leaves its former cluster.
                masses[owner] -= counts[k]
                if masses[owner] > 0:
                    centres[owner] -= counts[k] * (greys[k] - centres[owner]) / masses[owner]
            masses[winner] += counts[k]
            centres[winner] += counts[k] * (greys[k] - centres[winner]) / masses[winner]
            owners[k] = winner
            settled = False
        if settled:
            break
    kept = 0
    for i in range(opened):
        if masses[i] > 0:
            centres[kept] = centres[i]
            kept += 1
    return centres[:kept]
