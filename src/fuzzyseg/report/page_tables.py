"""Arrange an experiment's tables for the page. Their figures are left as they were published."""

import re
from typing import Any

from fuzzyseg.evaluation.answers import WORDS
from fuzzyseg.evaluation.papers import PUBLISHED
from fuzzyseg.report.study import Study

#: In the page's order.
_TITLES = {
    "summary": "Summary",
    "summary-pooled": "All datasets together",
    "outlines": "Outlines",
    "lesions": "Lesion by lesion",
    "selection": "Settings chosen in sweeps",
    "correctness": "Correct extractions",
    "diagnosis": "Diagnosis by image or volume",
    "diagnosis-patients": "Diagnosis by patient",
    "comparisons": "Paired comparisons",
    "readers": "Readers",
    "seen": "Patients seen in training",
    "sizes": "Agreement of sizes",
    "parameters": "Clustering parameters",
}
_FOLDED = ("outlines", "diagnosis-patients", "seen", "sizes", "parameters")
_MOST_OPEN_PAIRS = 12
#: Said once, under the table, where they are the same in every row.
_NOTED = ("dataset", "unreadable", "synthetic", "assisted", "hd95_unit")
_HEADINGS = {name: name.upper() for name in ("auc", "hd95", "assd", "fom", "tp", "fp", "fn", "tn")}
_HEADINGS |= {
    "iou": "IoU",
    "hd95_median": "HD95 median",
    "assd_median": "ASSD median",
    "p": "p",
    "p_holm": "Holm's p",
    "hd95_unit": "HD95 unit",
}
_HEADINGS |= {"tp_on_lesion": "TP on lesion", "tp_outlined": "TP outlined"}
_FIGURE = re.compile(r"-?\d[\d.e+-]*( \(.*\))?|undefined")


def answers(study: Study) -> list[dict[str, str]]:
    table = study.digest["tables"]["answers"]
    rows = [dict(zip(table["header"], row, strict=True)) for row in table["rows"]]
    return [row | {"measure": WORDS.get(row.get("measure", ""), "")} for row in rows]


def page_tables(study: Study) -> list[dict[str, Any]]:
    tables = [_arranged(study, name) for name in study.digest["tables"] if name != "answers"]
    return sorted(tables, key=lambda table: table["order"])


def _arranged(study: Study, name: str) -> dict[str, Any]:
    table = study.digest["tables"][name]
    kind, _, split = name.partition("-by-")
    published = [PUBLISHED in row[0] for row in table["rows"]]
    columns, notes = [], []
    for heading, *cells in zip(table["header"], *table["rows"], strict=True):
        is_name = heading in study.design.methods or PUBLISHED in heading
        words = heading if is_name else _HEADINGS.get(heading, heading.replace("_", " ").capitalize())
        own = {cell for cell, theirs in zip(cells, published, strict=True) if not theirs}
        if heading in _NOTED and not is_name and len(own) == 1:
            notes.append(f"{words}: {own.pop()}.")
            continue
        if heading == "dataset":
            cells = [cell.removeprefix(PUBLISHED) for cell in cells]
        if heading == "method" and table["header"][0] == "dataset":
            cells = [
                f"{c} ({PUBLISHED})" if theirs else c for c, theirs in zip(cells, published, strict=True)
            ]
        figures = any(map(_FIGURE.fullmatch, cells)) and heading not in ("dataset", "method", "versus")
        columns.append(
            {"heading": words, "cells": cells, "figures": figures, "published": PUBLISHED in heading}
        )
    long = kind == "comparisons" and len(published) > _MOST_OPEN_PAIRS
    if any(published) or any(column["published"] for column in columns):
        notes.append(
            "Shaded figures are published ones, from other images, and so are not directly comparable."
        )
    return {
        "name": name,
        "title": _TITLES.get(kind, kind) + (f", by {split}" if split else ""),
        "order": (bool(split), [*_TITLES, kind].index(kind)),
        "folded": bool(split) or kind in _FOLDED or long,
        "caption": table["caption"],
        "columns": columns,
        "published": published,
        "notes": notes,
    }
