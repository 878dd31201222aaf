"""The part of scoring that runs a method again, with clicks that are taken from the reference."""

from collections.abc import Iterator
from contextlib import closing, suppress

import numpy as np

from fuzzyseg.evaluation.clicks import Trial, simulate
from fuzzyseg.experiment.inputs import Inputs
from fuzzyseg.experiment.isolation import Crash, Isolated
from fuzzyseg.experiment.own_models import steps_by_entry
from fuzzyseg.experiment.plan.nodes import Score, Stage
from fuzzyseg.runner.tuning import tune_job
from fuzzyseg.storage.layout import Results


def scores_by_click(results: Results, node: Score, inputs: Inputs) -> Iterator[tuple[int, dict[str, float]]]:
    """For each picture and each volume with a lesion: its first case, and its Dice after each click."""
    stages = [steps_by_entry(results, earlier) for earlier in node.chain if isinstance(earlier, Stage)]
    index = inputs.loaded.index
    with closing(Isolated(simulate, tune_job)) as elsewhere:
        for entry in inputs.entries():
            steps = [step_for(index[entry[0]]["entry"])[0] for step_for in stages]
            for cases in [entry] if index[entry[0]].get("slice_mm") else ([case] for case in entry):
                slices = [inputs.loaded.fields(case) for case in cases]
                references = [fields.pop("reference", None) for fields in slices]
                if references[0] is not None and (reference := np.array(references)).any():
                    trial = Trial(
                        steps, [one | {"original": one["image"]} for one in slices], reference, node.clicks
                    )
                    with suppress(Crash):
                        yield (
                            cases[0],
                            (elsewhere if any(step.is_users for step in steps) else simulate)(trial),
                        )
