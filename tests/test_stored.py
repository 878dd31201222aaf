"""What release 0.1.0 wrote still opens. The archive holds a small study of synthetic scans, as it left it."""

import json
import os
import zipfile

import pandas as pd
import pytest
from workbench import ROOT, run, table

from fuzzyseg.cli import main


@pytest.fixture
def stored(tmp_path):
    with zipfile.ZipFile(ROOT / "tests/stored/study-0.1.0.zip") as archive:
        archive.extractall(tmp_path)
    for path in tmp_path.rglob("*"):
        os.utime(path, (1e9, 1e9))
    return tmp_path


def test_a_results_folder_goes_on_with_its_model_verdicts_and_edits(stored):
    results, before = stored / "results", table(stored, "cases")
    model, (decoded,) = (results / "models/own.json").read_bytes(), results.glob(".fuzzyseg/stages/load/*")
    outline = (results / "e/outlines/d/cyst-fcm/c1.json").read_text()
    provenance = json.loads((results / "e/provenance.json").read_text())
    (results / "e/summary.md").write_text("my note")
    run(stored / "study.yaml")
    assert not (results / "logs/train").exists() and not decoded.exists()
    assert [path.read_bytes() for path in results.glob("models/*.json")] == [model]
    assert [path.read_text() for path in results.rglob("*.edited-*")] == ["my note"]
    same = ["case", "mask_id", "dice", "correct", "assisted"]
    assert table(stored, "cases")[same].equals(before[same])
    assert table(stored, "summary").loc[0, "patients"] == 2
    assert (results / "e/outlines/d/cyst-fcm/c1.json").read_text() == outline
    now = json.loads((results / "e/provenance.json").read_text())
    assert all(now[part] == provenance[part] for part in ("format", "models"))
    for name, stages in provenance["methods"].items():
        assert all(now["methods"][name][stage].items() >= stages[stage].items() for stage in stages)
    assert now["experiment"].items() >= provenance["experiment"].items()
    assert now["datasets"]["d"].items() >= provenance["datasets"]["d"].items()


def test_a_model_whose_data_changed_since_is_trained_again(stored):
    os.utime(stored / "scans/c1.dcm")
    assert "train" in run(stored / "study.yaml", "--dry-run").split()


def test_segments_folder_is_added_to(stored):
    assert (
        main(
            ["segment", str(stored / "scans/c1.dcm"), "--method", "cyst-fcm", "--out", str(stored / "found")]
        )
        == 0
    )
    assert pd.read_csv(stored / "found/measurements.csv")["case"].tolist() == ["c0", "c1"]
    assert not list(stored.rglob("*.edited-*"))
