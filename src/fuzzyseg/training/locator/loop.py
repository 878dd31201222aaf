"""The loss and the optimiser's loop."""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fuzzyseg.stages.fields import Floats
from fuzzyseg.training.common import progress

WEIGHT_DECAY = 0.05
MISS_WEIGHT = 0.1
STRAY_WEIGHT = 0.1
#: A transformer's published layers learn at this share of the rate, or they would forget what they know.
GENTLE = 0.045


class Lessons(Protocol):
    def next_batch(self, logits: Floats | None = None) -> tuple[np.ndarray, Floats]:
        """Views with their masks, and their hints. ``logits`` answer the last batch."""


def lesion_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy and Dice for the outline, and two terms for the peaks that the confidence comes from.

    One raises the highest logit inside the lesion; the other lowers the highest one well away from it.
    """
    logits = functional.interpolate(logits.float(), scale_factor=2, mode="bilinear")
    away = functional.interpolate(
        functional.max_pool2d(functional.max_pool2d(truth, 8), 3, 1, 1), scale_factor=8
    )
    logits, truth, away = logits.flatten(1), truth.flatten(1), away.flatten(1) == 0
    present = truth.amax(1) > 0.5
    chance = logits.sigmoid()
    dice = (2 * (chance * truth).sum(1) + 1) / (chance.sum(1) + truth.sum(1) + 1)
    missed = functional.softplus(-logits.masked_fill(truth <= 0.5, -20).amax(1) / 2)
    stray = functional.softplus(logits.masked_fill(~away, -20).amax(1) / 2)
    per_view = present * (1 - dice + MISS_WEIGHT * missed) + STRAY_WEIGHT * stray
    return functional.binary_cross_entropy_with_logits(logits, truth) + per_view.mean()


def fit(network: nn.Module, lessons: Lessons, steps: int, rate: float, doing: str = "training") -> None:
    """Train in place, with AdamW on a cosine schedule."""
    on_gpu = torch.cuda.is_available()
    device = "cuda" if on_gpu else "cpu"
    # On a processor without instructions for it, bfloat16 is slower than float32.
    halved = (
        torch.cuda.is_bf16_supported() if on_gpu else torch.cpu.get_capabilities().get("avx512_bf16", False)
    )
    network.to(device, memory_format=torch.channels_last).train()
    learned = {name: weights for name, weights in network.named_parameters() if weights.requires_grad}
    kinds: dict[tuple[float, float], list[Tensor]] = {}
    for name, weights in learned.items():
        peak = rate * GENTLE if name.startswith("layers.") else rate
        kinds.setdefault((peak, WEIGHT_DECAY * (weights.ndim > 1)), []).append(weights)
    groups = [
        {"params": own, "peak": peak, "lr": torch.tensor(0.0, device=device), "weight_decay": decay}
        for (peak, decay), own in kinds.items()
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True, capturable=on_gpu)

    pairs, hints = (torch.from_numpy(part).to(device) for part in lessons.next_batch())
    answers = torch.zeros_like(pairs[:, :1, ::2, ::2], dtype=torch.float32)

    def update() -> None:
        optimiser.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=halved, cache_enabled=False):
            logits = network(pairs[:, :1].float(), hints)
        answers.copy_(logits.detach())
        lesion_loss(logits, pairs[:, 1:] / 255).backward()
        nn.utils.clip_grad_norm_(learned.values(), 2.0)
        optimiser.step()

    step = _recorded(update) if on_gpu else update
    for done in progress(steps, doing):
        warmed = min(1, (done + 1) / (0.05 * steps))
        for group in optimiser.param_groups:
            group["lr"].fill_(group["peak"] * warmed * (1 + math.cos(math.pi * done / steps)) / 2)
        step()
        for held, part in zip((pairs, hints), lessons.next_batch(answers.cpu().numpy()), strict=True):
            held.copy_(torch.from_numpy(part))
    network.cpu().eval()


def _recorded(update: Callable[[], None]) -> Callable[[], None]:
    """The update as a CUDA graph: launching so many small kernels takes longer than running them."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            update()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        update()
    return graph.replay
