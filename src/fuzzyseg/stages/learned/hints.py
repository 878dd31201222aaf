"""A person's clicks and box, as the maps that the locator reads beside a view."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fuzzyseg.stages.assisted.marks import Mark, points_of
from fuzzyseg.stages.fields import Box, Floats

#: The maps have a cell for so many pixels of the view, each way.
STRIDE = 4
#: A click's spread, as a share of the view.
_SPREAD = 0.035


class Hints(NamedTuple):
    """Points are x and y, and a box is left, top, right and bottom, all as shares of the view."""

    inside: Sequence[Sequence[float]] = ()
    outside: Sequence[Sequence[float]] = ()
    box: Sequence[float] | None = None

    @classmethod
    def of(cls, marks: Sequence[Mark], view: Box, mirrored: bool) -> Hints:
        """Marks in an image's pixels, for a view of this part of it."""

        def shares(kind: str) -> Floats:
            pixels = points_of(mark for mark in marks if mark.kind == kind) + 0.5
            placed = (pixels - view[:2]) / np.subtract(view[2:], view[:2])
            return placed * (-1, 1) + (1, 0) if mirrored else placed

        corners = shares("box")[-2:]
        box = np.sort(corners, axis=0).ravel().tolist() if len(corners) else None
        return cls(shares("inside").tolist(), shares("outside").tolist(), box)

    def maps(self, side: int) -> Floats:
        """One for each of the three, for a view of this side. They are 0 where there is no hint."""
        cells = side // STRIDE
        middles, maps = (np.arange(cells) + 0.5) / cells, np.zeros((3, cells, cells), np.float32)
        for layer, points in zip(maps, (self.inside, self.outside), strict=False):
            for x, y in points:
                down, across = (np.exp(-(((middles - at) / _SPREAD) ** 2) / 2) for at in (y, x))
                np.maximum(layer, np.outer(down, across), out=layer)
        if self.box is not None:
            left, top, right, bottom = self.box
            down, across = (
                np.clip(np.minimum(middles - start, stop - middles) * cells + 0.5, 0, 1)
                for start, stop in ((top, bottom), (left, right))
            )
            maps[2] = np.outer(down, across)
        return maps
