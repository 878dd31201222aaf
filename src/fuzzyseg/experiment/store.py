"""The file that one stage writes for one shard: a zip of arrays, with an index of everything else.

Zip's checksums expose a damaged file, and a file appears under its name only when it is whole.
"""

import json
import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzyseg.data.atomic import replacing
from fuzzyseg.errors import InputError

_INDEX = "index.json"


class Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.index: list[dict[str, Any]] = []

    def add(self, record: Mapping[str, Any]) -> None:
        """Append one case's fields: arrays, bytes, and anything that JSON can hold."""
        self.index.append({name: self._pack(name, value) for name, value in record.items()})

    def _pack(self, name: str, value: Any) -> Any:
        if isinstance(value, tuple):
            return {"$tuple": value}
        if isinstance(value, bytes):
            payload, layout = value, None
        elif isinstance(value, np.ndarray):
            payload, layout = _flattened(value)
        else:
            return value
        self._archive.writestr(zipfile.ZipInfo(f"{len(self.index)}/{name}"), payload)
        return {"$array": layout}


def _flattened(array: NDArray) -> tuple[bytes, list[Any]]:
    """Masks and label images are mostly empty, so only the rows from the first to the last used one are kept."""
    first, stop = 0, len(array := np.atleast_1d(array))
    if array.ndim == 2 and array.itemsize == 1 and array.size:
        used = array.any(axis=1)
        first, stop = (int(used.argmax()), stop - int(used[::-1].argmax())) if used.any() else (0, 0)
    rows = array[first:stop]
    return (np.packbits(rows) if array.dtype == bool else rows).tobytes(), [
        array.dtype.str,
        array.shape,
        first,
        stop,
    ]


def _restored(payload: bytes, dtype: str, shape: list[int], first: int, stop: int) -> NDArray:
    kept = (stop - first, *shape[1:])
    if np.dtype(dtype) == bool:
        rows = np.unpackbits(np.frombuffer(payload, np.uint8), count=math.prod(kept)).view(bool).reshape(kept)
    else:
        rows = np.frombuffer(payload, dtype).reshape(kept)
    if len(rows) == shape[0]:
        return rows
    array = np.zeros(shape, dtype)
    array[first:stop] = rows
    return array


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        writer = Writer(archive)
        yield writer
        archive.writestr(
            zipfile.ZipInfo(_INDEX), json.dumps(writer.index, default=lambda value: value.tolist())
        )


class Reader:
    """Reads fields on demand. A damaged file is deleted, so that the next run makes it again."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._guarded():
            self._archive = zipfile.ZipFile(path)
            self.index: list[dict[str, Any]] = json.loads(self._archive.read(_INDEX))

    def get(self, case: int, name: str) -> Any:
        """One field of one case, or None where the case has none. Arrays may be read-only."""
        value = self.index[case].get(name)
        if not isinstance(value, dict):
            return value
        if "$tuple" in value:
            return tuple(value["$tuple"])
        if "$array" not in value:
            return value
        with self._guarded():
            payload = self._archive.read(f"{case}/{name}")
        return payload if value["$array"] is None else _restored(payload, *value["$array"])

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, KeyError, ValueError, EOFError, RuntimeError, OSError) as error:
            self._path.unlink(missing_ok=True)
            raise InputError(
                f"{self._path.absolute()}: this intermediate file was damaged ({error}) and is now removed; "
                "run the same command again to make it anew"
            ) from None
