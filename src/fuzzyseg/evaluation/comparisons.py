"""Is one method better than another? Paired tests, the choice within a sweep, and the plain answer."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fuzzyseg.evaluation import statistics
from fuzzyseg.evaluation.cases import scored
from fuzzyseg.evaluation.summary import Row, groups
from fuzzyseg.experiment.listing import deal_folds

#: With more methods than this, only the leader is compared with each of the others.
MOST_FOR_ALL_PAIRS = 8
FOLDS = 5
WORDS = {"dice": "mean Dice", "correct": "the share correct", "f": "mean F", "recall": "boundary recall"}


def measures(cases: pd.DataFrame, by_readers: bool) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each measure that the methods can be compared on, with its values: a row a case, a column a method."""
    cases = scored(cases)
    cases = cases.assign(correct=cases["correct"].where(cases["lesion"] != 0))
    edge_measure = "f" if "f" in cases and cases["f"].notna().any() else "recall"
    for measure in (*(("correct", "dice") if by_readers else ("dice", "correct")), edge_measure):
        if measure in cases and len(defined := cases.dropna(subset=measure)):
            table = defined.pivot(index=["unit", "case"], columns="method", values=measure)
            yield measure, table[list(defined["method"].unique())]


def _paired(values: pd.DataFrame, measure: str, first: str, second: str) -> Row:
    differences = (values[first] - values[second]).dropna()
    patients = differences.index.get_level_values("unit")
    test = statistics.mcnemar if measure == "correct" else statistics.wilcoxon
    return {
        **{"measure": measure, "method": first, "versus": second, "cases": len(differences)},
        **statistics.mean(differences, patients).named("difference"),
        **{"test": test.__name__, "p": test(differences, patients)},
    }


def _pairs(values: pd.DataFrame, measure: str) -> list[Row]:
    """Holm's correction is for all pairs, also where fewer are listed, as the data chose the leader."""
    pairs = list(itertools.combinations(values.columns, 2))
    family = len(pairs)
    if len(values.columns) > MOST_FOR_ALL_PAIRS:
        leader = values.mean().idxmax()
        pairs = [(leader, other) for other in values.columns.drop(leader)]
    rows = [_paired(values, measure, *pair) for pair in pairs]
    adjusted = statistics.holm([row["p"] for row in rows], family)
    return [row | {"p_holm": p} for row, p in zip(rows, adjusted, strict=True)]


def comparisons(cases: pd.DataFrame, by: Sequence[str], by_readers: bool) -> pd.DataFrame:
    rows = []
    for keys, group in groups(cases, [key for key in by if key != "method"]):
        unreadable = {"unreadable": group.loc[group["status"] == "unreadable", "case"].nunique()}
        for measure, values in measures(group, by_readers):
            rows += [keys | row | unreadable for row in _pairs(values, measure)]
    return pd.DataFrame(rows)


def cross_validate(values: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """Score each fold of patients with the column that is best on the other folds; also name those columns."""
    patients = [("", str(unit)) for unit in values.index.get_level_values("unit")]
    dealt = deal_folds(patients, FOLDS)
    fold = np.array([dealt[patient] for patient in patients])
    scores, chosen = pd.Series(np.nan, values.index), []
    for held in np.unique(fold) if len(dealt) > 1 else ():
        chosen.append(values[fold != held].mean().idxmax())
        scores[fold == held] = values.loc[fold == held, chosen[-1]]
    return scores, chosen


def _contenders(values: pd.DataFrame, methods: dict[str, Any]) -> tuple[pd.DataFrame, list[Row]]:
    """Put one cross-validated column in the place of each sweep's points, and say what was chosen."""
    columns, choices = {}, []
    for name, points in itertools.groupby(values.columns, lambda name: methods[name]["sweep"] or name):
        own = values[list(points)].dropna()
        if name in values or own.empty:
            columns[name] = values.get(name, np.nan)
            continue
        columns[name], chosen = cross_validate(own)
        best = own.mean().idxmax()
        score = statistics.mean(columns[name], own.index.get_level_values("unit")).named("cross_validated")
        choices.append(
            {"sweep": name, "best": best, "folds_agreeing": chosen.count(best), "folds": len(chosen)} | score
        )
    return pd.DataFrame(columns, values.index).dropna(axis=1, how="all"), choices


def conclusions(
    cases: pd.DataFrame, methods: dict[str, Any], by_readers: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The plain answers, and each sweep's choice. Lesion finders and edge detectors are ranked apart."""
    answers, selection = [], []
    for keys, group in groups(cases, ["dataset"]):
        ranked: set[str] = set()
        for measure, values in measures(group, by_readers):
            if ranked.isdisjoint(values.columns):
                ranked |= set(values.columns)
                contenders, choices = _contenders(values, methods)
                unreadable = {"unreadable": group.loc[group["status"] == "unreadable", "case"].nunique()}
                selection += [keys | {"measure": measure} | choice | unreadable for choice in choices]
                own = group[group["method"].isin(values.columns)]
                answers.append(keys | _answer(contenders.dropna(), measure, own, choices) | unreadable)
        if not ranked:
            reason = "Nothing can be scored: no readable case has a mask or a verdict, other than those trained on."
            answers.append(keys | {"answer": reason})
    return pd.DataFrame(answers), pd.DataFrame(selection)


def _answer(values: pd.DataFrame, measure: str, cases: pd.DataFrame, choices: list[Row]) -> Row:
    if values.empty:
        return {
            "measure": measure,
            "answer": "The methods have no scored case in common, or too few to choose a setting.",
        }
    means = values.mean().sort_values(ascending=False, kind="stable")
    leader, patients = means.index[0], values.index.get_level_values("unit")
    score = statistics.mean(values[leader], patients)
    verb = "leads with" if len(means) > 1 else "reaches"
    text = f"{leader} {verb} {WORDS[measure]} {score.value:.3f} on {len(values)} cases of {patients.nunique()} patients"
    row: Row = {"measure": measure, "leader": leader, **score.named("score")}
    if len(means) > 1:
        rows = _pairs(values[means.index], measure)
        against = [pair for pair in rows if pair["method"] == leader]
        gap, clear = against[0], [pair["p_holm"] < 0.05 and pair["difference_low"] > 0 for pair in against]
        densities = (
            cases.groupby("method")["edge_density"].mean() if measure == "recall" else pd.Series([1.0])
        )
        fair = densities.max() <= 1.1 * densities.min()
        row |= {"runner_up": gap["versus"], "supported": "yes" if all(clear) and fair else "no"}
        text += (
            f", {gap['difference']:.3f} ahead of {gap['versus']} (95% interval {gap['difference_low']:.3f} to "
            f"{gap['difference_high']:.3f}; Holm-adjusted p = {gap['p_holm']:.2g}). "
        )
        if not fair:
            text += "The detectors mark different shares of the image, so recall cannot rank them; set one density"
        elif all(clear):
            text += "The data supports this lead"
        else:
            level = ", ".join(pair["versus"] for pair, ok in zip(against, clear, strict=True) if not ok)
            text += f"The data does not show that it is better than {level}"
    notes = [
        f"For {choice['sweep']}, the setting was chosen on other patients than it is scored on; "
        f"{choice['best']} won {choice['folds_agreeing']} of {choice['folds']} folds"
        for choice in choices
        if choice["folds"]
    ]
    if assisted := list(cases.loc[cases["assisted"] == 1, "method"].unique()):
        notes.append(f"Assisted by a person: {', '.join(assisted)}")
    if (cases["synthetic"] == 1).any():
        notes.append(
            "The images are synthetic" if cases["synthetic"].min() == 1 else "Some images are synthetic"
        )
    return row | {"answer": ". ".join([text, *notes]).replace(" nan to nan", " undefined") + "."}


def reader_agreement(cases: pd.DataFrame, verdicts: list[Row]) -> pd.DataFrame:
    """Each reader's count of current and lapsed verdicts, and each pair's agreement on the current ones."""
    if not verdicts:
        return pd.DataFrame()
    keys = ["dataset", "case", "mask_id"]
    given = pd.DataFrame(verdicts).pivot(index=keys, columns="reader", values="correct").astype(float)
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
