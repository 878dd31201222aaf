"""Matplotlib, set up to write small SVG files that are the same at every run."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fuzzyseg.report.styles import Style

_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "fuzzyseg",
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#66707a",
    "legend.frameon": False,
    "legend.handlelength": 3.5,
    "lines.scale_dashes": False,
    "lines.markersize": 4,
}
_COLUMNS = 3


@contextmanager
def plotting() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        # The viewer draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def grid(count: int, width: float = 4.8, height: float = 3.0) -> tuple[Figure, list[Axes]]:
    """A figure of ``count`` panels, each of the given size in inches."""
    columns, rows = min(count, _COLUMNS), -(-count // _COLUMNS)
    figure = Figure((width * columns, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def line(style: Style) -> dict[str, Any]:
    return {"color": style.colour, "linestyle": (0, style.dashes) if style.dashes else "-"}


def add_legend(figure: Figure, styles: Mapping[str, Style]) -> None:
    """Below the panels, in room of its own."""
    handles = [Line2D([], [], marker=style.marker, **line(style)) for style in styles.values()]
    columns = max(1, int(figure.get_figwidth() / (0.8 + 0.07 * max(map(len, styles)))))
    figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(styles) // columns))
    figure.legend(handles, list(styles), loc="outside lower center", ncols=columns)


def thinned(count: int, most: int) -> np.ndarray:
    """At most so many positions, evenly spread from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def to_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return text.getvalue()
