"""Apply a stage to each view of a split screen by itself, and put the results together on the whole picture.

What a stage wrote for one view is also kept as ``field/number``, for the later stages of that view.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from fuzzyseg.errors import InputError
from fuzzyseg.stages.assisted.marks import as_marks, points_of, seed_of
from fuzzyseg.stages.fields import Box, View
from fuzzyseg.stages.learned.locator import GRID, box_on_grid
from fuzzyseg.stages.learned.views import crop
from fuzzyseg.stages.measure import LAST_LABEL
from fuzzyseg.stages.raster import count_greys

Fields = dict[str, Any]

_ON_GRID = ("image", "original", "area", "mask", "labels", "flow", "colour_box")
_POINTS = ("long_caliper", "short_caliper", "origin", "end", "path")


def by_view(apply: Callable[[Fields], Fields], fields: Mapping[str, Any]) -> Fields:
    views: Sequence[View] = fields["views"]
    each = [_of_view(fields, number, view) for number, view in enumerate(views, 1)]
    if fields.get("seed") and not any(own["seed"] for own in each):
        raise InputError(f"the seed {fields['seed']} lies in none of the picture's views")
    parts, boxes = [apply(own) for own in each], [box for box, _ in views]
    written = dict(parts[0])
    if "lesions" in written:
        written |= _numbered(parts, boxes)
    for name in parts[0]:
        values = [part[name] for part in parts]
        if name in _ON_GRID:
            written[name] = (
                fields["image"].copy() if name == "image" else np.zeros(fields["shape"], values[0].dtype)
            )
            for box, value in zip(boxes, values, strict=True):
                crop(written[name], box)[:] = value
            continue
        written |= {f"{name}/{number}": value for number, value in enumerate(values, 1)}
        if name in ("confidence", "found", "seen"):
            written[name] = max(values)
        elif name == "unsuitable":
            written[name] = min(values)
        elif name == "lesion_map":
            written[name] = np.zeros((GRID, GRID), np.float32)
            for box, value in zip(boxes, values, strict=True):
                part = crop(written[name], box_on_grid(box, fields["shape"], (GRID, GRID)))
                part[:] = cv2.resize(value, part.shape[::-1])
    return written


def _of_view(fields: Mapping[str, Any], number: int, view: View) -> Fields:
    (left, top, right, bottom), spacing = view
    own = {name: fields.get(f"{name}/{number}", value) for name, value in fields.items()}
    for name in _ON_GRID:
        if own.get(name) is not None:
            own[name] = np.ascontiguousarray(crop(own[name], view[0]))
    if "histogram" in own and f"histogram/{number}" not in fields:
        own["histogram"] = count_greys(own["original"])
    marks = [
        mark._replace(at=tuple((points - (left, top)).ravel().tolist()))
        for mark in as_marks(own.get("marks"), own.get("seed"))
        if ((points := points_of([mark])) >= (left, top)).all() and (points < (right, bottom)).all()
    ]
    return own | {
        "shape": (bottom - top, right - left),
        "spacing": spacing and tuple(spacing),
        "seed": seed_of(marks),
        "marks": marks,
        **dict.fromkeys(("views", "region", "fingerprint")),
    }


def _numbered(parts: Sequence[Fields], boxes: Sequence[Box]) -> Fields:
    """Number the lesions through all views, from that of the largest. Each view has its own main lesion."""
    lesions: list[Fields] = []
    order = sorted(
        range(len(parts)), key=lambda n: -max((one["area_px"] for one in parts[n]["lesions"]), default=0)
    )
    for index in order:
        part, before, corner = parts[index], len(lesions), boxes[index][:2]
        if (labels := part.get("labels")) is not None:
            part["labels"] = np.minimum(labels.astype(int) + before, LAST_LABEL).astype(np.uint8) * (
                labels > 0
            )
        for lesion in part["lesions"]:
            lesions.append(
                _moved(lesion, corner)
                | {"label": min(lesion["label"] + before, LAST_LABEL), "view": index + 1}
                | {
                    "centroid_x": lesion["centroid_x"] + corner[0],
                    "centroid_y": lesion["centroid_y"] + corner[1],
                }
            )
        if part.get("pedicle") and part["lesions"]:
            lesions[before]["pedicle"] = _moved(part["pedicle"], corner)
    return {"lesions": lesions, "pedicle": lesions[0].get("pedicle") if lesions else parts[0].get("pedicle")}


def _moved(record: Fields, corner: Sequence[int]) -> Fields:
    return record | {name: np.add(record[name], corner).tolist() for name in _POINTS if record.get(name)}
