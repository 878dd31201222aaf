"""Split a dataset into shards, so that a changed file touches one of them."""

# Paths stay strings: pathlib is several times slower, which tells at 100,000 files.

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

from fuzzyseg.data.cache import hash_files
from fuzzyseg.data.datasets import list_entries
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.formats import kind_of
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.config import Config, Dataset
from fuzzyseg.experiment.keys import code_key, digest
from fuzzyseg.experiment.listing import bucket_of, facts_of, in_half, patient_of
from fuzzyseg.experiment.readers_files import Row, read_seeds, seeds_by_case
from fuzzyseg.experiment.work import Work

#: Volumes weigh more than pictures: a shard holds about this many bytes of files for each unit of its size.
_BYTES_PER_FILE = 2**20
#: Sets that a rule makes are split before they exist, by their known sizes.
_MADE_SIZES = {"breast": 256, "cheng": 3064}
_MADE_BYTES_PER_FILE = 300_000
#: So that a laptop's cores have work, a smaller dataset is split too: into parts of about this size, up to so many.
_PART_FILES, _PART_BYTES, _MOST_PARTS = 250, 2**25, 8
_LOADED = [field.name for field in fields(Entry) if field.name not in ("patient", "columns", "lot")]


@dataclass(frozen=True)
class Sharded:
    shards: list[str]
    #: The keys of the further columns, which only the tables read, and of the patients.
    facts: str
    patients: str
    #: None where the sheet does not exist yet.
    entries: list[Entry] | None
    #: What a model learns from, whatever the names: a hash for each entry, or else the dataset's recipe.
    contents: Callable[[], list[Any]]
    has_volumes: bool


def shard_dataset(name: str, config: Config, work: Work) -> Sharded:
    dataset = config.datasets[name]
    seed_rows = _seed_rows(name, config)
    if dataset.phantoms or dataset.download:
        return _shard_made(name, dataset, seed_rows, config.shard_size, work)
    origin = config.beside(dataset.samples or dataset.folder or "")
    source = {"samples" if dataset.samples else "folder": origin}
    entries = list_entries(**source, where=dataset.where)
    if not (entries := in_half(entries, dataset.half)):
        raise InputError(f"{origin}: no patient falls in the {dataset.half} half")

    base = os.path.join(os.path.abspath(config.path.parent), "")
    relative_folder = cache(lambda folder: os.path.relpath(folder, base))

    def place(path: str) -> str:
        folder, file = os.path.split(path)
        return f"{relative_folder(folder)}/{file}"

    paths = dict.fromkeys(path for entry in entries for path in entry.files + entry.masks)
    hashes = hash_files(list(paths), (origin, dataset.where, dataset.half))
    stamps = [[(place(path), hashes[path][0]) for path in entry.files + entry.masks] for entry in entries]
    sizes = [sum(hashes[path][1] for path in entry.files + entry.masks) for entry in entries]
    seeds = seeds_by_case(seed_rows, name, {entry.case for entry in entries}) if seed_rows else {}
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
        spec["hashes"] = [[content for _, content in stamps[index]] for index in members]
        shards.append(work.save(digest("shard", identity, own_seeds), spec))

    # Patients of sheets in one folder are the same people; equal ids elsewhere are a coincidence.
    cohort = os.path.relpath(origin.parent if dataset.samples else origin, base)
    facts = {"cases": {entry.case: facts_of(entry) for entry in entries}}
    # A lot follows from an id, so no more of it is stored than the config's folds need.
    cycle = 2 * math.lcm(*config.fold_counts)
    known = ((entry.case, patient_of(entry, cohort, place)) for entry in entries)
    patients = {"cases": {case: (identity, lot % cycle) for case, (identity, lot) in known}}
    kinds = {
        kind_of(path)
        for path in {os.path.splitext(entry.files[0])[1]: entry.files[0] for entry in entries}.values()
    }
    return Sharded(
        shards,
        work.save(digest("facts", facts), facts),
        work.save(digest("patients", patients), patients),
        entries,
        lambda: [
            digest([content for _, content in files], len(entry.masks), entry.frame, entry.lesion is False)
            for entry, files in zip(entries, stamps, strict=True)
        ],
        has_volumes=bool(kinds & {"dicom", "nifti"}),
    )


def _shard_made(name: str, dataset: Dataset, seeds: list[Row], shard_size: int, work: Work) -> Sharded:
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
    specs: list[dict[str, Any]] = [
        {**listing, "bucket": [bucket, count], "seed_rows": seeds and [name, seeds], **weight}
        for bucket in range(count)
    ]
    facts = work.save(digest("facts", listing), listing)
    return Sharded(
        [work.save(digest("shard", spec), spec) for spec in specs],
        facts,
        facts,
        entries=None,
        contents=lambda: [digest(recipe, dataset.where, dataset.half)],
        has_volumes=False,
    )


def shard_count(files: int, size: int, shard_size: int) -> int:
    """A power of two, so that the split changes only when a dataset doubles or halves. ``size`` is in bytes."""
    needed = max(files, size // _BYTES_PER_FILE) / shard_size
    useful = min(max(files / _PART_FILES, size / _PART_BYTES), _MOST_PARTS)
    return 1 << (math.ceil(max(needed, useful, 1)) - 1).bit_length()


def _seed_rows(name: str, config: Config) -> list[Row]:
    """Rows that name another of the config's datasets are left to it, unless it lists the same images."""
    dataset = config.datasets[name]
    if not dataset.seeds:
        return []
    others = {other for other, theirs in config.datasets.items() if theirs.origin != dataset.origin}
    rows = read_seeds(path := config.beside(dataset.seeds))
    if not (own := [row for row in rows if row["dataset"] not in others]):
        raise InputError(
            f"{path}: none of its cases is in {name}; they are of the dataset '{rows[0]['dataset']}'"
        )
    return own
