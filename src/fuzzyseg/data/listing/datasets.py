"""List the entries of a dataset, or all of its problems."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.cells import heading, to_number, truth
from fuzzyseg.data.listing.folders import images_in, read_folder
from fuzzyseg.data.listing.headers import group_series, read_headers
from fuzzyseg.data.listing.naming import fold
from fuzzyseg.data.listing.sheets import read_sheet
from fuzzyseg.data.listing.sources import Source, as_sources, complete
from fuzzyseg.data.readers.formats import SUPPORTED, kind_of
from fuzzyseg.errors import InputError, suggest

_SHOWN_VALUES = 12


def list_entries(
    *,
    samples: Path | None = None,
    folder: Path | None = None,
    where: Mapping[str, object] | None = None,
) -> list[Entry]:
    """List a sheet or a folder, sorted by case. Rows that ``where`` leaves out may have problems.

    Only DICOM and .mat headers are read.
    """
    problems: list[str] = []
    if samples is not None and folder is None:
        sources = read_sheet(samples)
    elif folder is not None and samples is None:
        sources, problems = read_folder(folder)
    else:
        raise InputError("a dataset needs either 'samples' or 'folder'")
    origin = samples or folder
    if where and sources:
        sources, unmet = _select(sources, where)
        problems += [f"{origin}: {problem}" for problem in unmet]
    problems += [
        f"{origin}, row {source.row}: {problem}" for source in sources for problem in source.problems
    ]
    return _entries(sources, problems)


def entries_from_paths(paths: Sequence[Path]) -> list[Entry]:
    """List files, and the images in folders, without masks and sorted by case."""
    problems: list[str] = []
    kinds: dict[str, str] = {}
    for path in map(os.path.abspath, paths):
        if os.path.isdir(path):
            kinds |= (found := images_in(path, problems))
            if not found:
                problems.append(f"{path}: the folder holds no {SUPPORTED} images")
        elif not os.path.isfile(path):
            problems.append(f"{path}: the file does not exist")
        elif kind := kind_of(path):
            kinds[path] = kind
        else:
            problems.append(f"{path}: not a {SUPPORTED} file")
    headers = read_headers(kinds)
    sources = as_sources(group_series(list(kinds), headers))
    if sources:
        complete(sources, headers, os.path.commonpath([os.path.dirname(source.path) for source in sources]))
    elif not problems:
        problems = [f"{path}: holds no image" for path in paths]
    return _entries(sources, problems)


def _entries(sources: Sequence[Source], problems: Sequence[str]) -> list[Entry]:
    if problems:
        raise InputError(*problems)
    return sorted((source.entry for source in sources), key=lambda entry: entry.case)


def _select(sources: list[Source], where: Mapping[str, object]) -> tuple[list[Source], list[str]]:
    """Keep the sources that meet every condition. If none does, keep all, so that their problems show too."""
    problems = []
    chosen = sources
    for name, wanted in where.items():
        column = heading(str(name))
        if column not in sources[0].cells:
            problems.append(f"'where' names the unknown column '{name}'; {suggest(column, sources[0].cells)}")
            continue
        texts = {source.cells[column] for source in sources}
        values = wanted if isinstance(wanted, list | tuple | set) else [wanted]
        matches = [(value, _matching(value, texts)) for value in values]
        for value in (value for value, cells in matches if not cells):
            shown = ", ".join(repr(text) for text in sorted(texts)[:_SHOWN_VALUES])
            more = ", ..." if len(texts) > _SHOWN_VALUES else ""
            problems.append(f"'where' matches nothing: '{name}' is never {value!r}, but {shown}{more}")
        accepted = {text for _, cells in matches for text in cells}
        chosen = [source for source in chosen if source.cells[column] in accepted]
    if not chosen and not problems:
        problems.append(f"'where' matches nothing: no row meets all of {dict(where)}")
    return chosen or sources, problems


def _matching(value: object, texts: set[str]) -> set[str]:
    """The cells that a YAML value stands for. YAML has already turned yes into True and 007 into 7."""
    text = "" if value is None else str(value).strip()
    same = {cell for cell in texts if fold(cell) == fold(text)}
    flag = truth(text)
    # 1 means yes only in a column that holds nothing but yes and no.
    if flag is not None and (text.isalpha() or all(truth(cell) is not None for cell in texts if cell)):
        return {cell for cell in texts if truth(cell) is flag}
    if isinstance(value, int | float):
        return same | {cell for cell in texts if to_number(cell) == value}
    return same
