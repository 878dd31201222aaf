"""Label Studio's JSON and JSON-MIN: a list of tasks, with shapes in percent of the picture."""

import re
from functools import partial
from typing import Any
from urllib.parse import unquote

import numpy as np

from fuzzyseg.data.readers.drawings.shapes import Drawing, Shape, Size, fill, oblong, oval, turned
from fuzzyseg.stages.fields import Mask

_KINDS = ("brushlabels", "polygonlabels", "ellipselabels", "rectanglelabels")
#: The name of a brush mask that was exported as PNG: its task, and its tag and label.
BRUSH_FILE = re.compile(r"task-(\d+)-annotation-\d+-by-(?:.*-(?:tag|labels?)-(.+)|.*-([^-]+))-\d+")
_PICTURE = re.compile(r"(?i).*\.(png|jpe?g|bmp|tiff?)(\?.*)?")


def drawings(tasks: list[dict[str, Any]]) -> list[Drawing]:
    """A task that nobody has finished has no drawing."""
    found = []
    for task in tasks:
        addresses = [value for value in task.get("data", task).values() if _PICTURE.fullmatch(str(value))]
        done = [one for one in task.get("annotations", ()) if not one.get("was_cancelled")]
        if not addresses or not (done or task.get("annotation_id")):
            continue
        values = [result | result["value"] for one in done for result in one["result"] if "value" in result]
        values = values or [one for value in task.values() if isinstance(value, list) for one in value]
        values = [one for one in values if isinstance(one, dict) and "original_height" in one]
        shapes = [
            Shape(str((one.get(kind) or [""])[0]), partial(_paint, one, kind))
            for one in values
            for kind in _KINDS
            if kind in one
        ]
        size = (values[0]["original_height"], values[0]["original_width"]) if values else None
        name = re.sub(r"(?<=\w)\?(?!d=).*", "", unquote(addresses[0]))
        found.append(Drawing(name.rpartition("?d=")[2], size, shapes, task.get("id")))
    return found


def _paint(value: dict[str, Any], kind: str, size: Size) -> Mask:
    if kind == "brushlabels":
        return _unpacked(bytes(value["rle"]), 4 * size[0] * size[1]).reshape(*size, 4)[..., 3] > 127
    down, across = np.divide(size, 100)
    if kind == "polygonlabels":
        return fill([np.multiply(value["points"], (across, down))], size)
    if kind == "ellipselabels":
        outline = oval(value["radiusX"] * across, value["radiusY"] * down)
    else:
        outline = oblong(value["width"] * across, value["height"] * down)
    return fill(
        [turned(outline, value.get("rotation", 0), complex(value["x"] * across, value["y"] * down))], size
    )


def _unpacked(packed: bytes, count: int) -> np.ndarray:
    """A stream of bits: the count, a value's width, four widths for lengths, and then repeated or literal runs."""
    bits, place = f"{int.from_bytes(packed):0{8 * len(packed)}b}", 0

    def take(width: int) -> int:
        nonlocal place
        place += width
        return int(bits[place - width : place], 2)

    if take(32) != count:
        raise ValueError("a brush mask has another size than its picture")
    width, length_widths = take(5) + 1, [take(4) + 1 for _ in range(4)]
    values, filled = np.zeros(count, np.uint8), 0
    while filled < count:
        repeated, length = take(1), take(length_widths[take(2)]) + 1
        values[filled : filled + length] = take(width) if repeated else [take(width) for _ in range(length)]
        filled += length
    return values
