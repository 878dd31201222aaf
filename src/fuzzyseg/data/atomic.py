"""Write a file so that a reader finds all of it or nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = ".partial-"
#: What fuzzyseg keeps for itself in a folder of results. Searches for images pass over a folder that holds it.
HIDDEN = ".fuzzyseg"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a hidden path to write to, which takes the place of ``path`` if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL}{os.urandom(8).hex()}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")
