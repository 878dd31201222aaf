"""A job's view of the nodes that it reads."""

import itertools
from collections.abc import Iterator
from typing import Any

from fuzzyseg.experiment.fields import DERIVED, derived
from fuzzyseg.experiment.plan.nodes import Node
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.shard_file import Reader


class Inputs:
    """The fields of one shard's cases, by number. Every node's file has the same cases in the same order."""

    def __init__(self, results: Results, node: Node, shard: object) -> None:
        self._sources = node.sources
        self.readers = {
            earlier: Reader(results.store(earlier, shard))
            for earlier in dict.fromkeys([node.load, *node.upstream])
        }
        #: What was loaded, the reference mask included.
        self.loaded = self.readers[node.load]

    def __len__(self) -> int:
        return len(self.loaded.index)

    def fields(self, case: int) -> dict[str, Any]:
        fields = {name: self.readers[node].get(case, name) for name, node in self._sources.items()}
        for number in range(1, len(fields.get("views") or ()) + 1):
            own = ((f"{name}/{number}", self.readers[node]) for name, node in self._sources.items())
            fields |= {name: reader.get(case, name) for name, reader in own if name in reader.index[case]}
        if unchanged := [name for name in DERIVED if name in fields and fields[name] is None]:
            image = self.loaded.get(case, "image")
            fields |= {name: derived(name, image) for name in unchanged}
        return fields

    def fault(self, case: int) -> dict[str, str] | None:
        """The status and message of the first node that could not deal with the case."""
        for reader in self.readers.values():
            if "status" in (record := reader.index[case]):
                return {"status": record["status"], "message": record["message"]}
        return None

    def entries(self) -> Iterator[list[int]]:
        """The cases of each entry: one picture, or the frames or slices of one file or series."""
        for _, cases in itertools.groupby(range(len(self)), lambda case: self.loaded.index[case]["entry"]):
            yield list(cases)
