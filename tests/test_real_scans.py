"""Floors for the papers' presets on patients that nothing was tuned on, and privacy on real files."""

import shutil

import cv2
import numpy as np
import pydicom
import pytest
import yaml
from workbench import ROOT, run_here, study, table

from fuzzyseg.cli import main


def from_real_config(real_data, folder, names, methods):
    datasets = yaml.safe_load((ROOT / "config" / "real.yaml").read_text())["datasets"]
    for dataset in datasets.values():
        dataset["samples"] = dataset["samples"].replace("../data", str(real_data / "datasets"))
    run_here(study(folder, 0, methods, {"datasets": names}, datasets=datasets))


def test_cysts(real_data, tmp_path):
    from_real_config(
        real_data, tmp_path, ["busi-cysts", "breast-cysts", "mmotu-cysts"], ["cyst-fcm", "cyst-auto"]
    )
    assert table(tmp_path, "summary-pooled").loc[0, "correct"] >= 0.7
    learned = table(tmp_path, "summary").query("method == 'cyst-auto'")
    # The breast sets were its training data, so they must give no figure.
    assert learned["cases"].tolist() == [0, 0, 54] and learned["dice"].isna().tolist() == [True, True, False]
    assert learned["correct"].iloc[2] >= 0.9


def test_brain_tumours(real_data, tmp_path):
    from_real_config(real_data, tmp_path, ["cheng"], ["brain-fcm"])
    assert table(tmp_path, "summary").loc[0, "dice"] >= 0.3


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
