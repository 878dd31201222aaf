"""List the entries of a dataset, or all of its problems."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.cells import heading, to_number, truth
from fuzzyseg.data.listing.folders import no_images, read_folder, survey, walk
from fuzzyseg.data.listing.naming import fold
from fuzzyseg.data.listing.pairing import Pairing
from fuzzyseg.data.listing.sequences import choose_sequences
from fuzzyseg.data.listing.sheets import read_sheet
from fuzzyseg.data.listing.skipped import Skipped
from fuzzyseg.data.listing.sources import Source, complete
from fuzzyseg.data.readers.formats import kind_of, unknown_format
from fuzzyseg.data.scan import Header
from fuzzyseg.errors import InputError, suggest

_SHOWN_VALUES = 12


def list_entries(
    *,
    samples: Path | None = None,
    folder: Path | None = None,
    where: Mapping[str, object] | None = None,
    sequence: int | str | None = None,
    skipped: Skipped | None = None,
) -> list[Entry]:
    """List a sheet or a folder, sorted by case. Rows that ``where`` leaves out may have problems.

    No pixels are read. The files that are passed over are added to ``skipped``.
    """
    skipped = Skipped() if skipped is None else skipped
    problems: list[str] = []
    if samples is not None and folder is None:
        sources = read_sheet(samples)
    elif folder is not None and samples is None:
        sources, problems = read_folder(folder, skipped)
    else:
        raise InputError("a dataset needs either 'samples' or 'folder'")
    origin = samples or folder
    if where and sources:
        sources, unmet = _select(sources, where)
        problems += [f"{origin}: {problem}" for problem in unmet]
    choose_sequences(sources, sequence, skipped)
    for source in sources:
        problems += [
            f"{origin}, row {source.row}: {problem}" if source.row else problem for problem in source.problems
        ]
    return _entries(sources, problems)


def entries_from_paths(
    paths: Sequence[Path], sequence: int | str | None = None, skipped: Skipped | None = None
) -> list[Entry]:
    """List files, and the images in folders, without masks and sorted by case."""
    skipped, problems = Skipped() if skipped is None else skipped, list[str]()
    found: dict[object, Source] = {}
    headers: dict[str, Header] = {}

    def add(root: str, kinds: Mapping[str, str], named: bool) -> bool:
        layout, own = survey(root, kinds, skipped)
        pairing = Pairing(layout, own, skipped, by_slice=False)
        # A file that is asked for by name is a mask only beside its image.
        if named and (orphans := [path for path in pairing.problems if kinds[path] != "drawings"]):
            layout.images += [path for path in orphans if layout.masks.pop(path, None)]
            pairing = Pairing(layout, own, skipped, by_slice=False)
        headers.update(own)
        skipped.update(dict.fromkeys(pairing.masks, "a mask"))
        found.update(((source.entry.files, source.entry.stack), source) for source in pairing.sources)
        return bool(pairing.sources)

    files: dict[str, str] = {}
    for path in map(os.path.abspath, paths):
        if os.path.isdir(path):
            if not add(path, dict(walk(path, problems)), named=False):
                problems.append(no_images(path, skipped))
        elif os.path.isfile(path):
            files[path] = kind_of(path)
        else:
            problems.append(f"{path}: the file does not exist")
    listed = {file for source in found.values() for file in source.entry.sequence_files or source.entry.files}
    if files := {path: kind for path, kind in files.items() if path not in listed}:
        root = os.path.commonpath([os.path.dirname(path) for path in files])
        for path in files:
            skipped.pop(path, None)
        if not add(root, files, named=True):
            problems += [
                f"{p}: {skipped.get(p, 'no scan')}" if files[p] else str(unknown_format(p)) for p in files
            ]
    sources = list(found.values())
    for source in sources:
        source.entry.masks, source.cells = (), {}
        skipped.pop(source.entry.files[0], None)
    choose_sequences(sources, sequence, skipped)
    if sources:
        complete(sources, headers, os.path.commonpath([os.path.dirname(source.path) for source in sources]))
    return _entries(sources, problems + [problem for source in sources for problem in source.problems])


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
