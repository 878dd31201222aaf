"""The outliner: the first blocks of SAM 2.1's smallest encoder, and its mask decoder (Ravi et al., 2024)."""

import math
from functools import reduce

import torch
from torch import Tensor, nn

from fuzzyseg.stages.learned.outliner import SIDE
from fuzzyseg.training.locator.network import download, skipped
from fuzzyseg.training.locator.transformer import SKIP, attend

#: Under the Apache 2.0 licence. Most layers carry the names used in that file.
PRETRAINED = "facebook/sam2.1-hiera-tiny"
REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"
#: Each block's width, and the side of the windows in which it attends. A wider block halves the grid.
BLOCKS = ((96, 8), (192, 8), (192, 4), (384, 4), (384, 12), (384, 12), (384, 12))
#: The blocks before which the click joins.
HINTED = (2, 4)
#: The bells around the click that those blocks are given, as shares of the view.
SPREADS = (0.02, 0.05, 0.1, 0.2, 0.4)
#: The decoder's width, its grid's side, and how many units it keeps of each dense layer's 2,048.
WIDTH, CELLS, KEPT_UNITS = 256, SIDE // 16, 128
#: Of the decoder's tokens, the one that gives the mask and the one that stands for the click.
TOKENS, MASK_TOKEN, CLICK_TOKEN = 8, 2, 6


def _dense(inputs: int, hidden: int, activation: nn.Module) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), activation, nn.Linear(hidden, inputs))


def _fixed(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape), requires_grad=False)


def _middles(side: int) -> Tensor:
    return (torch.arange(side) + 0.5) / side


def _known(values: Tensor) -> Tensor:
    """Numbers that go to the GPU with their layer, and are none of its weights."""
    return nn.Buffer(values, persistent=False)


class Nearness(nn.Module):
    """Tells each cell of a grid how near it lies to the click."""

    def __init__(self, side: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.1 * torch.randn(len(SPREADS), width))
        self.middles, self.spreads = _known(_middles(side)), _known(torch.tensor(SPREADS))

    def forward(self, click: Tensor) -> Tensor:
        x, y = click.unflatten(1, (1, 1)).chunk(2, -1)
        across, down = x - self.middles[:, None], y - self.middles[:, None, None]
        return ((across * across + down * down) * (-0.5 / self.spreads**2)).exp() @ self.weight


class Block(nn.Module):
    """It takes and gives a grid with the channels last."""

    def __init__(self, inputs: int, outputs: int, window: int, side: int) -> None:
        super().__init__()
        self.window, self.count, self.heads, self.halves = (
            window,
            side // window,
            outputs // 96,
            outputs > inputs,
        )
        self.layer_norm1, self.layer_norm2 = nn.LayerNorm(inputs, 1e-6), nn.LayerNorm(outputs, 1e-6)
        self.attn = nn.ModuleDict(
            {"qkv": nn.Linear(inputs, 3 * outputs), "proj": nn.Linear(outputs, outputs)}
        )
        self.mlp = _dense(outputs, 4 * outputs, nn.GELU())
        if self.halves:
            self.proj, self.pool = nn.Linear(inputs, outputs), nn.MaxPool2d(2)

    def _pooled(self, grid: Tensor) -> Tensor:
        return self.pool(grid.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)

    def forward(self, grid: Tensor) -> Tensor:
        normal, count, side = self.layer_norm1(grid), self.count, self.window
        windows = normal.unflatten(2, (count, side)).unflatten(1, (count, side)).transpose(2, 3)
        query, key, value = self.attn["qkv"](windows.flatten(3, 4).flatten(0, 2)).chunk(3, -1)
        if self.halves:
            grid, query = (
                self._pooled(self.proj(normal)),
                self._pooled(query.unflatten(1, (side, side))).flatten(1, 2),
            )
            side //= 2
        mixed = self.attn["proj"](attend(query, key, value, self.heads, 96))
        mixed = mixed.unflatten(1, (side, side)).unflatten(0, (-1, count, count)).transpose(2, 3)
        grid = grid + skipped(mixed.flatten(3, 4).flatten(1, 2), SKIP * self.training)
        return grid + skipped(self.mlp(self.layer_norm2(grid)), SKIP * self.training)


class Asking(nn.Module):
    """One set of tokens attends to another."""

    def __init__(self, inner: int = WIDTH // 2) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj = (nn.Linear(WIDTH, inner) for _ in range(3))
        self.o_proj, self.width = nn.Linear(inner, WIDTH), inner // 8

    def forward(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        return self.o_proj(attend(self.q_proj(query), self.k_proj(key), self.v_proj(value), 8, self.width))


class Exchange(nn.Module):
    """The tokens read each other and the picture, and then the picture reads them."""

    def __init__(self, first: bool) -> None:
        super().__init__()
        self.first, self.self_attn, self.mlp = first, Asking(WIDTH), _dense(WIDTH, KEPT_UNITS, nn.ReLU())
        self.cross_attn_token_to_image, self.cross_attn_image_to_token = Asking(), Asking()
        self.layer_norm1, self.layer_norm2, self.layer_norm3, self.layer_norm4 = (
            nn.LayerNorm(WIDTH) for _ in range(4)
        )

    def forward(self, tokens: Tensor, cells: Tensor, prompt: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        placed = tokens if self.first else tokens + prompt
        change = self.self_attn(placed, placed, tokens)
        tokens, keys = self.layer_norm1(change if self.first else tokens + change), cells + places
        tokens = self.layer_norm2(tokens + self.cross_attn_token_to_image(tokens + prompt, keys, cells))
        tokens = self.layer_norm3(tokens + self.mlp(tokens))
        return tokens, self.layer_norm4(cells + self.cross_attn_image_to_token(keys, tokens + prompt, tokens))


class Decoder(nn.Module):
    """From the encoder's grids, finest first, to logits on the finest."""

    def __init__(self) -> None:
        super().__init__()
        self.neck, self.tokens = nn.Linear(BLOCKS[-1][0], WIDTH), nn.Parameter(torch.zeros(1, TOKENS, WIDTH))
        self.layers = nn.ModuleList([Exchange(first=True), Exchange(first=False)])
        self.final_attn_token_to_image, self.layer_norm_final_attn = Asking(), nn.LayerNorm(WIDTH)
        self.weighing = nn.Sequential(*_dense(WIDTH, WIDTH, nn.ReLU()), nn.ReLU(), nn.Linear(WIDTH, 32))
        # Each cell gives four finer ones.
        self.finer = nn.ModuleList([nn.Linear(WIDTH, 4 * 64), nn.Linear(64, 4 * 32)])
        self.detail = nn.ModuleList([nn.Linear(192, 64), nn.Linear(96, 32)])
        self.after = nn.ModuleList([nn.Sequential(nn.LayerNorm(64, 1e-6), nn.GELU()), nn.GELU()])
        self.waves = _fixed(2, WIDTH // 2)
        self.phases, self.chosen = (
            _known(torch.tensor([[0], [math.pi / 2]])),
            _known(torch.eye(TOKENS)[:, [CLICK_TOKEN]]),
        )
        self.middles = _known(torch.cartesian_prod(_middles(CELLS), _middles(CELLS)).flip(1)[None])

    def _place(self, points: Tensor) -> Tensor:
        # Written without a matrix product, which training would round to 8 bits.
        (x, y), (across, down) = (points - 0.5).chunk(2, -1), self.waves.chunk(2, 0)
        angles = (x * across + y * down).unflatten(2, (1, -1))
        return (angles + self.phases).sin().flatten(2, 3)

    def forward(self, grids: list[Tensor], click: Tensor) -> Tensor:
        tokens = prompt = self.tokens + self._place(click) * self.chosen
        places = self._place(self.middles)
        cells = self.neck(grids[-1]).flatten(1, 2)
        for layer in self.layers:
            tokens, cells = layer(tokens, cells, prompt, places)
        read = self.final_attn_token_to_image(tokens + prompt, cells + places, cells)
        weights = self.weighing(self.layer_norm_final_attn(tokens + read).chunk(TOKENS, 1)[MASK_TOKEN])
        grid = cells.unflatten(1, (CELLS, CELLS))
        for finer, detail, after, own in zip(self.finer, self.detail, self.after, grids[1::-1], strict=True):
            grid = finer(grid).unflatten(3, (2, 2, -1)).transpose(2, 3).flatten(3, 4).flatten(1, 2)
            grid = after(grid + detail(own))
        return (weights @ grid.flatten(1, 2).transpose(1, 2)).unflatten(2, (4 * CELLS, 4 * CELLS))


class Outliner(nn.Module):
    """From square grey views and a click on each to logits at half the resolution."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Sequential(nn.InstanceNorm2d(1, eps=1.0), nn.Conv2d(1, 96, 7, 4, 3))
        self.overall, self.in_window = _fixed(1, 96, 12, 12), _fixed(8, 1, 8, 96)
        self.spread = nn.Upsample((SIDE // 4,) * 2, mode="bilinear")
        inputs = [96, *(width for width, _ in BLOCKS)]
        sides = [SIDE * 24 // width for width in inputs]
        blocks = nn.ModuleList(Block(inputs[n], *block, sides[n]) for n, block in enumerate(BLOCKS))
        # The optimiser is gentle with what is named `layers`.
        self.layers = nn.ModuleDict({"blocks": blocks, "decoder": Decoder()})
        self.hinting = nn.ModuleList(Nearness(sides[n], inputs[n]) for n in HINTED)
        self.enlarge = nn.Upsample((SIDE // 2,) * 2, mode="bilinear")
        self.embedding.requires_grad_(False)

    def forward(self, view: Tensor, click: Tensor) -> Tensor:
        grid = (self.embedding(view) + self.spread(self.overall)).permute(0, 2, 3, 1)
        grid = (grid.unflatten(2, (-1, 8)).unflatten(1, (-1, 8)) + self.in_window).flatten(3, 4).flatten(1, 2)
        grids, hinting = [], dict(zip(HINTED, self.hinting, strict=True))
        for number, block in enumerate(self.layers["blocks"]):
            grids.append(grid := block(grid + hinting[number](click) if number in HINTED else grid))
        return self.enlarge(self.layers["decoder"]([grids[0], grids[2], grid], click))


def pretrained(network: Outliner) -> Outliner:
    """Give a network SAM's weights. Constant terms, and linear layers that follow each other, are merged."""
    published = download(PRETRAINED, REVISION)
    renamed = {
        "vision_encoder.backbone.blocks": "layers.blocks",
        "vision_encoder.backbone.patch_embed.projection": "embedding.1",
        "mask_decoder.transformer": "layers.decoder",
        "mask_decoder.upscale_layer_norm": "layers.decoder.after.0.0",
        "mask_decoder.output_hypernetworks_mlps.0": "layers.decoder.weighing",
        "weighing.layers.0": "weighing.2",
        "weighing.proj_out": "weighing.4",
        "proj_in": "0",
        "proj_out": "2",
    }
    ours = {
        reduce(lambda name, pair: name.replace(*pair), renamed.items(), name): one
        for name, one in published.items()
    }
    ours["embedding.1.weight"] = ours["embedding.1.weight"].sum(dim=1, keepdim=True)
    ours["overall"] = nn.functional.interpolate(ours["vision_encoder.backbone.pos_embed"], 12, mode="bicubic")
    ours["in_window"] = ours["vision_encoder.backbone.pos_embed_window"].permute(2, 0, 3, 1)
    ours |= {f"layers.decoder.{name}": one for name, one in _for_decoder(published).items()}
    for layer in ("layers.decoder.layers.0.mlp", "layers.decoder.layers.1.mlp"):
        first, bias, second = (f"{layer}.{part}" for part in ("0.weight", "0.bias", "2.weight"))
        kept = (ours[first].norm(dim=1) * ours[second].norm(dim=0)).topk(KEPT_UNITS).indices
        ours |= {first: ours[first][kept], bias: ours[bias][kept], second: ours[second][:, kept]}
    network.load_state_dict(
        {
            name: one if name.startswith("hinting") else ours[name]
            for name, one in network.state_dict().items()
        }
    )
    return network


def _for_decoder(published: dict[str, Tensor]) -> dict[str, Tensor]:
    def linear(name: str) -> tuple[Tensor, Tensor]:
        return published[f"{name}.weight"].flatten(1), published[f"{name}.bias"]

    tokens = [
        published[f"mask_decoder.{name}.weight"] for name in ("obj_score_token", "iou_token", "mask_tokens")
    ]
    inside, no_point, no_mask = (
        published[f"prompt_encoder.{name}_embed.weight"] for name in ("point", "not_a_point", "no_mask")
    )
    neck, bias = linear("vision_encoder.neck.convs.1")
    ours = {
        "tokens": torch.cat([*tokens, inside[1:2], no_point])[None],
        "waves": 4 * math.pi * published["shared_image_embedding.positional_embedding"],
        "neck.weight": neck,
        "neck.bias": bias + published["no_memory_embedding"][0, 0] + no_mask[0],
    }
    for number in (0, 1):
        finer = f"mask_decoder.upscale_conv{number + 1}"
        wide, narrow = (
            linear(f"vision_encoder.neck.convs.{number + 2}"),
            linear(f"mask_decoder.conv_s{1 - number}"),
        )
        ours |= {
            f"finer.{number}.weight": published[f"{finer}.weight"].permute(2, 3, 1, 0).flatten(0, 2),
            f"finer.{number}.bias": published[f"{finer}.bias"].repeat(4),
            f"detail.{number}.weight": narrow[0] @ wide[0],
            f"detail.{number}.bias": narrow[0] @ wide[1] + narrow[1],
        }
    return ours
