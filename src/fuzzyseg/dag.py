"""What the Snakefile asks: the targets of a config, and each job's inputs and needs.

Inputs are read from the specs that planning saved, so a cluster job, which parses the Snakefile again, does
no planning of its own.
"""

import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from fuzzyseg.errors import InputError
from fuzzyseg.experiment.registry import ALGORITHMS
from fuzzyseg.experiment.work import Work

#: The rules whose jobs take one shard.
SHARD_RULES = ("load", *ALGORITHMS, "predictions", "score", "overlay", "pictures")
#: So many shards of each dataset are left for the end of a run.
_LAST_SHARDS = 3
#: Seconds for each megabyte of a shard's files; several times what a laptop needs.
_SECONDS_PER_MB = {"locate": 2.0, "refine": 4.0, "edges": 2.0, "measure": 2.0}


class Dag:
    def __init__(self, results: str) -> None:
        self.work = Work(results)
        self._spec = cache(self._spec_without_entries)

    def targets(self, config_files: Sequence[str | Path], close: bool) -> list[str]:
        """Plan the run. A user's mistake ends it here, before any job."""
        from fuzzyseg.run import start

        try:
            if len(config_files) != 1:
                raise InputError("give one config file: configs are not merged")
            self.run = start(Path(config_files[0]).absolute(), self.work.results.absolute())
        except InputError as error:
            sys.exit(str(error))
        self._close = close
        return [str(self.work.stamp(*stamp)) for stamp in self.run.stamps]

    def succeeded(self) -> None:
        if self._close and (status := self.run.close()):
            sys.exit(status)

    def node_inputs(self, stage: str, wildcards: Any) -> list[str]:
        shard = wildcards.shard
        if stage == "load":
            return [str(self.work.sheet(made))] if (made := self._spec(shard).get("made")) else []
        spec = self._spec(wildcards.key)
        nodes = dict.fromkeys([*spec["sources"].values(), *spec.get("timed", ())])
        models = spec.get("training", {}).get("models", ())
        return [
            *(str(self.work.store(node, shard)) for node in nodes),
            *(str(self.work.model(key)) for key in models),
        ]

    def is_grounded(self, wildcards: Any) -> bool:
        """Whether everything upstream exists. If not, all between it and this job must rerun, or their
        group would have a gap, which Snakemake refuses."""
        return all(
            self.work.store(node, wildcards.shard).exists() for node in self._spec(wildcards.key)["ancestors"]
        )

    def train_inputs(self, wildcards: Any) -> list[str]:
        if self.work.model(wildcards.key).exists():
            return []  # Loading its data again must not train it again.
        data = self._spec(wildcards.key)["data"]
        return [str(self.work.store(part["load"], shard)) for part in data for shard in part["shards"]]

    def tables_inputs(self, wildcards: Any) -> list[str]:
        return self._stores(wildcards.key, "load", "scores")

    def masks_inputs(self, wildcards: Any) -> list[str]:
        return self._stores(wildcards.key, "scores", "overlays")

    def report_inputs(self, wildcards: Any) -> list[str]:
        tables = self._spec(wildcards.key)["tables"]
        stamps = [str(self.work.stamp("tables", name, key)) for name, key in tables.items()]
        stores = [path for key in tables.values() for path in self._stores(key, "load", "scores")]
        # The stage figures show what each stage stored.
        for key in tables.values():
            for data in self._spec(key)["datasets"].values():
                stages = {node for score in data["scores"].values() for node in self._spec(score)["timed"]}
                stores += [
                    str(self.work.store(node, shard)) for node in sorted(stages) for shard in data["shards"]
                ]
        return stamps + stores

    def tidy_inputs(self, wildcards: Any) -> list[str]:
        return []

    def packs_inputs(self, wildcards: Any) -> list[str]:
        return [str(self.work.store(node, shard)) for node, shard in self._spec(wildcards.key)["stores"]]

    def priority(self, rule: str, wildcards: Any) -> int:
        """Finishing a shard before starting the next keeps its files in the system's cache. The last shards go
        abreast instead, so that all cores end together; their pictures are made beside the tables and the report."""
        if rule in SHARD_RULES:
            place = 1 + SHARD_RULES.index(rule)
            return -place if self._spec(wildcards["shard"])["bucket"][0] < _LAST_SHARDS else place
        return {"tables": 100, "report": 100, "tidy": 101, "packs": -100, "masks": -101}[rule]

    def group(self, wildcards: Any) -> str:
        """On a cluster, a shard's chain of stages is one submission, or two where a model is trained between."""
        return "trained" if self._spec(wildcards.key)["after_training"] else "shard"

    def memory_mb(self, wildcards: Any, attempt: int) -> int:
        """Jobs stream their cases, so the largest file counts; it may be packed twentyfold, and is held as floats."""
        return (1000 + min(self._spec(wildcards.shard)["largest"] // 10_000, 15_000)) * 2 ** (attempt - 1)

    def minutes(self, stage: str, wildcards: Any, attempt: int) -> int:
        shard = self._spec(wildcards.shard)
        megabytes = max(shard["bytes"] / 1e6, shard["files"] / 10)
        return round(2 + megabytes * _SECONDS_PER_MB.get(stage, 0.5) / 60) * attempt

    def train_memory_mb(self, wildcards: Any, attempt: int) -> int:
        shards = [shard for part in self._spec(wildcards.key)["data"] for shard in part["shards"]]
        return (4000 + sum(self._spec(shard)["bytes"] for shard in shards) // 100_000) * 2 ** (attempt - 1)

    def _stores(self, key: str, *kinds: str) -> list[str]:
        """A dataset has one node of some kinds, and one for each method of the others."""
        return [
            str(self.work.store(node, shard))
            for data in self._spec(key)["datasets"].values()
            for kind in kinds
            for node in ([data[kind]] if isinstance(data[kind], str) else data[kind].values())
            for shard in data["shards"]
        ]

    def _spec_without_entries(self, name: str) -> dict[str, Any]:
        return {key: value for key, value in self.work.spec(name).items() if key != "entries"}
