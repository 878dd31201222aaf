"""The job that runs one stage on one shard."""

import time
import traceback
from collections.abc import Callable
from dataclasses import replace

from fuzzyseg.experiment.inputs import Inputs
from fuzzyseg.experiment.listing import deal_folds, patients_of
from fuzzyseg.experiment.steps import Fields, Step, apply, apply_to_volume, load_function
from fuzzyseg.experiment.store import writing
from fuzzyseg.experiment.work import Work


def run_stage(work: Work, node: str, shard: str) -> None:
    inputs = Inputs(work, node, shard)
    step = Step(**inputs.spec["step"])
    load_function(step.target)
    step_for = (
        with_trained_model(step, inputs, work) if "training" in inputs.spec else lambda case: (step, {})
    )
    batches = inputs.entries() if step.stage == "link" else ([case] for case in range(len(inputs)))
    with writing(work.store(node, shard)) as store:
        for cases in batches:
            own_step, marks = step_for(cases[0])
            for record in _attempt(own_step, inputs, cases):
                store.add(record | marks)


def _attempt(step: Step, inputs: Inputs, cases: list[int]) -> list[Fields]:
    """A stage that fails on a case fails that case alone. A lack of memory or disk is the job's failure."""
    if fault := next(filter(None, map(inputs.fault, cases)), None):
        return [fault] * len(cases)
    fields = [inputs.fields(case) for case in cases]
    started = time.perf_counter()
    try:
        records = apply_to_volume(step, fields) if step.stage == "link" else [apply(step, fields[0])]
    except (MemoryError, OSError, ImportError):
        raise
    except Exception as error:
        if "Insufficient memory" in str(error):  # OpenCV's MemoryError
            raise
        traceback.print_exc()
        return [{"status": "failed", "message": f"{step.stage} ({step.use}): {error}"}] * len(cases)
    seconds = (time.perf_counter() - started) / len(cases)
    if step.stage == "preprocess" and "image" in records[0] and records[0]["image"] is fields[0].get("image"):
        del records[0]["image"]
    return [record | {"seconds": seconds} for record in records]


def with_trained_model(step: Step, inputs: Inputs, work: Work) -> Callable[[int], tuple[Step, Fields]]:
    """Give each patient the fold's model that never saw them. Without folds, mark the patients trained on."""
    *fold_models, whole = inputs.spec["training"]["models"]
    trained_on = [
        patient for key in inputs.spec["training"]["facts"] for patient in patients_of(work, key).values()
    ]
    folds = deal_folds(trained_on, len(fold_models) or 1)
    patients = patients_of(work, inputs.spec["facts"])

    def step_for(case: int) -> tuple[Step, Fields]:
        fold = folds.get(patients[inputs.loaded.index[case]["entry"]])
        model = fold_models[fold] if fold_models and fold is not None else whole
        marks = {"seen": True} if fold is not None and not fold_models else {}
        return replace(step, files=step.files | {"model": str(work.model(model))}), marks

    return step_for
