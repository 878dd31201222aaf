"""Floors just under the documented figures, on patients that nothing was tuned on; and privacy on real files."""

import shutil

import cv2
import numpy as np
import pydicom
import pytest
import yaml
from workbench import ROOT, run_here, study, table

from fuzzyseg.cli import main


def run_part(real_data, folder, config, datasets, methods, **options):
    listed = yaml.safe_load((ROOT / "config" / config).read_text())["datasets"]
    for dataset in (listed[name] for name in datasets):
        dataset["samples"] = dataset["samples"].replace("../data", str(real_data / "datasets"))
    run_here(study(folder, 0, methods, {"datasets": datasets, **options}, datasets=listed))


def test_the_cyst_papers_presets(real_data, tmp_path):
    methods = ["cyst-paper", "cyst-paper-art2", "cyst-fcm", "cyst-art2"]
    run_part(real_data, tmp_path, "paper.yaml", ["busi", "breast", "mmotu"], methods)
    pooled = table(tmp_path, "summary-pooled")
    assert (pooled["correct"] * 80 >= [53, 53, 71, 69]).all() and (
        pooled["dice"] >= [0.56, 0.56, 0.75, 0.74]
    ).all()


def test_the_learned_cyst_preset(real_data, tmp_path):
    run_part(real_data, tmp_path, "front_page.yaml", ["all-cysts"], ["cyst-auto"])
    (row,) = table(tmp_path, "summary").itertuples()
    assert row.cases == 44 and row.correct * 44 >= 41 and row.dice >= 0.865


def test_a_set_that_was_trained_on_gives_no_figure(real_data, tmp_path):
    run_part(real_data, tmp_path, "paper.yaml", ["breast"], ["cyst-auto"])
    assert table(tmp_path, "summary")[["cases", "seen"]].values.tolist() == [[0, 5]]


def test_the_brain_presets_unaided_and_with_a_click(real_data, tmp_path):
    run_part(
        real_data,
        tmp_path,
        "front_page.yaml",
        ["cheng", "tumour-free"],
        ["brain-fcm", "brain-auto"],
        clicks=1,
    )
    pooled = table(tmp_path, "summary-pooled")
    assert pooled["cases"].tolist() == [83, 83] and (pooled["dice"] >= [0.495, 0.765]).all()
    assert (pooled["specificity"] * 36 >= [30, 29]).all()
    assert (
        table(tmp_path, "clicks").query("clicks == 1 and dataset == 'cheng'")["dice"] >= [0.715, 0.85]
    ).all()


@pytest.mark.parametrize("method", ["cyst-fcm", "edges-canny"])
@pytest.mark.parametrize(("name", "rows_of_text"), [("OBXXXX1A.dcm", 58), ("US1_UNCR.dcm", 104)])
def test_no_identifier_reaches_an_output(real_data, tmp_path, method, name, rows_of_text):
    path = shutil.copy(real_data / "formats" / "ultrasound" / name, tmp_path / "scan.dcm")
    assert main(["segment", str(path), "--method", method, "--out", str(tmp_path / "found")]) == 0
    for picture in ("overlays", "masks"):
        assert not np.any(cv2.imread(str(tmp_path / "found" / picture / "scan.png"))[:rows_of_text])
    header = pydicom.dcmread(path)
    written = b"".join(file.read_bytes() for file in (tmp_path / "found").rglob("*") if file.is_file())
    for secret in (header.PatientName, header.PatientID, header.StudyDate):
        assert str(secret).encode() not in written
