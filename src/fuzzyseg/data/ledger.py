"""The lists of the files that fuzzyseg made in a folder."""

import json
from contextlib import suppress
from pathlib import Path

from fuzzyseg.data.atomic import HIDDEN

#: One for each writer, so that several can share a folder.
LEDGERS = ("segmented", "tables", "masks", "report", "packs", "models")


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
