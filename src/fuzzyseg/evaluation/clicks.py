"""Simulate a person who clicks on a lesion and then corrects the answer. It sees the reference, so it is assisted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fuzzyseg.errors import is_the_machines
from fuzzyseg.evaluation.metrics import overlap
from fuzzyseg.experiment.steps import Fields, Step, run_steps
from fuzzyseg.stages.assisted.marks import Kind, Mark, marks_on, seed_of
from fuzzyseg.stages.fields import Mask
from fuzzyseg.stages.raster import depth_inside

#: With a number after it, the column of the Dice after so many clicks.
COLUMN = "assisted_dice_"


class Trial(NamedTuple):
    steps: Sequence[Step]
    #: What was loaded of a picture, or of each slice of a volume; and the reference, as a stack of those.
    slices: Sequence[Fields]
    reference: Mask
    clicks: int


def simulate(trial: Trial) -> dict[str, float]:
    """The Dice without a click, and after each. A method that takes only a seed stays as the first click leaves it.

    The first click is the lesion's innermost point, and each further one that of the thickest error.
    """
    steps = [step for step in trial.steps if step.stage != "measure"]
    corrects, marks = any("marks" in step.reads for step in steps), list[Mark]()
    mask = _answer(steps, trial.slices, marks)
    dice = [overlap(mask, trial.reference)["dice"]]
    for done in range(trial.clicks):
        if not done or (corrects and dice[-1] < 1):
            marks.append(next_click(mask if done else mask & False, trial.reference))
            mask = _answer(steps, trial.slices, marks)
        dice.append(overlap(mask, trial.reference)["dice"])
    return {f"{COLUMN}{clicks}": value for clicks, value in enumerate(dice)}


def next_click(found: Mask, reference: Mask) -> Mark:
    """Both are stacks of slices, and differ."""
    errors: dict[Kind, Mask] = {"inside": reference & ~found, "outside": found & ~reference}
    places = (
        (float(depth.max()), kind, number, int(depth.argmax()))
        for kind, stack in errors.items()
        for number, error in enumerate(stack, 1)
        if error.any() and (depth := depth_inside(error)).size
    )
    _, kind, number, place = max(places, key=lambda place: place[0])
    return Mark(kind, divmod(place, found.shape[2])[::-1], number)


def _answer(steps: Sequence[Step], loaded: Sequence[Fields], marks: Sequence[Mark]) -> Mask:
    each = (marks_on(marks, number) for number in range(1, len(loaded) + 1))
    slices: list[Fields] = [
        fields | {"seed": seed_of(own), "marks": own, "cluster": None}
        for fields, own in zip(loaded, each, strict=True)
    ]
    try:
        run_steps(steps, slices)
    except Exception as error:  # As in any run, a method that fails has found nothing.
        if is_the_machines(error):
            raise
        return np.array([np.zeros(fields["shape"], bool) for fields in slices])
    return np.array([fields["mask"] for fields in slices])
