"""Read tables as people save them, and keep text from turning into a formula."""

import csv
import datetime
import io
import math
import os
import posixpath
import re
import unicodedata
import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from fuzzyseg.data.scan import reading
from fuzzyseg.errors import InputError

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_TRUTHS = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0"), True),
    **dict.fromkeys(("no", "n", "false", "0", "0.0"), False),
}
_MERGED = re.compile(r'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_TITLE_ROWS = 50
_END = "\uffff"


class Row(dict[str, str]):
    """A table's cells by heading, with the ``number`` that a spreadsheet shows beside them."""

    __slots__ = ("number",)
    number: int


def as_text(value: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if _FORMULA.match(value) else value


def csv_text(columns: Mapping[str, Iterable[object]]) -> str:
    """A table of results. What is undefined is an empty cell, and truth values are yes and no."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text, columns))
    writer.writerows(zip(*(map(_written, cells) for cells in columns.values()), strict=True))
    return text.getvalue()


def _written(value: object) -> object:
    if isinstance(value, float):
        return "" if value != value else int(value) if value.is_integer() else f"{value:.7g}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return as_text(value) if isinstance(value, str) else value


def from_text(value: str) -> str:
    """Undo ``as_text``."""
    return value[1:] if value[:1] == "'" and _FORMULA.match(value) else value


def truth(text: str) -> bool | None:
    """Read yes, TRUE, 1 and their opposites; anything else gives None."""
    return _TRUTHS.get(text.lower())


def to_number(text: str) -> float:
    """Read a number with a decimal point or comma; anything else gives NaN."""
    try:
        return float(unicodedata.normalize("NFKC", text).replace(",", "."))
    except ValueError:
        return math.nan


def heading(text: str) -> str:
    """Spell a column's name in lower case, with underscores for spaces."""
    return "_".join(text.lower().split())


def read_table(path: str | os.PathLike[str], required: Sequence[str]) -> list[Row]:
    """Read the rows of a CSV, TSV or xlsx file below the first row that has the ``required`` headings.

    Keys are spelt by ``heading``. Cells are text, stripped and passed through ``from_text``. Empty rows and
    columns without a heading are left out.
    """
    path = Path(path)
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    seen: list[str] = []
    with reading(path, "a table"):
        for lines in _worksheets(path) if is_workbook else _splittings(path):
            numbered = enumerate(lines, 1)
            for _, cells in islice(numbered, _TITLE_ROWS + 1):
                names = [heading(from_text(cell.strip())) for cell in cells]
                if any(names) and all(name in names for name in required):
                    return _rows(path, names, numbered, ragged=is_workbook)
                seen = max(seen, [name for name in names if name], key=len)
    if not seen:
        raise InputError(f"{path}: the table is empty")
    missing = " and ".join(f"'{name}'" for name in required if name not in seen)
    raise InputError(f"{path}: no column is headed {missing}; the headings seem to be {', '.join(seen)}")


def _rows(path: Path, names: list[str], lines: Iterable[tuple[int, list[str]]], *, ragged: bool) -> list[Row]:
    problems = [
        f"{path}: two columns are named '{n}'" for n in dict.fromkeys(names) if n and names.count(n) > 1
    ]
    rows = []
    for number, cells in lines:
        cells = [from_text(cell.strip()) for cell in cells]
        if not ragged and any(cells[len(names) :]):
            problems.append(
                f"{path}, row {number}: more cells than headings; quote text that holds the separator"
            )
        row = Row(zip(names, cells + [""] * (len(names) - len(cells)), strict=False))
        row.pop("", None)
        row.number = number
        if any(row.values()):
            rows.append(row)
    if problems:
        raise InputError(*problems)
    return rows


def _splittings(path: Path) -> Iterable[Iterable[list[str]]]:
    """The text as split by each separator in turn, the likeliest first."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8' or as xlsx") from None
    for separator in sorted(",;\t", key=lambda mark: -text.count(mark, 0, 4096)):
        yield _split(path, text, separator)


def _split(path: Path, text: str, separator: str) -> Iterable[list[str]]:
    # A quote that is never closed would swallow the rows below it, and this last line with them.
    lines = csv.reader(io.StringIO(f"{text}\n{_END}", newline=""), delimiter=separator, skipinitialspace=True)
    for number, cells in enumerate(lines, 1):
        if cells == [_END]:
            return
        if cells and cells[-1].endswith(_END):
            raise InputError(f"{path}, row {number}: a quotation mark is never closed")
        yield cells


def _worksheets(path: Path) -> Iterable[Iterable[list[str]]]:
    from openpyxl import load_workbook
    from openpyxl.utils import range_boundaries

    # openpyxl warns of styles and extensions, which do not matter here.
    with warnings.catch_warnings(action="ignore"):
        book = load_workbook(content := io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state a wrong size
            lines = [[_shown(cell.value, cell.number_format) for cell in row] for row in sheet.iter_rows()]
            # A patient merged over several rows belongs to each.
            for left, top, right, bottom in map(range_boundaries, _merges(content, sheet.title)):
                block = lines[top - 1 : bottom]
                if left == right and block and len(block[0]) >= left:
                    for line in block[1:]:
                        line += [""] * (left - len(line))
                        line[left - 1] = block[0][left - 1]
            yield lines


def _merges(workbook: io.BytesIO, title: str) -> list[str]:
    """A sheet's merged ranges, which openpyxl's quick, read-only mode hides."""
    with ZipFile(workbook) as parts:

        def linked(part: str, attribute: str, ending: str) -> str:
            folder, name = posixpath.split(part)
            links = fromstring(parts.read(posixpath.join(folder, "_rels", f"{name}.rels")))
            target = next(
                link.attrib["Target"] for link in links if f"/{link.get(attribute)}".endswith(ending)
            )
            return posixpath.normpath(posixpath.join(folder, target)).lstrip("/")

        book = linked("", "Type", "/officeDocument")
        sheet = next(
            one for one in fromstring(parts.read(book)).iterfind(".//{*}sheet") if one.get("name") == title
        )
        link = next(value for name, value in sheet.items() if name.endswith("}id"))
        return _MERGED.findall(parts.read(linked(book, "Id", f"/{link}")).decode())


def _shown(value: object, number_format: str | None) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and number_format and not number_format.strip("0"):
        return f"{value:0{len(number_format)}}"  # 7 formatted as 007
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
