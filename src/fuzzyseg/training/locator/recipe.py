"""Fit a locator's networks to examples, and write them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator

from fuzzyseg.training.example import Example
from fuzzyseg.training.locator import augment, export, loop, network, transformer
from fuzzyseg.training.locator.augment import SIDE, Scan
from fuzzyseg.training.locator.brain import BrainViews
from fuzzyseg.training.locator.clicks import Clicker
from fuzzyseg.training.locator.heads import Head, split_off_heads
from fuzzyseg.training.locator.ultrasound import UltrasoundViews

#: The views in a step of a partner, and its peak rate: a transformer in ultrasound, and else a second ``Network``.
_PARTNERS = {"ultrasound": (8, 0.0015), "brain": (16, 0.001)}
#: The share of views with a click or a box. In ultrasound, users also click on organs that no training has shown.
_HINTED = {"ultrasound": 0.3, "brain": 0.2}
#: In adapting, the share of views that are made as for the shipped models, which keeps healthy tissue in mind.
_AS_SHIPPED = 0.15


class Recipe(NamedTuple):
    anatomy: str
    start: str | None
    steps: int
    batch: int
    rate: float
    seed: int
    partner_steps: int = 0
    #: Whether views mostly show the scans as they are, which a short training learns the most from.
    plain: bool = False

    def __str__(self) -> str:
        origin = Path(self.start).name if self.start else network.PRETRAINED
        partner = f"; then a partner, in {self.partner_steps} steps" * bool(self.partner_steps)
        work = f"{self.steps} steps of {self.batch} views at a rate of {self.rate}"
        return f"{work}, seed {self.seed}, from {origin}{partner}"


def fit_locator(
    examples: Sequence[Example], recipe: Recipe, out: Path, facts: dict[str, str], doing: str
) -> None:
    """The examples are all labelled."""
    slices, heads = split_off_heads(examples) if recipe.anatomy == "brain" else (list(examples), list[Head]())
    scans = [augment.prepare(one.shown, one.reference, SIDE) for one in slices if one.reference is not None]
    torch.manual_seed(recipe.seed)
    first, *partner = (
        export.read_networks(recipe.start, SIDE) if recipe.start else [network.pretrained(network.Network())]
    )

    def views(rng: Generator, for_partner: bool = False) -> Callable[[bool], Scan]:
        return (
            BrainViews(scans, rng, heads, for_partner)
            if recipe.anatomy == "brain"
            else UltrasoundViews(scans, rng)
        )

    rng, hinted = np.random.default_rng(recipe.seed), _HINTED[recipe.anatomy]
    draw = _plain_views(scans, rng, views(rng)) if recipe.plain else views(rng)
    loop.fit(first, Clicker(draw, rng, recipe.batch, hinted), recipe.steps, recipe.rate, doing)
    # A partner that was not trained again would outvote what the first network has learnt.
    networks = [first]
    if recipe.partner_steps:
        torch.manual_seed(recipe.seed + 1)
        rng, (batch, rate) = np.random.default_rng(recipe.seed + 1), _PARTNERS[recipe.anatomy]
        networks += partner or [_new_partner(recipe.anatomy)]
        loop.fit(
            networks[1],
            Clicker(views(rng, True), rng, batch, hinted),
            recipe.partner_steps,
            rate,
            f"{doing} a partner",
        )
    export.write_model(networks, SIDE, out, facts)


def _new_partner(anatomy: str) -> Any:
    if anatomy == "brain":
        return network.pretrained(network.Network())
    return transformer.pretrained(transformer.Transformer(SIDE))


def _plain_views(
    scans: Sequence[Scan], rng: Generator, as_shipped: Callable[[bool], Scan]
) -> Callable[[bool], Scan]:
    lesions, clear = ([scan for scan in scans if scan.mask.any() == has] for has in (True, False))

    def draw(hinted: bool) -> Scan:
        if rng.random() < _AS_SHIPPED:
            return as_shipped(hinted)
        # Most of a volume's slices are clear.
        among = clear if not hinted and rng.random() < min(len(clear) / len(scans), 0.3) else lesions
        scan = augment.frame(
            rng, augment.pick(rng, among), close_up=rng.random() < 0.3, tilt=20, border=cv2.BORDER_REFLECT
        )
        image, mask = augment.bend(rng, scan) if rng.random() < 0.5 else scan
        return Scan(augment.degrade(rng, augment.vary_greys(rng, image)), mask)

    return draw
