"""A folder of results that remembers which files it made, so that nobody's work is overwritten or deleted."""

# Paths stay strings: pathlib is several times slower, which tells at 100,000 files.

import itertools
import json
import os
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from filelock import FileLock

from fuzzyseg.data.atomic import HIDDEN, write_text
from fuzzyseg.data.ledger import own_files
from fuzzyseg.errors import InputError

_NOTICES = f"{HIDDEN}/set-aside"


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


def _token(content: bytes) -> str:
    return f"{len(content)}:{zlib.crc32(content):x}"


def take_notices(root: Path) -> list[str]:
    """What was set aside in a folder since this was last asked, as sentences for the user."""
    try:
        notices = (path := root / _NOTICES).read_text(encoding="utf-8").splitlines()
    except FileNotFoundError:
        return []
    path.unlink()
    return [f"{root}: {notice}" for notice in notices]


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

    def write(self, name: str, content: bytes | str, *, keep_earlier: bool = False) -> None:
        """Write a file whole or not at all. ``name`` is relative, with forward slashes.

        An earlier file is set aside if somebody has edited it, and with ``keep_earlier`` in any case.
        """
        data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
        path, token = f"{self.root}/{name}", _token(data)
        self.claim(name)
        if (earlier := self._on_disk(name)) != data:
            self._spare(name, earlier, keep_earlier)
            # Noted first, so that the file is known as ours wherever the run is killed.
            self._journal.write(json.dumps({name: token}) + "\n")
            if (folder := os.path.dirname(path)) not in self._folders:
                os.makedirs(folder, exist_ok=True)
                self._folders.add(folder)
            with open(partial := f"{folder}/.fuzzyseg.partial", "wb") as file:
                file.write(data)
            os.replace(partial, path)
        self.written[name] = token

    def keep(self, names: Iterable[str]) -> None:
        """Let files of an earlier run stay, though they are not written again."""
        self.written |= {name: self.before[name] for name in names if name in self.before}

    def _on_disk(self, name: str) -> bytes | None:
        if name in self.before or name in self.written:
            with suppress(FileNotFoundError):
                return (self.root / name).read_bytes()
        return None

    def _spare(self, name: str, content: bytes | None, even_unedited: bool = False) -> None:
        if content is None or name.startswith(HIDDEN):
            return
        edited = _token(content) != self.written.get(name, self.before.get(name))
        if not (edited or even_unedited):
            return
        path, why, now = self.root / name, "edited" if edited else "replaced", time.time()
        suffix = ".nii.gz" if name.endswith(".nii.gz") else path.suffix
        times = (time.strftime("%Y%m%d-%H%M%S", time.localtime(now + later)) for later in itertools.count())
        places = (f"{name.removesuffix(suffix)}.{why}-{when}{suffix}" for when in times)
        kept = next(place for place in places if not os.path.lexists(self.root / place))
        path.rename(self.root / kept)
        with (self.root / _NOTICES).open("a", encoding="utf-8", errors="backslashreplace") as notices:
            print(f"the {why} {name} is kept as {kept}", file=notices)

    def remove(self, name: str) -> None:
        """Delete a file of an earlier run unless it was edited, and the folders that it leaves empty."""
        self._spare(name, self._on_disk(name))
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
