"""A paragraph for a manuscript's methods: the data, settings, measures, tests, versions and citations."""

from collections.abc import Iterator

import pandas as pd

from fuzzyseg.data.places import without_places
from fuzzyseg.evaluation.cases import UNANSWERED, Scores, finds_edges
from fuzzyseg.evaluation.formats import counted
from fuzzyseg.experiment.config.methods import Method, presets
from fuzzyseg.experiment.config.sections import Design, shows_edges
from fuzzyseg.report.provenance import PAPERS, credits_of

#: The algorithms that come from each of ``PAPERS``.
_ALGORITHMS = (("trapezoid", "triangle", "upper-centre"), ("level-set", "prominent"), ("gnf",))
_METRICS = "Maier-Hein et al., Metrics reloaded: recommendations for image analysis validation, Nat Methods 21 (2024)"


def methods_text(scores: Scores, design: Design) -> tuple[str, list[str]]:
    """The paragraph, and the references that its numbers in brackets stand for."""
    references: list[str] = []

    def cite(*works: str) -> str:
        references.extend(work for work in dict.fromkeys(works) if work not in references)
        return (
            f" [{', '.join(str(references.index(work) + 1) for work in dict.fromkeys(works))}]"
            if works
            else ""
        )

    sentences = [f"The data were {'; '.join(_datasets(scores.units, design))}."]
    families: dict[str, list[Method]] = {}
    for method in design.methods.values():
        families.setdefault(method.sweep or method.name, []).append(method)
    for name, points in families.items():
        used = {step.use for method in points for step in method.steps}
        papers = (paper for paper, own in zip(PAPERS, _ALGORITHMS, strict=True) if used.intersection(own))
        sentences.append(f"The method {name}{cite(*papers)} {_method(points, design)}.")
    if credits := credits_of(design):
        sentences.append(f"Public data and trained models are credited to their makers{cite(*credits)}.")
    sentences += _measures(scores, design, cite(_METRICS) if not finds_edges(scores.units).all() else "")
    versions = dict(scores.versions)
    sentences.append(
        f"All was computed with fuzzyseg {versions.pop('fuzzyseg', '')}, which is research software "
        f"({', '.join(f'{name} {version}' for name, version in versions.items())})."
    )
    return " ".join(sentences), references


def _datasets(units: pd.DataFrame, design: Design) -> Iterator[str]:
    for name, rows in units.drop_duplicates(["dataset", "case"]).groupby("dataset", sort=False):
        dataset, readable = design.datasets[str(name)], rows[rows["status"] != "unreadable"]
        kind = "synthetic case" if dataset.phantoms else "case"
        counts = {
            "with a lesion": (readable["lesion"] == 1).sum(),
            "without": (readable["lesion"] == 0).sum(),
            "unlabelled": readable["lesion"].isna().sum(),
            "more that could not be read": len(rows) - len(readable),
        }
        notes = [f"{count} {words}" for words, count in counts.items() if count and not shows_edges(dataset)]
        notes += [
            f"{key}: {_spelt(value)}"
            for key in ("where", "half", "fifths", "labels")
            if (value := vars(dataset)[key])
        ]
        size = f"{counted(len(readable), kind)} of {counted(readable['unit'].nunique(), 'patient')}"
        yield f"{name}, {size}" + f" ({', '.join(notes)})" * bool(notes)


def _method(points: list[Method], design: Design) -> str:
    method = points[0]
    if method.predictions and len(method.steps) == 1:
        return "stands for another tool's masks, which were only scored"
    steps = []
    for step in method.steps:
        settings = {
            name: value
            for name, value in step.settings.items()
            if value is not None
            and value is not False
            and not isinstance(value, dict)
            and f"{step.stage}.{name}" not in method.point
        }
        if step.stage not in ("link", "measure") and step.stage not in method.point:
            steps.append(f"{step.stage} by {_spelt(step.use)}" + f" ({_spelt(settings)})" * bool(settings))
    text = ""
    if preset := method.preset:
        text = (
            f"is based on the preset {preset} " * (preset != method.name) + f"({presets()[preset]['about']}) "
        )
        text += "and " * (preset != method.name)
    text += f"has the stages {'; '.join(steps)}"
    if method.sweep:
        swept = (
            f"{key} ({_spelt(list(dict.fromkeys(_spelt(one.point[key]) for one in points)))})"
            for key in method.point
        )
        text += f". It was swept over {' and '.join(swept)}, with the setting chosen on other patients"
    for step in method.steps:
        if model := design.models.get(step.settings.get("model", "")):
            folds = model.training.folds
            apart = f"each patient was scored by one of {folds} models that never saw them" if folds else ""
            start = model.settings.get("start")
            made = f"adapted from the model {_spelt(start)}" if start else "trained"
            text += f". Its model was {made} on {', '.join(model.training.datasets)}"
            text += f"; {apart}" * bool(folds)
    return text


def _measures(scores: Scores, design: Design, citation: str) -> Iterator[str]:
    units, options, edges = scores.units, design.options, finds_edges(scores.units)
    if not edges.all():
        yield (
            "Outlines were scored by the Dice coefficient, the 95th percentile of the Hausdorff distance (HD95), the "
            f"average symmetric surface distance and surface Dice within {options.surface_tolerance:g} mm, or pixels "
            f"where their size was unknown{citation}; a volume is one case, and a missed lesion has a Dice of 0."
        )
    if edges.any():
        yield f"Edge pixels were matched one to one within {options.tolerance:g} pixels, for precision, recall and F."
    if options.verdicts:
        readers = counted(scores.verdicts["reader"].nunique(), "reader")
        yield f"A result was correct if the majority of {readers}, blind to the method, said so."
    elif not edges.all():
        yield f"A result was correct if its Dice was at least {options.correct_dice:g}."
    if unanswered := int(units["status"].isin(UNANSWERED).sum()):
        yield f"Results that failed, were missing or were turned away ({unanswered}) count as wrong."
    for flag, words in (
        ("seen", "Patients on whom a model was trained are left out of the comparison"),
        ("assisted", "A person's points or boxes assisted"),
        ("proposed", "Some reference masks began as the proposals of a model that is scored against them"),
    ):
        if flag in units and (flagged := units[flag] == 1).any():
            names = units.loc[flagged, "method"].map(lambda name: design.methods[name].sweep or name).unique()
            yield f"{words} ({', '.join(names)})."
    if options.clicks:
        yield (
            f"For the assisted figures, up to {counted(options.clicks, 'click')} were simulated from the reference: "
            "the first at the lesion's innermost point, and each further one at that of the thickest error."
        )
    yield (
        "The patient is the unit of analysis. The 95% intervals are those of a Bayesian bootstrap with one added "
        "patient of the worst or the best outcome; for rates with one image a patient, they are "
        "Clopper and Pearson's."
    )
    if len(design.methods) > 1:
        yield (
            "Methods were compared in pairs on the same cases, by the two-sided test that matches these intervals "
            "(for rates, McNemar's exact test), with Holm's correction at a level of 0.05."
        )


def _spelt(value: object) -> str:
    value = without_places(value)
    if isinstance(value, dict):
        return ", ".join(f"{name} {_spelt(part)}" for name, part in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_spelt, value))
    return (
        {True: "yes", False: "no"}[value]
        if isinstance(value, bool)
        else "none"
        if value is None
        else str(value)
    )
