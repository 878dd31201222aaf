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
        packed: dict[str, Any]
        if isinstance(value, bytes):
            payload, packed = value, {"$array": None}
        elif isinstance(value, np.ndarray):
            flat = np.packbits(value) if value.dtype == bool else np.ascontiguousarray(value)
            payload, packed = flat.tobytes(), {"$array": [value.dtype.str, value.shape]}
        else:
            return value
        self._archive.writestr(zipfile.ZipInfo(f"{len(self.index)}/{name}"), payload)
        return packed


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
        """One field of one case, or None where the case has none. Arrays are read-only."""
        value = self.index[case].get(name)
        if not isinstance(value, dict):
            return value
        if "$tuple" in value:
            return tuple(value["$tuple"])
        if "$array" not in value:
            return value
        with self._guarded():
            payload = self._archive.read(f"{case}/{name}")
        if value["$array"] is None:
            return payload
        dtype, shape = value["$array"]
        if np.dtype(dtype) == bool:
            return (
                np.unpackbits(np.frombuffer(payload, np.uint8), count=math.prod(shape))
                .view(bool)
                .reshape(shape)
            )
        return np.frombuffer(payload, dtype).reshape(shape)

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
