"""A second kind of network: the first blocks of DINOv2-small (Oquab et al., 2023) under a light decoder.

It errs elsewhere than the convolutional one does, so in ultrasound the two together beat either.
"""

import torch
from torch import Tensor, nn

from fuzzyseg.training.locator.network import convolution, download, head, skipped, unit

#: Under the Apache 2.0 licence.
PRETRAINED = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
#: A view is cut into so many patches each way, of so many pixels.
PATCHES, PATCH = 14, 14
WIDTH, HEADS = 384, 6
#: The blocks that are kept, those of them that stay as they were published, and those that the decoder reads.
DEPTH, FROZEN, TAPS = 9, 3, (5, 8)
#: The chance that training skips half a block for one view.
SKIP = 0.05


class Tokens(nn.Module):
    """From a grid of features to a row for each cell."""

    def forward(self, grid: Tensor) -> Tensor:
        return grid.flatten(2).transpose(1, 2)


class Cells(nn.Module):
    """The reverse of ``Tokens``."""

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens.unflatten(1, (PATCHES, PATCHES)).permute(0, 3, 1, 2)


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int, width: int) -> Tensor:
    """Written out, as PyTorch's own routine has a slow gradient on a processor. ``width`` is that of one head."""
    query, key, value = (part.unflatten(2, (heads, width)).transpose(1, 2) for part in (query, key, value))
    weights = (query * width**-0.5 @ key.transpose(2, 3)).softmax(-1)
    return (weights @ value).transpose(1, 2).flatten(2)


class Attention(nn.Module):
    def forward(self, packed: Tensor) -> Tensor:
        query, key, value = packed.chunk(3, -1)
        return attend(query, key, value, HEADS, WIDTH // HEADS)


class Fixed(nn.Module):
    """Multiplies by, or adds, published numbers that training leaves alone."""

    def __init__(self, *shape: int, added: bool = False) -> None:
        super().__init__()
        self.added = added
        self.weight = nn.Parameter(torch.ones(shape), requires_grad=False)

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + self.weight if self.added else tokens * self.weight


class Half(nn.Sequential):
    """Either half of a block: its attention, or its two dense layers."""

    def __init__(self, wide: int, mixing: nn.Module, narrow: int) -> None:
        super().__init__(
            nn.LayerNorm(WIDTH, 1e-6), nn.Linear(WIDTH, wide), mixing, nn.Linear(narrow, WIDTH), Fixed(WIDTH)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + skipped(super().forward(tokens), SKIP * self.training)


def _resized(side: int) -> nn.Upsample:
    return nn.Upsample((side, side), mode="bilinear")


def _halving(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(convolution(inputs, outputs, 3, 2), nn.BatchNorm2d(outputs), nn.ReLU())


class Transformer(nn.Module):
    """It takes and gives what ``Network`` does, for views of one side."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.standardise = nn.InstanceNorm2d(1, eps=1.0)
        self.embedding = nn.Sequential(
            _resized(PATCHES * PATCH),
            nn.Conv2d(1, WIDTH, PATCH, PATCH),
            Tokens(),
            Fixed(PATCHES**2, WIDTH, added=True),
        )
        self.layers = nn.ModuleList(
            nn.Sequential(Half(3 * WIDTH, Attention(), WIDTH), Half(4 * WIDTH, nn.GELU(), 4 * WIDTH))
            for _ in range(DEPTH)
        )
        self.hinting = nn.Sequential(
            _resized(4 * PATCHES),
            nn.Conv2d(3, 32, 4, 2, 1, bias=False),
            nn.ReLU(),
            nn.Conv2d(32, WIDTH, 2, 2, bias=False),
            Tokens(),
        )
        nn.init.normal_(self.hinting[3].weight, std=0.05)
        self.taps = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(WIDTH), Cells(), unit(WIDTH, 96, 1)) for _ in TAPS
        )
        # A patch is too coarse for an outline, so a few convolutions bring the detail.
        self.fine, self.coarse = nn.Sequential(_halving(1, 16), _halving(16, 32)), _halving(32, 48)
        self.fine_hinting = convolution(3, 32, 3)
        self.to_coarse = nn.Sequential(unit(96, 96, 3), unit(96, 48, 1), _resized(side // 8))
        self.to_fine = nn.Sequential(unit(48, 48, 3), unit(48, 32, 1), _resized(side // 4))
        self.head = head(32)
        for frozen in (self.embedding, self.layers[:FROZEN]):
            frozen.requires_grad_(False)

    def forward(self, view: Tensor, hints: Tensor) -> Tensor:
        view = self.standardise(view)
        tokens, each = self.embedding(view), []
        for number, block in enumerate(self.layers):
            each.append(tokens := block(tokens + self.hinting(hints) if number == FROZEN else tokens))
        early, late = (tap(each[number]) for tap, number in zip(self.taps, TAPS, strict=True))
        fine = self.fine(view) + self.fine_hinting(hints)
        return self.head(self.to_fine(self.to_coarse(early + late) + self.coarse(fine)) + fine)


def pretrained(network: Transformer) -> Transformer:
    """Give a network DINOv2's weights."""
    published, ours = download(PRETRAINED, REVISION), network.state_dict()
    patches, places = "embeddings.patch_embeddings.projection", published["embeddings.position_embeddings"]
    ours["embedding.1.weight"] = published[f"{patches}.weight"].sum(dim=1, keepdim=True)
    ours["embedding.1.bias"] = published[f"{patches}.bias"]
    places = places[:, 1:].unflatten(1, (37, 37)).permute(0, 3, 1, 2)
    ours["embedding.3.weight"] = Tokens()(nn.functional.interpolate(places, PATCHES, mode="bicubic"))[0]
    sources = {
        "0.0": ["norm1"],
        "0.1": [f"attention.attention.{part}" for part in ("query", "key", "value")],
        "0.3": ["attention.output.dense"],
        "1.0": ["norm2"],
        "1.1": ["mlp.fc1"],
        "1.3": ["mlp.fc2"],
    }
    for block in range(DEPTH):
        theirs = f"encoder.layer.{block}"
        for half in (0, 1):
            ours[f"layers.{block}.{half}.4.weight"] = published[f"{theirs}.layer_scale{half + 1}.lambda1"]
        for layer, names in sources.items():
            for part in ("weight", "bias"):
                joined = torch.cat([published[f"{theirs}.{name}.{part}"] for name in names])
                ours[f"layers.{block}.{layer}.{part}"] = joined
    network.load_state_dict(ours)
    return network
