"""Open a locator, and have it look at a picture."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np

from fuzzyseg.errors import InputError
from fuzzyseg.stages.assisted.marks import Mark, points_of
from fuzzyseg.stages.fields import Box, Floats, Image
from fuzzyseg.stages.learned.fingerprint import decode
from fuzzyseg.stages.learned.hints import Hints
from fuzzyseg.stages.learned.onnx_model import open_session
from fuzzyseg.stages.learned.views import CLOSE_UP_LEAST, close_up_box, content_box, crop, resample
from fuzzyseg.stages.raster import Contour, blur, paint, signed_distance, trace

#: The first takes no hints, and has no partner.
FORMATS = ("fuzzyseg-locator-1", "fuzzyseg-locator-2")
#: The side of ``lesion_map``.
GRID = 256
#: The close-up's share in the lesion map, where it reaches; and its share where it alone knows of corrections.
CLOSE_UP_WEIGHT, CORRECTED_WEIGHT = 0.6, 0.9
#: The networks are too sure of themselves. Dividing their logits lets each look keep a say where they differ.
TEMPERATURE = 3


class Looker(Protocol):
    """One or more networks that map lesions in square views."""

    side: int
    networks: int
    close_up_least: float

    def logits(self, view: Image, hints: Hints, network: int) -> Floats: ...


class Locator:
    """An opened model file: a network, and perhaps a partner that is asked as well."""

    close_up_least = CLOSE_UP_LEAST

    def __init__(self, session: Any, model: str) -> None:
        self._session, self.facts = session, session.get_modelmeta().custom_metadata_map
        self._inputs = [given.name for given in session.get_inputs()]
        self.side: int = session.get_inputs()[0].shape[-1]
        self.networks = 1 + ("partner" in self._inputs)
        try:
            self.threshold, self.fingerprints = (
                float(self.facts["threshold"]),
                decode(self.facts["fingerprints"]),
            )
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{model}: the model's threshold or fingerprints are damaged: {error}"
            ) from error
        # Each further click asks for the same first look.
        self._remembered = functools.lru_cache(maxsize=16)(self._run)

    def logits(self, view: Image, hints: Hints | None = None, network: int = 0) -> Floats:
        """From a square view to lesion logits on a coarser grid."""
        return self._remembered(view.tobytes(), (hints or Hints()).maps(self.side).tobytes(), network)

    def confidence(self, lesion_map: Floats) -> float:
        """The map's peak. A model may ask for some width of it too, as small findings are more often false."""
        return min(float(blur(lesion_map, GRID * float(self.facts.get("support", 0))).max()), 1.0)

    def _run(self, view: bytes, hints: bytes, network: int) -> Floats:
        cells = int((len(hints) / 12) ** 0.5)
        inputs = {
            "view": np.frombuffer(view, np.uint8).reshape(1, 1, self.side, self.side).astype(np.float32),
            "hints": np.frombuffer(hints, np.float32).reshape(1, 3, cells, cells),
            "partner": np.array(bool(network)),
        }
        return self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0, 0]


def open_locator(model: str | Path) -> Locator:
    """Open a model file, or reuse it if it is open and has not changed since."""
    return _opened(open_session(model, *FORMATS), str(model))


_opened = functools.lru_cache(maxsize=8)(Locator)


def map_lesion(
    original: Image, locator: Looker, close_up: bool = True, marks: Sequence[Mark] = (), least: float = 0
) -> Floats:
    """Look at the whole scan, then closely at its strongest region or at what a person marked; blend the two.

    One network sees each view as it is and the other in a mirror. If the first network's map of the whole stays below
    ``least``, that is the answer. The first look takes only the first mark, so that a correction costs one look.
    """
    lesion_map, whole = np.zeros((GRID, GRID), np.float32), content_box(original)

    def blend(chance: Floats, box: Box, weight: float) -> None:
        part = crop(lesion_map, box_on_grid(box, original.shape, lesion_map.shape))
        part += weight * (cv2.resize(chance, part.shape[::-1]) - part)

    def look(box: Box, marks: Sequence[Mark], mirrored: bool, least: float = 0) -> Floats:
        view, chances = resample(crop(original, box), locator.side), list[Floats]()
        while len(chances) < locator.networks and not (chances and chances[0].max() < least):
            step = -1 if mirrored != bool(chances) else 1
            logits = locator.logits(view[:, ::step], Hints.of(marks, box, step < 0), len(chances))[:, ::step]
            chances.append(1 / (1 + np.exp(-np.clip(logits / TEMPERATURE, -30, 30))))
        return np.mean(chances, axis=0)

    if marks:  # A person may point into a margin that is too dark to count as content.
        corners = points_of(marks)
        whole = (
            *np.minimum(whole[:2], corners.min(0)).tolist(),
            *np.maximum(whole[2:], corners.max(0) + 1).tolist(),
        )
    first = look(whole, marks[:1] if close_up else marks, False, least)
    blend(first, whole, 1)
    if close_up and first.max() >= least:
        box = close_up_box(*_region_of_interest(first, whole, marks), whole, locator.close_up_least)
        blend(look(box, marks, True), box, CORRECTED_WEIGHT if len(marks) > 1 else CLOSE_UP_WEIGHT)
    return lesion_map


def _region_of_interest(chance: Floats, whole: Box, marks: Sequence[Mark]) -> tuple[Floats, Floats]:
    """The corner and extent, as shares of the whole view, of the strongest region or of all that was marked."""
    outlines = trace(chance >= chance.max() / 2)
    points = np.empty((0, 2), np.int32)
    if wanted := [mark for mark in marks if mark.kind != "outside"]:
        points = (points_of(wanted) - whole[:2]) * len(chance) // np.subtract(whole[2:], whole[:2])
        outlines = [one for one in outlines if signed_distance(one, tuple(points[0])) >= 0]
    held = np.concatenate([points, *sorted(outlines, key=lambda one: weight_of(chance, one))[-1:]])
    corner, extent = np.reshape(cv2.boundingRect(held.astype(np.int32)), (2, 2)) / len(chance)
    return corner, extent


def box_on_grid(box: Box, shape: tuple[int, ...], grid: tuple[int, ...]) -> Box:
    """Carry a box from an image to a map over it."""
    sides = zip(box, grid[::-1] * 2, shape[::-1] * 2, strict=True)
    left, top, right, bottom = (round(edge * count / side) for edge, count, side in sides)
    return left, top, right, bottom


def weight_of(chance: Floats, outline: Contour) -> float:
    """The sum of the map inside an outline."""
    left, top, width, height = cv2.boundingRect(outline)
    inside = paint([outline - np.array((left, top), np.int32)], (height, width))
    return float(crop(chance, (left, top, left + width, top + height)).sum(where=inside))
