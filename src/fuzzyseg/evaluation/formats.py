"""A table as CSV for programs, and its cells as text for readers."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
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
    "proposed": 0,
    "assisted": "no",
    "synthetic": "no",
}
#: Their sizes differ too much for one number of decimals.
_TO_THREE_DIGITS = ("p", "p_holm", "seconds", "edge_density")


@dataclass(frozen=True)
class Shown:
    """A table as text, with each interval beside its figure."""

    caption: str
    header: list[str]
    rows: list[list[str]]


def to_csv(frame: pd.DataFrame) -> str:
    return csv_text({str(name): _cells(column.array) for name, column in frame.items()})


def _cells(column: Any) -> Iterator[object]:
    """A part at a time, as Python's numbers take four times the memory."""
    return chain.from_iterable(column[start : start + 1000].tolist() for start in range(0, len(column), 1000))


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
                    _interval(*cells, _decimals(column))
                    for cells in zip(column, frame[f"{name}_low"], frame[f"{name}_high"], strict=True)
                ]
            )
        elif column.notna().any():
            fractions = column.dtype.kind == "f" and (column % 1 > 0).any() and name not in _TO_THREE_DIGITS
            decimals = _decimals(column) if fractions else None
            columns.append([number_text(cell, decimals) for cell in column])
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


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _decimals(column: pd.Series) -> int:
    # A sum of shares may pass 1 by a rounding error.
    return 1 if round(column.astype(float).abs().max(), 6) > 1 else 3


def number_text(value: Any, decimals: int | None = None) -> str:
    if pd.isna(value):
        return ""
    if decimals:
        return f"{value:z.{decimals}f}"
    if isinstance(value, float):
        return f"{value:.0f}" if value % 1 == 0 or abs(value) >= 1000 else f"{value:.3g}"
    return str(value)


def _interval(value: float, low: float, high: float, digits: int) -> str:
    if math.isnan(value):
        return "undefined"
    return f"{value:z.{digits}f}" + ("" if math.isnan(low) else f" ({interval_text(low, high, digits)})")


def signed_text(value: float, digits: int) -> str:
    """A value near 0 keeps a figure, as its sign is what a reader looks for."""
    return f"{value:.1g}" if 1e-8 < abs(value) < 10**-digits else f"{value:z.{digits}f}"


def interval_text(low: float, high: float, digits: int) -> str:
    return f"{signed_text(low, digits)} to {signed_text(high, digits)}"
