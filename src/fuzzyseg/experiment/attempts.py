"""Apply a node's step to the cases of a shard, so that a failure costs only its own case."""

import time
import traceback
from collections.abc import Callable
from functools import cached_property

from fuzzyseg.data.places import message_without_places
from fuzzyseg.errors import is_the_machines
from fuzzyseg.experiment.inputs import Inputs
from fuzzyseg.experiment.own_models import steps_by_entry
from fuzzyseg.experiment.plan.nodes import Stage
from fuzzyseg.experiment.steps import Fields, Step, apply_together
from fuzzyseg.storage.atomic import write_text
from fuzzyseg.storage.layout import Results


class Attempts:
    """It opens its files on first use, in whichever process that is."""

    def __init__(self, results: Results, node: Stage, shard: str) -> None:
        self.results, self.node, self.shard = results, node, shard

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.results, self.node, self.shard)

    @cached_property
    def _steps(self) -> Callable[[str], tuple[Step, Fields]]:
        return steps_by_entry(self.results, self.node)

    def __call__(self, cases: list[int]) -> list[Fields]:
        if fault := next(filter(None, map(self.inputs.fault, cases)), None):
            return [fault] * len(cases)
        step, marks = self._steps(self.inputs.loaded.index[cases[0]]["entry"])
        fields, started = [self.inputs.fields(case) for case in cases], time.perf_counter()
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
        step, loaded = self.node.step, self.inputs.loaded.index[cases[0]]
        if passing:
            write_text(self.results.retry(step.stage, self.shard), "")
        paths = [step.use.rpartition(":")[0], *step.files.values()]
        message = message_without_places(f"{step.stage} ({step.use}): {error}", paths)
        print(f"{loaded['case']}: {message}", flush=True)
        marks = self._steps(loaded["entry"])[1]
        return [{"status": "failed", "message": message} | marks] * len(cases)
