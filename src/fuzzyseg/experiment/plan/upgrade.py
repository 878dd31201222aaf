"""Take over the models in a results folder of release 0.1.0, whose keys held its code and its files' times."""

import json
import os
from collections.abc import Sequence
from typing import Any

from fuzzyseg.experiment.config.sections import Model
from fuzzyseg.experiment.plan.keys import digest
from fuzzyseg.experiment.plan.shards import Listed, made_recipe
from fuzzyseg.experiment.registry import PACKAGE
from fuzzyseg.storage.layout import Results


def set_earlier_models_apart(results: Results) -> None:
    """Name them after what their specs say, before those are removed. Folds are dealt otherwise now."""

    def read(name: str) -> Any:
        return json.loads((results.hidden / "specs" / f"{name.rpartition('/')[2]}.json").read_bytes())

    for path in list(results.hidden.glob("trained/*")):
        if (results.hidden / "specs" / f"{path.name}.json").exists() and (spec := read(path.name))[
            "fold"
        ] is None:
            data = []
            for part in spec["data"]:
                shards = list(map(read, part["shards"]))
                if made := shards[0].get("made"):
                    cases: object = read(made), shards[0]["where"], shards[0]["half"]
                else:
                    rows = (row for shard in shards for row in shard["entries"])
                    listed = sorted(
                        (row["case"], row["lesion"], row["frame"], len(row["masks"])) for row in rows
                    )
                    cases = listed, sum(shard["bytes"] for shard in shards)
                data.append((list(read(part["load"])["options"].values()), cases))
            path.replace(results.model(f"earlier-{digest(spec['settings'], data)}{path.suffix}"))


def adopt_earlier_model(results: Results, key: str, model: Model, datasets: Sequence[Listed]) -> None:
    """Give a planned model the earlier one of its recipe and cases, unless a file has changed since."""
    if results.model(key).exists() or not any(results.hidden.glob("trained/earlier-*")):
        return
    data, paths = [], [path for path in model.files.values() if not path.startswith(str(PACKAGE))]
    for listed in datasets:
        entries, shards = listed.entries or (), listed.sharded.shards
        paths += [path for entry in entries for path in entry.files + entry.masks]
        if made := shards[0].made:
            cases: object = made_recipe(made.dataset), made.dataset.where, made.dataset.half
        else:
            rows = sorted((entry.case, entry.lesion, entry.frame, len(entry.masks)) for entry in entries)
            cases = rows, sum(shard.bytes for shard in shards)
        data.append((listed.sharded.load.reading.recipe, cases))
    settings = model.settings
    if model.training.use == "locator":  # Its keys held the defaults of that release.
        settings = {name: value for name, value in settings.items() if name != "cross_validate"}
        settings |= {"steps": settings["steps"] or 2500, "batch": settings["batch"] or 32}
        settings |= {"partner_steps": partner} if (partner := settings.pop("partner_steps")) else {}
    earlier = results.model(f"earlier-{digest(settings, data)}{results.model(key).suffix}")
    if earlier.exists() and all(os.stat(path).st_mtime <= earlier.stat().st_mtime for path in paths):
        earlier.replace(results.model(key))
