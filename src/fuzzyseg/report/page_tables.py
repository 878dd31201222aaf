"""An experiment's answers and tables for the page. Their figures are left as they were published."""

from typing import Any

from fuzzyseg.evaluation.answers import WORDS
from fuzzyseg.evaluation.formats import Shown
from fuzzyseg.evaluation.headings import TITLES
from fuzzyseg.evaluation.layout import arranged
from fuzzyseg.report.study import Study

_FOLDED = ("outlines", "diagnosis-patients", "seen", "sizes", "parameters")
_MOST_OPEN_PAIRS = 12
#: In the points of ``Printed.parts``: what fits a tablet's screen and a sheet of paper.
_WIDTH = 430


def answers(study: Study) -> list[dict[str, str]]:
    table = study.published.digest["tables"]["answers"]
    rows = [dict(zip(table["header"], row, strict=True)) for row in table["rows"]]
    return [row | {"words": WORDS.get(row.get("measure", ""), "")} for row in rows]


def page_tables(study: Study) -> list[dict[str, Any]]:
    tables = []
    for name, shown in study.published.digest["tables"].items():
        if name not in ("answers", "ranking"):
            table, (kind, _, split) = (
                arranged(name, Shown(**shown), study.design.methods),
                name.partition("-by-"),
            )
            long = kind == "comparisons" and len(table.published) > _MOST_OPEN_PAIRS
            place = {
                "order": (bool(split), list(TITLES).index(kind)),
                "folded": bool(split) or kind in _FOLDED or long,
            }
            tables.append(
                vars(table) | place | {"parts": [(part, table.rows_of(part)) for part in table.parts(_WIDTH)]}
            )
    return sorted(tables, key=lambda table: table["order"])
