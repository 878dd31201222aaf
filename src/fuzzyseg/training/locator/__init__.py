"""Train the network of the ``locate`` stage. PyTorch is imported only once training starts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from annotated_types import Interval

from fuzzyseg.errors import InputError
from fuzzyseg.stages.learned import fingerprint
from fuzzyseg.stages.locate import map_lesion, open_locator
from fuzzyseg.training.common import require
from fuzzyseg.training.example import Example
from fuzzyseg.training.locator.augment import prepare
from fuzzyseg.training.locator.clicks import Clicker
from fuzzyseg.training.locator.ultrasound import UltrasoundViews

#: The side of the views that the network sees.
SIDE = 160
#: Those of the shipped models; see docs/models.md.
USUAL_THRESHOLD = {"ultrasound": 0.45, "brain": 0.73}
#: For a head that is seen in three planes: half of the evidence.
USUAL_THRESHOLD_3D = 0.5


def train(
    examples: Sequence[Example],
    out: Path,
    *,
    anatomy: Annotated[Literal["ultrasound", "brain"], "The kind of scan, which picks the augmentation."],
    start: Annotated[
        str | None, "A model to fine-tune; without one, training starts from ImageNet weights."
    ] = None,
    steps: Annotated[int, Interval(ge=1, le=1_000_000), "Updates of the weights; time grows with it."] = 2500,
    batch: Annotated[int, Interval(ge=2, le=256), "Augmented views in each update."] = 32,
    learning_rate: Annotated[
        float | None, Interval(gt=0, le=0.02), "Its peak; if unset, 0.001, or 0.0004 when fine-tuning."
    ] = None,
    seed: Annotated[int, Interval(ge=0, lt=2**32), "Seeds the augmentation and the first weights."] = 0,
) -> None:
    """Fit a locator to the labelled examples and write it to ``out`` as an ONNX file.

    The threshold is that of the shipped model for this anatomy, lowered if need be until
    95% of the training lesions reach it. So it draws on no image but the training images, and the model
    carries their fingerprints, with those of ``start``, to keep them out of any score.
    """
    from fuzzyseg.training.locator.brain import BrainViews
    from fuzzyseg.training.locator.heads import Head, split_off_heads

    labelled = [(example.image, example.reference) for example in examples if example.reference is not None]
    slices, heads = [example for example in examples if example.reference is not None], list[Head]()
    if anatomy == "brain":
        slices, heads = split_off_heads(slices)
    scans = [prepare(one.image, one.reference, SIDE) for one in slices if one.reference is not None]
    if not any(scan.mask.any() for scan in scans):
        raise InputError(
            f"cannot train a locator: none of the {len(examples)} cases has a mask that marks a lesion"
        )
    require("torch", "onnx", "safetensors", "huggingface_hub")
    import torch

    from fuzzyseg.training.locator import export, loop, network

    known = [fingerprint.fingerprint(image) for image, _ in labelled if fingerprint.is_telling(image)]
    if start:
        known.append(open_locator(start).fingerprints)
    torch.manual_seed(seed)
    learner = export.read_network(start) if start else network.pretrained(network.Network())
    rng = np.random.default_rng(seed)
    views = BrainViews(scans, rng, heads) if anatomy == "brain" else UltrasoundViews(scans, rng)
    rate = learning_rate or (0.0004 if start else 0.001)
    loop.fit(learner, Clicker(views, rng, batch), steps, rate)

    patients = {example.patient for example in examples if example.reference is not None}
    facts = {
        "anatomy": anatomy,
        "threshold": str(USUAL_THRESHOLD[anatomy]),
        "fingerprints": fingerprint.encode(
            np.unique(np.concatenate([fingerprint.decode(""), *known]), axis=0)
        ),
        "training": f"{len(labelled)} images of {len(patients)} patients; {steps} steps of {batch} views "
        f"at a rate of {rate}, seed {seed}, from {Path(start).name if start else network.PRETRAINED}",
    }
    export.write_model(learner, SIDE, out, facts)
    locator = open_locator(out)
    confidences = [map_lesion(image, locator).max() for image, reference in labelled if reference.any()]
    threshold = min(USUAL_THRESHOLD[anatomy], float(np.quantile(confidences, 0.05, method="lower")))
    export.amend_model(
        out, out, {"threshold": str(threshold), "threshold_3d": str(min(threshold, USUAL_THRESHOLD_3D))}
    )
