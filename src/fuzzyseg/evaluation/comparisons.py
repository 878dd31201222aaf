"""Is one method better than another? Paired tests, and the choice within a sweep."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fuzzyseg.data.patients import SWEEP_FOLDS, fold_of
from fuzzyseg.evaluation import statistics
from fuzzyseg.evaluation.cases import scored
from fuzzyseg.evaluation.summary import Row, groups
from fuzzyseg.experiment.config.methods import Method

#: With more methods than this, only the leader is compared with each of the others.
MOST_FOR_ALL_PAIRS = 8


@dataclass(frozen=True)
class Contest:
    """Methods on one measure and the same cases. The answers and the comparisons both quote its ``pairs``."""

    measure: str
    #: A row for each case and a column for each method; each point of a sweep is one.
    values: pd.DataFrame
    #: The same, with one cross-validated column in the place of each sweep's points.
    contenders: pd.DataFrame
    #: For each sweep, what was chosen.
    choices: list[Row]
    #: Why the methods cannot be tested against each other, if they cannot.
    obstacle: str

    @cached_property
    def pairs(self) -> list[Row]:
        return self._tested(self.contenders, set())

    def pairs_of_points(self) -> list[Row]:
        """The further pairs that a sweep's points make, corrected among themselves."""
        return self._tested(self.values, set(self.contenders.columns)) if self.choices else []

    def _tested(self, values: pd.DataFrame, done: set[str]) -> list[Row]:
        """Holm's correction is for all pairs, also where fewer are listed, as the data chose the leader."""
        pairs = [pair for pair in itertools.combinations(values.columns, 2) if not done.issuperset(pair)]
        family = len(pairs)
        if len(values.columns) > MOST_FOR_ALL_PAIRS:
            leader = values.mean().idxmax()
            pairs = [(leader, other) for other in values.columns.drop(leader) if not {leader, other} <= done]
        patients = values.index.get_level_values("unit")
        differences = [
            statistics.difference(
                values[first], values[second], patients, yes_or_no=self.measure == "correct"
            )
            for first, second in pairs
        ]
        plain = [np.nan if self.obstacle else difference.p() for difference in differences]
        rows = []
        for pair, difference, p, p_holm in zip(
            pairs, differences, plain, statistics.holm(plain, family), strict=True
        ):
            # Widened as p was raised, the interval excludes 0 just when the corrected p is below 0.05.
            alpha = statistics.ALPHA * (p / p_holm if p > 0 else 1 / family)
            estimate = statistics.Estimate(difference.value) if np.isnan(p) else difference.estimate(alpha)
            rows.append(
                {"measure": self.measure, "method": pair[0], "versus": pair[1], "cases": len(values)}
                | estimate.named("difference")
                | {"test": "mcnemar" if self.measure == "correct" else "mean", "p": p, "p_holm": p_holm}
            )
        return rows


def contests(cases: pd.DataFrame, methods: dict[str, Method], by_readers: bool) -> Iterator[Contest]:
    """One for each measure that methods can be compared on, the most telling first."""
    cases = scored(cases)
    cases = cases.assign(correct=cases["credit"].where(cases["lesion"] != 0))
    edge_measure = "f" if "f" in cases and cases["f"].notna().any() else "recall"
    for measure in (*(("correct", "dice") if by_readers else ("dice", "correct")), edge_measure):
        if measure in cases and len(defined := cases.dropna(subset=measure)):
            table = defined.pivot(index=["unit", "lot", "case"], columns="method", values=measure)
            if len(values := table[list(defined["method"].unique())].dropna()):
                yield Contest(measure, values, *_contenders(values, methods), _obstacle(defined, measure))


def _obstacle(cases: pd.DataFrame, measure: str) -> str:
    if measure == "correct" and (awaiting := cases["awaiting"].sum()):
        return f"{awaiting} results await a verdict, and count as wrong until they get one"
    if measure == "recall":
        densities = cases.groupby("method")["edge_density"].mean()
        if densities.max() > 1.1 * densities.min():
            return "The detectors mark different shares of the image, so recall cannot rank them; set one density"
    return ""


def count_unreadable(cases: pd.DataFrame) -> Row:
    return {"unreadable": cases.loc[cases["status"] == "unreadable", "case"].nunique()}


def comparisons(
    cases: pd.DataFrame, by: Sequence[str], methods: dict[str, Method], by_readers: bool
) -> pd.DataFrame:
    rows = []
    for keys, group in groups(cases, [key for key in by if key != "method"]):
        unreadable = count_unreadable(group)
        for contest in contests(group, methods, by_readers):
            rows += [keys | row | unreadable for row in contest.pairs + contest.pairs_of_points()]
    return pd.DataFrame(rows)


def cross_validate(values: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """Score each fold of patients with the column that is best on the other folds; also name those columns."""
    fold = np.array([fold_of(lot, SWEEP_FOLDS) for lot in values.index.get_level_values("lot")])
    scores, chosen, used = pd.Series(np.nan, values.index), [], np.unique(fold)
    for held in used if len(used) > 1 else ():
        chosen.append(values[fold != held].mean().idxmax())
        scores[fold == held] = values.loc[fold == held, chosen[-1]]
    return scores, chosen


def _contenders(values: pd.DataFrame, methods: dict[str, Method]) -> tuple[pd.DataFrame, list[Row]]:
    columns, choices = {}, []
    for name, points in itertools.groupby(values.columns, lambda name: methods[name].sweep or name):
        if name in values:
            columns[name] = values[name]
            continue
        own = values[list(points)]
        columns[name], chosen = cross_validate(own)
        best = own.mean().idxmax()
        score = statistics.mean(columns[name], own.index.get_level_values("unit")).named("cross_validated")
        choices.append(
            {"sweep": name, "best": best, "folds_agreeing": chosen.count(best), "folds": len(chosen)} | score
        )
    return pd.DataFrame(columns, values.index).dropna(axis=1, how="all"), choices


def reader_agreement(cases: pd.DataFrame, verdicts: pd.DataFrame) -> pd.DataFrame:
    """Each reader's count of current and lapsed verdicts, and each pair's agreement on the current ones."""
    if verdicts.empty:
        return pd.DataFrame()
    keys = ["dataset", "case", "mask_id"]
    given = verdicts.pivot(index=keys, columns="reader", values="correct")
    current = given.index.isin(pd.MultiIndex.from_frame(cases[keys]))
    rows = [
        {
            "reader": reader,
            "masks": given.loc[current, reader].count(),
            "lapsed": given.loc[~current, reader].count(),
        }
        for reader in given.columns
    ]
    for first, second in itertools.combinations(given.columns, 2):
        if len(both := given.loc[current, [first, second]].dropna()):
            agreement = {"agreement": (both[first] == both[second]).mean()}
            kappa = {"kappa": statistics.cohen_kappa(both[first], both[second])}
            rows.append({"reader": first, "other_reader": second, "masks": len(both)} | agreement | kappa)
    return pd.DataFrame(rows)
