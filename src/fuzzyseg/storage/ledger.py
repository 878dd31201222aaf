"""A folder of results that remembers which files it made, so that nobody's work is overwritten or deleted."""

# Paths stay strings: pathlib is several times slower, which tells at 100,000 files.

import glob
import itertools
import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from filelock import FileLock
from isal import isal_zlib

from fuzzyseg.errors import InputError
from fuzzyseg.storage.atomic import HIDDEN, replacing, write_text

_NOTICES = f"{HIDDEN}/set-aside"


#: One for each writer, so that several can share a folder.
LEDGERS = ("segmented", "tables", "masks", "report", "packs", "models", "labelled")


def own_files(root: Path, ledger: str) -> dict[str, str]:
    """Each file that was made here, with its size and checksum as ``size:crc``."""
    files = {}
    with (
        suppress(FileNotFoundError, NotADirectoryError),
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
    except OSError, ValueError:
        return False


def _token(content: bytes) -> str:
    return f"{len(content)}:{isal_zlib.crc32(content):x}"


def _foreign(path: Path) -> InputError:
    return InputError(
        f"{path.absolute()}: fuzzyseg did not make this file and will not overwrite it; "
        "move it, or choose another folder for the results"
    )


def _set_aside(root: Path, name: str, content: bytes, why: str) -> None:
    """Keep a copy beside the file, unless there is one."""
    suffix = ".nii.gz" if name.endswith(".nii.gz") else os.path.splitext(name)[1]
    start = f"{name.removesuffix(suffix)}.{why}-"
    if any(copy.read_bytes() == content for copy in root.glob(f"{glob.escape(start)}*")):
        return
    times = (
        time.strftime("%Y%m%d-%H%M%S", time.localtime(time.time() + later)) for later in itertools.count()
    )
    kept = next(place for when in times if not os.path.lexists(root / (place := start + when + suffix)))
    with replacing(root / kept) as partial:
        partial.write_bytes(content)
    with (root / _NOTICES).open("a", encoding="utf-8", errors="backslashreplace") as notices:
        print(f"the {why} {name} is kept as {kept}", file=notices)


def secure(root: Path, ledger: str, names: Iterable[str]) -> bool:
    """Before files are handed to a program that may delete them: refuse any that fuzzyseg did not make, and keep a
    copy of each edited one. Says whether none was edited."""
    files, unedited = own_files(root, ledger), True
    for name in names:
        if (root / name).exists():
            if name not in files:
                raise _foreign(root / name)
            if _token(content := (root / name).read_bytes()) != files[name]:
                _set_aside(root, name, content, "edited")
                unedited = False
    return unedited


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
            raise _foreign(self.root / name)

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
        if content is not None and not name.startswith(HIDDEN):
            if _token(content) != self.written.get(name, self.before.get(name)):
                _set_aside(self.root, name, content, "edited")
            elif even_unedited:
                _set_aside(self.root, name, content, "replaced")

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
