"""Apply a model that the config trains."""

from collections.abc import Callable
from dataclasses import replace

from fuzzyseg.data.patients import fold_of
from fuzzyseg.experiment.plan.entries import read_patients
from fuzzyseg.experiment.plan.nodes import Stage
from fuzzyseg.experiment.steps import Fields, Step
from fuzzyseg.storage.layout import Results


def steps_by_entry(results: Results, node: Stage) -> Callable[[str], tuple[Step, Fields]]:
    """Give each entry the step with the fold's model that never saw its patient. Without folds, mark the patients
    trained on as ``seen``."""
    if (model := node.model) is None:
        return lambda entry: (node.step, {})
    # The lots that the folds were dealt by: another dataset may list the same file under another name.
    trained_on = dict(patient for key in model.trained_on for patient in read_patients(results, key).values())
    patients = read_patients(results, model.applied_to)

    def step_for(entry: str) -> tuple[Step, Fields]:
        lot = trained_on.get(patients[entry].identity)
        key = model.folds[fold_of(lot, len(model.folds))] if model.folds and lot is not None else model.whole
        step = replace(node.step, files=node.step.files | {"model": str(results.model(key))})
        return step, {"seen": True} if lot is not None and not model.folds else {}

    return step_for
