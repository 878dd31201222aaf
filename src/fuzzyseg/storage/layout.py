"""Where everything lies in a results folder."""

import pickle
from pathlib import Path
from typing import Any

from fuzzyseg.storage.atomic import HIDDEN, replacing

#: In each experiment's folder: its tables as text, and its faults, for the report and the closing lines.
DIGEST = f"{HIDDEN}/digest.json"


class Results:
    """The rules in workflow/rules declare the same paths."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.hidden = self.path / HIDDEN
        #: The names of the specs that have been saved through this object.
        self.saved: set[str] = set()

    def spec(self, name: str) -> Any:
        """What planning left for the jobs. Each run writes its own specs, and reads no others."""
        return pickle.loads((self.hidden / "specs" / name).read_bytes())

    def save(self, name: str, spec: object) -> str:
        path, content = self.hidden / "specs" / name, pickle.dumps(spec)
        self.saved.add(name)
        if not path.is_file() or path.read_bytes() != content:
            with replacing(path) as partial:
                partial.write_bytes(content)
        return name

    def store(self, node: object, shard: object) -> Path:
        """What a node, ``rule/key``, made of a shard."""
        return self.hidden / f"stages/{node}-{shard}.shard"

    def model(self, key: str) -> Path:
        return self.hidden / "trained" / key

    def sheet(self, made: object) -> Path:
        """The sample sheet of a dataset that a rule makes; ``made`` is ``rule/key``."""
        return self.path / f"data/{made}/samples.csv"

    def stamp(self, rule: str, name: str) -> Path:
        """Holds the key that the visible results of that rule and name were made from."""
        return self.hidden / "published" / rule / name

    def request(self, rule: str, name: str) -> Path:
        """Newer than the stamp when those results have to be made again."""
        return self.hidden / "requests" / rule / name

    def retry(self, stage: str, shard: object) -> Path:
        """An empty file that asks the next run to do a shard again, from this stage on."""
        return self.hidden / "retry" / f"{stage}-{shard}"
