"""What a job knows of a dataset: its shard's entries, and each entry's patient and columns."""

import hashlib
import zlib
from collections.abc import Iterable
from typing import Any

from fuzzyseg.data.entry import Entry
from fuzzyseg.experiment.work import Work

Patient = tuple[str, str]


def bucket_of(name: str, count: int) -> int:
    return int.from_bytes(hashlib.sha256(name.encode(errors="surrogateescape")).digest()[:4]) % count


def facts_of(entry: Entry) -> dict[str, str]:
    return {**entry.columns, "patient": entry.patient or entry.case}


def shard_entries(work: Work, spec: dict[str, Any]) -> list[Entry]:
    if "made" in spec:
        bucket, count = spec["bucket"]
        return [entry for entry in _made_entries(work, spec) if bucket_of(entry.case, count) == bucket]
    return [Entry(**{key: _tupled(value) for key, value in row.items()}) for row in spec["entries"]]


def _tupled(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def in_half(entries: list[Entry], half: str | None) -> list[Entry]:
    """The entries of the patients whose ids have an even CRC-32 (``first``) or an odd one (``second``)."""
    if half is None:
        return entries
    ids = ((entry.patient or entry.case).encode(errors="surrogateescape") for entry in entries)
    return [
        entry for entry, name in zip(entries, ids, strict=True) if zlib.crc32(name) % 2 == (half == "second")
    ]


def read_facts(work: Work, key: str) -> tuple[str, dict[str, dict[str, str]]]:
    """A dataset's cohort, within which patient ids are unique, and the facts of each entry."""
    spec = work.spec(key)
    if "made" in spec:
        return spec["cohort"], {entry.case: facts_of(entry) for entry in _made_entries(work, spec)}
    return spec["cohort"], spec["cases"]


def patients_of(work: Work, key: str) -> dict[str, Patient]:
    cohort, facts = read_facts(work, key)
    return {case: (cohort, row["patient"]) for case, row in facts.items()}


def deal_folds(patients: Iterable[Patient], folds: int) -> dict[Patient, int]:
    """Shuffle the patients by a hash of their ids, and deal them out evenly."""
    shuffled = sorted(set(patients), key=lambda patient: (bucket_of(patient[1], 2**32), patient))
    return {patient: turn % folds for turn, patient in enumerate(shuffled)}


def _made_entries(work: Work, spec: dict[str, Any]) -> list[Entry]:
    from fuzzyseg.data.datasets import list_entries

    entries = list_entries(samples=work.sheet(spec["made"]), where=spec["where"], cache=work.root / "headers")
    return in_half(entries, spec["half"])
