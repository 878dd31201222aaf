"""Split a dataset into shards, so that a changed file touches one of them."""

# Paths stay strings: pathlib is several times slower, which tells at 100,000 files.

import math
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from typing import Any

from fuzzyseg.data.cases import files_of
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.data.listing.skipped import Skipped
from fuzzyseg.data.masks.census import find_labels
from fuzzyseg.data.patients import Patient
from fuzzyseg.data.readers.formats import VOLUME_KINDS, kind_of
from fuzzyseg.data.readers.legends import legend_file
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.config.reviews import Row, names_entry, read_seeds, seeds_by_case
from fuzzyseg.experiment.config.sections import Config, Dataset
from fuzzyseg.experiment.plan.entries import bucket_of, facts_of, in_part, patient_of
from fuzzyseg.experiment.plan.keys import code_key, digest
from fuzzyseg.experiment.plan.nodes import Load
from fuzzyseg.experiment.plan.specs import Made, Shard, Sharded, ShardFiles
from fuzzyseg.storage.cache import hash_files, remembered
from fuzzyseg.storage.layout import Results

#: Volumes weigh more than pictures: a shard holds about this many bytes of files for each unit of its size.
_BYTES_PER_FILE = 2**20
#: Sets that a rule makes are split before they exist, by their known sizes.
_MADE_SIZES = {"breast": 256, "cheng": 3064}
_MADE_BYTES_PER_FILE = 300_000
#: So that a laptop's cores have work, a smaller dataset is split too: into parts of about this size, up to so many.
_PART_FILES, _PART_BYTES, _MOST_PARTS = 250, 2**25, 8
#: A volume file takes more work for its size: it is packed tightly, and may be cut in three planes.
_VOLUME_PART_BYTES = 2**22


@dataclass(frozen=True)
class Listed:
    """A dataset as planning knows it."""

    sharded: Sharded
    #: None where the sheet does not exist yet.
    entries: list[Entry] | None
    #: The content hashes of each entry's files and masks.
    hashes: list[list[str]]
    has_volumes: bool
    #: What to say of the files that were passed over.
    skipped: str = ""
    #: The numbers that the dataset's `labels` have in its masks.
    label_numbers: list[int] = field(default_factory=list)


def shard_dataset(name: str, load: Load, config: Config, results: Results) -> Listed:
    dataset, seed_rows = config.datasets[name], _seed_rows(name, config)
    if dataset.phantoms or dataset.download:
        return _shard_made(
            dataset, load, (name, seed_rows) if seed_rows else None, config.shard_size, results
        )
    origin = config.beside(dataset.samples or dataset.folder or "")
    source: dict[str, Any] = {"samples" if dataset.samples else "folder": origin}
    everyone = list_entries(
        **source, where=dataset.where, sequence=dataset.sequence, skipped=(skipped := Skipped())
    )
    if not (entries := in_part(everyone, dataset)):
        raise InputError(
            f"{origin}: no patient falls in the {'fifths' if dataset.fifths else f'{dataset.half} half'} asked for"
        )
    relative_folder = cache(lambda folder: os.path.relpath(folder, config.base))

    def place(path: str) -> str:
        folder, _, file = path.rpartition(os.sep)
        return f"{relative_folder(folder or os.sep)}/{file}"

    paths = [files_of(entry) for entry in entries]
    users = Counter(chain(*paths))
    known = hash_files(list(users), (origin, *dataset.part))
    hashes = [[known[path][0] for path in own] for own in paths]
    # One file of annotations may serve all images.
    shared = {
        path: known[path][1] // count for path, count in users.items() if path.endswith((".json", ".xml"))
    }
    sizes = [sum(shared.get(path, known[path][1]) for path in own) for own in paths]
    legends, numbers = _labels(everyone, dataset, origin, hashes, f"{config.path}: datasets.{name}.labels")
    kinds = set(map(kind_of, {os.path.splitext(own[0])[1]: own[0] for own in paths}.values()))
    part_bytes = _PART_BYTES if kinds.isdisjoint(VOLUME_KINDS) else _VOLUME_PART_BYTES
    count = shard_count(len(entries), sum(sizes), config.shard_size, part_bytes)
    buckets: dict[int, list[int]] = {}
    for index, own in enumerate(paths):
        buckets.setdefault(bucket_of(place(own[0]), count), []).append(index)
    seeds = seeds_by_case(seed_rows, name, {entry.case for entry in entries}) if seed_rows else {}

    shards = []
    for bucket, members in sorted(buckets.items()):
        # No stage depends on patients or further columns.
        loaded = [
            replace(entries[index], patient="", columns={}, lot=0, sequence_files=()) for index in members
        ]
        cases = {entry.case for entry in loaded}
        own_seeds = {case: seed for case, seed in seeds.items() if names_entry(case, cases)}
        files = ShardFiles(loaded, [hashes[index] for index in members], own_seeds)
        key = digest([_identity(entry, place) for entry in loaded], files.hashes, own_seeds, legends)
        weights = [sizes[index] for index in members]
        shards.append(
            Shard(results.save(key, files), bucket, count, len(members), sum(weights), max(weights))
        )

    facts = {entry.case: facts_of(entry) for entry in entries}
    # Patients of sheets in one folder are the same people; equal ids elsewhere are a coincidence.
    cohort = os.path.relpath(origin.parent if dataset.samples else origin, config.base)
    # A lot follows from an id, so no more of it is stored than the config's folds need.
    cycle = 2 * math.lcm(*config.fold_counts)
    people = ((entry.case, patient_of(entry, cohort, place)) for entry in entries)
    patients = {case: Patient(identity, lot % cycle) for case, (identity, lot) in people}
    sharded = Sharded(
        load, shards, results.save(digest(facts), facts), results.save(digest(patients), patients)
    )
    has_volumes = not {"dicom", *VOLUME_KINDS}.isdisjoint(kinds)
    return Listed(sharded, entries, hashes, has_volumes, skipped.summary(), numbers)


def _labels(
    entries: list[Entry], dataset: Dataset, origin: object, hashes: object, where: str
) -> tuple[list[str], list[int]]:
    """The hashes of the files that name the masks' labels, and the numbers of those wanted. Each must exist."""
    if not (labels := dataset.labels):
        return [], []
    masks = [(mask, entry.files[0]) for entry in entries for mask in entry.masks]
    legends = set(map(legend_file, {os.path.dirname(mask) for mask, _ in masks}))
    named = [
        content for content, _ in hash_files(sorted(filter(None, legends)), ("legends", origin)).values()
    ]
    owner, key = (
        (origin, *dataset.part, labels),
        (hashes, named, code_key(find_labels.__module__)),
    )
    numbers, problems = remembered("labels", owner, key, lambda: find_labels(masks, labels))
    if problems:
        raise InputError(*(f"{where}: {problem}" for problem in problems))
    return named, numbers


def _identity(entry: Entry, place: Callable[[str], str]) -> object:
    paths = [list(map(place, files)) for files in (entry.files, entry.masks)]
    return (
        entry.case,
        paths,
        entry.lesion,
        entry.spacing,
        entry.frame,
        entry.stack,
        entry.sequence,
        entry.weighting,
        entry.seed,
        entry.seed_z,
        entry.marks,
        entry.cluster,
    )


def made_recipe(dataset: Dataset) -> dict[str, Any]:
    if dataset.phantoms:
        return {"kind": dataset.phantoms, "count": dataset.count, "seed": dataset.seed}
    return {"name": dataset.download, "archives": dataset.archives}


def _shard_made(
    dataset: Dataset, load: Load, seed_rows: tuple[str, list[Row]] | None, shard_size: int, results: Results
) -> Listed:
    recipe = made_recipe(dataset)
    if dataset.phantoms:
        made = Made(
            "phantoms",
            f"{dataset.phantoms}-{digest(recipe, code_key('fuzzyseg.data.phantoms.cohorts'))}",
            dataset,
        )
    else:
        made = Made("download", f"{dataset.download}-{digest(recipe)}", dataset)
    results.save(made.key, recipe)
    listing = results.save(digest(made.key, *dataset.part), made)
    files = _MADE_SIZES.get(dataset.download or "") or dataset.count or 100
    count = shard_count(files, 0, shard_size)
    weights = files // count, files // count * _MADE_BYTES_PER_FILE, _MADE_BYTES_PER_FILE
    keys = (
        results.save(digest(listing, n, count, seed_rows), ShardFiles(seed_rows=seed_rows))
        for n in range(count)
    )
    shards = [Shard(key, bucket, count, *weights, made) for bucket, key in enumerate(keys)]
    return Listed(Sharded(load, shards, listing, listing), None, [], has_volumes=False)


def shard_count(files: int, size: int, shard_size: int, part_bytes: int = _PART_BYTES) -> int:
    """A power of two, so that the split changes only when a dataset doubles or halves. ``size`` is in bytes."""
    needed = max(files, size // _BYTES_PER_FILE) / shard_size
    useful = min(max(files / _PART_FILES, size / part_bytes), _MOST_PARTS)
    return 1 << (math.ceil(max(needed, useful, 1)) - 1).bit_length()


def _seed_rows(name: str, config: Config) -> list[Row]:
    """Rows that name another of the config's datasets are left to it, unless it lists the same images."""
    dataset = config.datasets[name]
    others = {other for other, theirs in config.datasets.items() if theirs.origin != dataset.origin}
    seeds = []
    for number, file in enumerate([dataset.seeds] if isinstance(dataset.seeds, str) else dataset.seeds or ()):
        rows = read_seeds(path := config.beside(file), number)
        if not (own := [row for row in rows if row["dataset"] not in others]):
            raise InputError(
                f"{path}: none of its cases is in {name}; they are of the dataset '{rows[0]['dataset']}'"
            )
        seeds += own
    return seeds
