"""What a job knows of a dataset: its shard's entries, and each entry's patient and columns."""

import hashlib
from collections.abc import Callable

from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.data.patients import Patient, fold_of, half_of
from fuzzyseg.data.places import without_places
from fuzzyseg.experiment.config.sections import Dataset
from fuzzyseg.experiment.plan.specs import Made, Shard
from fuzzyseg.storage.layout import Results


def bucket_of(name: str, count: int) -> int:
    return int.from_bytes(hashlib.sha256(name.encode(errors="surrogateescape")).digest()[:4]) % count


def facts_of(entry: Entry) -> dict[str, str]:
    return {**without_places(entry.columns), "patient": entry.patient or entry.case}


def patient_of(entry: Entry, cohort: str, place: Callable[[str], str]) -> Patient:
    """A DICOM id holds everywhere, and a sheet's id in its ``cohort``. An entry with none is a patient of its own."""
    if not entry.patient:
        return Patient(f"{place(entry.files[0])}\n{entry.case}", entry.lot)
    return Patient(f"{'' if entry.known_everywhere else cohort}\n{entry.patient}", entry.lot)


def shard_entries(results: Results, shard: Shard) -> list[Entry]:
    if shard.made is None:
        return results.spec(shard.key).entries
    return [
        entry
        for entry in made_entries(results, shard.made)
        if bucket_of(entry.case, shard.buckets) == shard.bucket
    ]


def in_half(entries: list[Entry], half: str | None) -> list[Entry]:
    return [entry for entry in entries if half is None or half_of(entry.lot) == half]


def in_part(entries: list[Entry], dataset: Dataset) -> list[Entry]:
    fifths = dataset.fifths or range(1, 6)
    return [entry for entry in in_half(entries, dataset.half) if fold_of(entry.lot, 5) + 1 in fifths]


def read_facts(results: Results, key: str) -> dict[str, dict[str, str]]:
    """Each entry's patient, as the tables name them, and its further columns."""
    if isinstance(saved := results.spec(key), Made):
        return {entry.case: facts_of(entry) for entry in made_entries(results, saved)}
    return saved


def read_patients(results: Results, key: str) -> dict[str, Patient]:
    if isinstance(saved := results.spec(key), Made):
        entries = made_entries(results, saved)
        return {entry.case: patient_of(entry, saved.key, lambda _: saved.key) for entry in entries}
    return saved


def made_entries(results: Results, made: Made) -> list[Entry]:
    return in_part(list_entries(samples=results.sheet(made), where=made.dataset.where), made.dataset)
