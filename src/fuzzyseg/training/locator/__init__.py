"""Train the networks of the ``locate`` stage. PyTorch is imported only once training starts."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Interval

from fuzzyseg.errors import InputError
from fuzzyseg.stages.learned import fingerprint
from fuzzyseg.stages.learned.locator import open_locator
from fuzzyseg.training.common import require
from fuzzyseg.training.example import Example
from fuzzyseg.training.locator.validation import Answer, answers_of, before_and_after, fit_threshold

#: Those of the shipped models; see docs/models.md.
USUAL_THRESHOLD = {"ultrasound": 0.46, "brain": 0.63}
#: For a head that is seen in three planes: half of the evidence. The shipped model asks for more.
USUAL_THRESHOLD_3D = 0.5
#: See ``Locator.confidence``. In the brain, a normal gland or a vessel gives a high but narrow peak.
_SUPPORT = {"ultrasound": 0.0, "brain": 0.014}
#: Adapting takes so many steps for each picture with a lesion, within these limits.
_STEPS_EACH, _STEPS = 16, (100, 1500)


def train(
    examples: Sequence[Example],
    out: Path,
    spread: Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]] = map,
    *,
    anatomy: Annotated[Literal["ultrasound", "brain"], "The kind of scan, which picks the augmentation."],
    start: Annotated[
        str | None, "A model to adapt; without one, training starts from ImageNet weights."
    ] = None,
    steps: Annotated[
        int | None,
        Interval(ge=1, le=1_000_000),
        "Updates of the weights; if unset, 2,500, or with `start` a quick adaptation of 16 for each scan.",
    ] = None,
    batch: Annotated[
        int | None, Interval(ge=2, le=256), "Views in each update; if unset, 32, or 8 in a quick adaptation."
    ] = None,
    learning_rate: Annotated[
        float | None,
        Interval(gt=0, le=0.02),
        "Its peak; if unset, 0.001, with `start` 0.0004, and in a quick adaptation 0.0015.",
    ] = None,
    seed: Annotated[int, Interval(ge=0, lt=2**32), "Seeds the augmentation and the first weights."] = 0,
    partner_steps: Annotated[
        int,
        Interval(ge=0, le=1_000_000),
        "Also train a second network, whose map is averaged in, for so many steps.",
    ] = 0,
    cross_validate: Annotated[
        bool, "In a quick adaptation without `folds`, also train on each half, for the threshold and a score."
    ] = True,
) -> None:
    """Fit a locator to the labelled examples and write it to ``out`` as an ONNX file.

    Its threshold draws on no image but the training images, and the model carries their fingerprints, with those of
    ``start``, to keep them out of any score. ``spread`` runs several trainings, as ``map`` does.
    """
    labelled = [example for example in examples if example.reference is not None]
    if not _lesions_in(labelled):
        raise InputError(
            f"cannot train a locator: none of the {len(examples)} cases has a mask that marks a lesion"
        )
    require("torch", "onnx", "safetensors", "huggingface_hub")
    known = [fingerprint.fingerprint(one.image) for one in labelled if fingerprint.is_telling(one.image)]
    earlier = open_locator(start).fingerprints if start else fingerprint.decode("")
    quick, usual = bool(start) and steps is None, USUAL_THRESHOLD[anatomy]
    patients = {
        patient: number for number, patient in enumerate(dict.fromkeys(one.patient for one in labelled))
    }
    facts = {
        "anatomy": anatomy,
        "support": str(_SUPPORT[anatomy]),
        "threshold": str(usual),
        "fingerprints": fingerprint.encode(np.unique(np.concatenate([earlier, *known]), axis=0)),
    }

    def task(own: list[Example], scored: list[Example], doing: str) -> tuple[Any, ...]:
        count = int(np.clip(_STEPS_EACH * _lesions_in(own), *_STEPS)) if quick else steps or 2500
        rate = learning_rate or (0.0015 if quick else 0.0004 if start else 0.001)
        return (
            own,
            scored,
            (anatomy, start, count, batch or (8 if quick else 32), rate, seed, partner_steps, quick),
            facts,
            doing,
        )

    halves = [[one for one in labelled if patients[one.patient] % 2 == half] for half in (0, 1)]
    unseen = [[one for one in half if not fingerprint.is_known(one.image, None, earlier)] for half in halves]
    checked = quick and cross_validate and all(map(_lesions_in, unseen))
    tasks = [task(labelled, [] if checked else [one for one in labelled if _lesions_in([one])], "training")]
    tasks += [
        task(halves[1 - half], unseen[half], f"cross-validating, half {half + 1}")
        for half in (0, 1)
        if checked
    ]
    models, recipes, answers = zip(*spread(_fitted, tasks), strict=True)
    threshold = fit_threshold([one for own in answers for one in own], usual)
    facts = {"threshold": str(threshold), "threshold_3d": str(min(threshold, USUAL_THRESHOLD_3D))}
    facts["training"] = f"{len(labelled)} images of {len(patients)} patients; {recipes[0]}"
    if checked and start:
        scored = unseen[0] + unseen[1]
        facts["validation"] = before_and_after(
            answers_of(start, scored), open_locator(start).threshold, answers[1:], usual
        )
        if proposed := sum(one.proposed_by == Path(start).stem for one in scored):
            facts["validation"] += (
                f" Of the masks, {proposed} began as proposals of '{Path(start).stem}', which flatters both."
            )
    from fuzzyseg.training.locator.export import amend_model

    out.write_bytes(models[0])
    amend_model(out, out, facts)


def _lesions_in(examples: Iterable[Example]) -> int:
    return sum(bool(np.any(example.reference)) for example in examples)


def _fitted(task: tuple[Any, ...]) -> tuple[bytes, str, list[Answer]]:
    """One training, perhaps in another process: its model, its recipe in words, and its answers to some examples."""
    from fuzzyseg.training.locator.recipe import Recipe, fit_locator

    examples, scored, settings, facts, doing = task
    with TemporaryDirectory() as folder:
        fit_locator(examples, recipe := Recipe(*settings), model := Path(folder, "model.onnx"), facts, doing)
        return model.read_bytes(), str(recipe), answers_of(model, scored)
