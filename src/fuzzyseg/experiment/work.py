"""The layout of a results folder's hidden part, where planning leaves what jobs need to know."""

import json
from pathlib import Path
from typing import Any

from fuzzyseg.data.atomic import HIDDEN, write_text

#: In each experiment's folder: its tables as text, and its faults, for the report and the closing lines.
DIGEST = f"{HIDDEN}/digest.json"


class Work:
    """A node is named ``stage/key``. Every key has a spec, a small JSON file that says what it stands for."""

    def __init__(self, results: str | Path) -> None:
        self.results = Path(results)
        self.root = self.results / HIDDEN
        #: The keys that have been saved through this object.
        self.saved: set[str] = set()

    def spec(self, name: str) -> dict[str, Any]:
        return json.loads(self._spec_path(name).read_bytes())

    def save(self, name: str, spec: dict[str, Any]) -> str:
        """Paths in a spec are not part of its key, so it is rewritten if things have moved."""
        path, text = self._spec_path(name), json.dumps(spec, default=str)
        self.saved.add(path.stem)
        if not path.is_file() or path.read_bytes() != text.encode():
            write_text(path, text)
        return name

    def store(self, node: str, shard: str) -> Path:
        return self.root / "stages" / f"{node}-{shard}.shard"

    def retry(self, stage: str, shard: str) -> Path:
        """An empty file that asks the next run to do a shard again, from this stage on."""
        return self.root / "retry" / f"{stage}-{shard}"

    def model(self, key: str) -> Path:
        return self.root / "trained" / key

    def sheet(self, made: str) -> Path:
        """The sample sheet of a dataset that a rule makes; ``made`` is ``rule/key``."""
        return self.results / "data" / made / "samples.csv"

    def stamp(self, rule: str, name: str, key: str) -> Path:
        """An empty file that says which key the visible results of that name were made from."""
        return self.root / "done" / rule / name / key

    def _spec_path(self, name: str) -> Path:
        return self.root / "specs" / f"{name.rpartition('/')[2]}.json"
