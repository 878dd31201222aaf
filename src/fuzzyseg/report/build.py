"""Write the report and the review pages."""

import re
from collections.abc import Iterable, Iterator
from inspect import getdoc
from typing import Any

from fuzzyseg.report import charts
from fuzzyseg.report.catalogue import case_list, find_places, review_list
from fuzzyseg.report.packs import data_address, review_page
from fuzzyseg.report.page_tables import answers, page_tables
from fuzzyseg.report.plotting import plotting, to_svg
from fuzzyseg.report.provenance import PAPERS, credits_of, provenance_of
from fuzzyseg.report.showcase import examples
from fuzzyseg.report.study import Figure, Study
from fuzzyseg.report.sweep_charts import swept_settings
from fuzzyseg.report.templating import fill
from fuzzyseg.storage.ledger import Outputs


def build_report(studies: Iterable[Study], outputs: Outputs) -> None:
    with plotting():
        sections = [_section(study, outputs) for study in studies]
        credits = dict.fromkeys(credit for section in sections for credit in section["credits"])
        outputs.write("report.html", fill("report.html", sections=sections, papers=PAPERS, credits=credits))


def _section(study: Study, outputs: Outputs) -> dict[str, Any]:
    """Write an experiment's files under report/, and give what the page says of it."""
    places, published = find_places(study), study.published
    review = review_page(study.name)
    outputs.write(review, fill("review.html", name=study.name, data=review_list(study, places)))

    def save(figure: Figure, prefix: str = "") -> dict[str, Any]:
        outputs.write(file := f"report/figures/{study.name}/{prefix}{figure.name}.svg", figure.svg)
        # With its size known, a figure that is loaded late moves nothing.
        sides = re.findall(r' (?:width|height)="([\d.]+)(pt)?"', figure.svg[:1000])[:2]
        width, height = (round(float(side) * (4 / 3 if unit else 1)) for side, unit in sides)
        return figure._asdict() | {"file": file, "inline": "", "width": width, "height": height}

    def inline(figure: Figure) -> dict[str, Any]:
        """Charts are small enough to travel inside the page."""
        return save(figure) | {"inline": data_address("svg+xml", figure.svg.encode())}

    def ranked(answer: dict[str, str], number: int) -> dict[str, Any]:
        chart = (
            charts.ranking(published, answer["dataset"], answer["measure"]) if answer.get("leader") else None
        )
        return answer | {"chart": chart and inline(Figure(f"ranking-{number}", "Ranking", "", to_svg(chart)))}

    shown = examples(study, places)
    named = study.design.options.figures
    return {
        "name": study.name,
        "datasets": [published.title(dataset) for dataset in study.design.datasets],
        "method_count": len(study.design.methods),
        "answers": [ranked(answer, number) for number, answer in enumerate(answers(study), 1)],
        "methods": published.digest["methods"],
        "unreadable": published.digest["unreadable"],
        "trained_on": list(study.cases.loc[study.cases["seen"] == 1, "method"].unique()),
        "failed": published.digest["failed"],
        "tables": page_tables(study),
        "charts": list(map(inline, _charts(study))),
        "examples": [
            example._asdict()
            | {"figures": [save(figure, f"case{number}-{i}-") for i, figure in enumerate(example.figures, 1)]}
            for number, example in enumerate(shown, 1)
        ],
        "not_drawn": [case for case in named if case not in [example.case for example in shown]],
        "cases": case_list(study, places),
        "review": review,
        "provenance": provenance_of(study),
        "credits": credits_of(study.design),
    }


def _charts(study: Study) -> Iterator[Figure]:
    sweeps = [
        (f"sweep-{number}", f"Sweep of {setting}", charts.sweep, setting)
        for number, setting in enumerate(swept_settings(study.published), 1)
    ]
    wanted: list[Any] = [
        ("scores", "Scores by case", charts.scores),
        *sweeps,
        ("clicks", "Dice against clicks", charts.clicks),
        ("roc", "ROC curves", charts.roc),
        ("froc", "FROC curves", charts.froc),
        ("times", "Time per stage", charts.times),
        ("bland-altman", "Agreement of sizes (Bland–Altman)", charts.agreement),
    ]
    for name, title, draw, *arguments in wanted:
        if chart := draw(study.published, *arguments):
            yield Figure(name, title, getdoc(draw) or "", to_svg(chart))
