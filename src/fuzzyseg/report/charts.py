"""An experiment's charts. Each is left out where there is nothing to draw."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from fuzzyseg.evaluation.cases import scored
from fuzzyseg.evaluation.statistics import roc
from fuzzyseg.evaluation.summary import rated_cases, size_pairs
from fuzzyseg.experiment.registry import ALGORITHMS
from fuzzyseg.report.plotting import grid, key, line, thinned, to_svg
from fuzzyseg.report.study import Figure, Study, measure_of
from fuzzyseg.report.styles import Style, style_of
from fuzzyseg.report.sweep_charts import sweep_charts

#: Boxes, curves and limits rest on every case; only the dots are thinned.
MOST_DOTS = 200
_UNITS = {"mm2": "mm²", "px": "pixels"}
#: A dataset's rows for each method.
Panel = dict[str, pd.DataFrame]


def charts(study: Study) -> list[Figure]:
    cases = scored(study.units)
    panels: dict[str, Panel] = {}
    for (dataset, method), rows in cases.groupby(["dataset", "method"], sort=False):
        if method in study.styles:
            panels.setdefault(dataset, {})[method] = rows
    return [
        *_distribution(study, panels),
        *sweep_charts(study),
        *_roc(study, panels),
        *_froc(study),
        *_times(study),
        *_bland_altman(study, panels),
    ]


def _filled(panels: dict[str, Panel], choose: Callable[[pd.DataFrame], Any]) -> dict[str, Panel]:
    """Apply a choice of rows to every panel, and drop what it empties."""
    chosen = {
        dataset: {method: kept for method, rows in panel.items() if len(kept := choose(rows))}
        for dataset, panel in panels.items()
    }
    return {dataset: panel for dataset, panel in chosen.items() if panel}


def _label(study: Study, method: str) -> str:
    return f"{method} (assisted)" if method in study.assisted else method


def _legend(study: Study, panels: Iterable[Panel]) -> dict[str, Artist]:
    return {_label(study, method): key(study.styles[method]) for panel in panels for method in panel}


def _row_names(study: Study, methods: Iterable[str]) -> list[str]:
    return [_label(study, method).replace("[", "\n[").replace(",", ",\n") for method in methods]


def _rows_height(names: list[str]) -> float:
    return 0.3 + len(names) * (0.25 + 0.15 * max(len(name.splitlines()) for name in names))


def _name_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)


def _scatter(axes: Axes, x: np.ndarray, y: np.ndarray, style: Style) -> None:
    axes.plot(x, y, style.marker, color=style.colour, alpha=0.7, markeredgewidth=0)


def _distribution(study: Study, panels: dict[str, Panel]) -> Iterator[Figure]:
    if not (panels := _filled(panels, lambda rows: rows.dropna(subset="case_score"))):
        return
    names = _row_names(study, study.styles)
    figure, all_axes = grid(len(panels), 3.2, _rows_height(names), names=names)
    for axes, (dataset, panel) in zip(all_axes, panels.items(), strict=True):
        for row, (method, rows) in enumerate(panel.items()):
            values, style = np.sort(rows["case_score"]), study.styles[method]
            dots = values[thinned(len(values), MOST_DOTS)]
            jitter = np.random.default_rng(0).uniform(-0.28, 0.28, len(dots))
            _scatter(axes, dots, row + jitter, style)
            low, median, high = np.percentile(values, [25, 50, 75])
            axes.barh(row, high - low, 0.7, low, fill=False, linewidth=0.8, zorder=3)
            axes.plot([median, median], [row - 0.35, row + 0.35], color="black", linewidth=2)
        _name_rows(axes, _row_names(study, panel))
        measures = " or ".join(dict.fromkeys(map(measure_of, panel.values())))
        axes.set(xlim=(-0.02, 1.02), xlabel=measures, title=study.title(dataset))
    caption = (
        f"A dot is a case (at most {MOST_DOTS}, evenly by rank); the box holds the middle half, and "
        "its bar is the median. Look for a cluster near 0: those are misses, which a mean hides."
    )
    yield Figure("scores", "Scores by case", caption, to_svg(figure))


def _roc(study: Study, panels: dict[str, Panel]) -> Iterator[Figure]:
    panels = _filled(_filled(panels, rated_cases), lambda rows: rows if rows["lesion"].nunique() == 2 else ())
    if not panels:
        return
    figure, all_axes = grid(len(panels), 2.6, 2.4, legend=_legend(study, panels.values()))
    for axes, (dataset, panel) in zip(all_axes, panels.items(), strict=True):
        axes.plot([0, 1], [0, 1], color="#c4cad0", linewidth=0.8)
        for method, rows in panel.items():
            axes.plot(*roc(rows["confidence"], rows["lesion"]), **line(study.styles[method]))
        axes.set(xlabel="1 − specificity", ylabel="Sensitivity", title=study.title(dataset))
    caption = (
        "Telling images with a lesion from those without, as the threshold on a method's confidence falls. "
        "The nearer the upper left corner, the better; the diagonal is chance. The summary gives the AUC."
    )
    yield Figure("roc", "ROC curves", caption, to_svg(figure))


def _froc(study: Study) -> Iterator[Figure]:
    if not (study.folder / "froc.csv").exists():
        return
    panels: dict[str, Panel] = {}
    for (dataset, method), rows in study.table("froc").groupby(["dataset", "method"], sort=False):
        if method in study.styles:
            panels.setdefault(dataset, {})[method] = rows
    if not panels:
        return
    figure, all_axes = grid(len(panels), 2.6, 2.4, legend=_legend(study, panels.values()))
    for axes, (dataset, panel) in zip(all_axes, panels.items(), strict=True):
        for method, rows in panel.items():
            x, y = (np.r_[0, rows[name]] for name in ("false_per_case", "lesion_sensitivity"))
            axes.plot(x, y, **line(study.styles[method]))
            _scatter(axes, x[-1:], y[-1:], study.styles[method])
        axes.set(
            xlabel="False lesions for each case",
            ylabel="Lesion sensitivity",
            xlim=np.array([-0.03, 1.03]) * max(1, axes.dataLim.x1),
            ylim=(0, 1.02),
            title=study.title(dataset),
        )
    caption = (
        "Lesions found against false ones, as less confident findings come to count. "
        "Each curve ends at its method's threshold. The nearer the upper left corner, the better."
    )
    yield Figure("froc", "FROC curves", caption, to_svg(figure))


def _times(study: Study) -> Iterator[Figure]:
    stages = [stage for stage in ALGORITHMS if f"seconds_{stage}" in study.cases]
    cases = study.cases[study.cases["status"] == "ok"]
    medians = cases.groupby("method")[[f"seconds_{stage}" for stage in stages]].median()
    medians = medians.reindex(list(study.styles)).dropna(how="all").fillna(0) * 1000
    if medians.empty:
        return
    looks: dict[str, Any] = {
        stage: {
            "facecolor": style_of(number).colour,
            "hatch": ("", "//", "..")[number % 3],
            "edgecolor": "white",
        }
        for number, stage in enumerate(stages)
    }
    names, legend = _row_names(study, medians.index), {stage: Patch(**look) for stage, look in looks.items()}
    figure, (axes,) = grid(1, 3.2, _rows_height(names), names=names, legend=legend)
    starts = medians.cumsum(axis=1) - medians
    for column, look in zip(medians, looks.values(), strict=True):
        axes.barh(range(len(medians)), medians[column], 0.6, starts[column], **look)
    _name_rows(axes, names)
    axes.set_xlabel("Milliseconds for an image")
    caption = "Medians over all images, without reading the file. Look for the stage that takes longest."
    yield Figure("times", "Time per stage", caption, to_svg(figure))


def _bland_altman(study: Study, panels: dict[str, Panel]) -> Iterator[Figure]:
    plots: dict[tuple[str, str], Panel] = {}
    for dataset, panel in panels.items():
        for method, rows in panel.items():
            for size, pairs in size_pairs(rows).items():
                plots.setdefault((dataset, size), {})[method] = pairs
    if not plots:
        return
    limits = study.table("sizes").set_index(["dataset", "method", "size"])
    figure, all_axes = grid(len(plots), 2.7, 2.2, legend=_legend(study, plots.values()))
    for axes, ((dataset, size), panel) in zip(all_axes, plots.items(), strict=True):
        axes.axhline(0, color="#c4cad0", linewidth=0.8)
        for method, pairs in panel.items():
            found, reference = pairs[size].to_numpy(), pairs[f"reference_{size}"].to_numpy()
            dots, style = np.argsort(found - reference)[thinned(len(pairs), MOST_DOTS)], study.styles[method]
            _scatter(axes, (found + reference)[dots] / 2, (found - reference)[dots], style)
            for level, width in (("bias", 1.6), ("lower_limit", 0.7), ("upper_limit", 0.7)):
                axes.axhline(limits.at[(dataset, method, size), level], linewidth=width, **line(style))
        name, _, unit = size.rpartition("_")
        unit = _UNITS.get(unit, unit)
        axes.set(xlabel=f"Mean {name.replace('_', ' ')} ({unit})", ylabel=f"Found − reference ({unit})")
        axes.set_title(study.title(dataset))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(
                lambda tick, _: f"{tick:.3g}" if abs(tick) < 1000 else f"{tick / 1000:g}k"
            )
    caption = (
        "The thick line is the bias and the thin ones are the 95% limits of agreement, over the cases "
        "where both have a lesion. Look for a slope or a funnel: an error that grows with the size."
    )
    yield Figure("bland-altman", "Agreement of sizes (Bland–Altman)", caption, to_svg(figure))
