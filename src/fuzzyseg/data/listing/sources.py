"""Turn the files that a sheet or a folder lists into named entries."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.naming import Claim, choose_names
from fuzzyseg.data.patients import STAND_IN
from fuzzyseg.data.scan import Header
from fuzzyseg.stages.fields import Point, Spacing


@dataclass(slots=True)
class Source:
    """An entry before it has its name, with whatever is wrong with it."""

    #: The file, or the folder of a series, that it is named after.
    path: str
    files: tuple[str, ...] = ()
    masks: tuple[str, ...] = ()
    #: The sheet's cells, or a folder's columns. ``where`` is matched against them.
    cells: dict[str, str] = field(default_factory=dict)
    row: int = 0
    lesion: bool | None = None
    spacing: Spacing | None = None
    frame: int | None = None
    seed: Point | None = None
    seed_z: int | None = None
    cluster: int | None = None
    lot: int | None = None
    problems: tuple[str, ...] = ()

    def entry(self) -> Entry:
        cells = self.cells
        columns = {name: text for name, text in cells.items() if name not in STANDARD_COLUMNS}
        return Entry(
            cells["case"],
            self.files,
            self.masks,
            cells["patient"],
            self.lesion,
            self.spacing,
            self.frame,
            self.seed,
            self.seed_z,
            self.cluster,
            columns,
            self.lot,
        )


STANDARD_COLUMNS = dict.fromkeys(
    [
        *("case", "image", "whole_series", "mask", "patient", "lesion"),
        *("spacing_mm", "frame", "seed_x", "seed_y", "seed_z", "cluster"),
    ]
)


def as_sources(groups: Sequence[tuple[str, ...]]) -> list[Source]:
    """A series is named after its folder if it is the only one there, and otherwise after its first slice."""
    folders = {group[0]: str(Path(group[0]).parent) for group in groups if len(group) > 1}
    series_in = Counter(folders.values())
    alone = {first: folder for first, folder in folders.items() if series_in[folder] == 1}
    return [Source(alone.get(group[0], group[0]), group) for group in groups]


def _name_patients(sources: Sequence[Source], headers: dict[str, Header]) -> None:
    """A stand-in holds only where it was written, so one in a sheet is read from the headers again."""
    found = [
        (source, headers.get(source.files[0], Header()) if source.files else Header()) for source in sources
    ]
    meant: dict[str, Header] = {}
    for source, header in found:
        if header.lot is not None and STAND_IN.fullmatch(source.cells.get("patient", "")):
            meant.setdefault(source.cells["patient"], header)
    for source, header in found:
        # A person may have copied a stand-in to other rows of the same patient.
        if named := meant.get(given) if (given := source.cells.get("patient")) else header:
            source.cells["patient"], source.lot = named.patient, named.lot


def complete(sources: Sequence[Source], headers: dict[str, Header], root: str) -> None:
    """Fill in each source's case, and what its header tells. Names that clash become problems."""
    _name_patients(sources, headers)
    claims = []
    for source in sources:
        cells = source.cells
        header = headers.get(source.files[0]) if source.files else None
        if header and header.type:
            cells["type"] = cells.get("type") or header.type
        several = len(source.files) > 1 or bool(header and header.frames > 1)
        claims.append(Claim(source.path, cells.get("case", ""), source.frame, several))
    names, clashes = choose_names(claims, root)
    for source, name in zip(sources, names, strict=True):
        source.cells["case"] = name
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
    if any("type" in source.cells for source in sources):
        for source in sources:
            source.cells.setdefault("type", "")
