"""The job that writes an experiment's folder: its tables and provenance, and nothing stale."""

import json
from dataclasses import asdict
from typing import Any

import pandas as pd

from fuzzyseg.data.places import without_places
from fuzzyseg.evaluation.cases import INTERNAL, collect, flags_as_words
from fuzzyseg.evaluation.formats import to_csv, to_latex, to_markdown
from fuzzyseg.evaluation.tables import make_tables
from fuzzyseg.experiment.outputs import publishing
from fuzzyseg.experiment.store import Reader
from fuzzyseg.experiment.versions import Versions, library_versions
from fuzzyseg.experiment.work import DIGEST, Work


def publish_experiment(work: Work, key: str) -> None:
    spec = work.spec(key)
    scores = collect(work, spec)
    tables = make_tables(scores, spec)
    cases = scores.cases
    with publishing(work.results / spec["name"], "tables") as outputs:
        outputs.write("cases.csv", to_csv(flags_as_words(cases.drop(columns=INTERNAL))))
        for name, frame in (("measurements", scores.lesions), ("volumes", scores.volumes)):
            if len(frame):
                outputs.write(f"{name}.csv", to_csv(flags_as_words(frame)))
        for table in tables:
            outputs.write(f"{table.name}.csv", to_csv(table.frame))
            outputs.write(f"{table.name}.md", to_markdown(table.shown))
            outputs.write(f"{table.name}.tex", to_latex(table.shown))
        outputs.write("inputs.csv", to_csv(_checksums(work, spec)))
        outputs.write(
            "provenance.json", json.dumps(without_places(provenance(spec, scores.versions)), indent=1)
        )
        unreadable = cases[cases["status"] == "unreadable"].drop_duplicates(["dataset", "case"])
        failed = cases[cases["status"].isin(["failed", "missing"])]
        digest = {
            "tables": {table.name: asdict(table.shown) for table in tables},
            "unreadable": [f"{row.dataset}/{row.case}: {row.message}" for row in unreadable.itertuples()],
            "failed": len(failed),
            "first_failures": [f"{row.case}, {row.method}: {row.message}" for row in failed[:5].itertuples()],
            "shards": [shard for data in spec["datasets"].values() for shard in data["shards"]],
        }
        outputs.write(DIGEST, json.dumps(digest))


def _checksums(work: Work, spec: dict[str, Any]) -> pd.DataFrame:
    rows = {
        (dataset, record["entry"], record.get("checksum", ""))
        for dataset, data in spec["datasets"].items()
        for shard in data["shards"]
        for record in Reader(work.store(data["load"], shard)).index
    }
    return pd.DataFrame(sorted(rows), columns=["dataset", "case", "sha256"])


def provenance(spec: dict[str, Any], versions: Versions) -> dict[str, Any]:
    """The resolved config, with every default, and the versions that made the masks and the tables."""
    return {
        "format": 1,
        "experiment": spec["options"],
        "datasets": {name: data["settings"] for name, data in spec["datasets"].items()},
        "methods": {
            name: {step["stage"]: {"use": step["use"], **step["settings"]} for step in method["steps"]}
            for name, method in spec["methods"].items()
        },
        "models": spec["models"],
        "versions": versions,
        "table_versions": library_versions(),
    }
