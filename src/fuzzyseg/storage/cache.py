"""What is slow to learn from input files is kept in the user's cache folder, and never among the results."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from time import time_ns
from typing import Any

import xxhash
from platformdirs import user_cache_path

from fuzzyseg.storage.atomic import write_text

#: A file changed this recently could change again with no new time, on a file system with a coarse clock.
_SETTLING_NS = 2 * 10**9


def _record(kind: str, owner: object) -> Path:
    return user_cache_path("fuzzyseg") / kind / f"{xxhash.xxh3_64_hexdigest(os.fsencode(str(owner)))}.json"


def _read(record: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return json.loads(record.read_bytes())
    return {}


def _write(record: Path, content: dict[str, Any]) -> None:
    with suppress(OSError):
        write_text(record, json.dumps(content))


def remembered(kind: str, owner: object, key: object, compute: Callable[[], Any]) -> Any:
    """The result of ``compute``, in JSON's types. One is kept for each owner, for as long as ``key`` stays."""
    record, name = _record(kind, owner), xxhash.xxh3_128_hexdigest(json.dumps(key).encode())
    if name not in (known := _read(record)):
        _write(record, known := {name: compute()})
    return known[name]


def content_hash(content: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(content)


def hash_files(paths: Sequence[str], owner: object) -> dict[str, tuple[str, int]]:
    """Each file's content hash and size. The hash is empty for a file that cannot be read.

    A file is read again whenever its inode or its change time differs, which no `mv` or `unzip` can preserve.
    """
    record, settled = _record("contents", owner), time_ns() - _SETTLING_NS
    known, now, hashes = _read(record), {}, {}
    for path in paths:
        try:
            status = os.stat(path)
            stamp = f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
            # Some file systems give every file one inode.
            stamp = content_hash(os.fsencode(path + stamp))
            hashes[path] = known.get(stamp) or _hash_file(path), status.st_size
            if status.st_ctime_ns < settled:
                now[stamp] = hashes[path][0]
        except OSError:
            hashes[path] = "", 0
    if now != known:
        _write(record, now)
    return hashes


def _hash_file(path: str) -> str:
    total = xxhash.xxh3_64()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(2**20):
            total.update(block)
    return total.hexdigest()
