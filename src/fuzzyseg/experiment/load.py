"""The job that decodes a shard's files once, for every method."""

import hashlib
import zlib
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.entry import Case, Entry
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.listing import shard_entries
from fuzzyseg.experiment.loaded import read_fields
from fuzzyseg.experiment.store import writing
from fuzzyseg.experiment.work import Work
from fuzzyseg.stages.regions import sizes


def load_shard(work: Work, node: str, shard: str) -> None:
    """A file that cannot be read costs only its own entry, whose record says why."""
    options, spec = work.spec(node)["options"], work.spec(shard)
    _hash_of.cache_clear()
    with writing(work.store(node, shard)) as store:
        for entry in shard_entries(work, spec):
            try:
                records = []
                for case in read_cases(entry, **options):
                    seed = spec["seeds"].get(case.name)
                    fields = read_fields(case, replace(entry, seed=tuple(seed)) if seed else entry)
                    records.append(_about(case) | fields)
                shared = {"entry": entry.case, "lesion": entry.lesion, "checksum": _checksum(entry)}
            except InputError as error:
                store.add(
                    {"case": entry.case, "entry": entry.case, "status": "unreadable", "message": str(error)}
                )
            else:
                for record in records:
                    store.add(record | shared)


def _about(case: Case) -> dict[str, Any]:
    """What scoring and the pages need of a case. Taken here, it is not taken again for each method."""
    reference = case.reference
    return {
        "case": case.name,
        "pixels": zlib.crc32(case.image.data),
        "reference": reference,
        "reference_sizes": None if reference is None else list(sizes(reference, case.spacing).values()),
    }


def _checksum(entry: Entry) -> str:
    """SHA-256 of the image's files and then its masks', one after the other."""
    total = _hash_of(entry.files).copy()
    for path in entry.masks:
        total.update(Path(path).read_bytes())
    return total.hexdigest()


@lru_cache(maxsize=1)
def _hash_of(files: tuple[str, ...]) -> Any:
    """Rows that pick frames of one volume follow each other."""
    total = hashlib.sha256()
    for path in files:
        total.update(Path(path).read_bytes())
    return total
