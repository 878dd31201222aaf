"""Fit the outliner, at last with its weights rounded to the four bits in which they are stored."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from fuzzyseg.stages.learned.outliner import FORMAT, SIDE
from fuzzyseg.training.example import Example
from fuzzyseg.training.locator import augment, loop
from fuzzyseg.training.locator.export import write_graph
from fuzzyseg.training.locator.graph import NIBBLE
from fuzzyseg.training.outliner.lessons import FirstClicks
from fuzzyseg.training.outliner.network import PRETRAINED, Outliner, pretrained

_BATCH, _RATE = 8, 0.00175
#: The share of the steps that are taken with rounded weights, and of the rate in those.
_ROUNDED, _ROUNDED_RATE = 0.25, 0.4


class Rounded(nn.Module):
    """Rounds a dense layer's weights, each output's in steps of its own. The gradient passes as if it did not."""

    def __init__(self, weights: Tensor) -> None:
        super().__init__()
        # Clipping a few large weights lets all others have finer steps.
        tried = (
            torch.linspace(0.4, 1, 13)[:, None, None] * weights.abs().amax(1, keepdim=True) / NIBBLE + 1e-12
        )
        errors = torch.stack(
            [(_rounded(weights, steps) - weights).square().sum(1, keepdim=True) for steps in tried]
        )
        self.register_buffer("steps", tried.gather(0, errors.argmin(0, keepdim=True))[0])

    def forward(self, weights: Tensor) -> Tensor:
        return weights + (_rounded(weights.detach(), self.steps) - weights.detach())


def _rounded(weights: Tensor, steps: Tensor) -> Tensor:
    return (weights / steps).round_().clamp_(-NIBBLE, NIBBLE).mul_(steps)


def fit_outliner(examples: Sequence[Example], out: Path, steps: int, seed: int) -> None:
    scans = [augment.prepare(one.shown, one.reference, SIDE) for one in examples if one.reference is not None]
    torch.manual_seed(seed)
    network, lessons = pretrained(Outliner()), FirstClicks(scans, np.random.default_rng(seed), _BATCH)
    dense, last = (
        [layer for layer in network.modules() if isinstance(layer, nn.Linear)],
        max(int(_ROUNDED * steps), 1),
    )
    loop.fit(network, lessons, steps - last, _RATE)
    for layer in dense:
        parametrize.register_parametrization(layer, "weight", Rounded(layer.weight.detach()))
    loop.fit(network, lessons, last, _ROUNDED_RATE * _RATE, "training with rounded weights")
    for layer in dense:
        parametrize.remove_parametrizations(layer, "weight")
    facts = {
        "format": FORMAT,
        "training": f"{len(scans)} images; {steps} steps, seed {seed}, from {PRETRAINED}",
    }
    write_graph(network, {"view": [1, 1, SIDE, SIDE], "click": [1, 1, 2]}, out, facts, compact=True)
