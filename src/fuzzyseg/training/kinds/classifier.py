"""A small head on the means of frozen ImageNet features."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from fuzzyseg.stages.fields import Floats, Image
from fuzzyseg.stages.learned.kinds import FORMAT, KINDS
from fuzzyseg.training.common import progress
from fuzzyseg.training.locator.augment import SIDE
from fuzzyseg.training.locator.export import write_graph
from fuzzyseg.training.locator.network import STAGES, Encoder, Mean, pretrained

_BATCH, _ROUNDS, _WIDTH = 16, 30, 256
#: The stages that are read. Each is widened first, as the mean of a few linear channels would say little.
_READ = {2: 256, 3: 384, 4: 512, 5: 768}


class Classifier(Encoder):
    def __init__(self) -> None:
        super().__init__()
        self.pools = nn.ModuleList(
            nn.Sequential(nn.Conv2d(STAGES[stage][0], width, 1), nn.ReLU(), Mean(1))
            for stage, width in _READ.items()
        )
        self.mixers = nn.ModuleList(
            nn.Sequential(nn.BatchNorm2d(width), nn.Conv2d(width, _WIDTH, 1)) for width in _READ.values()
        )
        self.head = nn.Sequential(nn.ReLU(), nn.Conv2d(_WIDTH, len(KINDS), 1))

    def means(self, view: Tensor) -> list[Tensor]:
        features, stages = self.stem(view), []
        for stage in self.blocks:
            stages.append(features := stage(features))
        return [pool(stages[stage]) for pool, stage in zip(self.pools, _READ, strict=True)]

    def decide(self, means: list[Tensor]) -> Tensor:
        first, *others = (mixer(mean) for mixer, mean in zip(self.mixers, means, strict=True))
        return self.head(sum(others, first))

    def forward(self, view: Tensor) -> Tensor:
        return self.decide(self.means(view))


def fit_and_write(draw: Callable[[], tuple[Image, Floats]], views: int, seed: int, out: Path) -> None:
    """The features are computed once, so the head is fitted in seconds."""
    torch.manual_seed(seed)
    network = pretrained(Classifier()).to(memory_format=torch.channels_last).eval()
    batches = []
    with torch.no_grad():
        for _ in progress(views // _BATCH, "computing features"):
            images, chances = (
                torch.from_numpy(np.array(part)).float()
                for part in zip(*(draw() for _ in range(_BATCH)), strict=True)
            )
            batches.append([*network.means(images[:, None]), chances])
    *means, truth = map(torch.cat, zip(*batches, strict=True))
    optimiser = torch.optim.AdamW(
        [*network.mixers.train().parameters(), *network.head.parameters()], weight_decay=0.1
    )
    chunks = max(len(truth) // 256, 1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.002, total_steps=_ROUNDS * chunks)
    for _ in range(_ROUNDS):
        for chosen in torch.randperm(len(truth)).tensor_split(chunks):
            # Noise keeps the head from resting on a few features, which an imitation may have by accident.
            logits = network.decide(
                [mean[chosen] + 0.5 * mean[:512].std(0) * torch.randn_like(mean[chosen]) for mean in means]
            )
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits.flatten(1), truth[chosen]).backward()
            optimiser.step()
            schedule.step()
    facts = {"format": FORMAT, "training": f"{views} views, seed {seed}"}
    write_graph(network, {"view": [1, 1, SIDE, SIDE]}, out, facts)
