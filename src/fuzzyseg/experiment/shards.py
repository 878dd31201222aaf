"""Split a dataset into shards, so that a changed file touches one of them."""

# Paths stay strings: pathlib is several times slower, which tells at 100,000 files.

import math
import os
from dataclasses import dataclass, fields
from typing import Any

from fuzzyseg.data.cells import read_table, to_number
from fuzzyseg.data.datasets import list_entries
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.formats import kind_of
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.config import Config, Dataset
from fuzzyseg.experiment.keys import code_key, digest
from fuzzyseg.experiment.listing import bucket_of, facts_of, in_half
from fuzzyseg.experiment.work import Work

#: Volumes weigh more than pictures: a shard holds about this many bytes of files for each unit of its size.
_BYTES_PER_FILE = 2**20
#: Sets that a rule makes are split before they exist, by their known sizes.
_MADE_SIZES = {"breast": 256, "cheng": 3064}
_MADE_BYTES_PER_FILE = 300_000
#: So that a laptop's cores have work, a smaller dataset is split too: into parts of about this size, up to so many.
_PART_FILES, _PART_BYTES, _MOST_PARTS = 250, 2**25, 8
_LOADED = [field.name for field in fields(Entry) if field.name not in ("patient", "columns")]


@dataclass(frozen=True)
class Sharded:
    shards: list[str]
    #: The key of the patients and further columns, which no stage depends on.
    facts: str
    #: None where the sheet does not exist yet.
    columns: set[str] | None
    has_volumes: bool


def shard_dataset(name: str, config: Config, work: Work) -> Sharded:
    dataset = config.datasets[name]
    seeds = _read_seeds(name, dataset, config)
    if dataset.phantoms or dataset.download:
        return _shard_made(dataset, seeds, config.shard_size, work)
    origin = config.beside(dataset.samples or dataset.folder or "")
    source = {"samples" if dataset.samples else "folder": origin}
    entries = list_entries(**source, where=dataset.where, cache=work.root / "headers")
    if not (entries := in_half(entries, dataset.half)):
        raise InputError(f"{origin}: no patient falls in the {dataset.half} half")

    base = os.path.join(os.path.abspath(config.path.parent), "")
    folders: dict[str, str] = {}

    def stamp(path: str) -> tuple[str, int, int, int]:
        folder, file = os.path.split(path)
        if folder not in folders:
            folders[folder] = os.path.relpath(folder, base)
        status = os.stat(path)
        return f"{folders[folder]}/{file}", status.st_size, status.st_mtime_ns, status.st_mode & 0o444

    stamps = [[stamp(path) for path in entry.files + entry.masks] for entry in entries]
    sizes = [sum(size for _, size, _, _ in files) for files in stamps]
    count = shard_count(len(entries), sum(sizes), config.shard_size)
    buckets: dict[int, list[int]] = {}
    for index, files in enumerate(stamps):
        buckets.setdefault(bucket_of(files[0][0], count), []).append(index)
    seeds_of: dict[str, dict[str, Any]] = {}
    for case, seed in seeds.items():
        # A frame's case is its entry's, with a number added.
        for entry_case in (case, case.rpartition("_")[0]):
            seeds_of.setdefault(entry_case, {})[case] = seed

    shards = []
    for bucket, members in sorted(buckets.items()):
        rows = [{key: getattr(entries[index], key) for key in _LOADED} for index in members]
        own_seeds = {case: seed for row in rows for case, seed in seeds_of.get(row["case"], {}).items()}
        identity = [
            (row | {"files": stamps[index], "masks": len(row["masks"])})
            for row, index in zip(rows, members, strict=True)
        ]
        weight = {
            "bytes": sum(sizes[index] for index in members),
            "largest": max(sizes[index] for index in members),
        }
        spec = {"entries": rows, "bucket": [bucket, count], "seeds": own_seeds, "files": len(rows), **weight}
        shards.append(work.save(digest("shard", identity, own_seeds), spec))

    # Patients of sheets in one folder are the same people; equal ids elsewhere are a coincidence.
    cohort = os.path.relpath(origin.parent if dataset.samples else origin, base)
    facts = {"cohort": cohort, "cases": {entry.case: facts_of(entry) for entry in entries}}
    kinds = {
        kind_of(path)
        for path in {os.path.splitext(entry.files[0])[1]: entry.files[0] for entry in entries}.values()
    }
    return Sharded(
        shards,
        work.save(digest("facts", facts), facts),
        {"patient", *(column for entry in entries for column in entry.columns)},
        has_volumes=bool(kinds & {"dicom", "nifti"}),
    )


def _shard_made(dataset: Dataset, seeds: dict[str, Any], shard_size: int, work: Work) -> Sharded:
    recipe: dict[str, Any]
    if dataset.phantoms:
        recipe = {"kind": dataset.phantoms, "count": dataset.count, "seed": dataset.seed}
        made = f"phantoms/{dataset.phantoms}-{digest(recipe, code_key('fuzzyseg.data.phantoms.cohorts'))}"
    else:
        recipe = {"name": dataset.download, "archives": dataset.archives}
        made = f"download/{dataset.download}-{digest(recipe)}"
    listing = {"made": work.save(made, recipe), "where": dataset.where, "half": dataset.half}
    files = _MADE_SIZES.get(dataset.download or "") or dataset.count or 100
    count = shard_count(files, 0, shard_size)
    weight = {
        "files": files // count,
        "bytes": files // count * _MADE_BYTES_PER_FILE,
        "largest": _MADE_BYTES_PER_FILE,
    }
    specs = [{**listing, "bucket": [bucket, count], "seeds": seeds, **weight} for bucket in range(count)]
    facts = {**listing, "cohort": made}
    return Sharded(
        [work.save(digest("shard", spec), spec) for spec in specs],
        work.save(digest("facts", facts), facts),
        columns=None,
        has_volumes=False,
    )


def shard_count(files: int, size: int, shard_size: int) -> int:
    """A power of two, so that the split changes only when a dataset doubles or halves. ``size`` is in bytes."""
    needed = max(files, size // _BYTES_PER_FILE) / shard_size
    useful = min(max(files / _PART_FILES, size / _PART_BYTES), _MOST_PARTS)
    return 1 << (math.ceil(max(needed, useful, 1)) - 1).bit_length()


def _read_seeds(name: str, dataset: Dataset, config: Config) -> dict[str, Any]:
    if not dataset.seeds:
        return {}
    path, seeds = config.beside(dataset.seeds), {}
    for row in read_table(path, ("case", "seed_x", "seed_y")):
        if row.get("dataset", name) == name and (row["seed_x"] or row["seed_y"]):
            point = [to_number(row[key]) for key in ("seed_x", "seed_y")]
            if not all(map(math.isfinite, point)):
                raise InputError(f"{path}, row {row.number}: seed_x and seed_y must both be numbers")
            seeds[row["case"]] = [round(value) for value in point]
    return seeds
