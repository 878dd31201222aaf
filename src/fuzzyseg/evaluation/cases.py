"""Gather an experiment's scores into one row for each dataset, method and case."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fuzzyseg.experiment.listing import read_facts
from fuzzyseg.experiment.measurements import LESION_COLUMNS
from fuzzyseg.experiment.store import Reader
from fuzzyseg.experiment.work import Work

#: Held as 1, 0 or NaN, and written as yes, no or nothing.
FLAGS = ["lesion", "detected", "correct", "assisted", "seen", "synthetic", "pedicle_seen", "volume_lesion"]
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
_ALWAYS += ["confidence", "mask_id", "message"]
_TEXT = ["dataset", "method", "case", "status", "hd95_unit", "patient", "mask_id", "message", "entry"]
EDGE_MEASURES = ("fom", "precision", "recall", "f")
POOLED = "pooled"


@dataclass(frozen=True)
class Scores:
    #: Besides the columns of cases.csv it has ``unit``, a number for each patient.
    cases: pd.DataFrame
    lesions: pd.DataFrame
    volumes: pd.DataFrame
    #: Each sheet column's name in ``cases``: it gets a prefix where a score has its name.
    sheet_columns: dict[str, str]


def collect(work: Work, spec: dict[str, Any]) -> Scores:
    parts: dict[str, list[pd.DataFrame]] = {"row": [], "lesions": [], "volume": []}
    facts, units = [], []
    for dataset, data in spec["datasets"].items():
        cohort, known = read_facts(work, data["facts"])
        facts.append(pd.DataFrame(list(known.values()), pd.MultiIndex.from_product([[dataset], known])))
        units += [f"{cohort}\n{row['patient']}" for row in known.values()]
        for method, node in data["scores"].items():
            for shard in data["shards"]:
                records = Reader(work.store(node, shard)).index
                rows = {
                    "row": [record["row"] | {"synthetic": data["synthetic"]} for record in records],
                    "lesions": [
                        {"case": r["row"]["case"], **row} for r in records for row in r.get("lesions", ())
                    ],
                    "volume": [record["volume"] for record in records if "volume" in record],
                }
                for kind in filter(rows.get, rows):
                    parts[kind].append(
                        _typed(pd.DataFrame(rows[kind])).assign(dataset=dataset, method=method)
                    )

    cases = _ordered(parts["row"], spec, _ALWAYS)
    stages = cases.filter(regex="^seconds_")
    cases["seconds"] = stages.sum(axis=1, min_count=1)
    known = pd.concat(facts).fillna("")
    reserved = {
        *cases.columns,
        *FLAGS,
        *LESION_COLUMNS,
        "entry",
        "unit",
        "clusters",
        "edge_density",
        *EDGE_MEASURES,
    } - {"patient"}
    names = {name: f"sheet_{name}" if name in reserved else name for name in known.columns}
    known = known.rename(columns=names).assign(unit=pd.factorize(pd.Series(units), sort=True)[0])
    cases = cases.drop(columns="patient").join(known, on=["dataset", "entry"])
    # A model that saw one of a patient's images has seen the patient.
    cases["seen"] = cases["seen"].groupby([cases["method"], cases["unit"]]).transform("max")
    cases["correct"] = _correct(cases, spec)
    lesions = _ordered(parts["lesions"], spec, ["dataset", "method", "case", *LESION_COLUMNS])
    return Scores(cases, lesions, _ordered(parts["volume"], spec, ["dataset", "method", "case"]), names)


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype({name: "str" if name in (*_TEXT, "kind") else float for name in frame.columns})


def _ordered(parts: list[pd.DataFrame], spec: dict[str, Any], leading: list[str]) -> pd.DataFrame:
    """In the config's order, then by case, however the shards were split."""
    frame = pd.concat([_typed(pd.DataFrame(columns=leading)), *parts], ignore_index=True)
    rank = {"dataset": list(spec["datasets"]), "method": list(spec["methods"])}
    frame = frame.sort_values(
        ["dataset", "method", "case"],
        key=lambda column: column.map(rank[column.name].index) if column.name in rank else column,
        ignore_index=True,
    )
    # Which column is met first depends on the shards too.
    return frame[[*leading, *sorted(frame.columns.difference(leading))]]


def _correct(cases: pd.DataFrame, spec: dict[str, Any]) -> pd.Series:
    """By the readers' majority where verdicts are named, else by Dice. A failure is wrong either way."""
    if spec["options"]["verdicts"]:
        verdicts = pd.DataFrame(spec["verdicts"], columns=["dataset", "case", "mask_id", "correct"])
        share = verdicts.astype({"correct": float}).groupby(["dataset", "case", "mask_id"])["correct"].mean()
        share = share.reindex(pd.MultiIndex.from_frame(cases[["dataset", "case", "mask_id"]])).to_numpy()
        correct = pd.Series(np.select([share > 0.5, share < 0.5], [1.0, 0.0], np.nan), cases.index)
        judged = cases["status"] != "unreadable"
    else:
        correct = (
            (cases["dice"] >= spec["options"]["correct_dice"]).astype(float).where(cases["dice"].notna())
        )
        correct = correct.mask(cases["lesion"] == 0, 1 - cases["detected"])
        judged = cases["lesion"].notna() & ~finds_edges(cases)
    return correct.mask(cases["status"] != "ok", 0.0).where(judged)


def finds_edges(cases: pd.DataFrame) -> pd.Series:
    """Whether each row's method was scored as an edge detector on its dataset."""
    if "edge_density" not in cases:
        return pd.Series(False, cases.index)
    return cases["edge_density"].notna().groupby([cases["dataset"], cases["method"]]).transform("any")


def with_pooled(cases: pd.DataFrame) -> pd.DataFrame:
    """Add all rows once more as the dataset ``pooled``, where there are several datasets."""
    if cases["dataset"].nunique() < 2:
        return cases
    return pd.concat(
        [cases, cases.assign(case=cases["dataset"] + "/" + cases["case"], dataset=POOLED)], ignore_index=True
    )


def scored(cases: pd.DataFrame) -> pd.DataFrame:
    """The rows that figures may rest on: readable, and not of patients that the method's model has seen."""
    return cases[(cases["status"] != "unreadable") & (cases["seen"] != 1)]


def flags_as_words(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(**{name: frame[name].map({1.0: "yes", 0.0: "no"}) for name in FLAGS if name in frame})
