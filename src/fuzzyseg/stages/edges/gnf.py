"""The genetic-neuro-fuzzy edge detector of Rafiee, Moradi and Farzaneh (2005)."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from annotated_types import Interval
from numpy.typing import NDArray

from fuzzyseg.errors import InputError
from fuzzyseg.stages.compiled import kernel
from fuzzyseg.stages.edges.common import Density, choose_edges
from fuzzyseg.stages.edges.thinning import thin_edges
from fuzzyseg.stages.fields import LEVELS, Image, Mask, ModelFile

KIND, FORMAT = "fuzzyseg-gnf", 1
PATTERNS = 512


class Network(NamedTuple):
    """The trained competitive network and its edge set."""

    #: A row for each subnetwork: P, then the X_min and X_max weights of each of its two neurons.
    genes: NDArray[np.int64]
    #: For each pattern, whether it is an edge's. Bit 3·row + column of a pattern is that pixel of the window.
    edge_set: Mask

    def save(self, path: Path) -> None:
        model = {
            "kind": KIND,
            "format": FORMAT,
            "subnetworks": self.genes.tolist(),
            "patterns": np.flatnonzero(self.edge_set).tolist(),
        }
        path.write_text(json.dumps(model) + "\n", encoding="utf-8")


@kernel
def _fuzzy_means(padded: Image, low: Image, high: Image) -> None:
    zero, half, quarter, nine = np.float32(0), np.float32(0.5), np.float32(0.25), np.float32(9)
    for row in range(low.shape[0]):
        for column in range(low.shape[1]):
            # Greys are taken times nine, so that the mean is a whole number and all sums are exact.
            mean = zero
            for k in range(9):
                mean += np.float32(padded[row + k // 3, column + k % 3])
            slope = np.floor(mean * quarter) + np.float32(1)
            low_sum = low_weight = high_sum = high_weight = zero
            for k in range(9):
                grey = np.float32(padded[row + k // 3, column + k % 3])
                away = nine * grey - mean
                weight = slope + min(abs(away), slope)
                below, above = weight if away <= zero else zero, weight if away >= zero else zero
                low_sum += below * grey
                low_weight += below
                high_sum += above * grey
                high_weight += above
            low[row, column] = np.int32(low_sum / low_weight + half)
            high[row, column] = np.int32(high_sum / high_weight + half)


@kernel
def _cut_windows(padded: Image, cuts: Image, patterns: NDArray[np.uint16]) -> None:
    for row in range(cuts.shape[0]):
        for column in range(cuts.shape[1]):
            pattern = 0
            for k in range(9):
                pattern |= (padded[row + k // 3, column + k % 3] >= cuts[row, column]) << k
            patterns[row, column] = pattern


def _padded(image: Image) -> Image:
    return cv2.copyMakeBorder(image, 1, 1, 1, 1, cv2.BORDER_REPLICATE)


def fuzzy_windows(image: Image) -> tuple[Image, Image]:
    """X_min and X_max of each 3×3 window: the fuzzy means of its greys up to and from its mean.

    The dark and the bright trapezoid cross at the mean with membership ½, and level off at 1 a quarter of
    the mean away. A pixel counts towards the set that it belongs to most, weighted by that membership.
    """
    low, high = np.empty((2, *image.shape), np.uint8)
    _fuzzy_means(_padded(image), low, high)
    return low, high


def window_patterns(image: Image, cuts: Image) -> NDArray[np.uint16]:
    """Each 3×3 window as nine bits, set for the pixels that reach the window's cut."""
    patterns = np.empty(image.shape, np.uint16)
    _cut_windows(_padded(image), cuts, patterns)
    return patterns


def compete(genes: NDArray[np.int64]) -> tuple[Image, NDArray[np.int64]]:
    """Hold the competition for every possible window at once. The first of equals wins.

    Gives two tables by X_min and X_max: the midpoint of the winning neuron's weights, and the smaller of the
    gaps between the weights of the winning subnetwork's neurons.
    """
    low, high = np.ogrid[:LEVELS, :LEVELS]
    winner = np.abs(np.arange(2 * LEVELS)[:, None] - 2 * genes[:, 0]).argmin(axis=1)[low + high]
    low_1, high_1, low_2, high_2 = (weights[winner] for weights in genes.T[1:])
    first = (low - low_1) ** 2 + (high - high_1) ** 2 <= (low - low_2) ** 2 + (high - high_2) ** 2
    cuts = (np.where(first, low_1 + high_1, low_2 + high_2) + 1) // 2
    return cuts.astype(np.uint8), np.minimum(abs(high_1 - low_1), abs(high_2 - low_2)).clip(1)


@lru_cache(maxsize=8)
def _tables(content: bytes) -> tuple[Image, NDArray[np.float32], Mask]:
    """A model's cuts and gaps in units of the low threshold, by 256·X_min + X_max, and its edge set."""
    model = json.loads(content)
    if (model["kind"], model["format"]) != (KIND, FORMAT):
        raise ValueError(f"it is {model['kind']} format {model['format']}")
    genes = np.array(model["subnetworks"], np.uint8).astype(np.int64)
    cuts, least_gaps = compete(genes)
    low, high = np.ogrid[:LEVELS, :LEVELS]
    contrasts = ((high - low) / least_gaps).astype(np.float32)
    return cuts.ravel(), contrasts.ravel(), np.isin(np.arange(PATTERNS), model["patterns"])


@kernel
def _look_up(keys: NDArray[np.uint16], table: Image, found: Image) -> None:
    for row in range(keys.shape[0]):
        for column in range(keys.shape[1]):
            found[row, column] = table[keys[row, column]]


def _looked_up(keys: NDArray[np.uint16], table: NDArray) -> Image:
    """``table[keys]`` for a table of bytes, without NumPy's copy of the keys to 64 bits."""
    found = np.empty(keys.shape, np.uint8)
    _look_up(keys, table.view(np.uint8), found)
    return found


def gnf(
    image: Image,
    area: Mask | None = None,
    *,
    model: ModelFile,
    threshold: Annotated[
        float, Interval(gt=0, le=20), "The least X_max − X_min of an edge, as a multiple of the learned gap."
    ] = 1.0,
    thin: Annotated[bool, "Apply the paper's structural post-processing."] = True,
    density: Density = None,
) -> Mask:
    """The detector of Rafiee, Moradi and Farzaneh (2005), with a network trained by ``training.gnf``.

    A pixel is an edge if its 3×3 window's X_max − X_min reaches the low threshold of the subnetwork that wins
    it, and its pattern, cut at the winning neuron's midpoint, is in the edge set. Thinning may extend a line
    over windows that reach half that threshold. The paper has no `threshold` setting: 1 is its rule.
    """
    try:
        cuts, contrasts, edge_set = _tables(Path(model).read_bytes())
    except (OSError, ValueError, LookupError, TypeError, OverflowError) as error:
        raise InputError(f"{model}: cannot be read as a {KIND} model of format {FORMAT} ({error})") from error
    low, high = fuzzy_windows(image)
    windows = low * np.uint16(LEVELS) + high
    recognised = _looked_up(window_patterns(image, _looked_up(windows, cuts)), edge_set).view(bool)
    gaps = high - low

    def detect(least: float) -> Mask:
        grades = (contrasts >= least).view(np.uint8) + (contrasts >= least / 2)
        grade = _looked_up(windows, grades)
        edges = recognised & (grade == 2)
        if area is not None:
            edges &= area
        return thin_edges(edges, gaps * (grade > 0)) if thin else edges

    return choose_edges(detect, threshold, density, image, area)
