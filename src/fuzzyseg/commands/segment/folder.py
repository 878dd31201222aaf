"""The output folder of ``fuzzyseg segment``, which later calls add to."""

import itertools
import json
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fuzzyseg.commands.segment.entry import Result
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.cells import csv_text
from fuzzyseg.experiment.exams import EXAM_COLUMNS
from fuzzyseg.experiment.measurements import LESION_COLUMNS
from fuzzyseg.experiment.plan.keys import digest
from fuzzyseg.storage.atomic import HIDDEN
from fuzzyseg.storage.ledger import Outputs

#: For each input ever segmented into the folder: its name, files and rows.
_MEMORY = f"{HIDDEN}/segmented.json"
_COLUMNS = ["case", "method", "detected", *LESION_COLUMNS, "confidence", "assisted", "status"]
_VOLUME_COLUMNS = ["case", "lesion", "volume_ml", "voxels", "first_slice", "last_slice"]
_EXAM_COLUMNS = ["case", "method", "status", *EXAM_COLUMNS, "assisted"]


class SegmentFolder:
    def __init__(self, outputs: Outputs, entries: Sequence[Entry]) -> None:
        self._outputs, memory = outputs, outputs.root / _MEMORY
        outputs.claim("measurements.csv")
        self._memory: dict[str, Any] = json.loads(memory.read_bytes())["inputs"] if memory.exists() else {}
        self.entries = self._named(entries)

    def add(self, entry: Entry, result: Result) -> None:
        source = self._source(entry)
        for name in set(self._memory.get(source, {}).get("files", ())) - result.files.keys():
            if name in self._outputs.before:
                self._outputs.remove(name)
        for name, content in result.files.items():
            self._outputs.write(name, content)
        self._memory[source] = {
            "case": entry.case,
            "files": list(result.files),
            "rows": result.rows,
            "volumes": result.volumes,
            "exams": result.exams,
        }

    def write_tables(self) -> None:
        self._outputs.write(_MEMORY, json.dumps({"format": 1, "inputs": self._memory}))
        inputs = sorted(self._memory.values(), key=lambda past: past["case"])
        tables = (
            ("measurements", "rows", _COLUMNS),
            ("volumes", "volumes", _VOLUME_COLUMNS),
            ("exams", "exams", _EXAM_COLUMNS),
        )
        for name, part, columns in tables:
            rows = [row for past in inputs for row in past.get(part, ())]
            if rows or name == "measurements" or f"{name}.csv" in self._outputs.before:
                self._outputs.write(f"{name}.csv", _csv(rows, columns))

    def _source(self, entry: Entry) -> str:
        first = (entry.sequence_files or entry.files)[0]
        return digest(os.path.relpath(first, self._outputs.root), *filter(None, [entry.stack]))

    def _named(self, entries: Sequence[Entry]) -> list[Entry]:
        """Each input keeps its earlier name, and takes none from another of the same stem."""
        past = self._memory.values()
        taken = {
            name.lower() for one in past for name in (one["case"], *(row["case"] for row in one["rows"]))
        }
        # A file of several frames would add numbers to its name.
        taken |= {name.removesuffix("_1") for name in taken}
        used, named = taken | {entry.case.lower() for entry in entries}, []
        for entry in entries:
            name = entry.case
            if earlier := self._memory.get(self._source(entry)):
                name = earlier["case"]
            elif name.lower() in taken:
                numbered = (f"{entry.case}-{number}" for number in itertools.count(2))
                name = next(free for free in numbered if free.lower() not in used)
                used.add(name.lower())
            named.append(replace(entry, case=name))
        return named


def _csv(rows: list[dict[str, Any]], leading: list[str]) -> str:
    columns = dict.fromkeys([*leading, *(name for row in rows for name in row)])
    return csv_text({name: [row.get(name) for row in rows] for name in columns})
