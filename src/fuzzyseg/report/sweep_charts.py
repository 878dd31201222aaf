"""A score against a swept setting."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from fuzzyseg.report.plotting import grid, key, line, plotting
from fuzzyseg.report.published import MEASURES, ExperimentResults
from fuzzyseg.report.styles import style_of

MOST_CURVES = 12


def swept_settings(results: ExperimentResults) -> dict[str, dict[str, dict[str, Any]]]:
    """By setting and curve, each point's value. A sweep lies along its setting with the most values."""
    sweeps: dict[str, dict[str, Any]] = {}
    for name, (family, point) in results.digest["charts"]["sweeps"].items():
        sweeps.setdefault(family, {})[name] = point
    curves: dict[str, dict[str, dict[str, Any]]] = {}
    for family, points in sweeps.items():
        across = pd.DataFrame(list(points.values()), dtype=object).map(str).nunique().idxmax()
        for name, point in points.items():
            rest = [f"{setting}={value}" for setting, value in point.items() if setting != across]
            curve = ", ".join([family, *rest]) + results.label(name).removeprefix(name)
            curves.setdefault(across, {}).setdefault(curve, {})[name] = point[across]
    return curves


@plotting()
def sweep(results: ExperimentResults, setting: str | None = None) -> Figure | None:
    """Means with 95% intervals, for up to 12 curves. Look for a plateau, where the setting matters little. The highest
    point flatters: the table of chosen settings gives its score on other patients."""
    curves = swept_settings(results)
    if (across := setting or next(iter(curves), "")) not in curves:
        return None
    lines, summary = dict(list(curves[across].items())[:MOST_CURVES]), results["summary"]
    summary = summary[summary["method"].isin([name for points in lines.values() for name in points])]
    words = MEASURES | {"correct": "Share correct"}
    order = ["correct", *MEASURES] if results.digest["charts"]["by_readers"] else list(words)
    blocks = {}
    for dataset in summary["dataset"].unique():
        block = summary[summary["dataset"] == dataset].set_index("method")
        if measure := next((name for name in order if name in block and block[name].count()), None):
            blocks[dataset] = measure, block[[measure, f"{measure}_low", f"{measure}_high"]]
    if not blocks:
        return None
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
        axes.set(xlabel=across, ylabel=words[measure], title=results.title(dataset))
    return figure


def _spelt(value: Any) -> str:
    """A swept value may be a whole stage."""
    return " ".join(map(str, value.values())) if isinstance(value, dict) else str(value).lower()
