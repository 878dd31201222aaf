"""The file that one stage writes for one shard: its arrays, a JSON index in pages, their list, and a footer.

Each part has a checksum, and a file appears under its name only when it is whole. Zip would do the same,
but its cost for each member is a tenth of a whole run.
"""

import json
import math
import os
import struct
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import cv2
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from fuzzyseg.errors import InputError
from fuzzyseg.storage.atomic import replacing
from fuzzyseg.storage.versions import Versions, library_versions, merged_versions

#: The offset, length and checksum of the list of pages, as for every other part.
_FOOTER = struct.Struct("<QQQ")
#: The cases on a page of the index. A shard of volumes has too many slices to hold all their records.
_PAGE = 256

Record = dict[str, Any]


class Writer:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, 0
        self._count, self._page, self._pages = 0, list[Record](), list[tuple[int, int, int]]()

    def add(self, record: Mapping[str, Any]) -> None:
        """Append one case's fields: arrays, bytes, and anything that JSON can hold."""
        if len(self._page) == _PAGE:
            self._turn_page()
        self._page.append({name: self._packed(value) for name, value in record.items()})

    def finish(self, versions: Versions) -> None:
        self._turn_page()
        contents = {"count": self._count, "pages": self._pages, "versions": versions}
        self._file.write(_FOOTER.pack(*self._append(json.dumps(contents).encode())))

    def _turn_page(self) -> None:
        text = json.dumps(self._page, default=lambda value: value.tolist(), separators=(",", ":"))
        self._pages.append(self._append(text.encode()))
        self._count += len(self._page)
        self._page = []

    def _append(self, payload: bytes) -> tuple[int, int, int]:
        self._size += self._file.write(payload)
        return self._size - len(payload), len(payload), xxh3_64_intdigest(payload)

    def _packed(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return {"$tuple": value}
        if isinstance(value, bytes):
            return {"$part": self._append(value)}
        if not isinstance(value, np.ndarray):
            return value
        box = _used_box(value)
        kept = value if box is None else value[box[0] : box[1], box[2] : box[3]]
        payload = (np.packbits(kept) if value.dtype == bool else kept).tobytes()
        return {"$part": self._append(payload), "array": [value.dtype.str, value.shape, box]}


def _used_box(array: NDArray) -> list[int] | None:
    """Masks and label images are mostly empty, so only the box around what is not zero is kept."""
    if array.ndim != 2 or array.itemsize != 1 or not array.size or array[0].any():
        return None
    left, top, width, height = cv2.boundingRect(array.view(np.uint8))
    return [top, top + height, left, left + width]


def _restored(payload: bytes, dtype: str, shape: list[int], box: list[int] | None) -> NDArray:
    size = shape if box is None else [box[1] - box[0], box[3] - box[2]]
    if np.dtype(dtype) == bool:
        kept = np.unpackbits(np.frombuffer(payload, np.uint8), count=math.prod(size)).view(bool)
    else:
        kept = np.frombuffer(payload, dtype)
    if box is None:
        return kept.reshape(shape)
    array = np.zeros(shape, dtype)
    array[box[0] : box[1], box[2] : box[3]] = kept.reshape(size)
    return array


@contextmanager
def writing(path: Path, earlier: Iterable[Versions] = ()) -> Iterator[Writer]:
    """The file notes this process's versions, or else the ``earlier`` ones of the files that it sums up."""
    with replacing(path) as partial, partial.open("wb") as file:
        writer = Writer(file)
        yield writer
        writer.finish(merged_versions(earlier) or library_versions())


class _Parts:
    """A damaged file is deleted, so that the next run makes it again."""

    def __init__(self, path: Path) -> None:
        self._path, self._file = path, path.open("rb")

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def last(self) -> bytes:
        size = os.fstat(self._file.fileno()).st_size
        self._file.seek(max(size - _FOOTER.size, 0))
        offset, length, checksum = _FOOTER.unpack(self._file.read().ljust(_FOOTER.size))
        if not length or offset + length + _FOOTER.size != size:
            self._discard()
        return self.read(offset, length, checksum)

    def read(self, offset: int, length: int, checksum: int) -> bytes:
        self._file.seek(offset)
        if xxh3_64_intdigest(payload := self._file.read(length)) != checksum:
            self._discard()
        return payload

    def _discard(self) -> NoReturn:
        self._path.unlink(missing_ok=True)
        raise InputError(
            f"{self._path.absolute()}: this intermediate file was damaged and is now removed; "
            "run the same command again to make it anew"
        )


class Index:
    """Each case's record, in which an array is only a pointer."""

    def __init__(self, parts: _Parts, count: int, pages: list[list[int]]) -> None:
        self._count, self._numbers = count, range(len(pages))
        # A volume's slices may lie on neighbouring pages.
        self._page = lru_cache(maxsize=3)(lambda number: json.loads(parts.read(*pages[number])))

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, case: int) -> Record:
        return self._page(case // _PAGE)[case % _PAGE]

    def __iter__(self) -> Iterator[Record]:
        return chain.from_iterable(self.pages())

    def pages(self) -> Iterator[list[Record]]:
        return map(self._page, self._numbers)


class Reader:
    """Reads fields on demand."""

    def __init__(self, path: Path) -> None:
        self._parts = _Parts(path)
        contents = json.loads(self._parts.last())
        self.index = Index(self._parts, contents["count"], contents["pages"])
        self.versions: Versions = contents["versions"]

    def get(self, case: int, name: str) -> Any:
        """One field of one case, or None where the case has none. Arrays may be read-only."""
        value = self.index[case].get(name)
        if not isinstance(value, dict):
            return value
        if "$part" in value:
            payload = self._parts.read(*value["$part"])
            return _restored(payload, *value["array"]) if "array" in value else payload
        return tuple(value["$tuple"]) if "$tuple" in value else value

    def fields(self, case: int) -> dict[str, Any]:
        return {name: self.get(case, name) for name in self.index[case]}
