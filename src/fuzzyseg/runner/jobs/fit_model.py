"""The job that trains one model, on all patients or on those outside one fold."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from fuzzyseg.data.listing.sources import PROPOSED_BY
from fuzzyseg.data.patients import fold_of
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.isolation import Crash, Isolated, map_in
from fuzzyseg.experiment.plan.entries import read_facts, read_patients
from fuzzyseg.experiment.registry import TRAINERS
from fuzzyseg.runner.jobs import read_plan, started
from fuzzyseg.runner.tuning import ONE_THREAD, tune_job
from fuzzyseg.storage.atomic import replacing
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.shard_file import Reader
from fuzzyseg.training.example import Example, Place


def fit_model(results: Results, key: str) -> None:
    if results.model(key).exists():
        return  # Its key holds its recipe and its data, and nothing else may start a training.
    planned, examples = read_plan(results).trainings[key], {}
    model, folds = planned.model, planned.model.training.folds or 1
    for number, data in enumerate(planned.data):
        patients, facts = read_patients(results, data.patients), read_facts(results, data.facts)
        for shard in data.shards:
            store = Reader(results.store(data.load, shard))
            for case, record in enumerate(store.index):
                identity, lot = patients[record["entry"]]
                if "status" not in record and fold_of(lot, folds) != planned.fold:
                    place = None
                    if record["slice_mm"] and (spacing := store.get(case, "spacing")):
                        place = Place(
                            f"{number}/{record['entry']}",
                            case,
                            record["axes"],
                            (record["slice_mm"], *spacing),
                        )
                    example = Example(
                        store.get(case, "image"),
                        store.get(case, "reference"),
                        identity,
                        place,
                        model.training.datasets[number],
                        facts[record["entry"]].get(PROPOSED_BY, ""),
                        store.get(case, "flow"),
                        store.get(case, "colour_box"),
                    )
                    examples[number, record["case"]] = example
    if planned.fold is not None and not examples:
        raise InputError(f"every patient falls in one of the {folds} folds; give more patients or more folds")
    # The order must not depend on how the datasets were split into shards.
    ordered = [examples[name] for name in sorted(examples)]
    settings: dict[str, Any] = model.settings | model.files
    helpers = []
    if model.training.use == "locator":
        helpers = [_side_by_side]
        # With folds, the experiment's tables give the before and after.
        settings["cross_validate"] &= not model.training.folds
    with replacing(results.model(key)) as partial:
        TRAINERS[model.training.use].train(ordered, partial, *helpers, **settings)


def _side_by_side(function: Callable[[Any], Any], tasks: list[Any]) -> Iterator[Any]:
    """Small trainings gain little from threads, so each of the job's cores gets a process."""
    cores = min(int(os.environ.get("OMP_NUM_THREADS", "1")), len(tasks))
    if cores == 1:
        yield from map(function, tasks)
        return
    os.environ.update(ONE_THREAD)
    for result in map_in([Isolated(function, tune_job) for _ in range(cores)], tasks):
        if isinstance(result, Crash):
            raise result
        yield result


if __name__ == "__main__":
    with started(2) as (folder, output):
        fit_model(folder, output.name)
