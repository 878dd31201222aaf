"""What a new locator does on patients that it has not seen: its threshold, and its Dice before and after."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fuzzyseg.stages.learned.locator import map_lesion, open_locator
from fuzzyseg.stages.locate import choose_by_map
from fuzzyseg.training.example import Example

#: With fewer lesion-free pictures than this, they have no say in the threshold.
_FEWEST_CLEAR = 5


class Answer(NamedTuple):
    confidence: float
    #: As if the lesion had been found; None for a lesion-free picture.
    dice: float | None


def answers_of(model: str | Path, examples: Sequence[Example]) -> list[Answer]:
    locator, answers = open_locator(model), []
    for example in examples:
        lesion_map, truth, dice = map_lesion(example.shown, locator), example.reference, None
        if truth is not None and truth.any():
            mask = choose_by_map(lesion_map, True, example.image, flow=example.flow)
            dice = 2 * np.count_nonzero(mask & truth) / (np.count_nonzero(mask) + np.count_nonzero(truth))
        answers.append(Answer(locator.confidence(lesion_map), dice))
    return answers


def fit_threshold(answers: Sequence[Answer], usual: float) -> float:
    """The usual one, lowered until 95% of the lesions reach it. With lesion-free pictures, it is the one nearest to
    that of those with the least share of misses plus share of false alarms."""
    ill, clear = (
        np.array([one.confidence for one in answers if (one.dice is None) == free]) for free in (False, True)
    )
    if not len(ill):
        return usual
    threshold = min(usual, float(np.quantile(ill, 0.05, method="lower")))
    if len(clear) < _FEWEST_CLEAR:
        return threshold
    candidates = np.append(np.linspace(0.1, 0.95, 86), threshold)
    errors = (ill < candidates[:, None]).mean(axis=1) + (clear >= candidates[:, None]).mean(axis=1)
    return float(candidates[np.lexsort([np.abs(candidates - threshold), errors])[0]])


def before_and_after(
    before: Sequence[Answer], earlier_threshold: float, halves: Sequence[Sequence[Answer]], usual: float
) -> str:
    """Each half was answered by a model of the other half, and is held to the threshold that suits that other half."""
    thresholds = [fit_threshold(other, usual) for other in halves[::-1]]
    old = [(one, earlier_threshold) for one in before]
    new = [(one, threshold) for half, threshold in zip(halves, thresholds, strict=True) for one in half]
    dice = [
        [one.dice * (one.confidence >= least) for one, least in own if one.dice is not None]
        for own in (old, new)
    ]
    clear = [[one.confidence < least for one, least in own if one.dice is None] for own in (old, new)]
    text = f"Dice {np.mean(dice[0]):.2f} before and {np.mean(dice[1]):.2f} after, "
    text += f"on {len(dice[0])} pictures with a lesion. "
    if clear[0]:
        text += (
            f"Of {len(clear[0])} without, {sum(clear[0])} were left clear before and {sum(clear[1])} after. "
        )
    else:
        text += "None was lesion-free, so false alarms are unmeasured. "
    return text + "Cross-validated: each half of the patients was scored by a model of the other half."
