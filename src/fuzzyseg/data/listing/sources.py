"""Turn the files that a sheet or a folder lists into named entries."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.naming import Claim, choose_names, lasting_name
from fuzzyseg.data.patients import STAND_IN, lot_of
from fuzzyseg.data.scan import Header
from fuzzyseg.stages.assisted.marks import Kind


@dataclass(slots=True)
class Source:
    """An entry before it has its name, with whatever is wrong with it."""

    #: The file, or the folder of a series, that it is named after.
    path: str
    entry: Entry
    #: The sheet's cells, or a folder's columns. ``where`` is matched against them.
    cells: dict[str, str] = field(default_factory=dict)
    row: int = 0
    problems: tuple[str, ...] = ()


#: The column that names the model, or else the preset, whose proposal a mask began as.
PROPOSED_BY = "proposed_by"
#: In the order in which their marks reach the network.
MARK_COLUMNS: dict[Kind, str] = {"box": "clicks_box", "inside": "clicks_inside", "outside": "clicks_outside"}
STANDARD_COLUMNS = dict.fromkeys(
    [
        *("case", "image", "whole_series", "mask", "patient", "lesion"),
        *("spacing_mm", "dicom_stack", "frame", "seed_x", "seed_y", "seed_z", "cluster"),
        *MARK_COLUMNS.values(),
    ]
)


def as_sources(groups: Sequence[tuple[str, ...]], headers: Mapping[str, Header]) -> list[Source]:
    """A series is named after its folder if it is the only one there, and otherwise after its first slice."""
    folders = {group[0]: str(Path(group[0]).parent) for group in groups if len(group) > 1}
    series_in = Counter(folders.values())
    alone = {first: folder for first, folder in folders.items() if series_in[folder] == 1}
    sources = [Source(alone.get(group[0], group[0]), Entry("", group)) for group in groups]
    return with_each_stack(sources, headers)


def with_each_stack(sources: Sequence[Source], headers: Mapping[str, Header]) -> list[Source]:
    """A file of several stacks gives a source for each, unless one stack or frame is asked for."""
    each = []
    for source in sources:
        entry, header = source.entry, headers.get(source.path)
        if not header or header.stacks == 1 or entry.stack or entry.frame:
            each.append(source)
            continue
        for stack in range(1, header.stacks + 1):
            named = {"case": f"{source.cells['case']}-{stack}"} if source.cells.get("case") else {}
            each.append(replace(source, entry=replace(entry, stack=stack), cells=source.cells | named))
    return each


def _name_patients(sources: Sequence[Source], headers: Sequence[Header]) -> None:
    """A stand-in holds only where it was written, so one in a sheet is read from the headers again."""
    meant: dict[str, Header] = {}
    for source, header in zip(sources, headers, strict=True):
        if header.lot is not None and STAND_IN.fullmatch(source.cells.get("patient", "")):
            meant.setdefault(source.cells["patient"], header)
    for source, header in zip(sources, headers, strict=True):
        # A person may have copied a stand-in to other rows of the same patient.
        named = meant.get(given, Header(patient=given)) if (given := source.cells.get("patient")) else header
        source.entry.patient = source.cells["patient"] = named.patient
        source.entry.lot = lot_of(named.patient) if named.lot is None else named.lot
        source.entry.known_everywhere = named.lot is not None


def complete(sources: Sequence[Source], headers: Mapping[str, Header], root: str) -> None:
    """Fill in each source's case, and what its header tells. Names that clash become problems."""
    own = [headers.get(next(iter(source.entry.files), ""), Header()) for source in sources]
    _name_patients(sources, own)
    typed, claims = any(header.type for header in own), []
    for source, header in zip(sources, own, strict=True):
        cells, entry = source.cells, source.entry
        if typed:
            cells["type"] = cells.get("type") or header.type
        entry.columns = {name: text for name, text in cells.items() if name not in STANDARD_COLUMNS}
        several = len(entry.files) > 1 or header.frames > 1 or bool(entry.sequence_files)
        claims.append(Claim(source.path, cells.get("case", ""), entry.frame, several, entry.stack))
        if not entry.patient:
            entry.lot = lot_of(lasting_name(claims[-1], entry.files, root))
    names, clashes = choose_names(claims, root)
    for source, name in zip(sources, names, strict=True):
        source.entry.case = source.cells["case"] = name
    for first, *others in clashes:
        row = sources[first].row
        for other in others:
            if not claims[other].given and claims[other].path == claims[first].path:
                problem = f"{sources[other].path} is already in row {row}"
            else:
                problem = f"the case '{names[other]}' is a duplicate of '{names[first]}' in row {row}"
                if len(names[other]) != len(names[first]):
                    problem += ", whose frames add their number to its name"
            sources[other].problems += (problem,)
