"""The report's charts. Each takes one experiment of ``fuzzyseg.load_results``, and gives a Matplotlib figure or, where
there is nothing to draw, None. A chart's docstring is its caption."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from fuzzyseg.evaluation import statistics
from fuzzyseg.evaluation.answers import WORDS
from fuzzyseg.evaluation.cases import scored
from fuzzyseg.evaluation.summary import rated_cases, size_pairs
from fuzzyseg.experiment.registry import ALGORITHMS
from fuzzyseg.report.plotting import grid, key, line, plotting, thinned
from fuzzyseg.report.published import ExperimentResults
from fuzzyseg.report.styles import Style, style_of
from fuzzyseg.report.sweep_charts import sweep

__all__ = ["agreement", "clicks", "froc", "ranking", "roc", "scores", "sweep", "times"]

#: Boxes, curves and limits rest on every case; only the dots are thinned.
MOST_DOTS = 200
_UNITS = {"mm2": "mm²", "px": "pixels"}
#: A dataset's rows for each method.
Panel = dict[str, pd.DataFrame]


def _panels(
    results: ExperimentResults, table: str = "", choose: Callable[[pd.DataFrame], Any] = lambda rows: rows
) -> dict[str, Panel]:
    """A table's rows, or else the scored cases, by dataset and shown method. What ``choose`` empties is dropped."""
    panels: dict[str, Panel] = {}
    if not table or table in results.tables:
        rows = results[table] if table else scored(results.charted)
        for (dataset, method), own in rows.groupby(["dataset", "method"], sort=False):
            if method in results.styles and len(kept := choose(own)):
                panels.setdefault(dataset, {})[method] = kept
    return panels


def _legend(results: ExperimentResults, panels: Iterable[Panel]) -> dict[str, Artist]:
    return {results.label(method): key(results.styles[method]) for panel in panels for method in panel}


def _row_names(results: ExperimentResults, methods: Iterable[str]) -> list[str]:
    return [
        results.label(name).replace("[", "\n[").replace(",", ",\n").replace(" (", "\n(") for name in methods
    ]


def _rows_height(names: list[str]) -> float:
    return 0.3 + len(names) * (0.25 + 0.15 * max(len(name.splitlines()) for name in names))


def _name_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)


def _scatter(axes: Axes, x: np.ndarray, y: np.ndarray, style: Style) -> None:
    axes.plot(x, y, style.marker, color=style.colour, alpha=0.7, markeredgewidth=0)


@plotting()
def ranking(
    results: ExperimentResults, dataset: str | None = None, measure: str | None = None
) -> Figure | None:
    """The methods of one answer, the best first, with 95% intervals."""
    if "ranking" not in results.tables:
        return None
    rows = results["ranking"]
    for name, wanted in (("dataset", dataset), ("measure", measure)):
        if not len(rows := rows[rows[name] == (wanted or rows[name].iloc[0])]):
            return None
    names = _row_names(results, rows["method"])
    figure, (axes,) = grid(1, 2.3, 0.65 * _rows_height(names) - 0.1, names=names)
    for number, row in enumerate(rows.itertuples()):
        style = results.styles.get(row.method, style_of(7))
        axes.plot([row.score_low, row.score_high], [number] * 2, color=style.colour)
        axes.plot(row.score, number, style.marker, color=style.colour, markersize=6, clip_on=False)
    _name_rows(axes, names)
    words = WORDS[rows["measure"].iloc[0]].removeprefix("the ")
    axes.set(xlim=(0, 1), xticks=(0, 0.5, 1), xlabel=words[0].upper() + words[1:])
    axes.set_title(results.title(rows["dataset"].iloc[0]))
    return figure


@plotting()
def scores(results: ExperimentResults) -> Figure | None:
    """A dot is a case (at most 200, evenly by rank); the box holds the middle half, and its bar is the median. Look
    for a cluster near 0: those are misses, which a mean hides."""
    if not (panels := _panels(results, choose=lambda rows: rows.dropna(subset="case_score"))):
        return None
    names = _row_names(results, results.styles)
    figure, all_axes = grid(len(panels), 3.2, _rows_height(names), names=names)
    for axes, (dataset, panel) in zip(all_axes, panels.items(), strict=True):
        for row, (method, rows) in enumerate(panel.items()):
            values = np.sort(rows["case_score"])
            dots = values[thinned(len(values), MOST_DOTS)]
            jitter = np.random.default_rng(0).uniform(-0.28, 0.28, len(dots))
            _scatter(axes, dots, row + jitter, results.styles[method])
            low, median, high = np.percentile(values, [25, 50, 75])
            axes.barh(row, high - low, 0.7, low, fill=False, linewidth=0.8, zorder=3)
            axes.plot([median, median], [row - 0.35, row + 0.35], color="black", linewidth=2)
        _name_rows(axes, _row_names(results, panel))
        measures = " or ".join(
            dict.fromkeys(results.digest["charts"]["measures"][method] for method in panel)
        )
        axes.set(xlim=(-0.02, 1.02), xlabel=measures, title=results.title(dataset))
    return figure


@plotting()
def clicks(results: ExperimentResults) -> Figure | None:
    """Assisted: mean Dice with 95% intervals, as clicks are simulated from the reference. The papers' methods take only
    the first click, as their seed. Look for where a curve levels off."""
    if not (panels := _panels(results, "clicks")):
        return None
    figure, all_axes = grid(len(panels), 2.8, 2.3, legend=_legend(results, panels.values()))
    for axes, (dataset, panel) in zip(all_axes, panels.items(), strict=True):
        for number, (method, rows) in enumerate(panel.items()):
            style, x = results.styles[method], rows["clicks"] + 0.04 * (number - len(panel) / 2 + 0.5)
            axes.plot(x, rows["dice"], marker=style.marker, **line(style))
            axes.vlines(x, rows["dice_low"], rows["dice_high"], color=style.colour, linewidth=0.8)
        axes.set(
            xlabel="Simulated clicks (assisted)", ylabel="Dice", ylim=(0, 1), title=results.title(dataset)
        )
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return figure


@plotting()
def roc(results: ExperimentResults) -> Figure | None:
    """Telling cases with a lesion from those without, as the threshold on a method's confidence falls. The nearer the
    upper left corner, the better; the diagonal is chance. The summary gives the AUC."""
    panels = _panels(
        results, choose=lambda rows: own if (own := rated_cases(rows))["lesion"].nunique() == 2 else ()
    )
    if not panels:
        return None
    figure, all_axes = grid(len(panels), 2.6, 2.4, legend=_legend(results, panels.values()))
    for axes, (dataset, panel) in zip(all_axes, panels.items(), strict=True):
        axes.plot([0, 1], [0, 1], color="#c4cad0", linewidth=0.8)
        for method, rows in panel.items():
            axes.plot(*statistics.roc(rows["confidence"], rows["lesion"]), **line(results.styles[method]))
        axes.set(xlabel="1 − specificity", ylabel="Sensitivity", title=results.title(dataset))
    return figure


@plotting()
def froc(results: ExperimentResults) -> Figure | None:
    """Lesions found against false ones, as less confident findings come to count. Each curve ends at its method's
    threshold. The nearer the upper left corner, the better."""
    if not (panels := _panels(results, "froc")):
        return None
    figure, all_axes = grid(len(panels), 2.6, 2.4, legend=_legend(results, panels.values()))
    for axes, (dataset, panel) in zip(all_axes, panels.items(), strict=True):
        for method, rows in panel.items():
            x, y = (np.r_[0, rows[name]] for name in ("false_per_case", "lesion_sensitivity"))
            axes.plot(x, y, **line(results.styles[method]))
            _scatter(axes, x[-1:], y[-1:], results.styles[method])
        axes.set(
            xlabel="False lesions for each case",
            ylabel="Lesion sensitivity",
            xlim=np.array([-0.03, 1.03]) * max(1, axes.dataLim.x1),
            ylim=(0, 1.02),
            title=results.title(dataset),
        )
    return figure


@plotting()
def times(results: ExperimentResults) -> Figure | None:
    """Medians over all cases, without reading the file. Look for the stage that takes longest."""
    cases = results.charted[results.charted["status"] == "ok"]
    stages = [stage for stage in ALGORITHMS if f"seconds_{stage}" in cases]
    medians = cases.groupby("method")[[f"seconds_{stage}" for stage in stages]].median()
    medians = medians.reindex(list(results.styles)).dropna(how="all").fillna(0) * 1000
    if medians.empty:
        return None
    looks: dict[str, Any] = {
        stage: {
            "facecolor": style_of(number).colour,
            "hatch": ("", "//", "..")[number % 3],
            "edgecolor": "white",
        }
        for number, stage in enumerate(stages)
    }
    names, legend = (
        _row_names(results, medians.index),
        {stage: Patch(**look) for stage, look in looks.items()},
    )
    figure, (axes,) = grid(1, 3.2, _rows_height(names), names=names, legend=legend)
    starts = medians.cumsum(axis=1) - medians
    for column, look in zip(medians, looks.values(), strict=True):
        axes.barh(range(len(medians)), medians[column], 0.6, starts[column], **look)
    _name_rows(axes, names)
    axes.set_xlabel("Milliseconds for a case")
    return figure


@plotting()
def agreement(results: ExperimentResults) -> Figure | None:
    """The thick line is the bias and the thin ones are the 95% limits of agreement, over the cases where both have a
    lesion. Look for a slope or a funnel: an error that grows with the size."""
    plots: dict[tuple[str, str], Panel] = {}
    for dataset, panel in _panels(results).items():
        for method, rows in panel.items():
            for size, pairs in size_pairs(rows).items():
                plots.setdefault((dataset, size), {})[method] = pairs
    if not plots:
        return None
    limits = results["sizes"].set_index(["dataset", "method", "size"])
    figure, all_axes = grid(len(plots), 2.7, 2.2, legend=_legend(results, plots.values()))
    for axes, ((dataset, size), panel) in zip(all_axes, plots.items(), strict=True):
        axes.axhline(0, color="#c4cad0", linewidth=0.8)
        for method, pairs in panel.items():
            found, reference = pairs[size].to_numpy(), pairs[f"reference_{size}"].to_numpy()
            dots, style = (
                np.argsort(found - reference)[thinned(len(pairs), MOST_DOTS)],
                results.styles[method],
            )
            _scatter(axes, (found + reference)[dots] / 2, (found - reference)[dots], style)
            for level, width in (("bias", 1.6), ("lower_limit", 0.7), ("upper_limit", 0.7)):
                axes.axhline(limits.at[(dataset, method, size), level], linewidth=width, **line(style))
        name, _, unit = size.rpartition("_")
        unit = _UNITS.get(unit, unit)
        axes.set(xlabel=f"Mean {name.replace('_', ' ')} ({unit})", ylabel=f"Found − reference ({unit})")
        axes.set_title(results.title(dataset))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(
                lambda tick, _: f"{tick:.3g}" if abs(tick) < 1000 else f"{tick / 1000:g}k"
            )
    return figure
