"""The papers' figures, for a few cases of an experiment."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fuzzyseg.experiment.steps import Fields, Step
from fuzzyseg.experiment.store import Reader
from fuzzyseg.experiment.work import Work
from fuzzyseg.report.membership_plots import membership_plots
from fuzzyseg.report.panels import Canvas, Panel
from fuzzyseg.report.renderings import shown_area
from fuzzyseg.report.replay import Trace, read_trace, rerun, stored_fields, with_setting
from fuzzyseg.report.study import Figure, Study
from fuzzyseg.stages.raster import count_greys, resize
from fuzzyseg.stages.speckle import add_speckle

#: The variance of the added speckle, unless the experiment adds some itself.
SPECKLE = 0.04
_LINES = "The solid orange line is what was found; the dotted white one is the reference, where there is one."
_KEYS = ["dataset", "case"]


class Example(NamedTuple):
    case: str
    #: Why it was chosen, and what the reader must know of it.
    labels: list[str]
    figures: list[Figure]


def examples(work: Work, study: Study, places: pd.DataFrame) -> list[Example]:
    methods = study.spec["methods"]
    staged = [name for name in study.styles if not methods[name]["predictions"]]
    cases = study.cases[(study.cases["status"] == "ok") & study.cases["method"].isin(staged)]
    found = []
    for (dataset, case), role in _chosen(cases, study.spec["options"]["figures"]).items():
        rows = cases[(cases["dataset"] == dataset) & (cases["case"] == case)]
        flags = {"synthetic": "synthetic", "assisted": "assisted", "seen": "seen in training"}
        labels = [words for flag, words in flags.items() if (rows[flag] == 1).any()]
        data, (shard, place) = (
            study.spec["datasets"][dataset],
            places.loc[(dataset, case), ["shard", "place"]],
        )
        loaded = stored_fields(Reader(work.store(data["load"], shard)), place)
        loaded["original"], reference = loaded["image"], loaded.pop("reference")
        traces = [
            read_trace(work, name, data["scores"][name], shard, place, loaded) for name in rows["method"]
        ]
        footer = ", ".join([f"{dataset} / {case}", *labels])
        canvas = Canvas(loaded["image"], shown_area(loaded), reference, footer)
        if figures := list(_figures(canvas, traces, methods)):
            found.append(Example(case, [role, *labels], figures))
    return found


def _chosen(cases: pd.DataFrame, named: list[str]) -> dict[tuple[str, str], str]:
    if named:
        rows = cases.loc[cases["case"].isin(named), _KEYS]
        return dict.fromkeys(rows.itertuples(index=False, name=None), "named in the config")
    with_lesion = cases[cases["lesion"] != 0]
    merits = (with_lesion if len(with_lesion) else cases).groupby(_KEYS)["merit"].mean()
    ranked = merits.dropna().sort_values(kind="stable").index
    if not len(ranked):
        return dict.fromkeys(merits.index[:1], "the first case")
    typical = ranked[len(ranked) // 2]
    return {typical: "typical: the median score"} | dict.fromkeys(
        {ranked[0]} - {typical}, "poor: the lowest score"
    )


def _figures(canvas: Canvas, traces: list[Trace], methods: dict[str, Any]) -> Iterator[Figure]:
    """Each figure is drawn for the first method that it applies to."""
    detectors = [trace for trace in traces if trace.step("edges")]
    finders = [trace for trace in traces if not trace.step("edges")]
    chains = {tuple(step.stage for step in trace.steps): trace for trace in reversed(finders)}
    has_art2 = any(trace.uses("quantize", "art2") for trace in finders)
    applicable: dict[Callable[[Canvas, Any], Figure], list[Any]] = {
        _stretches: [trace for trace in finders if trace.uses("stretch", "triangle", "trapezoid")],
        _quantisers: [
            trace
            for trace in finders
            if trace.uses("quantize", "fcm", "art2", "pcm")
            and (has_art2 or trace.uses("label", "upper-centre"))
        ],
        _cluster_maps: [trace for trace in finders if "memberships" in trace.states[-1]],
        _evolution: [trace for trace in finders if trace.uses("refine", "level-set")],
    }
    wanted: list[tuple[Callable[[Canvas, Any], Figure], Any]]
    wanted = [(_strip, trace) for trace in finders if any(trace is first for first in chains.values())]
    wanted += [(draw, candidates[0]) for draw, candidates in applicable.items() if candidates]
    if detectors:
        wanted.append((_detectors, {_without_speckle(methods[trace.method]): trace for trace in detectors}))
    for draw, subject in wanted:
        try:
            yield draw(canvas, subject)
        except Exception as error:  # A user's stage may write anything, or fail on a variant.
            print(f"{canvas.footer}: the figure{draw.__name__} is left out: {error!r}", file=sys.stderr)


def _without_speckle(method: dict[str, Any]) -> str:
    """Points of a sweep that differ only in their speckle are one detector."""
    point = [f"{name}={value}" for name, value in method["point"].items() if "speckle" not in name]
    return " ".join([method["sweep"] or method["name"], *point])


def _greys(shares: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(shares, 0, 1) * 255).astype(np.uint8)


def _looked_up(table: np.ndarray, fields: Fields) -> np.ndarray:
    """Outside the searched area, a table means nothing."""
    return table[fields["image"]] * fields.get("area", True)


def _quantised(canvas: Canvas, name: str, fields: Fields) -> Panel:
    highest = max(int(fields["classes"].max()), 1)
    count = f", {len(fields['centres'])} clusters" if "centres" in fields else ""
    return canvas.picture(name + count, _looked_up(_greys(fields["classes"] / highest), fields))


def _stage_panel(canvas: Canvas, step: Step, fields: Fields) -> Panel | None:
    title = f"{step.stage}: {step.use.rpartition(':')[2]}"
    if "mask" in step.writes:
        return canvas.outlined(title, fields["mask"])
    if "classes" in step.writes:
        return _quantised(canvas, title, fields)
    if "table" in step.writes:
        return canvas.picture(title, _looked_up(fields["table"], fields))
    if "lesion_map" in step.writes:
        return canvas.picture(title, resize(_greys(fields["lesion_map"]), canvas.original.shape))
    if "image" in step.writes:
        return canvas.picture(title, _looked_up(np.arange(256, dtype=np.uint8), fields))
    return None


def _strip(canvas: Canvas, trace: Trace) -> Figure:
    stages = (_stage_panel(canvas, step, trace.after(step.stage)) for step in trace.steps)
    panels = [canvas.picture("Input", canvas.original), *filter(None, stages)]
    caption = f"What each stage hands on. Look for the first picture in which the lesion is lost. {_LINES}"
    svg = canvas.draw(panels, 3 if len(panels) in (5, 6) else 4)
    return Figure("stages", f"The stages of {trace.method}", caption, svg)


def _stretches(canvas: Canvas, trace: Trace) -> Figure:
    ends = {use: trace.with_algorithm("stretch", use) for use in ("triangle", "trapezoid")}
    step = trace.step("stretch")
    plots = membership_plots(trace.before("stretch")["histogram"], ends, step.settings if step else {})
    panels = []
    for use, fields in ends.items():
        panels += [
            Panel(f"{use.capitalize()}: membership", plots[use]),
            canvas.picture(f"{use.capitalize()}: stretched", _looked_up(fields["table"], fields)),
            canvas.outlined(f"{use.capitalize()}: result", fields["mask"]),
        ]
    caption = (
        f"{trace.method} with each of Kim et al.'s stretches; the grey shape is the histogram. Greys below α turn "
        f"black and those above β white. Look at how well the lesion stands out from its surroundings. {_LINES}"
    )
    return Figure("stretches", "Triangle against trapezoid", caption, canvas.draw(panels, 3))


def _quantisers(canvas: Canvas, trace: Trace) -> Figure:
    panels = []
    for use in ("fcm", "art2"):
        fields = trace.with_algorithm("quantize", use)
        panels += [
            _quantised(canvas, use.upper(), fields),
            canvas.outlined(f"{use.upper()}: result", fields["mask"]),
        ]
    caption = (
        f"{trace.method} with each quantiser; one that is not its own has Kim et al.'s settings. Look at whether "
        f"the lesion is one cluster, apart from its neighbours. {_LINES}"
    )
    return Figure("quantisers", "FCM against ART2", caption, canvas.draw(panels, 4))


def _cluster_maps(canvas: Canvas, trace: Trace) -> Figure:
    fields = trace.states[-1]
    panels = [
        canvas.picture(f"Cluster {number}, centre {centre:.0f}", _looked_up(_greys(membership), fields))
        for number, (centre, membership) in enumerate(
            zip(fields["centres"], fields["memberships"], strict=True), 1
        )
    ]
    caption = (
        "Each pixel's membership in each cluster, from the darkest; white is full membership. "
        "Look for the map in which the lesion stands alone."
    )
    svg = canvas.draw(panels, 4 if len(panels) <= 8 else 5)
    return Figure("clusters", f"The cluster maps of {trace.method}", caption, svg)


def _evolution(canvas: Canvas, trace: Trace) -> Figure:
    (step,) = (step for step in trace.steps if step.stage == "refine")
    panels = [
        canvas.outlined(
            f"{count} steps", rerun([with_setting(step, "iterations", count)], trace.before("refine"))["mask"]
        )
        for count in sorted({round(share * step.settings["iterations"]) for share in (0, 0.1, 0.4, 1)})
    ]
    caption = (
        f"The contour of {trace.method} should settle on the lesion's rim, and not leak past it. {_LINES}"
    )
    return Figure("level-set", "The level set's evolution", caption, canvas.draw(panels, 4))


def _detectors(canvas: Canvas, detectors: dict[str, Trace]) -> Figure:
    own = [step.settings.get("speckle", 0) for trace in detectors.values() for step in trace.steps]
    variance = max(own) or SPECKLE
    images = {"as given": canvas.original, "with speckle": add_speckle(canvas.original, variance, seed=0)}
    columns = min(len(detectors) + 1, 6)
    panels = []
    for condition, image in images.items():
        panels.append(canvas.picture(f"Input {condition}", image))
        start = {"image": image, "original": image, "histogram": count_greys(image)}
        for name, trace in detectors.items():
            steps = [with_setting(step, "speckle", 0.0) for step in trace.steps]
            panels.append(
                canvas.edge_map(f"{name}, {condition}", rerun(steps, trace.states[0] | start)["mask"])
            )
    caption = (
        f"As in Rafiee et al., before and after speckle of variance {variance:g} is added. "
        "Look for outlines that stay closed, and for regions that stay free of false edges."
    )
    svg = canvas.draw(panels, 3 if columns == 6 else columns)
    return Figure("edges", "Edge detectors with and without speckle", caption, svg)
