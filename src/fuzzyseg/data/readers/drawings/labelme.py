"""labelme's JSON: a file for each picture, which it may also hold."""

import json
import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fuzzyseg.data.readers.drawings.shapes import (
    Drawing,
    Shape,
    Size,
    decoded,
    near,
    no_outline,
    pasted,
    stated_size,
)
from fuzzyseg.data.scan import Scan, reading
from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Mask

_ENCLOSE_NOTHING = ("line", "linestrip", "point", "points")


def drawings(document: dict[str, Any]) -> list[Drawing]:
    size, shapes = stated_size(document.get("imageHeight"), document.get("imageWidth")), []
    for shape in document["shapes"]:
        is_line = shape.get("shape_type") in _ENCLOSE_NOTHING
        shapes.append(Shape(str(shape["label"]), no_outline if is_line else partial(_paint, shape)))
    return [Drawing(document.get("imagePath") or "", size, shapes)]


def _paint(shape: dict[str, Any], size: Size) -> Mask:
    """With Pillow and with the outline, which gives the pixels of labelme's own export."""
    from PIL import Image, ImageDraw

    kind, points = shape.get("shape_type") or "polygon", near(shape["points"], size)
    if kind == "mask":
        patch = decoded("its mask", shape["mask"]).in_grey()[0] > 0
        left, top = points.min(axis=0).astype(int)
        return pasted(patch, left, top, size)
    pen = ImageDraw.Draw(picture := Image.new("L", size[::-1]))
    if kind == "circle":
        radius = math.dist(*points)
        pen.ellipse([*points[0] - radius, *points[0] + radius], fill=1, outline=1)
    elif kind == "rectangle":
        pen.rectangle([*points.min(axis=0), *points.max(axis=0)], fill=1, outline=1)
    else:
        pen.polygon(points.ravel().tolist(), fill=1, outline=1)
    return np.array(picture, bool)


def read_picture(path: str) -> Scan:
    with reading(path, "labelme's JSON"):
        document = json.loads(Path(path).read_bytes())
        if not isinstance(document, dict) or not document.get("imageData"):
            raise InputError(f"{path}: it holds no picture")
        return decoded(path, document["imageData"])
