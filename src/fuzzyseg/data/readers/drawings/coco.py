"""COCO's JSON: polygons or run lengths, for many pictures."""

from functools import partial
from typing import Any

import numpy as np

from fuzzyseg.data.readers.drawings.shapes import Drawing, Shape, Size, fill, from_runs, stated_size
from fuzzyseg.stages.fields import Mask


def drawings(document: dict[str, Any]) -> list[Drawing]:
    names = {category["id"]: str(category["name"]) for category in document.get("categories", ())}
    found = {}
    for image in document["images"]:
        size = stated_size(image.get("height"), image.get("width"))
        found[image["id"]] = Drawing(image["file_name"], size, [])
    for annotation in document["annotations"]:
        number, paint = annotation.get("category_id"), partial(_paint, annotation.get("segmentation"))
        found[annotation["image_id"]].shapes.append(Shape(names.get(number, ""), paint, number))
    return list(found.values())


def _paint(segmentation: Any, size: Size) -> Mask:
    from pycocotools import mask as coco

    if not segmentation:
        raise ValueError("an annotation has a box, but no outline")
    if isinstance(segmentation, list):
        return fill(segmentation if isinstance(segmentation[0], list) else [segmentation], size)
    if tuple(segmentation["size"]) != size:
        raise ValueError(f"a run-length mask has the size {segmentation['size']}, not {list(size)}")
    # The runs go down the columns.
    counts = segmentation["counts"]
    mask = from_runs(counts, size[::-1]).T if isinstance(counts, list) else coco.decode(segmentation)
    return np.ascontiguousarray(mask, bool)
