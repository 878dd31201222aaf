"""A folder of results that remembers which files it made, so that no other is overwritten or deleted."""

# Paths stay strings: pathlib is several times slower, which tells at 100,000 files.

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from filelock import FileLock

from fuzzyseg.data.atomic import HIDDEN, write_text
from fuzzyseg.errors import InputError


def own_files(root: Path, ledger: str) -> dict[str, str]:
    """Each file that was made here, with a token of its content; the token is empty while it is being written."""
    files = {}
    with (
        suppress(FileNotFoundError),
        (root / HIDDEN / ledger).open(encoding="ascii", errors="replace") as lines,
    ):
        for line in lines:
            with suppress(ValueError):  # a line that was cut short
                files.update(json.loads(line))
    return files


def intact(root: Path, ledger: str) -> bool:
    """Whether every file that was made is still there, at its full size."""
    try:
        files = own_files(root, ledger)
        sizes = (
            os.stat(f"{root}/{name}").st_size == int(token.partition(":")[0]) for name, token in files.items()
        )
        return (root / HIDDEN / ledger).exists() and all(sizes)
    except (OSError, ValueError):
        return False


class Outputs:
    def __init__(self, root: Path, before: dict[str, str], journal: TextIO) -> None:
        self.root, self.before, self._journal = root, before, journal
        self.written: dict[str, str] = {}
        self._folders: set[str] = set()

    def claim(self, name: str) -> None:
        if name not in self.before and name not in self.written and os.path.lexists(f"{self.root}/{name}"):
            raise InputError(
                f"{self.root.absolute() / name}: fuzzyseg did not make this file and will not overwrite it; "
                "move it, or choose another folder for the results"
            )

    def write(self, name: str, content: bytes | str) -> None:
        """Write a file whole or not at all. ``name`` is relative, with forward slashes."""
        data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
        path, token = f"{self.root}/{name}", f"{len(data)}:{zlib.crc32(data):x}"
        self.claim(name)
        if not (self.before.get(name) == token and os.path.isfile(path) and Path(path).read_bytes() == data):
            # Noted first, so that the file is known as ours wherever the run is killed.
            self._journal.write(json.dumps({name: ""}) + "\n")
            if (folder := os.path.dirname(path)) not in self._folders:
                os.makedirs(folder, exist_ok=True)
                self._folders.add(folder)
            with open(partial := f"{folder}/.fuzzyseg.partial", "wb") as file:
                file.write(data)
            os.replace(partial, path)
        self.written[name] = token

    def remove(self, name: str) -> None:
        """Delete a file of an earlier run, and the folders that it leaves empty."""
        del self.before[name]
        path = self.root / name
        path.unlink(missing_ok=True)
        with suppress(OSError):
            for folder in path.parents[: name.count("/")]:
                folder.rmdir()


@contextmanager
def publishing(root: Path, ledger: str, *, keep_others: bool = False) -> Iterator[Outputs]:
    """Write into a folder. At the end, earlier files that were not written again are removed, unless kept.

    Each ``ledger`` lists the files of one writer, so that several can share a folder.
    """
    (root / HIDDEN).mkdir(parents=True, exist_ok=True)
    path = root / HIDDEN / ledger
    with FileLock(f"{path}.lock"):
        with path.open("a", encoding="ascii", buffering=1) as journal:
            journal.write("\n")
            outputs = Outputs(root, own_files(root, ledger), journal)
            yield outputs
        if not keep_others:
            for name in outputs.before.keys() - outputs.written.keys():
                outputs.remove(name)
        write_text(path, json.dumps(outputs.before | outputs.written) + "\n")
