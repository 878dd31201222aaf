"""The job that runs one stage on one shard."""

import time
import traceback
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cached_property

from fuzzyseg.data.atomic import PARTIAL, write_text
from fuzzyseg.data.patients import fold_of
from fuzzyseg.data.places import message_without_places
from fuzzyseg.errors import is_the_machines
from fuzzyseg.experiment.inputs import Inputs
from fuzzyseg.experiment.listing import read_patients
from fuzzyseg.experiment.steps import Fields, Step, apply_together, load_function, takes_whole_volume
from fuzzyseg.experiment.store import writing
from fuzzyseg.experiment.work import Work


def run_stage(work: Work, node: str, shard: str) -> None:
    """A stage that fails on a case, or crashes, fails that case alone. A lack of memory or disk fails the job."""
    from fuzzyseg.experiment.isolation import Crash, Isolated

    here, path = _Attempts(work, node, shard), work.store(node, shard)
    inputs, step = here.inputs, here.step
    # Our own stages run in this process, unless that has already ended one try at this job.
    tried = path.with_name(f"{PARTIAL}tried-{path.name}")
    isolated = step.is_users or tried.exists()
    with writing(path) as store, closing(Isolated(_Attempts(work, node, shard))) as elsewhere:
        tried.touch()
        for entry in inputs.entries():
            seeds = (inputs.loaded.index[case].get("seed") for case in entry)
            whole = takes_whole_volume(step, seeds, inputs.loaded.index[entry[0]].get("slice_mm"))
            for cases in [entry] if whole else ([case] for case in entry):
                try:
                    records = elsewhere(cases) if isolated else here(cases)
                except Crash as crash:
                    records = here.failed(cases, crash, passing=True)
                for record in records:
                    store.add(record)
    tried.unlink()


class _Attempts:
    """Applies a node's step to cases of a shard. It opens its files on first use, in whichever process that is."""

    def __init__(self, work: Work, node: str, shard: str) -> None:
        self.work, self.node, self.shard = work, node, shard

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.work, self.node, self.shard)

    @cached_property
    def step(self) -> Step:
        return Step(**self.inputs.spec["step"])

    @cached_property
    def _step_for(self) -> Callable[[int], tuple[Step, Fields]]:
        load_function(self.step.target)
        if "training" in self.inputs.spec:
            return with_trained_model(self.step, self.inputs, self.work)
        return lambda case: (self.step, {})

    def __call__(self, cases: list[int]) -> list[Fields]:
        if fault := next(filter(None, map(self.inputs.fault, cases)), None):
            return [fault] * len(cases)
        (step, marks), fields = self._step_for(cases[0]), [self.inputs.fields(case) for case in cases]
        started = time.perf_counter()
        try:
            records = apply_together(step, fields)
        except Exception as error:
            if is_the_machines(error):
                raise
            traceback.print_exc()
            return self.failed(cases, error, passing=isinstance(error, OSError))
        seconds = (time.perf_counter() - started) / len(cases)
        if (
            step.stage == "preprocess"
            and "image" in records[0]
            and records[0]["image"] is fields[0].get("image")
        ):
            del records[0]["image"]
        return [record | marks | {"seconds": seconds} for record in records]

    def failed(self, cases: list[int], error: Exception, passing: bool) -> list[Fields]:
        """A ``passing`` cause, such as a missing file, lies outside the keys, so the next run tries again."""
        step = self.step
        if passing:
            write_text(self.work.retry(step.stage, self.shard), "")
        paths = [step.use.rpartition(":")[0], *step.files.values()]
        message = message_without_places(f"{step.stage} ({step.use}): {error}", paths)
        print(f"{self.inputs.loaded.index[cases[0]]['case']}: {message}", flush=True)
        marks = self._step_for(cases[0])[1] if "training" in self.inputs.spec else {}
        return [{"status": "failed", "message": message} | marks] * len(cases)


def with_trained_model(step: Step, inputs: Inputs, work: Work) -> Callable[[int], tuple[Step, Fields]]:
    """Give each patient the fold's model that never saw them. Without folds, mark the patients trained on."""
    *fold_models, whole = inputs.spec["training"]["models"]
    trained_on = {
        patient.identity
        for key in inputs.spec["training"]["patients"]
        for patient in read_patients(work, key).values()
    }
    patients = read_patients(work, inputs.spec["patients"])

    def step_for(case: int) -> tuple[Step, Fields]:
        patient = patients[inputs.loaded.index[case]["entry"]]
        seen = patient.identity in trained_on
        model = fold_models[fold_of(patient.lot, len(fold_models))] if fold_models and seen else whole
        marks = {"seen": True} if seen and not fold_models else {}
        return replace(step, files=step.files | {"model": str(work.model(model))}), marks

    return step_for
