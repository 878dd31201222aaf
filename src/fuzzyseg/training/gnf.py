"""Train the genetic-neuro-fuzzy edge detector by the on-line genetic algorithm."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from annotated_types import Interval
from numpy.typing import NDArray

from fuzzyseg.errors import InputError
from fuzzyseg.stages.edges.gnf import PATTERNS, Network, compete, fuzzy_windows, window_patterns
from fuzzyseg.stages.edges.thinning import RING
from fuzzyseg.stages.fields import Floats, Image, Mask
from fuzzyseg.training.example import Example

#: Edge windows are picked within bands of this many grey levels of X, since speckle grows with brightness.
BAND = 16
#: The least gap of an edge window: the paper's "about 20" grey levels.
LEAST_GAP = 20
#: A generation is a run of batches of windows. Each batch judges one child of every queen.
BATCHES, BATCH_WINDOWS = 60, 1500
#: The chance that each of a string's 40 bits is complemented in a child.
MUTATION = 0.08
#: The most edge windows kept for the genetic algorithm, shared evenly between the images.
MOST_WINDOWS = 1_000_000


def _edge_windows(image: Image, edge_share: float) -> tuple[Mask, NDArray[np.int64]]:
    """Where the widest gaps of each band of brightness are, and those windows' X_min and X_max."""
    low, high = fuzzy_windows(image)
    gaps, bands = high - low, (low.astype(np.int64) + high) // (2 * BAND)
    chosen = np.zeros(image.shape, bool)
    for band in np.unique(bands):
        members = bands == band
        chosen[members] = gaps[members] >= max(np.quantile(gaps[members], 1 - edge_share), LEAST_GAP)
    return chosen, np.c_[low[chosen], high[chosen]].astype(np.int64)


def _distances(string: NDArray[np.int64], windows: NDArray[np.int64]) -> tuple[float, Floats]:
    """The inverses of the fitnesses: how far P is from X in all, and each neuron from each (X_min, X_max)."""
    low, high = windows.T
    squares = (low - string[1::2, None]) ** 2 + (high - string[2::2, None]) ** 2
    return np.abs(low + high - 2 * string[0]).sum(), np.sqrt(squares)


def _compete_with(queen: NDArray[np.int64], child: NDArray[np.int64], won: NDArray[np.int64]) -> None:
    """Give the queen the child's P, its weights or both, where they are nearer to the windows she won."""
    (context, neurons), (child_context, child_neurons) = _distances(queen, won), _distances(child, won)
    if child_context < context:
        queen[0] = child[0]
    if child_neurons.min(axis=0).sum() < neurons.min(axis=0).sum():
        queen[1:] = child[1:]
    elif len(won):
        # A neuron that wins nothing would drift at random, yet its gap could set the threshold.
        for idle in np.flatnonzero(np.bincount(neurons.argmin(axis=0), minlength=2) == 0):
            queen[1 + 2 * idle : 3 + 2 * idle] = won[0]


def evolve(
    windows: NDArray[np.int64], subnetworks: int, generations: int, rng: np.random.Generator
) -> NDArray[np.int64]:
    """Give each subnetwork's queen: a 40-bit string, replaced by its mutant whenever that is fitter."""
    # Starting at random windows, not random bits, puts every subnetwork where it can win.
    starts = windows[rng.integers(len(windows), size=subnetworks)]
    queens = np.c_[starts.sum(axis=1) // 2, starts, starts]
    for _ in range(generations * BATCHES):
        batch = windows[rng.integers(len(windows), size=BATCH_WINDOWS)]
        winners = np.abs(batch.sum(axis=1)[:, None] - 2 * queens[:, 0]).argmin(axis=1)
        # Genes are Gray codes, as plain bits leave a queen stuck at 63 or 128. One flip there complements
        # that bit of the number and all below it.
        flips = np.bitwise_xor.accumulate(rng.random((subnetworks, 5, 8)) < MUTATION, axis=2)
        children = queens ^ np.packbits(flips, axis=2)[..., 0]
        for index, (queen, child) in enumerate(zip(queens, children, strict=True)):
            _compete_with(queen, child, batch[winners == index])
    return queens[queens[:, 0].argsort(kind="stable")]


def rotated(patterns: NDArray[np.int64]) -> NDArray[np.int64]:
    """Patterns turned 45° clockwise."""
    bits = [3 * (row + 1) + column + 1 for row, column in RING]
    centre = patterns & 1 << 4
    return sum(((patterns >> bits[k - 1] & 1) << bits[k] for k in range(8)), centre)


def _edge_set(counts: NDArray[np.int64], pattern_share: float) -> Mask:
    """The commonest patterns, each with its seven rotations, that make up a share of those seen."""
    family = turned = np.arange(PATTERNS)
    for _ in range(7):
        turned = rotated(turned)
        family = np.minimum(family, turned)
    # A window that lies wholly on one side of its cut shows no edge.
    seen = np.bincount(family[1:-1], counts[1:-1], PATTERNS)
    order = np.argsort(-seen, kind="stable")
    return np.isin(family, order[np.cumsum(seen[order]) - seen[order] < pattern_share * seen.sum()])


def train(
    examples: Sequence[Example],
    out: Path,
    *,
    seed: Annotated[int, Interval(ge=0), "Seeds the starting strings, the batches and the mutations."] = 0,
    subnetworks: Annotated[int, Interval(ge=1, le=64), "Contexts of brightness, of two neurons each."] = 6,
    generations: Annotated[int, Interval(ge=1, le=1000), "Generations of the genetic algorithm."] = 20,
    edge_share: Annotated[
        float, Interval(gt=0, le=1), "The share of windows, those of most contrast, that are learned from."
    ] = 0.08,
    pattern_share: Annotated[
        float, Interval(gt=0, le=1), "The edge set holds the commonest patterns, up to this share of windows."
    ] = 0.2,
) -> None:
    """Learn the network and the edge set from images alone; references are not read.

    Train on images as noisy as those to be processed. A smaller `edge_share` raises the learned thresholds.
    The paper learns from every window, which fills the edge set with nearly all 512 patterns.
    """
    rng = np.random.default_rng(seed)
    windows = [
        rng.permutation(_edge_windows(example.image, edge_share)[1])[
            : MOST_WINDOWS // len(examples) + 1
        ].copy()
        for example in examples
    ]
    if not any(map(len, windows)):
        raise InputError(
            f"cannot train: none of the {len(examples)} images has a step of {LEAST_GAP} grey levels"
        )
    genes = evolve(np.concatenate(windows), subnetworks, generations, rng)
    cuts, _ = compete(genes)
    counts = np.zeros(PATTERNS, np.int64)
    for example in examples:
        patterns = window_patterns(example.image, cuts[fuzzy_windows(example.image)])
        counts += np.bincount(patterns[_edge_windows(example.image, edge_share)[0]], minlength=PATTERNS)
    Network(genes, _edge_set(counts, pattern_share)).save(out)
