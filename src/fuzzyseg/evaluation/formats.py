"""A table as CSV for programs, and as Markdown and LaTeX for readers."""

import math
import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fuzzyseg.data.listing.cells import csv_text

#: Columns that readers are spared where they hold only this.
_UNREMARKABLE = {
    "failed": 0,
    "missing": 0,
    "unsuitable": 0,
    "seen": 0,
    "set_aside": 0,
    "awaiting": 0,
    "unlabelled": 0,
    "assisted": "no",
    "synthetic": "no",
}
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",
    "*": "{*}",
}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"} | {c: f"\\{c}" for c in "&%$#_{}"}


@dataclass(frozen=True)
class Shown:
    """A table as text, with each interval beside its figure."""

    caption: str
    header: list[str]
    rows: list[list[str]]


def to_csv(frame: pd.DataFrame) -> str:
    return csv_text({str(name): column.tolist() for name, column in frame.items()})


def show(frame: pd.DataFrame, caption: str) -> Shown:
    header, columns = [], []
    for name, column in frame.items():
        idle_column = name in _UNREMARKABLE and column.dropna().eq(_UNREMARKABLE[name]).all()
        if re.sub("_(low|high)$", "", name) in frame.columns.drop(name) or idle_column:
            continue
        if f"{name}_low" in frame:
            if column.isna().all() and name in ("auc", "fom", "precision", "f"):
                continue
            columns.append(
                [
                    _interval(*cells)
                    for cells in zip(column, frame[f"{name}_low"], frame[f"{name}_high"], strict=True)
                ]
            )
        elif column.notna().any():
            columns.append([number_text(cell) for cell in column])
        else:
            continue
        header.append(name)
    return Shown(caption, header, [list(row) for row in zip(*columns, strict=True)])


def show_across(frame: pd.DataFrame, caption: str, keys: list[str]) -> Shown:
    """The same for a table that has a row for each ``measure`` and a column for each method."""
    methods = list(frame.columns.drop([*keys, "measure"]))
    rows = []
    for values, block in frame.groupby(keys, sort=False):
        turned = show(block.set_index("measure")[methods].T.infer_objects(), caption)
        for measure, *cells in zip(turned.header, *turned.rows, strict=True):
            shown = (
                cell if block[method].notna().any() else ""
                for method, cell in zip(methods, cells, strict=True)
            )
            rows.append([*map(str, values), measure, *shown])
    return Shown(caption, [*keys, "measure", *methods], rows)


def number_text(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if value % 1 == 0 or abs(value) >= 1000 else f"{value:.3g}"
    return str(value)


def _interval(value: float, low: float, high: float) -> str:
    if math.isnan(value):
        return "undefined"
    digits = 3 if abs(value) <= 1 else 1
    return f"{value:.{digits}f}" + ("" if math.isnan(low) else f" ({interval_text(low, high, digits)})")


def interval_text(low: float, high: float, digits: int) -> str:
    """A limit near 0 keeps a figure, as its sign is what a reader looks for."""
    return " to ".join(
        f"{end:.1g}" if 1e-8 < abs(end) < 10**-digits else f"{end:.{digits}f}" for end in (low, high)
    )


def to_markdown(table: Shown) -> str:
    def line(cells: list[str]) -> str:
        escaped = (
            re.sub(r"[\\`*\[\]<>|&!~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(cell.split()))
            for cell in cells
        )
        return f"| {' | '.join(escaped)} |"

    return "\n".join(
        [table.caption, "", line(table.header), "|" + "---|" * len(table.header), *map(line, table.rows), ""]
    )


def to_latex(table: Shown) -> str:
    """A table environment; it needs the booktabs and adjustbox packages."""

    def line(cells: list[str]) -> str:
        return " & ".join(" ".join(cell.split()).translate(str.maketrans(_LATEX)) for cell in cells)

    return "\n".join(
        [
            r"\begin{table}",
            rf"\caption{{{line([table.caption])}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{{'l' * len(table.header)}}}",
            r"\toprule",
            rf"{line(table.header)} \\",
            r"\midrule",
            *(rf"{line(row)} \\" for row in table.rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{adjustbox}",
            r"\end{table}",
            "",
        ]
    )
