"""Read and write sample sheets."""

import math
import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.cells import Row, csv_text, read_table, to_number, truth
from fuzzyseg.data.listing.finder import Finder
from fuzzyseg.data.listing.headers import group_series, read_headers
from fuzzyseg.data.listing.sources import MARK_COLUMNS, STANDARD_COLUMNS, Source, complete, with_each_stack
from fuzzyseg.data.readers.formats import SUPPORTED, kind_of
from fuzzyseg.errors import InputError
from fuzzyseg.stages.assisted.marks import Mark, mark_of
from fuzzyseg.stages.fields import Spacing
from fuzzyseg.storage.atomic import write_text

# What R, pandas and spreadsheets write for a missing value. In an id it is text like any other.
_MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "-"))
_BETWEEN_SPACINGS = re.compile(r"\s*[x×|\\;]\s*|,?\s+")


def read_sheet(path: Path) -> list[Source]:
    """Read every row, noting each one's problems."""
    root = os.path.dirname(os.path.abspath(path))
    finder = Finder(root)
    rows = read_table(path, ["image"])
    if not rows:
        raise InputError(f"{path}: the sheet lists no images")
    sources = [_parse(row, finder) for row in rows]
    kinds = {file: kind_of(file) for source in sources for file in source.entry.files}
    headers = read_headers(kinds, os.path.abspath(path))
    series: dict[tuple[str, ...], list[tuple[str, ...]]] = {}
    for source in sources:
        if source.entry.files == (source.path,):
            if not kinds[source.path]:
                source.problems += (f"{source.path} is unsupported: it is not a {SUPPORTED} file",)
        elif not source.problems:
            if source.entry.files not in series:
                series[source.entry.files] = group_series(
                    [f for f in source.entry.files if kinds[f] == "dicom"], headers
                )
            _pick_series(source, series[source.entry.files])
    sources = with_each_stack(sources, headers)
    complete(sources, headers, root)
    return sources


def _pick_series(source: Source, groups: list[tuple[str, ...]]) -> None:
    groups = [group for group in groups if source.path in group] or groups
    if len(groups) == 1:
        source.entry.files = groups[0]
    else:
        source.problems += (
            f"{source.path} holds {len(groups)} DICOM series or separate images, not one; "
            "'fuzzyseg init' writes a row for each",
        )


def _parse(row: Row, finder: Finder) -> Source:
    problems: list[str] = []
    for column, text in row.items():
        # Ids and groups that look the same must be the same.
        if not text.isascii() and column not in ("case", "image", "mask"):
            row[column] = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    images = _find_all(row["image"], finder)
    path, is_file = next((image for image in images if not image[1]), images[0])
    source = Source(path, entry := Entry("", ()), row, row.number)
    if not row["image"]:
        source.path = f"row {row.number}"
        problems.append("'image' is empty")
    elif is_file is None:
        problems.append(f"the image {path} does not exist")
    elif len(images) > 1:
        entry.files, entry.sequence_files = (path,), tuple(image for image, _ in images)
    elif not is_file:
        entry.files = finder.files(path)
    elif _flag(row, "whole_series", problems):
        entry.files = finder.files(os.path.dirname(path))
    else:
        entry.files = (path,)
    if _value(row, "mask"):
        masks = _find_all(row["mask"], finder)
        entry.masks = tuple(mask for mask, _ in masks)
        for mask, is_file in masks:
            if not is_file:
                problems.append(f"the mask {mask} {'does not exist' if is_file is None else 'is a folder'}")
    entry.lesion = _flag(row, "lesion", problems)
    entry.spacing = _spacing(row, problems)
    entry.frame = _whole_number(row, "frame", 1, problems)
    entry.stack = _whole_number(row, "dicom_stack", 1, problems)
    entry.cluster = _whole_number(row, "cluster", 1, problems)
    entry.seed = _seed(row, problems)
    entry.seed_z = _whole_number(row, "seed_z", 1, problems)
    entry.marks = _marks(row, problems)
    source.problems = tuple(problems)
    return source


def _find_all(cell: str, finder: Finder) -> list[tuple[str, bool | None]]:
    """Bars join several paths, unless they are part of one."""
    if (whole := finder.find(cell))[1] is not None or "|" not in cell:
        return [whole]
    return [finder.find(text.strip()) for text in cell.split("|") if text.strip()] or [whole]


def _value(row: Row, column: str) -> str:
    text = row.get(column)
    return text if text and text.lower() not in _MISSING else ""


def _flag(row: Row, column: str, problems: list[str]) -> bool | None:
    text = _value(row, column)
    flag = truth(text)
    if text and flag is None:
        problems.append(f"'{column}' must be yes, no or empty, not '{text}'")
    return flag


def _whole_number(row: Row, column: str, least: int, problems: list[str]) -> int | None:
    if not (text := _value(row, column)):
        return None
    number = to_number(text)
    if number.is_integer() and number >= least:
        return int(number)
    problems.append(f"'{column}' must be a whole number, counted from {least}, not '{text}'")
    return None


def _seed(row: Row, problems: list[str]) -> tuple[int, int] | None:
    texts = _value(row, "seed_x"), _value(row, "seed_y")
    if not any(texts):
        return None
    x, y = map(to_number, texts)
    if 0 <= x < math.inf and 0 <= y < math.inf:
        return round(x), round(y)
    problems.append(
        f"'seed_x' and 'seed_y' must both be pixels, counted from 0, not '{texts[0]}' and '{texts[1]}'"
    )
    return None


def _marks(row: Row, problems: list[str]) -> tuple[Mark, ...]:
    marks = []
    for kind, column in MARK_COLUMNS.items():
        for text in filter(str.strip, re.split(r"[|;\n]|(?<=[)\]])", _value(row, column))):
            try:
                if numbers := re.findall(r"[^\s,()\[\]]+", text):
                    marks.append(mark_of(kind, list(map(to_number, numbers))))
            except InputError as error:
                problems.append(f"'{column}': {error}, not '{text.strip()}'; put | between several")
    return tuple(marks)


def _spacing(row: Row, problems: list[str]) -> Spacing | None:
    if not (text := _value(row, "spacing_mm")):
        return None
    sizes = [to_number(part) for part in _BETWEEN_SPACINGS.split(text.lower().removesuffix("mm").strip())]
    if len(sizes) <= 2 and all(0 < size < math.inf for size in sizes):
        return sizes[0], sizes[-1]
    problems.append(
        f"'spacing_mm' must be above 0, such as 0.1, or 0.1 x 0.2 for rows and columns, not '{text}'"
    )
    return None


def write_sheet(entries: Sequence[Entry], path: Path) -> None:
    """Write a CSV sheet that reads back as the same entries. It replaces any file at ``path``."""
    root = os.path.dirname(os.path.abspath(path))
    rows = [cells_of(entry, root) for entry in entries]
    write_rows(rows, path)


def write_rows(rows: Sequence[Mapping[str, str]], path: Path) -> None:
    used = {name: None for row in rows for name, text in row.items() if text or name not in STANDARD_COLUMNS}
    # Empty columns show users what they can fill in.
    always = ("case", "image", "mask", "patient", "lesion")
    names = [name for name in STANDARD_COLUMNS | used if name in used or name in always]
    sheet = csv_text({name: [row.get(name) for row in rows] for name in names})
    if undecoded := re.findall(r"(?m)^.*[\ud800-\udfff].*", sheet):
        raise InputError(
            *(f"a file name is not UTF-8 and cannot go into a sheet: {row!a}" for row in undecoded)
        )
    # Without a BOM, Excel takes other scripts for a legacy code page.
    write_text(path, sheet if sheet.isascii() else "\ufeff" + sheet)


def cells_of(entry: Entry, root: str) -> dict[str, str]:
    image, whole_series = entry.files[0], ""
    if len(entry.files) > 1:
        folder = os.path.dirname(image)
        if {file for file in Finder(root).files(folder) if kind_of(file) == "dicom"} == set(entry.files):
            image = folder
        else:
            whole_series = "yes"
    seed_x, seed_y = entry.seed or ("", "")
    return {
        "case": entry.case,
        "image": "|".join(_relative(path, root) for path in entry.sequence_files or [image]),
        "whole_series": whole_series,
        "mask": "|".join(_relative(mask, root) for mask in entry.masks),
        "patient": entry.patient,
        "lesion": {True: "yes", False: "no", None: ""}[entry.lesion],
        "spacing_mm": " x ".join(map(str, dict.fromkeys(entry.spacing or ()))),
        "dicom_stack": str(entry.stack or ""),
        "frame": str(entry.frame or ""),
        "seed_x": str(seed_x),
        "seed_y": str(seed_y),
        "seed_z": str(entry.seed_z or ""),
        "cluster": str(entry.cluster or ""),
        **{
            column: " | ".join(
                " ".join(map(str, (*m.at, m.slice or ""))).strip() for m in entry.marks if m.kind == kind
            )
            for kind, column in MARK_COLUMNS.items()
        },
        **entry.columns,
    }


def _relative(path: str, root: str) -> str:
    relative = (
        path.removeprefix(root + os.sep) if path.startswith(root + os.sep) else os.path.relpath(path, root)
    )
    # Cells are stripped when they are read.
    return f"./{relative}" if relative[0].isspace() else relative
