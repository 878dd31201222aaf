"""Train the network of ``edges-auto`` on synthetic scenes, and on a user's own masks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from annotated_types import Interval

from fuzzyseg.errors import InputError
from fuzzyseg.stages.edges.auto import FORMAT
from fuzzyseg.stages.edges.common import outline
from fuzzyseg.stages.fields import Image
from fuzzyseg.stages.learned import fingerprint
from fuzzyseg.training.common import require
from fuzzyseg.training.edge_practice import SIZE, practice_scene, ridge
from fuzzyseg.training.example import Example


def _patch(image: Image, target: Image, rng: np.random.Generator) -> tuple[Image, Image]:
    """A scene-sized piece of an example, half the time near one of its edges. A small image is mirrored."""
    near = np.argwhere(target) if target.any() and rng.random() < 0.5 else [rng.integers(image.shape)]
    corner = near[rng.integers(len(near))] - rng.integers(SIZE, size=2)
    top, left = corner.clip(0, np.maximum(np.subtract(image.shape, SIZE), 0))
    pair = np.stack([layer[top : top + SIZE, left : left + SIZE] for layer in (image, target)])
    pair = np.pad(pair, [(0, 0), *((0, SIZE - side) for side in pair.shape[1:])], "symmetric")
    return pair[0], pair[1]


def train(
    examples: Sequence[Example],
    out: Path,
    *,
    seed: Annotated[
        int, Interval(ge=0, lt=2**32), "Seeds the scenes, the batches and the first weights."
    ] = 0,
    scenes: Annotated[
        int, Interval(ge=2, le=200_000), "Scenes and patches to learn from; each takes 62 kB of memory."
    ] = 24_000,
    own_share: Annotated[
        float,
        Interval(gt=0, le=1),
        "The share of the scenes that is cut from the examples, if there are any.",
    ] = 0.3,
    steps: Annotated[int, Interval(ge=1, le=1_000_000), "Updates of the weights; time grows with it."] = 6500,
    batch: Annotated[int, Interval(ge=2, le=256), "Scenes in each update."] = 32,
) -> None:
    """Fit the edge network and write it to ``out`` as an ONNX file. The shipped model had no examples.

    A reference is a true edge map, or a region whose outline is the edge. Whatever it leaves unmarked is
    taught as no edge. The model carries the fingerprints of the examples that it learned from.
    """
    labelled = [(e.image, ridge(outline(e.reference))) for e in examples if e.reference is not None]
    if examples and not any(target.any() for _, target in labelled):
        raise InputError(
            f"cannot train an edge network: none of the {len(examples)} cases has a mask with an edge"
        )
    require("torch", "onnx")
    from fuzzyseg.training.edge_fitting import export, fit

    images, ridges = np.empty((2, scenes, SIZE, SIZE), np.uint8)
    for index in range(scenes):
        # The third number keeps these apart from the demo's scenes, which are seeded by two.
        rng = np.random.default_rng([seed, index, 1])
        if labelled and index < own_share * scenes:
            images[index], ridges[index] = _patch(*labelled[rng.integers(len(labelled))], rng)
        else:
            images[index], ridges[index] = practice_scene(rng)
    known = np.array([fingerprint.fingerprint(image) for image, _ in labelled], np.uint64)
    network = fit(images, ridges, steps=steps, batch=batch, seed=seed)
    export(network, out, {"format": FORMAT, "fingerprints": fingerprint.encode(known)})
