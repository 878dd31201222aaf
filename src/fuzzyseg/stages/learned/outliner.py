"""A network that knows only one task: to outline the lesion in ultrasound whose middle was clicked."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from fuzzyseg.stages.assisted.marks import Mark
from fuzzyseg.stages.fields import Floats, Image
from fuzzyseg.stages.learned.hints import Hints
from fuzzyseg.stages.learned.locator import Locator, map_lesion
from fuzzyseg.stages.learned.onnx_model import open_session

FORMAT = "fuzzyseg-outliner-1"
#: The side of its views, and the least share of the whole view that its close-up spans.
SIDE, CLOSE_UP_LEAST = 192, 0.25
#: Its share in the lesion map. On a new organ it tends to take in too much, so it is trusted more where it trims
#: the map, until there are corrections, of which it knows nothing.
SHARE, TRIMMING_SHARE = 0.3, 0.7


class Outliner:
    side, networks, close_up_least = SIDE, 1, CLOSE_UP_LEAST

    def __init__(self, session: Any) -> None:
        self._session = session
        # Each further click asks for the same two looks.
        self._remembered = functools.lru_cache(maxsize=16)(self._run)

    def logits(self, view: Image, hints: Hints, network: int) -> Floats:
        return self._remembered(view.tobytes(), *hints.inside[0])

    def _run(self, view: bytes, x: float, y: float) -> Floats:
        greys = np.frombuffer(view, np.uint8).reshape(1, 1, SIDE, SIDE).astype(np.float32)
        return self._session.run(None, {"view": greys, "click": np.array([[[x, y]]], np.float32)})[0][0, 0]


_opened = functools.lru_cache(maxsize=2)(Outliner)


def map_marked(
    original: Image, marks: Sequence[Mark], locator: Locator, outliner: str | None, close_up: bool
) -> Floats:
    """The locator's map, blended with the outliner's where the first mark is a click into a lesion.

    A user's own locator gets no such help, as it knows its organ better.
    """
    lesion_map = map_lesion(original, locator, close_up, marks)
    if outliner and marks and marks[0].kind == "inside" and locator.facts.get("made_for") == "ultrasound":
        change = (
            map_lesion(original, _opened(open_session(outliner, FORMAT)), close_up, marks[:1]) - lesion_map
        )
        lesion_map += np.where((change < 0) & (len(marks) == 1), TRIMMING_SHARE, SHARE) * change
    return lesion_map
