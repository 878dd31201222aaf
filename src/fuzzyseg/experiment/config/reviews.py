"""Read the files that the review page saves, and find the datasets that their rows belong to."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from fuzzyseg.data.listing.cells import read_table, to_number, truth
from fuzzyseg.data.listing.naming import fold
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.config.settings import Problems

_WORDS = {"correct": True, "incorrect": False}

#: A row of such a file. It has the ``file``, ``dataset`` and ``case`` that it names.
Row = dict[str, Any]


def read_verdicts(paths: Sequence[Path]) -> list[Row]:
    """One record for each verdict. It names the mask that was judged, by a hash, and not the method."""
    problems, verdicts, said = Problems(), list[Row](), dict[tuple[str, ...], bool]()
    readers: dict[str, str] = {}
    keys = ("reader", "dataset", "case", "mask_id")
    for number, path in enumerate(paths):
        with problems:
            count = len(verdicts)
            for row in read_table(path, ("dataset", "case", "mask_id", "verdict")):
                if not (word := row["verdict"].lower()):
                    continue
                reader = " ".join((row.get("reader") or path.stem).split())
                row["reader"] = readers.setdefault(fold(reader), reader)
                correct = _WORDS.get(word, truth(word))
                if correct is None:
                    problems.append(f"{path}, row {row.number}: '{word}' is neither correct nor incorrect")
                elif said.setdefault(tuple(row[key] for key in keys), correct) != correct:
                    problems.append(
                        f"{path}, row {row.number}: {row['reader']} gave this mask the other verdict too"
                    )
                verdicts.append(
                    {key: row[key] for key in keys} | {"correct": correct, "file": [number, path.name]}
                )
            if count == len(verdicts):
                raise InputError(f"{path}: the file holds no verdict")
    problems.raise_any()
    return verdicts


def read_seeds(path: Path, number: int = 0) -> list[Row]:
    """Each ``seed`` is a column and a row, and then a slice or None."""
    seeds = []
    for row in read_table(path, ("case", "seed_x", "seed_y")):
        if row["seed_x"] or row["seed_y"]:
            point = [
                to_number(row[key])
                for key in ("seed_x", "seed_y", "seed_z")
                if row.get(key) or key < "seed_z"
            ]
            if not all(map(math.isfinite, point)):
                raise InputError(
                    f"{path}, row {row.number}: seed_x and seed_y must both be numbers, as any seed_z"
                )
            seed = [*map(round, point), None][:3]
            seeds.append(
                {
                    "file": [number, path.name],
                    "dataset": row.get("dataset", ""),
                    "case": row["case"],
                    "seed": seed,
                }
            )
    if not seeds:
        raise InputError(f"{path}: the file holds no seed")
    return seeds


def names_entry(case: str, entries: Collection[str]) -> bool:
    """A frame's case is its entry's, with a number added."""
    stem, _, number = case.rpartition("_")
    return case in entries or (number.isdecimal() and stem in entries)


def place_rows(
    rows: Sequence[Row], fits: Mapping[str, Callable[[Row], int]], elsewhere: Collection[str]
) -> list[Row]:
    """Give the rows that belong to the datasets of ``fits``, under those datasets' present names.

    Each function of ``fits`` says how well a row fits its dataset; 0 if the case is not there. Rows keep to the
    dataset that they name, be it one of these or one ``elsewhere`` in the config. If it has been renamed, they
    go to the one that they fit best. A file of which no row fits is an error.
    """
    files: dict[tuple[int, str], dict[str, list[Row]]] = {}
    for row in rows:
        files.setdefault(tuple(row["file"]), {}).setdefault(row["dataset"], []).append(row)
    problems, placed = Problems(), []
    for (_, file), groups in files.items():
        offers = [
            ((name == dataset, fit), name, dataset)
            for name, group in groups.items()
            for dataset in fits
            if name not in elsewhere and (fit := sum(map(fits[dataset], group)))
        ]
        if not offers:
            first = next(iter(groups.values()))[0]
            problems.append(
                f"{file}: none of its cases is in {' or '.join(fits)}; the first is '{first['case']}'"
                + (f" of the dataset '{first['dataset']}'" if first["dataset"] else "")
            )
        while offers:
            merit, name, dataset = best = max(offers)
            rivals = [offer for offer in offers if name == offer[1] or dataset == offer[2]]
            if tied := [offer for offer in rivals if offer[0] == merit and offer != best]:
                problems.append(
                    f"{file}: '{name}' fits {dataset} as well as '{tied[0][1]}' fits {tied[0][2]}; "
                    "write the datasets' present names in its column 'dataset'"
                )
            placed += [row | {"dataset": dataset} for row in groups[name] if fits[dataset](row)]
            offers = [offer for offer in offers if offer not in rivals]
    problems.raise_any()
    return placed


def seeds_by_case(rows: Sequence[Row], dataset: str, entries: Collection[str]) -> dict[str, list[int]]:
    placed = place_rows(rows, {dataset: lambda row: names_entry(row["case"], entries)}, ())
    # Of several readers' seeds for one case, that of the file which is named last holds.
    return {row["case"]: row["seed"] for row in sorted(placed, key=lambda row: row["file"][0])}
