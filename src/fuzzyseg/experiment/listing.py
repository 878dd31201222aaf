"""What a job knows of a dataset: its shard's entries, and each entry's patient and columns."""

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

from fuzzyseg.data.entry import Entry
from fuzzyseg.data.patients import half_of, lot_of
from fuzzyseg.data.places import without_places
from fuzzyseg.experiment.work import Work


class Patient(NamedTuple):
    #: Equal for one person's entries, in whichever dataset.
    identity: str
    #: See ``patients.lot_of``.
    lot: int


def bucket_of(name: str, count: int) -> int:
    return int.from_bytes(hashlib.sha256(name.encode(errors="surrogateescape")).digest()[:4]) % count


def facts_of(entry: Entry) -> dict[str, str]:
    return {**without_places(entry.columns), "patient": entry.patient or entry.case}


def entry_lot(entry: Entry) -> int:
    return lot_of(entry.patient or entry.case) if entry.lot is None else entry.lot


def patient_of(entry: Entry, cohort: str, place: Callable[[str], str]) -> Patient:
    """A DICOM id holds everywhere, and a sheet's id in its ``cohort``. An entry with none is a patient of its own."""
    scope = "" if entry.lot is not None else cohort if entry.patient else place(entry.files[0])
    return Patient(f"{scope}\n{entry.patient or entry.case}", entry_lot(entry))


def shard_entries(work: Work, spec: dict[str, Any]) -> list[Entry]:
    if "made" in spec:
        bucket, count = spec["bucket"]
        return [entry for entry in made_entries(work, spec) if bucket_of(entry.case, count) == bucket]
    return [Entry(**{key: _tupled(value) for key, value in row.items()}) for row in spec["entries"]]


def _tupled(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def in_half(entries: list[Entry], half: str | None) -> list[Entry]:
    return [entry for entry in entries if half is None or half_of(entry_lot(entry)) == half]


def read_facts(work: Work, key: str) -> dict[str, dict[str, str]]:
    """Each entry's patient, as the tables name them, and its further columns."""
    spec = work.spec(key)
    return (
        {entry.case: facts_of(entry) for entry in made_entries(work, spec)}
        if "made" in spec
        else spec["cases"]
    )


def read_patients(work: Work, key: str) -> dict[str, Patient]:
    spec = work.spec(key)
    if "made" in spec:
        return {
            entry.case: patient_of(entry, spec["made"], lambda _: spec["made"])
            for entry in made_entries(work, spec)
        }
    return {case: Patient(*patient) for case, patient in spec["cases"].items()}


def made_entries(work: Work, spec: dict[str, Any]) -> list[Entry]:
    from fuzzyseg.data.datasets import list_entries

    return in_half(list_entries(samples=work.sheet(spec["made"]), where=spec["where"]), spec["half"])
