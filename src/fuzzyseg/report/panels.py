"""Lay out pictures of one case as an SVG figure."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fuzzyseg.data.png import encode_png
from fuzzyseg.report.packs import data_address
from fuzzyseg.report.pictures import jpeg_address
from fuzzyseg.report.styles import REFERENCE, Style, style_of
from fuzzyseg.report.templating import fill
from fuzzyseg.stages.fields import Image, Mask
from fuzzyseg.stages.raster import Window, dilate, polygons, shrink, window_around

#: A panel's width in the figure's units, and the most pixels along its picture.
WIDTH, PIXELS = 250, 500


class Panel(NamedTuple):
    title: str
    address: str
    outlines: Sequence[tuple[str, Style]] = ()


@dataclass(frozen=True)
class Canvas:
    original: Image
    reference: Mask | None
    #: Printed under every figure, so that a saved file still says what it shows.
    footer: str

    def around(self, masks: Sequence[Mask]) -> tuple[Canvas, Window]:
        """A closer view that holds the masks and the reference, and the window that cuts it out."""
        held = np.any([*masks, *([] if self.reference is None else [self.reference])], axis=0)
        window = window_around(held if held.any() else ~held, max(held.shape) // 16)
        reference = None if self.reference is None else self.reference[window]
        return Canvas(self.original[window], reference, self.footer), window

    def picture(self, title: str, pixels: Image) -> Panel:
        return Panel(title, jpeg_address(shrink(pixels, PIXELS)))

    def edge_map(self, title: str, edges: Mask) -> Panel:
        """Black on white, as edge maps are printed."""
        # Lines of one pixel would fade as a large image is reduced.
        bold = dilate(edges, max(edges.shape) // PIXELS)
        pixels = shrink(np.where(bold, np.uint8(0), np.uint8(255)), PIXELS)
        return Panel(title, data_address("png", encode_png(pixels)))

    def outlined(self, title: str, mask: Mask) -> Panel:
        """The mask on the original, with the reference."""
        masks = [(mask, style_of(0)), *([] if self.reference is None else [(self.reference, REFERENCE)])]
        outlines = [(self._path(mask), style) for mask, style in masks]
        title += "" if mask.any() else " (none found)"
        return self.picture(title, self.original)._replace(outlines=outlines)

    def _path(self, mask: Mask) -> str:
        return "".join(f"M{' '.join(map(str, polygon))}Z" for polygon in polygons(mask))

    def draw(self, panels: Sequence[Panel], columns: int) -> str:
        rows, across = self.original.shape
        titles = [textwrap.wrap(panel.title, 36) for panel in panels]
        return fill(
            "panels.svg",
            panels=list(zip(panels, titles, strict=True)),
            columns=min(columns, len(panels)),
            lines=max(map(len, titles)),
            width=WIDTH,
            height=round(WIDTH * np.clip(rows / across, 0.6, 1.3)),
            shape=(rows, across),
            footer=self.footer,
        )
