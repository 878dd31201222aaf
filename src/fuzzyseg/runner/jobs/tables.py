"""The job that writes an experiment's folder: its tables and provenance, and nothing stale."""

import json
from dataclasses import asdict
from typing import Any

import pandas as pd

from fuzzyseg.data.places import without_places
from fuzzyseg.evaluation.cases import INTERNAL, UNANSWERED, flags_as_words
from fuzzyseg.evaluation.formats import to_csv
from fuzzyseg.evaluation.latex import latex_text, to_latex
from fuzzyseg.evaluation.layout import arranged, markdown_text, to_markdown
from fuzzyseg.evaluation.summary import froc
from fuzzyseg.evaluation.tables import make_tables
from fuzzyseg.experiment.config.sections import Design
from fuzzyseg.experiment.plan.specs import ExperimentPlan, Plan
from fuzzyseg.report.methods_text import methods_text
from fuzzyseg.report.published import CHARTED, for_charts
from fuzzyseg.runner.gather import gather_scores
from fuzzyseg.runner.jobs import on_publication
from fuzzyseg.storage.layout import DIGEST, Results
from fuzzyseg.storage.ledger import publishing
from fuzzyseg.storage.shard_file import Reader
from fuzzyseg.storage.versions import Versions, library_versions

_VOLUME_COLUMNS = [
    *("dataset", "method", "case", "detected", "dice_3d", "hd95_3d", "hd95_unit"),
    *("lesion", "lesions", "reference_ml", "slices", "status", "volume_ml"),
]


def publish_tables(results: Results, plan: Plan, experiment: str) -> None:
    planned = plan.experiments[experiment]
    scores = gather_scores(results, planned)
    tables = make_tables(scores, planned.design)
    cases = scores.cases
    with publishing(results.path / experiment, "tables") as outputs:
        outputs.write("cases.csv", to_csv(flags_as_words(cases.drop(columns=INTERNAL))))
        exams = scores.exams.drop(columns=INTERNAL, errors="ignore").rename(
            columns={"dice": "dice_3d", "hd95": "hd95_3d"}
        )
        volumes = exams[exams["kind"] == "volume"].filter(_VOLUME_COLUMNS)
        curves = froc(scores.units, scores.findings)
        for name, frame in (
            ("measurements", scores.lesions),
            ("exams", exams),
            ("volumes", volumes),
            ("froc", curves),
        ):
            if len(frame):
                outputs.write(f"{name}.csv", to_csv(flags_as_words(frame)))
        for table in tables:
            outputs.write(f"{table.name}.csv", to_csv(table.frame))
            printed = arranged(table.name, table.shown, planned.design.methods)
            outputs.write(f"{table.name}.md", to_markdown(printed))
            outputs.write(f"{table.name}.tex", to_latex(printed, experiment))
        paragraph, references = methods_text(scores, planned.design)
        paragraphs = [paragraph, *(f"[{number}] {work}" for number, work in enumerate(references, 1))]
        for suffix, escaped in (("md", markdown_text), ("tex", latex_text)):
            outputs.write(f"methods.{suffix}", "\n\n".join(map(escaped, paragraphs)) + "\n")
        charted, chart_facts = for_charts(scores, planned.design)
        outputs.write(CHARTED, charted.to_csv(index=False, float_format="%.7g"))
        outputs.write("inputs.csv", to_csv(_checksums(results, planned)))
        outputs.write(
            "provenance.json",
            json.dumps(without_places(provenance(planned.design, scores.versions)), indent=1),
        )
        unreadable = cases[cases["status"] == "unreadable"].drop_duplicates(["dataset", "case"])
        failed = scores.units[scores.units["status"].isin(UNANSWERED)]
        noted = cases[(cases["status"] == "ok") & cases["message"].notna()]
        digest = {
            "methods": paragraphs,
            "charts": chart_facts,
            "exams": [
                f"{dataset}: {method} has a finding in {found.sum():.0f} of {found.count()} exams; exams.csv has each"
                for (dataset, method), found in exams.groupby(["dataset", "method"], sort=False)["detected"]
            ][:12],
            "notes": {note: list(names.unique()) for note, names in noted.groupby("message")["entry"]},
            "tables": {table.name: asdict(table.shown) for table in tables},
            "unreadable": [f"{row.dataset}/{row.case}: {row.message}" for row in unreadable.itertuples()],
            "failed": len(failed),
            "first_failures": [f"{row.case}, {row.method}: {row.message}" for row in failed[:5].itertuples()],
            "shards": [shard.key for data in planned.data.values() for shard in data.shards],
        }
        outputs.write(DIGEST, json.dumps(digest))


def _checksums(results: Results, planned: ExperimentPlan) -> pd.DataFrame:
    rows = {
        (dataset, record["entry"], record.get("checksum", ""))
        for dataset, data in planned.data.items()
        for shard in data.shards
        for record in Reader(results.store(data.load, shard)).index
    }
    return pd.DataFrame(sorted(rows), columns=["dataset", "case", "sha256"])


def provenance(design: Design, versions: Versions) -> dict[str, Any]:
    """The resolved config, with every default, and the versions that made the masks and the tables."""
    return {
        "format": 1,
        "experiment": asdict(design.options),
        "datasets": {name: asdict(dataset) for name, dataset in design.datasets.items()},
        "methods": {
            name: {step.stage: {"use": step.use, **step.settings} for step in method.steps}
            for name, method in design.methods.items()
        },
        "models": {name: asdict(model.training) | model.settings for name, model in design.models.items()},
        "versions": versions,
        "table_versions": library_versions(),
    }


if __name__ == "__main__":
    on_publication(publish_tables)
