"""Write a file so that a reader finds all of it or nothing."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = ".partial-"
#: What fuzzyseg keeps for itself in a folder of results.
HIDDEN = ".fuzzyseg"
#: In the name of a result that was set aside, and not overwritten.
KEPT = re.compile(r"\.(edited|replaced)-\d{8}-\d{6}")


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
