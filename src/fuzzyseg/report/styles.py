"""How methods are told apart: by colour, and by line and marker for those who cannot see the colour."""

from typing import NamedTuple

#: Okabe and Ito's palette, in an order whose first colours stand out on both white paper and dark scans.
COLOURS = ("#E69F00", "#56B4E9", "#009E73", "#CC79A7", "#D55E00", "#0072B2", "#F0E442", "#999999")
_DASHES = ((), (6, 3), (2, 2), (8, 2, 2, 2), (12, 3))
_MARKERS = "os^Dv<>"


class Style(NamedTuple):
    colour: str
    dashes: tuple[int, ...]
    marker: str


REFERENCE = Style("#FFFFFF", (1, 3), "")


def style_of(number: int) -> Style:
    return Style(
        COLOURS[number % len(COLOURS)], _DASHES[number % len(_DASHES)], _MARKERS[number % len(_MARKERS)]
    )
