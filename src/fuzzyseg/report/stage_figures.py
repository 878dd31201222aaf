"""The papers' figures, for one case."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzyseg.experiment.config.methods import Method
from fuzzyseg.experiment.steps import Fields, Step
from fuzzyseg.report.membership_plots import membership_plots
from fuzzyseg.report.panels import Canvas, Panel
from fuzzyseg.report.replay import Trace, rerun, with_setting
from fuzzyseg.report.study import Figure
from fuzzyseg.stages.raster import count_greys, resize
from fuzzyseg.stages.speckle import add_speckle

#: The variance that Rafiee et al. add.
SPECKLE = 0.1
_LINES = "The solid orange line is what was found; the dotted white one is the reference, where there is one."


def stage_figures(
    canvas: Canvas, traces: list[Trace], methods: dict[str, Method], caveats: dict[str, set[str]]
) -> Iterator[Figure]:
    """A strip for each distinct chain of stages; the others for the first method that they apply to.

    Each of the ``caveats`` is printed under the figures that show one of its methods.
    """
    detectors = [trace for trace in traces if trace.step("edges")]
    finders = [trace for trace in traces if not trace.step("edges")]
    chains: dict[tuple[str, ...], Trace] = {}
    for trace in finders:
        chains.setdefault(tuple(step.stage for step in trace.steps), trace)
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
    wanted = [(_strip, trace) for trace in chains.values()]
    wanted += [(draw, candidates[0]) for draw, candidates in applicable.items() if candidates]
    if detectors:
        wanted.append((_detectors, {_without_speckle(methods[trace.method]): trace for trace in detectors}))
    for draw, subject in wanted:
        shown = {trace.method for trace in (subject.values() if isinstance(subject, dict) else [subject])}
        notes = [
            f"{words}: {', '.join(sorted(shown & own))}" for words, own in caveats.items() if shown & own
        ]
        try:
            yield draw(replace(canvas, footer="; ".join([canvas.footer, *notes])), subject)
        except Exception as error:  # A user's stage may write anything, or fail on a variant.
            print(f"{canvas.footer}: a figure is left out ({draw.__name__}): {error!r}", file=sys.stderr)


def _without_speckle(method: Method) -> str:
    """Points of a sweep that differ only in their speckle are one detector."""
    point = [f"{name}={value}" for name, value in method.point.items() if "speckle" not in name]
    return " ".join([method.sweep or method.name, *point])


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
        f"{trace.method} with each of Kim et al.'s stretches. Over the grey histogram lie the triangle, "
        "or the three output sets as the rules clip them. Greys below α turn black and those above β "
        f"white. Look at how well the lesion stands out. {_LINES}"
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
        f"{trace.method} with each quantiser; one that is not its own has Kim et al.'s settings. "
        f"Look at whether the lesion is one cluster, apart from its neighbours. {_LINES}"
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
    masks = {
        count: rerun([with_setting(step, "iterations", count)], trace.before("refine"))["mask"]
        for count in (round(share * step.settings["iterations"]) for share in (0, 0.1, 0.4, 1))
    }
    canvas, window = canvas.around(list(masks.values()))
    panels = [canvas.outlined(f"{count} steps", mask[window]) for count, mask in masks.items()]
    caption = (
        f"The contour of {trace.method} should settle on the lesion's rim, and not leak past it. {_LINES}"
    )
    return Figure("level-set", "The level set's evolution", caption, canvas.draw(panels, 4))


def _detectors(canvas: Canvas, detectors: dict[str, Trace]) -> Figure:
    images = {"as given": canvas.original, "with speckle": add_speckle(canvas.original, SPECKLE, seed=0)}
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
        f"As in Rafiee et al., before and after speckle of variance {SPECKLE} is added. "
        "Look for outlines that stay closed, and for regions that stay free of false edges."
    )
    # Each condition fills whole rows.
    columns = next(count for count in range(7, 0, -1) if len(panels) // 2 % count == 0)
    svg = canvas.draw(panels, columns)
    return Figure("edges", "Edge detectors with and without speckle", caption, svg)
