"""One experiment's results, as the parts of the report need them."""

import json
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fuzzyseg.data.listing.cells import heading
from fuzzyseg.evaluation.cases import UNANSWERED, Scores, scored
from fuzzyseg.experiment.config.methods import Method
from fuzzyseg.experiment.config.sections import Design
from fuzzyseg.experiment.plan.specs import DatasetPlan, ExperimentPlan
from fuzzyseg.report.styles import Style, style_of
from fuzzyseg.storage.layout import DIGEST, Results

#: The columns that name a case.
CASE = ["dataset", "case"]
#: With more methods than this, a sweep is represented by its best point.
MOST_SHOWN = 8
#: A case's score is the first of these that it has.
MEASURES = {"dice": "Dice", "f": "F", "recall": "Boundary recall"}


class Figure(NamedTuple):
    name: str
    title: str
    caption: str
    svg: str


@dataclass(frozen=True)
class Study:
    design: Design
    #: Where each dataset's intermediate files are.
    results: Results
    data: dict[str, DatasetPlan]
    digest: dict[str, Any]
    #: The rows of cases.csv, with each one's ``merit``: 0 at worst, 1 at best, and NaN where nobody knows.
    cases: pd.DataFrame
    #: The same for what the tables count, in which a volume is one row.
    units: pd.DataFrame
    #: The methods that are drawn and listed.
    styles: dict[str, Style]
    #: The experiment's ``split_by`` columns, with their names in ``cases``.
    splits: dict[str, str]

    @property
    def name(self) -> str:
        return self.design.name

    @property
    def folder(self) -> Path:
        return self.results.path / self.name

    @cached_property
    def assisted(self) -> set[str]:
        """The methods that a person helped on some case."""
        return set(self.cases.loc[self.cases["assisted"] == 1, "method"].unique())

    def table(self, name: str) -> pd.DataFrame:
        """A published table, so that figures show the very numbers that it holds."""
        text = {"dataset": str, "method": str}
        return pd.read_csv(self.folder / f"{name}.csv", dtype=text, keep_default_na=False, na_values="")

    def title(self, dataset: str) -> str:
        return f"{dataset} (synthetic)" if self.design.datasets[dataset].phantoms else dataset


def make_study(results: Results, experiment: ExperimentPlan, scores: Scores) -> Study:
    design, cases = experiment.design, scores.cases
    first, second = ("correct", "case_score") if design.options.verdicts else ("case_score", "correct")
    for rows in (cases, scores.units):
        rows["case_score"] = reduce(pd.Series.fillna, (rows[name] for name in MEASURES if name in rows))
        rows["merit"] = rows[first].fillna(rows[second]).mask(rows["status"].isin(UNANSWERED), 0.0)
    splits = {
        column: scores.sheet_columns[column]
        for column in map(heading, design.options.split_by)
        if column in scores.sheet_columns
    }
    styles = {name: style_of(number) for number, name in enumerate(_shown(scores.units, design.methods))}
    return Study(
        design,
        results,
        experiment.data,
        json.loads((results.path / design.name / DIGEST).read_bytes()),
        cases,
        scores.units,
        styles,
        splits,
    )


def measure_of(rows: pd.DataFrame) -> str:
    """What one method's ``case_score`` is."""
    return next((word for name, word in MEASURES.items() if name in rows and rows[name].count()), "")


def _shown(cases: pd.DataFrame, methods: dict[str, Method]) -> list[str]:
    if len(methods) <= MOST_SHOWN:
        return list(methods)
    merits = scored(cases).groupby("method")["merit"].mean().reindex(list(methods)).fillna(-1)
    return list(merits.groupby(lambda name: methods[name].sweep or name, sort=False).idxmax())
