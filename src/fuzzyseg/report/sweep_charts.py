"""A score against a swept setting."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from fuzzyseg.report.plotting import grid, key, line, to_svg
from fuzzyseg.report.study import MEASURES, Figure, Study
from fuzzyseg.report.styles import style_of

MOST_CURVES = 12


def sweep_charts(study: Study) -> Iterator[Figure]:
    """The setting with the most values lies along the axis. Sweeps that have the same one share a chart."""
    sweeps: dict[str, dict[str, Any]] = {}
    for name, method in study.design.methods.items():
        if method.sweep:
            sweeps.setdefault(method.sweep, {})[name] = method.point
    curves: dict[str, dict[str, dict[str, Any]]] = {}
    for sweep, points in sweeps.items():
        settings = pd.DataFrame(list(points.values()), dtype=object).map(str)
        across = settings.nunique().idxmax()
        for name, point in points.items():
            rest = [f"{setting}={value}" for setting, value in point.items() if setting != across]
            curve = ", ".join([sweep, *rest]) + (" (assisted)" if name in study.assisted else "")
            curves.setdefault(across, {}).setdefault(curve, {})[name] = point[across]
    for number, (across, lines) in enumerate(curves.items(), 1):
        if svg := _chart(study, across, lines):
            caption = (
                "Means with 95% intervals. Look for a plateau, where the setting matters little. "
                "The highest point flatters: the table of chosen settings gives its score on other patients."
            )
            if len(lines) > MOST_CURVES:
                caption += f" These are the first {MOST_CURVES} of {len(lines)} curves."
            yield Figure(f"sweep-{number}", f"Sweep of {across}", caption, svg)


def _chart(study: Study, across: str, lines: dict[str, dict[str, Any]]) -> str:
    lines = dict(list(lines.items())[:MOST_CURVES])
    summary = study.table("summary")
    summary = summary[summary["method"].isin([name for points in lines.values() for name in points])]
    words = MEASURES | {"correct": "Share correct"}
    order = ["correct", *MEASURES] if study.design.options.verdicts else list(words)
    blocks = {}
    for dataset in study.design.datasets:
        block = summary[summary["dataset"] == dataset].set_index("method")
        if measure := next((name for name in order if name in block and block[name].count()), None):
            blocks[dataset] = measure, block[[measure, f"{measure}_low", f"{measure}_high"]]
    if not blocks:
        return ""
    values = [value for points in lines.values() for value in points.values()]
    numeric = all(type(value) in (int, float) for value in values)
    ticks = list(dict.fromkeys(map(_spelt, values)))
    styles = {curve: style_of(number) for number, curve in enumerate(lines)}
    figure, all_axes = grid(
        len(blocks), 3.8, 2.3, legend={curve: key(style) for curve, style in styles.items()}
    )
    for axes, (dataset, (measure, block)) in zip(all_axes, blocks.items(), strict=True):
        for curve, points in lines.items():
            x = pd.Series({name: v if numeric else ticks.index(_spelt(v)) for name, v in points.items()})
            x = x.sort_values()
            mean, low, high = block.loc[x.index].to_numpy(float).T
            axes.plot(x, mean, marker=styles[curve].marker, **line(styles[curve]))
            axes.vlines(x, low, high, color=styles[curve].colour, linewidth=0.8)
            axes.plot([*x, *x], [*low, *high], "_", color=styles[curve].colour, markersize=7)
        if not numeric:
            axes.set_xticks(range(len(ticks)), ticks)
        axes.set(xlabel=across, ylabel=words[measure], title=study.title(dataset))
    return to_svg(figure)


def _spelt(value: Any) -> str:
    """A swept value may be a whole stage."""
    return " ".join(map(str, value.values())) if isinstance(value, dict) else str(value).lower()
