"""The job that writes an experiment's folder: its tables and provenance, and nothing stale."""

import json
import platform
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import pandas as pd

from fuzzyseg.evaluation import statistics
from fuzzyseg.evaluation.cases import collect, flags_as_words
from fuzzyseg.evaluation.formats import to_csv, to_latex, to_markdown
from fuzzyseg.evaluation.tables import make_tables
from fuzzyseg.experiment.outputs import publishing
from fuzzyseg.experiment.store import Reader
from fuzzyseg.experiment.work import DIGEST, Work

_LIBRARIES = (
    "fuzzyseg",
    "snakemake",
    "numpy",
    "numba",
    "scipy",
    "opencv-python-headless",
    "scikit-image",
    "onnxruntime",
    "pandas",
)


def publish_experiment(work: Work, key: str) -> None:
    spec = work.spec(key)
    scores = collect(work, spec)
    tables = make_tables(scores, spec)
    cases = scores.cases
    with publishing(work.results / spec["name"], "tables") as outputs:
        outputs.write("cases.csv", to_csv(flags_as_words(cases.drop(columns=["unit", "entry"]))))
        for name, frame in (("measurements", scores.lesions), ("volumes", scores.volumes)):
            if len(frame):
                outputs.write(f"{name}.csv", to_csv(flags_as_words(frame)))
        for table in tables:
            outputs.write(f"{table.name}.csv", to_csv(table.frame))
            outputs.write(f"{table.name}.md", to_markdown(table.shown))
            outputs.write(f"{table.name}.tex", to_latex(table.shown))
        outputs.write("inputs.csv", to_csv(_checksums(work, spec)))
        outputs.write("provenance.json", json.dumps(provenance(spec), indent=1))
        faults = cases[cases["status"] != "ok"]
        digest = {
            "tables": {table.name: asdict(table.shown) for table in tables},
            "unreadable": list(faults.loc[faults["status"] == "unreadable", "message"].unique()),
            "failed": int((faults["status"] != "unreadable").sum()),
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


def provenance(spec: dict[str, Any]) -> dict[str, Any]:
    """The resolved config, with every default, and the versions that ran it."""
    return {
        "format": 1,
        "experiment": spec["options"],
        "datasets": {name: data["settings"] for name, data in spec["datasets"].items()},
        "methods": {
            name: {step["stage"]: {"use": step["use"], **step["settings"]} for step in method["steps"]}
            for name, method in spec["methods"].items()
        },
        "models": spec["models"],
        "bootstrap": {"resamples": statistics.RESAMPLES, "seed": statistics.SEED},
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
    }
