"""One case's way through a method: as the workflow stored it, and again with one stage changed."""

from dataclasses import dataclass, replace
from typing import Any

from fuzzyseg.experiment.isolation import Isolated
from fuzzyseg.experiment.own_models import steps_by_entry
from fuzzyseg.experiment.plan.nodes import Score, Stage
from fuzzyseg.experiment.steps import Fields, Step, run_steps
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.shard_file import Reader


@dataclass(frozen=True)
class Trace:
    method: str
    steps: list[Step]
    #: The fields before each step, and last those at the end.
    states: list[Fields]

    def step(self, stage: str) -> Step | None:
        return next((step for step in self.steps if step.stage == stage), None)

    def uses(self, stage: str, *algorithms: str) -> bool:
        return any(step.stage == stage and step.use in algorithms for step in self.steps)

    def before(self, stage: str) -> Fields:
        return self.states[self._number(stage)]

    def after(self, stage: str) -> Fields:
        return self.states[self._number(stage) + 1]

    def with_algorithm(self, stage: str, use: str) -> Fields:
        """The fields at the end, had the stage used this kindred algorithm, with its defaults."""
        number = self._number(stage)
        step = self.steps[number]
        if step.use != use:
            step = replace(step, use=use, target="", settings={})
        return rerun([step, *self.steps[number + 1 :]], self.states[number])

    def _number(self, stage: str) -> int:
        return [step.stage for step in self.steps].index(stage)


def rerun(steps: list[Step], fields: Fields) -> Fields:
    """Run steps as far as the mask of a single picture."""
    steps = [step for step in steps if step.stage not in ("link", "measure")]
    run = users_process if any(step.is_users for step in steps) else _fields_after
    return run((steps, fields))


def _fields_after(task: tuple[list[Step], Fields]) -> Fields:
    steps, fields = task[0], task[1] | {"slice_mm": None}
    run_steps(steps, [fields])
    return fields


#: It starts at the first call, and the report's job closes it.
users_process = Isolated(_fields_after)


def with_setting(step: Step, name: str, value: Any) -> Step:
    return replace(step, settings=step.settings | {name: value}) if name in step.settings else step


def read_trace(results: Results, method: str, score: Score, shard: str, place: int, loaded: Fields) -> Trace:
    """The method must have dealt with the case. ``loaded`` is what it started from."""
    steps, states = [], [loaded]
    for node in score.chain:
        assert isinstance(node, Stage)
        steps.append(steps_by_entry(results, node)(loaded["entry"])[0])
        states.append(states[-1] | Reader(results.store(node, shard)).fields(place))
    return Trace(method, steps, states)
