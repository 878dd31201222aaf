"""Label Studio's JSON and JSON-MIN: a list of tasks, with shapes in percent of the picture."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any
from urllib.parse import unquote

import numpy as np

from fuzzyseg.data.readers.drawings.shapes import (
    Drawing,
    Shape,
    Size,
    decoded,
    fill,
    no_outline,
    oblong,
    oval,
    stated_size,
    turned,
)
from fuzzyseg.stages.fields import Mask

#: A region's kind is told by these fields, as its tag may be `Polygon`, `PolygonLabels` or `Labels`.
_GEOMETRY = ("rle", "imageDataURL", "points", "vertices", "x", "y", "width", "height", "radiusX", "radiusY")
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
        results = [[one | one["value"] for one in own["result"] if "value" in one] for own in done]
        regions = [region for own in results or [_brief_results(task)] for region in _regions(own)]
        first = regions[0] if regions else {}
        size = stated_size(first.get("original_height"), first.get("original_width"))
        name = re.sub(r"(?<=\w)\?(?!d=).*", "", unquote(addresses[0]))
        found.append(Drawing(name.rpartition("?d=")[2], size, list(_shapes(regions)), task.get("id")))
    return found


def _brief_results(task: dict[str, Any]) -> list[dict[str, Any]]:
    """JSON-MIN has a list for each tag, among the task's own data."""
    listed = (one for value in task.values() if isinstance(value, list) for one in value)
    return [one for one in listed if isinstance(one, dict) and "original_height" in one]


def _regions(results: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """A region has a result for each tag that describes it. These share an id, or in JSON-MIN their geometry."""
    joined: dict[str, dict[str, Any]] = {}
    for one in results:
        known = joined.setdefault(one.get("id") or str([one.get(key) for key in _GEOMETRY]), {})
        known |= one | {"names": [*known.get("names", ()), *_names(one)]}
    return (one for one in joined.values() if one["names"] or not one.keys().isdisjoint(_GEOMETRY))


def _names(value: dict[str, Any]) -> list[str]:
    return [str(name) for key in value if key.endswith("labels") for name in value[key] or ()]


def _shapes(regions: list[dict[str, Any]]) -> Iterator[Shape]:
    for region in regions:
        is_point = "x" in region and region.keys().isdisjoint(("height", "radiusX"))
        is_line = "vertices" in region and not region.get("closed")
        for name in dict.fromkeys(region["names"] or [""]):
            yield Shape(name, no_outline if is_point or is_line else partial(_paint, region))


def _paint(value: dict[str, Any], size: Size) -> Mask:
    if "rle" in value:
        return _unpacked(bytes(value["rle"]), 4 * size[0] * size[1]).reshape(*size, 4)[..., 3] > 127
    if "imageDataURL" in value:
        pixels = decoded("its bitmask", value["imageDataURL"].rpartition(",")[2]).values[0]
        if pixels.shape != (*size, 4):
            raise ValueError("a bitmask is not a transparent layer of its picture's size")
        return pixels[..., 3] > 127
    down, across = np.divide(size, 100)
    if "points" in value or "vertices" in value:
        return fill([np.multiply(value.get("points") or _corners(value["vertices"]), (across, down))], size)
    if "radiusX" in value:
        outline = oval(value["radiusX"] * across, value["radiusY"] * down)
    elif "height" in value:
        outline = oblong(value["width"] * across, value["height"] * down)
    else:
        raise ValueError("fuzzyseg does not read this kind of region; draw it as a polygon or with a brush")
    return fill(
        [turned(outline, value.get("rotation", 0), complex(value["x"] * across, value["y"] * down))], size
    )


def _corners(vertices: list[dict[str, Any]]) -> list[tuple[float, float]]:
    in_turn = all(one.get("prevPointId") == before.get("id") for before, one in pairwise(vertices))
    if not in_turn or any(one.get("isBezier") for one in vertices):
        raise ValueError("a vector has curves or branches; draw it as a polygon or with a brush")
    return [(one["x"], one["y"]) for one in vertices]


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
