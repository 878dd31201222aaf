"""Matplotlib, set up to write small SVG files that are the same at every run."""

import io
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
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
    "legend.handlelength": 3.0,
    "axes.titley": 1.0,
    "lines.scale_dashes": False,
    "lines.markersize": 4,
}
_COLUMNS = 3
#: A generous width of a letter, in inches.
_LETTER = 0.075


class Chart(Figure):
    """It shows itself in Jupyter, which a figure that pyplot did not make may not."""

    def _repr_svg_(self) -> str:
        with plotting():
            return to_svg(self)


@contextmanager
def plotting() -> Iterator[None]:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        # The viewer draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def grid(
    count: int, width: float, height: float, *, legend: Mapping[str, Artist] = {}, names: Sequence[str] = ()
) -> tuple[Figure, list[Axes]]:
    """``count`` panels of a size in inches, with room for ``names`` on their left and the legend below.

    The margins are reckoned here, as Matplotlib's own layout would draw everything twice.
    """
    left = max(0.7, 0.25 + _LETTER * _longest(names))
    columns, rows = min(count, _COLUMNS), -(-count // _COLUMNS)
    across, down = left + width + 0.2, 0.3 + height + 0.5
    key_width = 0.75 + _LETTER * _longest(legend)
    whole_width = max(columns * across, key_width)
    keys_across = int(whole_width / key_width)
    whole_height = rows * down + 0.24 * -(-len(legend) // keys_across)
    figure = Chart((whole_width, whole_height))
    for number in range(count):
        row, column = divmod(number, columns)
        inches = column * across + left, whole_height - (row + 1) * down + 0.5, width, height
        figure.add_axes(tuple(np.divide(inches, [whole_width, whole_height] * 2)))
    if legend:
        figure.legend(list(legend.values()), list(legend), loc="lower center", ncols=keys_across, borderpad=0)
    return figure, figure.axes


def _longest(texts: Iterable[str]) -> int:
    return max((len(words) for text in texts for words in text.splitlines()), default=0)


def line(style: Style) -> dict[str, Any]:
    return {"color": style.colour, "linestyle": (0, style.dashes) if style.dashes else "-"}


def key(style: Style) -> Artist:
    return Line2D([], [], marker=style.marker, **line(style))


def thinned(count: int, most: int) -> np.ndarray:
    """At most so many positions, evenly spread from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def to_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return text.getvalue()
