"""Take over the models in a results folder of release 0.1.0, whose keys held its code and its files' times."""

import os
from typing import Any

from fuzzyseg.experiment.keys import digest
from fuzzyseg.experiment.registry import PACKAGE
from fuzzyseg.experiment.work import Work


def set_earlier_models_apart(work: Work) -> None:
    """Name them after what their specs say, before those are removed. Folds are dealt otherwise now."""
    for path in list(work.root.glob("trained/" + "[0-9a-f]" * 16 + ".*")):
        try:
            spec = work.spec(path.name)
            if "facts" in spec["data"][0] and spec["fold"] is None:
                path.replace(work.model(_earlier_name(work, spec) + path.suffix))
        except FileNotFoundError:
            continue


def adopt_earlier_model(work: Work, key: str) -> None:
    """Give a planned model the earlier one of its recipe and cases, unless a file has changed since."""
    if work.model(key).exists() or not any(work.root.glob("trained/earlier-*")):
        return
    spec = work.spec(key)
    earlier = work.model(_earlier_name(work, spec) + work.model(key).suffix)
    if earlier.exists():
        entries = (row for part in spec["data"] for row in _entries(work, part))
        paths = [path for row in entries for path in row["files"] + row["masks"]]
        paths += [path for path in spec["files"].values() if not path.startswith(str(PACKAGE))]
        if all(os.stat(path).st_mtime <= earlier.stat().st_mtime for path in paths):
            earlier.replace(work.model(key))


def _entries(work: Work, part: dict[str, Any]) -> list[dict[str, Any]]:
    return [row for shard in part["shards"] for row in work.spec(shard).get("entries", ())]


def _earlier_name(work: Work, spec: dict[str, Any]) -> str:
    data = []
    for part in spec["data"]:
        shards = [work.spec(shard) for shard in part["shards"]]
        if made := shards[0].get("made"):
            cases: object = work.spec(made), shards[0]["where"], shards[0]["half"]
        else:
            rows = (
                (row["case"], row["lesion"], row["frame"], len(row["masks"])) for row in _entries(work, part)
            )
            cases = sorted(rows), sum(shard["bytes"] for shard in shards)
        data.append((work.spec(part["load"])["options"], cases))
    return f"earlier-{digest(spec['settings'], data)}"
