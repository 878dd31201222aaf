"""Arrange a table for readers: plain headings, nothing empty, and in parts that fit a page."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from fuzzyseg.evaluation.formats import Shown
from fuzzyseg.evaluation.headings import heading_of, title_of
from fuzzyseg.evaluation.papers import PUBLISHED

#: Said once, in the caption, where they are the same in every row.
_NOTED = ("dataset", "unreadable", "synthetic", "assisted", "hd95_unit")
#: Those that say which row is which, and those whose cells are names of ours.
_KEYS = ("dataset", "method", "versus", "measure", "size", "clicks", "sweep", "reader", "other_reader")
_CODED = ("measure", "size")
_FIGURE = re.compile(r"-?\d[\d.e+-]*( \(.*\))?|undefined|yes|no|partly|")
#: Widths are in points, for type of 8 points: the gap between columns, and the most for a name and for a sentence.
GAP, _WIDEST_NAME, _WIDEST_PROSE = 8, 88, 235


class Column(NamedTuple):
    heading: str
    cells: list[str]
    #: Whether it says which row is which, holds numbers, and holds a paper's figures.
    key: bool
    figures: bool
    published: bool
    #: Whether it names a dataset or a part of one, whose rows follow each other.
    group: bool

    @property
    def width(self) -> float:
        """An interval stands below its figure, and headings and long names wrap."""
        lines = [line for cell in self.cells for line in (split_figure(cell) if self.figures else [cell])]
        # A minus sign is as wide as a plus, and twice a hyphen.
        longest = max(text_width(line.replace("-", "+") if self.figures else line) for line in lines)
        widest = _WIDEST_PROSE if self.heading == "Answer" else _WIDEST_NAME
        heading = max(text_width(self.heading) / 2.5, *map(text_width, self.heading.split()))
        return min(max(longest, heading) + 1, widest) + self.figures * _padding(self.cells)


def is_empty(cells: Iterable[str]) -> bool:
    return set(cells) <= {"", "undefined"}


def text_width(text: str) -> float:
    """In Computer Modern, and rather too much than too little."""
    return sum(
        2.9 if letter in " .,:;il'-" else 3.4 if letter in "()[]fjrst" else 8.8 if letter in "MW@%" else
        7.1 if letter in "mw=<>+&#" or letter.isupper() or not letter.isascii() else 4.3 if letter.isdigit() else 4.7
        for letter in text
    )  # fmt: skip


def split_figure(cell: str) -> tuple[str, str]:
    """A figure, and its interval in brackets or nothing."""
    value, bracket, interval = cell.partition(" (")
    return value, bracket.strip() + interval


def tail_of(cell: str) -> str:
    """What follows a figure's whole part."""
    return re.sub(r"^(-?\d+|[a-z]+)", "", split_figure(cell)[0])


def _padding(cells: list[str]) -> float:
    tails = [text_width(tail_of(cell)) for cell in cells if cell]
    return max(tails) - min(tails)


@dataclass(frozen=True)
class Printed:
    name: str
    title: str
    caption: str
    columns: list[Column]
    #: For each row, whether it holds a paper's figures.
    published: list[bool]

    def rows_of(self, part: list[Column]) -> list[int]:
        """Those that are not empty in this part."""
        rows = range(len(self.published))
        return [row for row in rows if not is_empty(one.cells[row] for one in part if not one.key)] or list(
            rows
        )

    def parts(self, width: float, columns: list[Column] | None = None) -> list[list[Column]]:
        """As few tables as fit this width. Each repeats the columns that say which row is which."""
        columns = self.columns if columns is None else columns
        keys, others = ([one for one in columns if one.key == key] for key in (True, False))
        room, parts = width - sum(one.width + GAP for one in keys), [list[Column]()]
        for column in others:
            if parts[-1] and sum(one.width + GAP for one in (*parts[-1], column)) > room:
                parts.append([])
            parts[-1].append(column)
        return [keys + part for part in parts]


def arranged(name: str, table: Shown, methods: Collection[str] = ()) -> Printed:
    """``methods`` keep their names where they head a column."""
    leading = takewhile(lambda name: name in _KEYS or name.startswith("by_"), table.header)
    count = sum(name not in methods for name in leading)
    keys = [number < count for number in range(len(table.header))]
    rows = [row for row in table.rows if not is_empty(row[count:])] or table.rows
    published = [PUBLISHED in row[0] for row in rows]
    columns, notes, undefined = [], [], []
    for key, (heading, *cells) in zip(keys, zip(table.header, *rows, strict=True), strict=True):
        is_name = heading in methods or PUBLISHED in heading
        words = heading if is_name else heading_of(heading)
        own = {cell for cell, theirs in zip(cells, published, strict=True) if cell and not theirs}
        if is_empty(cells):
            undefined += [words] * any(cells)
        elif heading in _NOTED and not is_name and len(own) == 1:
            notes.append(f"{words}: {own.pop()}.")
        else:
            figures = all(map(_FIGURE.fullmatch, cells)) and any(map(str.isdigit, "".join(cells)))
            figures &= not key or heading == "clicks"
            cells = cells if is_name else _worded(heading, cells, published)
            group = key and (heading == "dataset" or heading.startswith("by_"))
            columns.append(Column(words, cells, key, figures, PUBLISHED in heading, group))
    notes += [f"Left out, as undefined here: {', '.join(undefined)}."] * bool(undefined)
    if any(published) or any(column.published for column in columns):
        notes.append("Published figures are from other images, and so are not directly comparable.")
    return Printed(name, title_of(name), " ".join([table.caption, *notes]), columns, published)


def _worded(heading: str, cells: list[str], published: list[bool]) -> list[str]:
    if heading in _CODED:
        return [cell and heading_of(cell) for cell in cells]
    if heading == "method":
        unmarked = (theirs and PUBLISHED not in cell for cell, theirs in zip(cells, published, strict=True))
        return [f"{cell} ({PUBLISHED})" if add else cell for cell, add in zip(cells, unmarked, strict=True)]
    return [cell.removeprefix(PUBLISHED) for cell in cells] if heading == "dataset" else cells


def to_markdown(table: Printed) -> str:
    def line(cells: Collection[str]) -> str:
        return f"| {' | '.join(map(markdown_text, cells))} |"

    rule = "|" + "".join("--:|" if column.figures else "---|" for column in table.columns)
    heading, *rows = map(
        line, zip(*((column.heading, *column.cells) for column in table.columns), strict=True)
    )
    return "\n".join(
        [f"**{markdown_text(table.title)}.** {markdown_text(table.caption)}", "", heading, rule, *rows, ""]
    )


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&!~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
