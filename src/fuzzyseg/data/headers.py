"""What listing needs from DICOM and .mat headers, kept in a cache that identifies nobody."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from fuzzyseg.data.atomic import write_text
from fuzzyseg.data.scan import Header

_CACHE_VERSION = 1


def read_headers(kinds: dict[str, str], cache: Path | None) -> dict[str, Header]:
    """Describe the DICOM and .mat files among paths with their kinds. No other file is opened."""
    headers: dict[str, Header] = {}
    for kind, describe in (("dicom", _describe_dicom), ("mat", _describe_mat)):
        if paths := sorted(path for path in kinds if kinds[path] == kind):
            headers.update(zip(paths, _cached(paths, describe, cache), strict=True))
    return headers


def _describe_dicom(paths: Sequence[str]) -> list[Header]:
    from fuzzyseg.data import series

    return series.describe(paths)


def _describe_mat(paths: Sequence[str]) -> list[Header]:
    from fuzzyseg.data import cheng

    return [cheng.describe(path) for path in paths]


def _cached(
    paths: list[str], describe: Callable[[Sequence[str]], list[Header]], cache: Path | None
) -> list[Header]:
    # One record for all files: to match a new file with stored ones, their ids would have to be stored.
    if cache is None:
        return describe(paths)
    stamps = [(path, (status := os.stat(path)).st_size, status.st_mtime_ns) for path in paths]
    key = hashlib.sha256(json.dumps([_CACHE_VERSION, stamps]).encode()).hexdigest()[:24]
    record = cache / f"headers-{key}.json"
    if record.exists():
        return [Header(*fields) for fields in json.loads(record.read_bytes())]
    headers = describe(paths)
    write_text(record, json.dumps(headers))
    return headers


def group_series(paths: Sequence[str], headers: dict[str, Header]) -> list[tuple[str, ...]]:
    """Gather each series' slices in order. Other images stand alone, and what is no image is left out."""
    groups: dict[int | str, list[str]] = {}
    for path in paths:
        header = headers.get(path)
        if header is None or header.is_image:
            groups.setdefault((header and header.series) or path, []).append(path)
    return [
        tuple(sorted(group, key=lambda path: headers[path].rank) if len(group) > 1 else group)
        for group in groups.values()
    ]
