"""Which tables an experiment has, and what their captions say."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from fuzzyseg.data.listing.cells import heading
from fuzzyseg.errors import InputError, suggest
from fuzzyseg.evaluation import papers
from fuzzyseg.evaluation.answers import conclusions
from fuzzyseg.evaluation.cases import POOLED, Scores, finds_edges, flags_as_words, with_pooled
from fuzzyseg.evaluation.comparisons import comparisons, reader_agreement
from fuzzyseg.evaluation.formats import Shown, show, show_across
from fuzzyseg.evaluation.metrics import LEAST_IOU
from fuzzyseg.evaluation.summary import by_clicks, lesion_figures, size_agreement, summarise
from fuzzyseg.experiment.config.sections import Design

_BY = ["dataset", "method"]
_INTERVALS = "Brackets hold 95% intervals, with the patient as the unit."
_SUMMARY = f"Means over the cases with a lesion, a volume being one case; seconds are medians. {_INTERVALS}"
_LESIONS = f"Two lesions are the same from an IoU of {LEAST_IOU:g} on. {_INTERVALS}"


class Table(NamedTuple):
    name: str
    frame: pd.DataFrame
    shown: Shown


def make_tables(scores: Scores, design: Design) -> list[Table]:
    """Tables that would be empty are left out."""
    return [table for table in _tables(scores, design) if len(table.frame)]


def _table(name: str, frame: pd.DataFrame, caption: str) -> Table:
    """A summary's CSV holds more of the outlines' measures than fit beside the rest; ``outlines`` shows them."""
    crowding = frame.filter(regex="^(assd|surface_dice|hd95_median|dice_median|iou|clusters)").columns
    crowding = crowding if name.startswith(("summary", "seen")) else crowding[:0]
    return Table(name, frame, show(frame.drop(columns=crowding), caption))


def _as_in(task: str, number: int, tasks: dict[str, str]) -> str:
    authors = {"cyst": "Kim et al.", "brain": "Vianney-Kinani et al."}[task]
    return f", as in {authors}'s Table {number}" if task in tasks.values() else ""


def _tables(scores: Scores, design: Design) -> Iterator[Table]:
    options, methods = design.options, design.methods
    cases, everything = scores.units, with_pooled(scores.units)
    tasks = papers.tasks_of(cases, design)
    answers, ranking, selection = conclusions(everything, methods, bool(options.verdicts))
    yield _table("answers", answers, "Which method leads, by how much, and whether the data supports it.")
    yield _table("ranking", ranking, f"The methods of each answer, the best first. {_INTERVALS}")
    yield _table("summary", summary := summarise(cases, _BY), _SUMMARY)
    if "dice" in summary:
        outlines = summary.dropna(subset="dice").filter(
            regex="^(dataset|method|with_lesion|dice|iou|hd95|assd|surface_dice|assisted|synthetic)"
        )
        caption = f"Means and medians; surface Dice within {options.surface_tolerance:g} mm or px."
        yield _table("outlines", outlines, f"{caption} {_INTERVALS}")
    pooled = everything[everything["dataset"] == POOLED]
    yield _table("summary-pooled", summarise(pooled, _BY), _SUMMARY)
    caption = (
        "Patients whom the method's model was fitted on. These figures are inflated, and in no other table."
    )
    yield _table("seen", summarise(cases[cases["seen"] == 1].assign(seen=0.0, counted=True), _BY), caption)
    caption = f"Each sweep's best point, and its score when chosen on other patients. {_INTERVALS}"
    yield _table("selection", selection, caption)
    yield _table(
        "parameters",
        papers.parameters(cases, methods, tasks),
        f"Each method's settings{_as_in('cyst', 2, tasks)}.",
    )
    caption = "A verdict lapses when its mask is no longer in this experiment."
    yield _table("readers", reader_agreement(scores.cases, scores.verdicts), caption)
    caption = f"Assisted: Dice after so many clicks, which were simulated from the reference. {_INTERVALS}"
    yield _table("clicks", by_clicks(everything, _BY, options.correct_dice), caption)
    yield from _splittable(everything, _BY, "", design, tasks)

    columns = {"lesion": "lesion", **scores.sheet_columns}
    for column in map(heading, options.split_by):
        if column not in columns:
            raise InputError(
                f"experiments.{design.name}.split_by: no column '{column}'; {suggest(column, columns)}"
            )
        values = flags_as_words(everything[[columns[column]]]).iloc[:, 0].fillna("")
        label = f"by_{column}"
        split, by = everything.assign(**{label: values}), ["dataset", label, "method"]
        suffix = "-by-" + re.sub(r"[^\w-]", "_", column)
        yield _table(f"summary{suffix}", summarise(split, by), _SUMMARY)
        yield from _splittable(split, by, suffix, design, tasks)


def _splittable(
    cases: pd.DataFrame, by: list[str], suffix: str, design: Design, tasks: dict[str, str]
) -> Iterator[Table]:
    options = design.options
    by_readers = bool(options.verdicts)
    lesions = cases[~finds_edges(cases)]
    if len(judged := cases if by_readers else lesions):
        rule = (
            "the readers' majority; a mask that is awaiting its verdict counts as wrong"
            if by_readers
            else f"Dice of at least {options.correct_dice:g}"
        )
        caption = (
            f"Accuracy of extraction in percent{_as_in('cyst', 3, tasks)}. Correct means {rule}. {_INTERVALS}"
        )
        frame = papers.correctness(judged, by, tasks)
        yield Table(f"correctness{suffix}", frame, show_across(frame, caption, by[:-1]))
    if len(lesions):
        caption = (
            f"Whether a lesion was found{_as_in('brain', 1, tasks)}. TP, FP, FN and TN are true and false "
            f"positives and negatives; well outlined means a Dice of at least {options.correct_dice:g}. {_INTERVALS}"
        )
        yield _table(
            f"diagnosis{suffix}", papers.diagnosis(lesions, by, options.correct_dice, tasks), caption
        )
        if lesions.duplicated([*by, "unit"]).any():
            caption = "A patient is flagged if any image is."
            yield _table(f"diagnosis-patients{suffix}", papers.diagnosis_by_patient(lesions, by), caption)
        yield _table(f"lesions{suffix}", lesion_figures(lesions, by), _LESIONS)
        caption = (
            f"The main lesion's size, found minus reference: bias and 95% limits of agreement. {_INTERVALS}"
        )
        yield _table(f"sizes{suffix}", size_agreement(lesions, by), caption)
    caption = (
        f"Differences are method minus versus. {_INTERVALS} They and p have Holm's correction for all pairs."
    )
    frame = comparisons(cases, by, design.methods, by_readers)
    yield Table(
        f"comparisons{suffix}", frame, show(frame.drop(columns=["p", "test"], errors="ignore"), caption)
    )
