"""The job that decodes a shard's files once, for every method."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from isal import isal_zlib

from fuzzyseg.data.cases import files_of, read_cases
from fuzzyseg.data.checksums import checksums
from fuzzyseg.data.entry import Case, Entry
from fuzzyseg.data.places import message_without_places
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.config.reviews import seeds_by_case
from fuzzyseg.experiment.fields import read_fields
from fuzzyseg.experiment.plan.entries import made_entries, shard_entries
from fuzzyseg.experiment.plan.nodes import Load
from fuzzyseg.experiment.plan.specs import Shard, ShardFiles
from fuzzyseg.runner.jobs import on_shard
from fuzzyseg.stages.assisted.marks import Mark
from fuzzyseg.stages.regions import sizes
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.shard_file import writing


def load_shard(results: Results, node: Load, shard: Shard) -> None:
    """A file that cannot be read costs only its own entry, whose record says why."""
    files: ShardFiles = results.spec(shard.key)
    seeds, options = files.seeds, node.reading._asdict()
    if shard.made and files.seed_rows:
        dataset, rows = files.seed_rows
        seeds = seeds_by_case(rows, dataset, {entry.case for entry in made_entries(results, shard.made)})
    with writing(results.store(node, shard)) as store:
        for entry, planned in zip_longest(shard_entries(results, shard), files.hashes):
            try:
                records = [_about(case) | read_fields(case, entry) for case in _seeded(entry, seeds, options)]
                checksum, hashes = checksums(entry)
            except InputError as error:
                print(error, file=sys.stderr)
                message = message_without_places(str(error), files_of(entry))
                store.add(
                    {"case": entry.case, "entry": entry.case, "status": "unreadable", "message": message}
                )
                continue
            if planned and hashes != planned:
                raise InputError(
                    f"{entry.files[0]}: it or its mask changed during the run; run the same command again"
                )
            for record in records:
                store.add(record | {"entry": entry.case, "lesion": entry.lesion, "checksum": checksum})


def _seeded(entry: Entry, seeds: dict[str, Any], options: dict[str, Any]) -> Iterator[Case]:
    """The entry's cases, with the seeds that name it or one of its frames."""
    if seed := seeds.get(entry.case):
        entry = replace(entry, seed=tuple(seed[:2]), seed_z=seed[2])
    for case in read_cases(entry, **options):
        if case.name in seeds:
            x, y = seeds[case.name][:2]
            case = replace(case, seed=(x, y), marks=case.marks and [Mark("inside", (x, y)), *case.marks])
        yield case


def _about(case: Case) -> dict[str, Any]:
    """What scoring and the pages need of a case. Taken here, it is not taken again for each method."""
    reference = case.reference
    return {
        "case": case.name,
        "pixels": isal_zlib.crc32(case.image.data),
        "reference": reference,
        "reference_sizes": None
        if reference is None
        else list(sizes(reference, case.spacing, case.aspect).values()),
        "note": case.note,
    }


if __name__ == "__main__":
    on_shard(load_shard)
