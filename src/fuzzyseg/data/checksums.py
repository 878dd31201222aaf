"""The checksums by which results know their inputs."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import Any

from fuzzyseg.data.cases import files_of
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.readers.formats import kind_of
from fuzzyseg.data.scan import stamps
from fuzzyseg.storage.cache import content_hash


def checksums(entry: Entry) -> tuple[str, list[str]]:
    """SHA-256 of the image's files and then its masks', one after the other; and each file's own quick hash."""
    total, hashes = _hash_of(entry.files, stamps(entry.files))
    total = total.copy()
    return _add_files(total, files_of(entry)[len(entry.files) :], list(hashes))


@lru_cache(maxsize=1)
def _hash_of(files: tuple[str, ...], version: object) -> tuple[Any, list[str]]:
    """Rows that pick frames of one volume follow each other."""
    total = hashlib.sha256()
    return total, _add_files(total, files, [])[1]


def _add_files(total: Any, paths: tuple[str, ...], hashes: list[str]) -> tuple[str, list[str]]:
    for path in paths:
        content, quick = _annotations(path, stamps([path])) if kind_of(path) == "drawings" else _content(path)
        total.update(content)
        hashes.append(quick)
    return total.hexdigest(), hashes


def _content(path: str) -> tuple[bytes, str]:
    return (content := Path(path).read_bytes()), content_hash(content)


@lru_cache(maxsize=4)
def _annotations(path: str, version: object) -> tuple[bytes, str]:
    """One such file may serve all images, so its own SHA-256 stands in for it."""
    content, quick = _content(path)
    return hashlib.sha256(content).digest(), quick
