"""One experiment's results, as the parts of the report need them."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from fuzzyseg.data.listing.cells import heading
from fuzzyseg.evaluation.cases import Scores
from fuzzyseg.experiment.config.sections import Design
from fuzzyseg.experiment.plan.specs import DatasetPlan, ExperimentPlan
from fuzzyseg.report.published import ExperimentResults, with_merit
from fuzzyseg.storage.layout import Results

#: The columns that name a case.
CASE = ["dataset", "case"]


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
    published: ExperimentResults
    #: The rows of cases.csv, with each one's ``merit``.
    cases: pd.DataFrame
    #: The same for what the tables count, in which a volume is one row.
    units: pd.DataFrame
    #: The experiment's ``split_by`` columns, with their names in ``cases``.
    splits: dict[str, str]

    @property
    def name(self) -> str:
        return self.design.name


def make_study(results: Results, experiment: ExperimentPlan, scores: Scores) -> Study:
    design = experiment.design
    splits = {
        column: scores.sheet_columns[column]
        for column in map(heading, design.options.split_by)
        if column in scores.sheet_columns
    }
    cases, units = (with_merit(rows, design) for rows in (scores.cases, scores.units))
    return Study(
        design, results, experiment.data, ExperimentResults(results.path / design.name), cases, units, splits
    )
