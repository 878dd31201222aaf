"""Tell the tools' files apart, and find a picture's shapes in them."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import takewhile
from pathlib import Path
from xml.etree import ElementTree

from fuzzyseg.data.listing.naming import fold
from fuzzyseg.data.placing import Canvas, Segment, check_fit
from fuzzyseg.data.readers.drawings import coco, cvat, label_studio, labelme
from fuzzyseg.data.readers.drawings.shapes import Drawing, Shape, no_outline
from fuzzyseg.data.scan import Header, reading, stamps, unsupported
from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Mask

MAX_BYTES = 2**29
_KIND = "annotations of labelme, COCO, CVAT or Label Studio"
_BACKGROUND = ("_background_", "__ignore__", "background")
# Label Studio puts eight digits before the name of an upload.
_UPLOADED = re.compile(r"^[0-9a-f]{8}-")


class ByName[Item]:
    """Finds what a tool's name for a picture stands for, though its folders and suffix may have changed since."""

    def __init__(self, named: Iterable[tuple[str, Item]]) -> None:
        self._known: dict[str, list[tuple[list[str], Item]]] = defaultdict(list)
        for name, item in named:
            self._known[_stem(parts := _parts(name))].append((parts, item))

    def nearest(self, name: str) -> list[Item]:
        """Those of the same stem whose paths end most alike."""
        parts = _parts(name)

        def likeness(other: Sequence[str]) -> tuple[int, bool]:
            folders = zip(parts[1:], other[1:], strict=False)
            return len(list(takewhile(lambda pair: pair[0] == pair[1], folders))), parts[0] == other[0]

        known = self._known.get(_stem(parts), [])
        best = max((likeness(other) for other, _ in known), default=None)
        return [item for other, item in known if likeness(other) == best]


def _parts(name: str) -> list[str]:
    return re.split(r"[/\\]", fold(name))[::-1]


def _stem(parts: Sequence[str]) -> str:
    return _UPLOADED.sub("", os.path.splitext(parts[0])[0])


@lru_cache(maxsize=4)
def _read(path: str, version: object) -> tuple[list[Drawing], ByName[Drawing], bool] | None:
    """A file's drawings, and whether it is labelme's. One file may serve thousands of pictures."""
    if os.path.getsize(path) > MAX_BYTES:
        raise InputError(f"{path}: it is past the limit of {MAX_BYTES:,} bytes")
    content, single = Path(path).read_bytes(), False
    if path.lower().endswith(".xml"):
        if (root := ElementTree.fromstring(content)).tag != "annotations":
            return None
        if root.find("track") is not None:
            raise unsupported(path, "CVAT's format for video")
        found = cvat.drawings(root)
    elif isinstance(document := json.loads(content), list):
        if not (found := label_studio.drawings([task for task in document if isinstance(task, dict)])):
            return None
    elif isinstance(document, dict) and "shapes" in document:
        found, single = labelme.drawings(document), True
    elif isinstance(document, dict) and {"images", "annotations"} <= document.keys():
        found = coco.drawings(document)
    else:
        return None
    return found, ByName((drawing.image, drawing) for drawing in found), single


def describe(path: str) -> Header:
    """Name the pictures that a file draws on."""
    try:
        with reading(path, _KIND):
            document = _read(path, stamps([path]))
    except InputError as error:
        return Header(skipped=str(error).removeprefix(f"{path}: "))
    if document is None:
        return Header(skipped="no image or mask")
    drawings, _, single = document
    tasks = {str(drawing.task): drawing.image for drawing in drawings if drawing.task is not None}
    own_picture = single and bool(re.search(rb'"imageData"\s*:\s*"[^"]', Path(path).read_bytes()))
    return Header(marks=[drawing.image for drawing in drawings], tasks=tasks, frames=int(own_picture))


def read_segments(path: str, image: str) -> list[Segment]:
    with reading(path, _KIND):
        if (document := _read(path, stamps([path]))) is None:
            raise InputError(f"{path}: it holds no {_KIND}")
    drawings, by_name, single = document
    if not single and not (drawings := by_name.nearest(image)):
        raise InputError(f"{path}: it does not list the image {os.path.basename(image)}")
    if len({drawing.image for drawing in drawings}) > 1:
        raise InputError(
            f"{path}: both {drawings[0].image} and {drawings[1].image} could be {os.path.basename(image)}"
        )
    return [
        Segment(
            shape.number,
            shape.name,
            partial(_draw, shape, drawing),
            "hole" if shape.name in _BACKGROUND else "lesion",
        )
        for drawing in drawings
        # Beside an outline, lines and points are calipers and the like. Alone, they must not pass for no lesion.
        for shape in [one for one in drawing.shapes if one.paint is not no_outline] or drawing.shapes
    ]


def _draw(shape: Shape, drawing: Drawing, canvas: Canvas) -> Mask:
    _, rows, columns = canvas.shape
    check_fit(canvas.path, (1, *(drawing.size or (rows, columns))), (1, rows, columns))
    try:
        return shape.paint((rows, columns))[None]
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise InputError(f"{canvas.path}: '{shape.name}' cannot be drawn ({error})") from None
