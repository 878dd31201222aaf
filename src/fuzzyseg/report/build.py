"""Write the report and the review pages."""

from collections.abc import Iterable
from typing import Any

from fuzzyseg.report.catalogue import case_list, find_places, review_list
from fuzzyseg.report.charts import charts
from fuzzyseg.report.packs import data_address, review_page
from fuzzyseg.report.page_tables import answers, page_tables
from fuzzyseg.report.plotting import plotting
from fuzzyseg.report.provenance import PAPERS, credits_of, provenance_of
from fuzzyseg.report.showcase import examples
from fuzzyseg.report.study import Figure, Study
from fuzzyseg.report.templating import fill
from fuzzyseg.storage.ledger import Outputs


def build_report(studies: Iterable[Study], outputs: Outputs) -> None:
    with plotting():
        sections = [_section(study, outputs) for study in studies]
        credits = dict.fromkeys(credit for section in sections for credit in section["credits"])
        outputs.write("report.html", fill("report.html", sections=sections, papers=PAPERS, credits=credits))


def _section(study: Study, outputs: Outputs) -> dict[str, Any]:
    """Write an experiment's files under report/, and give what the page says of it."""
    places = find_places(study)
    review = review_page(study.name)
    outputs.write(review, fill("review.html", name=study.name, data=review_list(study, places)))

    def save(figure: Figure, prefix: str = "") -> dict[str, str]:
        outputs.write(file := f"report/figures/{study.name}/{prefix}{figure.name}.svg", figure.svg)
        return {"title": figure.title, "caption": figure.caption, "file": file, "inline": ""}

    shown = examples(study, places)
    named = study.design.options.figures
    return {
        "name": study.name,
        "datasets": [study.title(dataset) for dataset in study.design.datasets],
        "method_count": len(study.design.methods),
        "answers": answers(study),
        "unreadable": study.digest["unreadable"],
        "trained_on": list(study.cases.loc[study.cases["seen"] == 1, "method"].unique()),
        "failed": study.digest["failed"],
        "tables": page_tables(study),
        # Charts are small enough to travel inside the page.
        "charts": [
            save(chart) | {"inline": data_address("svg+xml", chart.svg.encode())} for chart in charts(study)
        ],
        "examples": [
            example._asdict()
            | {"figures": [save(figure, f"case{number}-{i}-") for i, figure in enumerate(example.figures, 1)]}
            for number, example in enumerate(shown, 1)
        ],
        "not_drawn": [case for case in named if case not in [example.case for example in shown]],
        "cases": case_list(study, places),
        "review": review,
        "provenance": provenance_of(study),
        "credits": credits_of(study),
    }
