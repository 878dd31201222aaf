"""The network: EfficientNet-B0 without its last stage (Tan and Le, 2019) under a light top-down decoder."""

from collections import OrderedDict
from itertools import pairwise

import torch
from torch import Tensor, nn

from fuzzyseg.errors import InputError

#: ImageNet weights under the Apache 2.0 licence. The encoder's layers carry the names used in that file.
PRETRAINED = "timm/efficientnet_b0.ra_in1k"
REVISION = "1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a"
#: Channels, kernel, stride and number of blocks of each stage.
STAGES = ((16, 3, 1, 1), (24, 3, 2, 2), (40, 5, 2, 2), (80, 3, 2, 3), (112, 5, 1, 3), (192, 5, 2, 4))
STEM = 32
#: The stages that the decoder reads, coarsest first, and its width at each.
TAPS = {5: 96, 4: 64, 2: 48, 1: 32}
#: The first stages hold few weights but take much of the time, so they stay as ImageNet left them.
FROZEN_STAGES = 2
#: The chance that training skips a residual block for one view.
SKIP = 0.1


class Strided(nn.Conv2d):
    """On a processor, its gradient takes ten times as long in bfloat16 as in float32."""

    def forward(self, features: Tensor) -> Tensor:
        if not (features.is_cpu and features.requires_grad):
            return super().forward(features)
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float()).to(features.dtype)


class Mean(nn.AdaptiveAvgPool2d):
    """Its gradient keeps the channels last, where adding it to another is quick."""

    def forward(self, features: Tensor) -> Tensor:
        return features.permute(0, 2, 3, 1).mean((1, 2))[..., None, None]


def convolution(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    kind = Strided if min(stride, groups) > 1 else nn.Conv2d
    return kind(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)


def unit(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(convolution(inputs, outputs, kernel), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def head(width: int) -> nn.Sequential:
    """From features to logits at twice their resolution."""
    layers = nn.Sequential(
        unit(width, width, 3), unit(width, width, 3), nn.Conv2d(width, 4, 1), nn.PixelShuffle(2)
    )
    # Most pixels are background; starting there spares the first steps from learning it.
    nn.init.constant_(layers[2].bias, -3)
    return layers


def skipped(change: Tensor, chance: float) -> Tensor:
    """A residual block's change, which some of the views go without while the block learns."""
    if not (chance and change.requires_grad):
        return change
    return change * nn.functional.dropout(change.new_ones(len(change), *[1] * (change.ndim - 1)), chance)


class Excitation(nn.Module):
    """Weighs each channel by what the whole view holds."""

    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.pool = Mean(1)
        self.conv_reduce = nn.Conv2d(channels, squeezed, 1)
        self.act = nn.SiLU()
        self.conv_expand = nn.Conv2d(squeezed, channels, 1)
        self.gate = nn.Sigmoid()

    def forward(self, features: Tensor) -> Tensor:
        return features * self.gate(self.conv_expand(self.act(self.conv_reduce(self.pool(features)))))


class Block(nn.Sequential):
    """An inverted residual block. The one after the stem does not widen its input."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int, widen: bool) -> None:
        wide = inputs * 6 if widen else inputs
        layers: OrderedDict[str, nn.Module] = OrderedDict()
        if widen:
            layers.update(conv_pw=convolution(inputs, wide), bn1=nn.BatchNorm2d(wide), act1=nn.SiLU())
        layers["conv_dw"] = convolution(wide, wide, kernel, stride, groups=wide)
        layers[f"bn{1 + widen}"] = nn.BatchNorm2d(wide)
        layers.update(act2=nn.SiLU(), se=Excitation(wide, inputs // 4))
        layers["conv_pwl" if widen else "conv_pw"] = convolution(wide, outputs)
        layers[f"bn{2 + widen}"] = nn.BatchNorm2d(outputs)
        super().__init__(layers)
        self.residual = stride == 1 and inputs == outputs

    def forward(self, features: Tensor) -> Tensor:
        change = super().forward(features)
        return features + skipped(change, SKIP * self.training) if self.residual else change


class Encoder(nn.Module):
    """The layers that ImageNet's weights fill."""

    def __init__(self) -> None:
        super().__init__()
        self.standardise = nn.InstanceNorm2d(1, eps=1.0)
        self.conv_stem = convolution(1, STEM, 3, 2)
        self.bn1 = nn.BatchNorm2d(STEM)
        self.act = nn.SiLU()
        self.blocks = nn.ModuleList()
        inputs = STEM
        for outputs, kernel, stride, count in STAGES:
            first = Block(inputs, outputs, kernel, stride, widen=len(self.blocks) > 0)
            rest = [Block(outputs, outputs, kernel, 1, widen=True) for _ in range(count - 1)]
            self.blocks.append(nn.Sequential(first, *rest))
            inputs = outputs

    def stem(self, view: Tensor) -> Tensor:
        return self.act(self.bn1(self.conv_stem(self.standardise(view))))


class Network(Encoder):
    """From square grey views (their side a multiple of 32) and hints to lesion logits at half the resolution."""

    def __init__(self) -> None:
        super().__init__()
        # Hints join after the frozen stages. Without biases, no hint adds nothing.
        self.hinting = nn.Sequential(
            convolution(3, 8, 3), nn.ReLU(), convolution(8, STAGES[FROZEN_STAGES - 1][0])
        )
        nn.init.normal_(self.hinting[2].weight, std=4)
        widths = list(TAPS.values())
        self.lateral = nn.ModuleList(unit(STAGES[stage][0], width, 1) for stage, width in TAPS.items())
        self.merge = nn.ModuleList(
            nn.Sequential(unit(width, width, 3), unit(width, finer, 1), nn.Upsample(scale_factor=2))
            for width, finer in pairwise(widths)
        )
        self.head = head(widths[-1])
        # On a processor the gradients of 5 by 5 depthwise kernels have no fast routine, so these stay too.
        wide = [layer for layer in self.modules() if getattr(layer, "kernel_size", None) == (5, 5)]
        for frozen in (self.conv_stem, self.bn1, self.blocks[:FROZEN_STAGES], *wide):
            frozen.requires_grad_(False)

    def forward(self, view: Tensor, hints: Tensor) -> Tensor:
        features, stages = self.stem(view), []
        for number, stage in enumerate(self.blocks, 1):
            features = stage(features)
            if number == FROZEN_STAGES:
                features = features + self.hinting(hints)
            stages.append(features)
        features, *finer = (lateral(stages[stage]) for lateral, stage in zip(self.lateral, TAPS, strict=True))
        for merge, detail in zip(self.merge, finer, strict=True):
            features = merge(features) + detail
        return self.head(features)


def download(name: str, revision: str) -> dict[str, Tensor]:
    """Published weights, which are fetched on first use."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    try:
        return load_file(hf_hub_download(name, "model.safetensors", revision=revision))
    except OSError as error:
        raise InputError(
            f"cannot download the weights {name} ({error}); to train offline, set 'start' to a shipped model"
        ) from error


def pretrained[SomeEncoder: Encoder](network: SomeEncoder) -> SomeEncoder:
    """Give a network ImageNet's weights."""
    weights = download(PRETRAINED, REVISION)
    weights["conv_stem.weight"] = weights["conv_stem.weight"].sum(dim=1, keepdim=True)
    network.load_state_dict(weights, strict=False)
    return network
