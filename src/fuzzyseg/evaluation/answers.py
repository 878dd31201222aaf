"""Which method leads, in plain words."""

import math
from collections.abc import Iterator

import pandas as pd

from fuzzyseg.evaluation import statistics
from fuzzyseg.evaluation.cases import POOLED, scored
from fuzzyseg.evaluation.comparisons import Contest, contests, count_unreadable
from fuzzyseg.evaluation.formats import counted, interval_text, number_text, signed_text
from fuzzyseg.evaluation.summary import Row, caveats, groups
from fuzzyseg.experiment.config.methods import Method

WORDS = {"dice": "mean Dice", "correct": "the share correct", "f": "mean F", "recall": "boundary recall"}


def conclusions(
    cases: pd.DataFrame, methods: dict[str, Method], by_readers: bool
) -> tuple[pd.DataFrame, ...]:
    """The answers, their rankings, and each sweep's choice. Lesion finders and edge detectors are ranked apart."""
    answers, ranking, selection = [], [], []
    for keys, group in groups(cases, ["dataset"]):
        ranked: set[str] = set()
        unreadable, (left_out, omissions) = count_unreadable(group), _left_out(group, methods)
        for contest in contests(group, methods, by_readers):
            if ranked.isdisjoint(contest.values.columns):
                ranked |= set(contest.values.columns)
                selection += [
                    keys | {"measure": contest.measure} | choice | unreadable for choice in contest.choices
                ]
                ranking += [keys | row for row in _ranking(contest, group)]
                row, sentences = _answer(contest, keys["dataset"] == POOLED)
                sentences += _notes(contest, group[group["method"].isin(contest.values.columns)]) + omissions
                answers.append(keys | row | left_out | {"answer": ". ".join(sentences) + "."} | unreadable)
        if not ranked:
            reason = (
                "No case has a lesion to outline; the diagnosis table says how many each method leaves clear"
                if (scored(group)["lesion"] == 0).any()
                else "Nothing can be scored: no readable case has a mask or a verdict, other than those trained on"
            )
            answers.append(keys | left_out | {"answer": ". ".join([reason, *omissions]) + "."})
    return pd.DataFrame(answers), pd.DataFrame(ranking), pd.DataFrame(selection)


def _ranking(contest: Contest, cases: pd.DataFrame) -> Iterator[Row]:
    values = contest.contenders
    for name in values.mean().sort_values(ascending=False, kind="stable").index:
        own = cases[(cases["method"] == name) | cases["method"].str.startswith(f"{name}[")]
        score = statistics.mean(values[name], values.index.get_level_values("unit"))
        yield (
            {"measure": contest.measure, "method": name, "cases": len(values)}
            | score.named("score")
            | caveats(own)
        )


def _answer(contest: Contest, pooled: bool) -> tuple[Row, list[str]]:
    values, measure = contest.contenders, contest.measure
    if values.empty:
        return {"measure": measure}, ["There are too few patients to choose a setting"]
    means = values.mean().sort_values(ascending=False, kind="stable")
    leader, patients = means.index[0], values.index.get_level_values("unit")
    score = statistics.mean(values[leader], patients)
    verb = "leads with" if len(means) > 1 else "reaches"
    text = f"{leader} {verb} {WORDS[measure]} {score.value:.3f} on {counted(len(values), 'case')}"
    text += f" of {counted(patients.nunique(), 'patient')}"
    if pooled:
        datasets = sorted({case.partition("/")[0] for case in values.index.unique("case")})
        text += f" in {', '.join(datasets)}"
    row: Row = {"measure": measure, "leader": leader, **score.named("score")}
    if len(means) == 1:
        return row, [text, *[contest.obstacle] * (measure == "correct" and bool(contest.obstacle))]

    pairs = {
        pair["versus" if pair["method"] == leader else "method"]: pair
        for pair in contest.pairs
        if leader in (pair["method"], pair["versus"])
    }
    level = [other for other in means.index[1:] if not pairs[other]["p_holm"] < statistics.ALPHA]
    row |= {"runner_up": means.index[1], "supported": "no" if level else "yes"}
    # The margin quoted is the one that decides the answer.
    quoted = (level or means.index[1:])[0]
    text += f", {_margin(pairs[quoted], leader, quoted)}"
    if contest.obstacle:
        return row, [text, contest.obstacle]
    if patients.nunique() < statistics.FEWEST_PATIENTS:
        return row, [
            text,
            f"The data does not show a lead: that takes at least {statistics.FEWEST_PATIENTS} patients",
        ]
    if level:
        return row, [text, f"The data does not show that it is better than {', '.join(level)}"]
    return row, [text, "The data supports this lead"]


def _margin(pair: Row, leader: str, other: str) -> str:
    value, low, high = (pair[f"difference{end}"] for end in ("", "_low", "_high"))
    if pair["method"] != leader:
        value, low, high = 0 - value, 0 - high, 0 - low
    text = f"{signed_text(value, 3)} ahead of {other}"
    if math.isnan(low):
        return text
    return f"{text} (95% interval {interval_text(low, high, 3)}; Holm-adjusted p = {number_text(pair['p_holm'])})"


def _notes(contest: Contest, cases: pd.DataFrame) -> list[str]:
    notes = [
        f"For {choice['sweep']}, the setting was chosen on other patients than it is scored on; "
        f"{choice['best']} won {choice['folds_agreeing']} of {choice['folds']} folds"
        if choice["folds"]
        else f"{choice['sweep']} is left out: there are too few patients to choose its setting"
        for choice in contest.choices
    ]
    if assisted := list(cases.loc[cases["assisted"] == 1, "method"].unique()):
        notes.append(f"Assisted by a person: {', '.join(assisted)}")
    if "proposed" in cases:
        counts = scored(cases).groupby("method", sort=False)["proposed"].sum()
        notes += [
            f"{counted(count, 'reference mask')} began as the proposal of {name}'s model, or of the one that it was "
            "tuned from, which flatters it"
            for name, count in counts[counts > 0].astype(int).items()
        ]
    if (cases["synthetic"] == 1).any():
        notes.append(
            "The images are synthetic" if cases["synthetic"].min() == 1 else "Some images are synthetic"
        )
    return notes


def _left_out(cases: pd.DataFrame, methods: dict[str, Method]) -> tuple[Row, list[str]]:
    """Who and what is missing from an answer because a model has seen it."""
    seen = cases[cases["seen"] == 1]
    absent = ~seen["method"].isin(cases.loc[cases["counted"], "method"].unique())
    names = seen["method"].map(lambda method: methods[method].sweep or method)
    sentences = []
    for name, rows in seen[absent].groupby(names[absent], sort=False):
        where = "these patients"
        if rows["dataset"].iloc[0] == POOLED:
            where = f"patients of {', '.join(rows['case'].str.partition('/')[0].unique())}"
        sentences.append(f"{name} is left out, as it was trained on {where}")
    if not absent.all():
        sentences.append(
            f"Every method is scored without {counted(seen.loc[~absent, 'case'].nunique(), 'case')} "
            f"of patients that {' or '.join(names[~absent].unique())} was trained on"
        )
    return {"left_out": ", ".join(names[absent].unique()) or None}, sentences
