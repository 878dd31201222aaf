"""Gather an experiment's scores into one row for each dataset, method and case."""

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fuzzyseg.data.listing.sources import PROPOSED_BY
from fuzzyseg.data.patients import Patient
from fuzzyseg.experiment.config.reviews import place_rows
from fuzzyseg.experiment.config.sections import Design
from fuzzyseg.experiment.exams import EXAM_COLUMNS
from fuzzyseg.experiment.measurements import LESION_COLUMNS
from fuzzyseg.storage.versions import Versions, merged_versions

#: Held as 1, 0 or NaN, and written as yes, no or nothing.
FLAGS = [
    "lesion",
    "detected",
    "correct",
    "assisted",
    "seen",
    "synthetic",
    "pedicle_seen",
    "volume_lesion",
    "flow",
    "proposed",
]
_LEADING = [
    "dataset",
    "method",
    "case",
    "status",
    "dice",
    "hd95",
    "hd95_unit",
    "iou",
    "lesion",
    "detected",
    "correct",
]
_ALWAYS = [
    *_LEADING,
    "tp_px",
    "fp_px",
    "fn_px",
    "tn_px",
    "seconds",
    "patient",
    "assisted",
    "seen",
    "synthetic",
]
_ALWAYS += ["confidence", "mask_id", "message", "modality", "files_sha256", "diagonal"]
_TEXT = [
    "dataset",
    "method",
    "case",
    "status",
    "hd95_unit",
    "patient",
    "mask_id",
    "message",
    "entry",
    "modality",
    "files_sha256",
]
#: What the tables need of a case, and cases.csv does not show.
INTERNAL = [
    "entry",
    "modality",
    "files_sha256",
    "diagonal",
    "unit",
    "lot",
    "counted",
    "credit",
    "awaiting",
    "sized",
]
EDGE_MEASURES = ("fom", "precision", "recall", "f")
POOLED = "pooled"
#: With these, a case counts as wrong, whether or not it has a lesion.
UNANSWERED = ["failed", "missing", "unsuitable"]


@dataclass(frozen=True)
class Scores:
    #: Besides the columns of cases.csv: ``unit`` and ``lot`` number the patient; ``counted`` marks the rows that
    #: figures rest on, and ``sized`` those for the sizes; ``credit`` is what a row adds to the share correct.
    cases: pd.DataFrame
    lesions: pd.DataFrame
    #: A row for each volume and cine loop.
    exams: pd.DataFrame
    #: What the tables count: like ``cases``, but with one row for a volume in the place of its slices'.
    units: pd.DataFrame
    #: Each lesion that was found in those, with its ``confidence`` and whether it is ``true``.
    findings: pd.DataFrame
    #: Each sheet column's name in ``cases``: it gets a prefix where a score has its name.
    sheet_columns: dict[str, str]
    #: The readers' verdicts on this experiment's cases, lapsed ones too.
    verdicts: pd.DataFrame
    #: What the masks were made with.
    versions: Versions


class Batch(NamedTuple):
    """Some of one method's scores. A record has a case's ``row``, and may have its ``lesions`` and an ``exam``."""

    dataset: str
    method: str
    records: list[dict[str, Any]]
    versions: Versions


def collect(
    design: Design,
    batches: Iterable[Batch],
    facts: Mapping[str, dict[str, dict[str, str]]],
    patients: Mapping[str, dict[str, Patient]],
) -> Scores:
    """``facts`` holds the sheet's columns; both are by dataset and entry."""
    parts: dict[str, list[pd.DataFrame]] = {"row": [], "lesions": [], "exam": [], "findings": []}
    versions = []
    for dataset, method, records, made_with in batches:
        versions.append(made_with)
        synthetic = {"synthetic": design.datasets[dataset].phantoms is not None}
        rows = {
            "row": [record["row"] | synthetic for record in records],
            "lesions": [{"case": r["row"]["case"], **row} for r in records for row in r.get("lesions", ())],
            "exam": [record["exam"] for record in records if "exam" in record],
            "findings": [
                {"case": r["row"][name], **row}
                for r in records
                for name, kind in (("case", "findings"), ("entry", "exam_findings"))
                for row in r.get(kind, ())
            ],
        }
        for kind in filter(rows.get, rows):
            parts[kind].append(_typed(rows[kind]).assign(dataset=dataset, method=method))

    cases = _ordered(parts.pop("row"), design, _ALWAYS)
    stages = cases.filter(regex="^seconds_")
    cases["seconds"] = stages.sum(axis=1, min_count=1)
    known = pd.concat(
        {name: pd.DataFrame(list(rows.values()), list(rows)) for name, rows in facts.items()}
    ).fillna("")
    reserved = {
        *cases.columns,
        *FLAGS,
        *LESION_COLUMNS,
        *INTERNAL,
        "clusters",
        "view",
        *EXAM_COLUMNS[1:],
        *("reference_ml", "assd", "surface_dice"),
        "edge_density",
        *EDGE_MEASURES,
    } - {"patient"}
    names = {name: f"sheet_{name}" if name in reserved else name for name in known.columns}
    identities, lots = zip(*(patients[dataset][entry] for dataset, entry in known.index), strict=True)
    known = known.rename(columns=names).assign(
        unit=pd.factorize(pd.Series(identities), sort=True)[0], lot=lots
    )
    cases = cases.drop(columns="patient").join(known, on=["dataset", "entry"])
    # A model that saw one of a patient's images has seen the patient.
    cases["seen"] = cases["seen"].groupby([cases["method"], cases["unit"]]).transform("max")
    if PROPOSED_BY in cases:
        own = [(name, source) for name, method in design.methods.items() for source in design.lineage(method)]
        cases["proposed"] = pd.MultiIndex.from_frame(cases[["method", PROPOSED_BY]]).isin(own) * 1.0
    cases["counted"] = _counted(cases)
    cases["sized"] = _sized(cases)
    verdicts = _placed_verdicts(cases, design)
    by_readers = bool(design.options.verdicts)
    cases = _by_readers(cases, verdicts) if by_readers else _by_dice(cases, design.options.correct_dice)
    lesions = _ordered(parts["lesions"], design, ["dataset", "method", "case", *LESION_COLUMNS])
    exams = _ordered(parts["exam"], design, ["dataset", "method", "case", "status", "lesion", *EXAM_COLUMNS])
    findings = _ordered(parts["findings"], design, ["dataset", "method", "case", "confidence", "true"])
    units = _with_exams(cases, exams[exams["kind"] == "volume"], list(names.values()), design)
    return Scores(cases, lesions, exams, units, findings, names, verdicts, merged_versions(versions))


def _with_exams(
    cases: pd.DataFrame, exams: pd.DataFrame, sheet_columns: list[str], design: Design
) -> pd.DataFrame:
    """Put each volume's row in the place of its slices'. Readers judge slices: it is correct if all judged ones are."""
    if exams.empty:
        return cases
    keys, exams = ["dataset", "method", "entry"], exams.assign(entry=exams["case"])
    of_exam = pd.MultiIndex.from_frame(cases[keys]).isin(pd.MultiIndex.from_frame(exams[keys]))
    shared = dict.fromkeys([*sheet_columns, "unit", "lot", "modality", "files_sha256", "synthetic"], "first")
    shared |= dict.fromkeys(cases.filter(regex="^seconds"), "sum") | dict.fromkeys(
        ("assisted", "seen", "awaiting"), "max"
    )
    shared |= {"correct": "min", "credit": "min"} | ({"clusters": "mean"} if "clusters" in cases else {})
    shared |= {"proposed": "max"} if "proposed" in cases else {}
    exams = exams.drop(columns="kind").join(cases[of_exam].groupby(keys).agg(shared), on=keys)
    units = _ordered([cases[~of_exam], exams], design, _ALWAYS)
    units["counted"] = _counted(units)
    units["sized"] = _sized(units)
    return units if design.options.verdicts else _by_dice(units, design.options.correct_dice)


def _typed(rows: list[dict[str, Any]], leading: Iterable[str] = ()) -> pd.DataFrame:
    def column(name: str) -> Any:
        cells = [row.get(name) for row in rows]
        if name not in (*_TEXT, "kind"):
            return np.array(cells, float)
        # A volume's slices have most of their texts in common.
        return pd.array([cell and sys.intern(cell) for cell in cells], "str")

    return pd.DataFrame({name: column(name) for name in dict.fromkeys(chain(leading, *rows))})


def _ordered(parts: list[pd.DataFrame], design: Design, leading: list[str]) -> pd.DataFrame:
    """In the config's order, then by case, however the shards were split."""
    frame = pd.concat([_typed([], leading), *parts], ignore_index=True)
    rank = {"dataset": list(design.datasets), "method": list(design.methods)}
    frame = frame.sort_values(
        ["dataset", "method", "case"],
        key=lambda column: column.map(rank[column.name].index) if column.name in rank else column,
        ignore_index=True,
    )
    # Which column is met first depends on the shards too.
    return frame[[*leading, *sorted(frame.columns.difference(leading))]]


def _for_any_method(flags: pd.Series, cases: pd.DataFrame) -> pd.Series:
    """Whether the row's case is flagged for any method of its kind. Edge detectors stand apart from the others."""
    return flags.groupby([cases["dataset"], cases["case"], finds_edges(cases)]).transform("any")


def _counted(cases: pd.DataFrame) -> pd.Series:
    """Figures that stand side by side rest on the same cases: those that no method's model has seen.

    A method that has seen all of a dataset is left out there instead.
    """
    readable, seen = cases["status"] != "unreadable", cases["seen"] == 1
    takes_part = (readable & ~seen).groupby([cases["dataset"], cases["method"]]).transform("any")
    unscored = seen
    if "f" in cases:  # Undefined where a scene has no edge and a method finds none.
        unscored = seen | (cases["f"].isna() & _for_any_method(cases["f"].notna(), cases))
    return readable & takes_part & ~_for_any_method(unscored & takes_part, cases)


def _sized(cases: pd.DataFrame) -> pd.Series:
    """The cases with a lesion in the reference and in the mask of every method that finds any."""
    both = cases["counted"] & cases.reindex(columns=["area_px", "reference_area_px"]).notna().all(axis=1)
    both |= cases["counted"] & (cases.reindex(columns=["volume_ml", "reference_ml"]) > 0).all(axis=1)
    finds_any = both.groupby([cases["dataset"], cases["method"]]).transform("any")
    return both & ~_for_any_method(finds_any & ~both, cases)


def _placed_verdicts(cases: pd.DataFrame, design: Design) -> pd.DataFrame:
    def fit_to(rows: pd.DataFrame) -> Callable[[dict[str, Any]], int]:
        names, masks = set(rows["case"]), set(zip(rows["case"], rows["mask_id"], strict=True))
        return lambda row: (row["case"] in names) + ((row["case"], row["mask_id"]) in masks)

    columns = ["reader", "dataset", "case", "mask_id", "correct"]
    fits = {str(name): fit_to(rows) for name, rows in cases.groupby("dataset")} if design.verdicts else {}
    placed = pd.DataFrame(place_rows(design.verdicts, fits, design.other_datasets), columns=columns)
    return placed.astype({"correct": float}).drop_duplicates(columns[:-1], keep="last")


def _by_dice(cases: pd.DataFrame, least: float) -> pd.DataFrame:
    """A failure is wrong, with or without a lesion."""
    correct = (cases["dice"] >= least).astype(float).where(cases["dice"].notna())
    correct = correct.mask(cases["lesion"] == 0, 1 - cases["detected"])
    correct = correct.mask(cases["status"] != "ok", 0.0).where(cases["lesion"].notna() & ~finds_edges(cases))
    return cases.assign(correct=correct, credit=correct, awaiting=False)


def _by_readers(cases: pd.DataFrame, verdicts: pd.DataFrame) -> pd.DataFrame:
    """The majority decides. Once a case is under review, each of its masks counts as wrong until it is judged:
    were it dropped instead, changing the wrong masks would raise the rate."""
    keys = ["dataset", "case", "mask_id"]
    share = verdicts.groupby(keys)["correct"].mean().reindex(pd.MultiIndex.from_frame(cases[keys])).to_numpy()
    correct = pd.Series(np.select([share > 0.5, share < 0.5], [1.0, 0.0], np.nan), cases.index)
    failed = cases["status"].isin(UNANSWERED)
    correct = correct.mask(failed, 0.0)
    judged = pd.MultiIndex.from_frame(cases[keys[:2]]).isin(pd.MultiIndex.from_frame(verdicts[keys[:2]]))
    tied = _for_any_method(cases["counted"] & (share == 0.5), cases)
    reviewed = (judged | _for_any_method(failed, cases)) & ~tied
    return cases.assign(
        correct=correct, credit=correct.fillna(0).where(reviewed), awaiting=reviewed & correct.isna()
    )


def finds_edges(cases: pd.DataFrame) -> pd.Series:
    """Whether each row's method was scored as an edge detector on its dataset."""
    if "edge_density" not in cases:
        return pd.Series(False, cases.index)
    return cases["edge_density"].notna().groupby([cases["dataset"], cases["method"]]).transform("any")


def with_pooled(cases: pd.DataFrame) -> pd.DataFrame:
    """Add all rows once more as the dataset ``pooled``, where there are several datasets.

    A method that is left out of one dataset is left out there, or its figure would rest on other cases.
    """
    if cases["dataset"].nunique() < 2:
        return cases
    absent = (cases["seen"] == 1) & ~cases["counted"].groupby([cases["dataset"], cases["method"]]).transform(
        "any"
    )
    counted = cases["counted"] & ~absent.groupby(cases["method"]).transform("any")
    pooled = cases.assign(case=cases["dataset"] + "/" + cases["case"], dataset=POOLED, counted=counted)
    # Two datasets may list one image. With other `labels`, its reference is another.
    listed = cases[["method", "case", "files_sha256"]].assign(marked=cases["tp_px"] + cases["fn_px"])
    return pd.concat(
        [cases, pooled.drop(listed.index[counted][listed[counted].duplicated()])], ignore_index=True
    )


def scored(cases: pd.DataFrame) -> pd.DataFrame:
    """The rows that figures may rest on: readable, and not of patients that a model has seen."""
    return cases[cases["counted"]]


def flags_as_words(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(**{name: frame[name].map({1.0: "yes", 0.0: "no"}) for name in FLAGS if name in frame})
