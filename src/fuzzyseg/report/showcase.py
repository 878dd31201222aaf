"""Choose the cases that get the papers' figures."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from fuzzyseg.experiment.fields import DERIVED, derived
from fuzzyseg.report.panels import Canvas
from fuzzyseg.report.replay import read_trace
from fuzzyseg.report.stage_figures import stage_figures
from fuzzyseg.report.study import CASE, Figure, Study
from fuzzyseg.storage.shard_file import Reader


class Example(NamedTuple):
    case: str
    #: Why it was chosen, and what the reader must know of it.
    labels: list[str]
    figures: list[Figure]


def examples(study: Study, places: pd.DataFrame) -> list[Example]:
    methods = study.design.methods
    staged = [name for name in study.published.styles if not methods[name].predictions]
    cases = study.cases[(study.cases["status"] == "ok") & study.cases["method"].isin(staged)]
    found = []
    for (dataset, case), role in _chosen(cases, study.design.options.figures).items():
        rows = cases[(cases["dataset"] == dataset) & (cases["case"] == case)]
        labels = ["synthetic"] if (rows["synthetic"] == 1).any() else []
        caveats = {
            words: set(rows.loc[rows[flag] == 1, "method"])
            for flag, words in (("assisted", "assisted"), ("seen", "seen in training"))
        }
        data, (shard, place) = (
            study.data[dataset],
            places.loc[(dataset, case), ["shard", "number"]],
        )
        loaded = Reader(study.results.store(data.load, shard)).fields(place)
        loaded |= {name: derived(name, loaded["image"]) for name in DERIVED}
        reference = loaded.pop("reference")
        traces = [
            read_trace(study.results, name, data.scores[name], shard, place, loaded)
            for name in rows["method"]
        ]
        footer = ", ".join([f"{dataset} / {case}", *labels])
        canvas = Canvas(loaded["image"], reference, footer)
        if figures := list(stage_figures(canvas, traces, methods, caveats)):
            found.append(Example(case, [role, *labels], figures))
    return found


def _chosen(cases: pd.DataFrame, named: Sequence[str]) -> dict[tuple[str, str], str]:
    if named:
        rows = cases.loc[cases["case"].isin(named), CASE]
        return dict.fromkeys(rows.itertuples(index=False, name=None), "named in the config")
    with_lesion = cases[cases["lesion"] != 0]
    merits = (with_lesion if len(with_lesion) else cases).groupby(CASE)["merit"].mean()
    ranked = merits.dropna().sort_values(kind="stable").index
    if not len(ranked):
        # A volume's first slices are often empty.
        found = cases.groupby(CASE)["detected"].max().fillna(0)
        return {found.idxmax(): "unscored"} if len(found) else {}
    typical = ranked[len(ranked) // 2]
    return {typical: "typical: the median score"} | dict.fromkeys(
        {ranked[0]} - {typical}, "poor: the lowest score"
    )
