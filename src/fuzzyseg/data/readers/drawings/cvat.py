"""The XML of CVAT for images, version 1.1."""

from functools import partial
from xml.etree.ElementTree import Element

import numpy as np

from fuzzyseg.data.readers.drawings.shapes import (
    Drawing,
    Shape,
    Size,
    fill,
    from_runs,
    no_outline,
    oblong,
    oval,
    pasted,
    turned,
)
from fuzzyseg.stages.fields import Mask

_OUTLINES = ("polygon", "mask", "ellipse", "box")


def drawings(root: Element) -> list[Drawing]:
    found = []
    for image in root.iterfind("image"):
        drawn = sorted(image, key=lambda shape: int(shape.get("z_order", 0)))
        shapes = [
            Shape(shape.attrib["label"], partial(_paint, shape) if shape.tag in _OUTLINES else no_outline)
            for shape in drawn
            # A tag is on the whole picture.
            if shape.tag != "tag" and "label" in shape.attrib
        ]
        size = int(image.attrib["height"]), int(image.attrib["width"])
        found.append(Drawing(image.attrib["name"], size, shapes))
    return found


def _paint(shape: Element, size: Size) -> Mask:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    degrees = float(shape.get("rotation", 0))
    if shape.tag == "polygon":
        return fill([np.array(shape.attrib["points"].replace(";", ",").split(","), float)], size)
    if shape.tag == "ellipse":
        return fill([turned(oval(*numbers("rx", "ry")), degrees, complex(*numbers("cx", "cy")))], size)
    if shape.tag == "box":
        left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
        half = complex(right - left, bottom - top) / 2
        return fill(
            [turned(oblong(right - left, bottom - top) - half, degrees, complex(left, top) + half)], size
        )
    x, y, width, height = map(int, numbers("left", "top", "width", "height"))
    if width > size[1] + 1 or height > size[0] + 1:
        raise ValueError("a mask is larger than its picture")
    return pasted(from_runs(list(map(int, shape.attrib["rle"].split(","))), (height, width)), x, y, size)
