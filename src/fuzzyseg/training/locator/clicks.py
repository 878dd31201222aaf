"""Simulate a person who points at a lesion, and then corrects the network's answer."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from fuzzyseg.stages.fields import Floats, Mask
from fuzzyseg.stages.learned.hints import Hints
from fuzzyseg.stages.raster import depth_inside
from fuzzyseg.training.locator.augment import Scan

#: The share of a batch that may be corrections.
CORRECTED = 0.1
MOST_CLICKS = 5


class Lesson(NamedTuple):
    view: Scan
    hints: Hints


class Clicker:
    """Gives batches. A correction shows a view of the last batch again, so it needs no further pass of the network."""

    def __init__(self, draw: Callable[[bool], Scan], rng: Generator, size: int, hinted: float) -> None:
        """``hinted`` is the share of new views that get a first hint."""
        self.draw, self.rng, self.size, self.hinted = draw, rng, size, hinted
        self.lessons: list[Lesson] = []

    def next_batch(self, logits: Floats | None = None) -> tuple[np.ndarray, Floats]:
        """Views with their masks, and the maps of their hints. ``logits`` answer the last batch."""
        answered = zip(self.lessons, () if logits is None else logits, strict=False)
        again = [lesson for pair in answered if (lesson := self._corrected(*pair))]
        self.lessons = again[: max(int(CORRECTED * self.size), 1)]
        while len(self.lessons) < self.size:
            hinted = self.rng.random() < self.hinted
            view = self.draw(hinted)
            self.lessons.append(Lesson(view, self._first_hint(view.mask > 127) if hinted else Hints()))
        self.lessons.reverse()  # New views are the first to be corrected.
        side = len(self.lessons[0].view.image)
        return np.array([one.view for one in self.lessons]), np.array(
            [one.hints.maps(side) for one in self.lessons]
        )

    def _first_hint(self, lesion: Mask) -> Hints:
        if not lesion.any():
            return Hints()
        if self.rng.random() < 0.75:
            return Hints([point_in(self.rng, lesion)])
        left, top, width, height = cv2.boundingRect(lesion.view(np.uint8))
        loose = self.rng.normal(0.04, 0.05, 4) * (-width, -height, width, height)
        return Hints(box=(np.array([left, top, left + width, top + height]) + loose) / len(lesion))

    def _corrected(self, lesson: Lesson, logits: Floats) -> Lesson | None:
        """Click into the thickest error."""
        (view, hints), clicks = lesson, len(lesson.hints.inside) + len(lesson.hints.outside)
        if not (hints.box is not None or clicks) or clicks >= MOST_CLICKS:
            return None
        found, lesion = cv2.resize(logits[0], view.mask.shape) > 0, view.mask > 127
        missed, stray = (depth_inside(error).max() for error in (lesion & ~found, found & ~lesion))
        if max(missed, stray) < 2.5:
            return None
        if missed > stray:
            return Lesson(view, hints._replace(inside=[*hints.inside, point_in(self.rng, lesion & ~found)]))
        return Lesson(view, hints._replace(outside=[*hints.outside, point_in(self.rng, found & ~lesion)]))


def point_in(rng: Generator, region: Mask, aims: tuple[float, ...] = (0.4, 0.7, 0.9)) -> list[float]:
    """People aim for the middle, some better than others. An aim is the least depth, as a share of the greatest."""
    depth = depth_inside(region)
    rows, columns = np.nonzero(depth >= depth.max() * rng.choice(aims))
    chosen = rng.integers(len(rows))
    return [(columns[chosen] + 0.5) / len(region), (rows[chosen] + 0.5) / len(region)]
