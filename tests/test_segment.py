import json
import warnings
from typing import NamedTuple

import cv2
import nibabel
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sample_files import save_dicom
from workbench import command, run_here, save, scan, study, table

import fuzzyseg
from fuzzyseg.cli import main
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.errors import InputError


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def segment(*arguments):
    return main(["segment", "--out", "found", "--method", "cyst-fcm", *map(str, arguments)])


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def measured():
    return pd.read_csv("found/measurements.csv")


def test_all_three_interfaces_give_one_mask(tmp_path):
    run_here(study(tmp_path, 2))
    assert segment("scans") == 0
    mask = read("found/masks/c1.png")
    assert set(np.unique(mask)) == {0, 255}
    assert np.array_equal(mask, read("results/e/masks/d/cyst-fcm/c1.png"))
    assert np.array_equal(mask > 0, fuzzyseg.segment(scan(1)[0], "cyst-fcm"))
    assert measured()["area_px"].tolist() == table(tmp_path, "cases")["area_px"].tolist()
    assert fuzzyseg.segment(scan(1)[0], "cyst-fcm").measurements[0]["area_px"] == np.count_nonzero(mask)


@pytest.mark.parametrize(("preset", "kind", "channel"), [("cyst-fcm", "wrist", 2), ("brain-fcm", "brain", 1)])
def test_the_cyst_is_red_and_the_tumours_contour_green(tmp_path, preset, kind, channel):
    save(tmp_path / "a.png", phantom(kind, 0).image)
    segment("a.png", "--method", preset)
    totals = read("found/overlays/a.png").sum(axis=(0, 1))
    assert totals.argmax() == channel and totals.min() < totals.max()


def test_flags_reach_the_stages_and_the_files(tmp_path):
    case = next(case for number in range(20) if (case := phantom("wrist", number)).truth["pedicle"] == "yes")
    save(tmp_path / "a.png", case.image)
    x, y = np.argwhere(case.mask).mean(axis=0).astype(int)[::-1]
    segment(
        "a.png",
        "--spacing",
        case.truth["spacing_mm"],
        "--daughters",
        "--pedicle",
        "--seed",
        f"{x},{y}",
        "--set",
        "refine=none",
    )
    row = measured().iloc[0]
    assert row[["kind", "assisted", "pedicle_seen"]].tolist() == ["main", "yes", "yes"]
    assert row["long_axis_mm"] == pytest.approx(case.truth["long_axis_mm"], rel=0.1)
    assert read("found/labels/a.png")[y, x] == 1
    outline = json.loads((tmp_path / "found/outlines/a.json").read_text())["lesions"][0]["outline"]
    assert cv2.pointPolygonTest(np.int32(outline), (int(x), int(y)), False) == 1


def test_one_stem_never_overwrites_another_even_in_a_later_call(tmp_path):
    for number, folder in enumerate("ab"):
        save(tmp_path / folder / "=scan.png", scan(number)[0])
    for folder in "aba":
        segment(folder)
    assert measured()["case"].tolist() == ["'=scan", "'=scan-2"]
    assert not np.array_equal(read("found/masks/=scan.png"), read("found/masks/=scan-2.png"))


def test_results_beside_the_inputs_are_not_taken_for_inputs(tmp_path):
    save(tmp_path / "found" / "a.png", scan()[0])
    assert segment("found") == segment("found") == 0
    assert measured()["case"].tolist() == ["a"]
    assert [entry.masks for entry in list_entries(folder=tmp_path / "found")] == [()]


def test_a_users_mask_is_never_overwritten(tmp_path, capsys):
    save(tmp_path / "a.png", scan()[0])
    save(tmp_path / "found/masks/a.png", np.eye(3, dtype=bool))
    assert segment("a.png") == 2
    assert "did not make this file" in capsys.readouterr().err and read("found/masks/a.png").shape == (3, 3)


def test_an_unreadable_file_costs_only_itself(tmp_path, capsys):
    save(tmp_path / "good.png", scan()[0])
    (tmp_path / "bad.png").write_text("no picture")
    assert segment("bad.png", "good.png") == 1
    assert "bad.png" in capsys.readouterr().err and measured()["case"].tolist() == ["good"]


def test_several_processes_give_what_one_does(tmp_path, capfd):
    study(tmp_path, 3)
    content = save_dicom(tmp_path / "scans" / "bad.dcm", NumberOfFrames="0000001").read_bytes()
    (tmp_path / "scans" / "bad.dcm").write_bytes(content.replace(b"0000001", b"ID-4711"))
    written = []
    for cores in "12":
        assert segment("scans", "--cores", cores, "--out", cores, "--set", "refine.knots=5") == 1
        written.append(
            {path.name + path.parent.name: path.read_bytes() for path in tmp_path.glob(f"{cores}/[!.]*/*")}
        )
        errors = capfd.readouterr().err
        assert "bad.dcm" in errors and "ID-4711" not in errors
    assert written[0] == written[1] and len(written[0]) == 12
    assert (tmp_path / "1" / "measurements.csv").read_text() == (
        tmp_path / "2" / "measurements.csv"
    ).read_text()


def test_no_thread_lets_a_warning_quote_a_header(tmp_path, recwarn):
    content = save_dicom(tmp_path / "0.dcm", Modality="US", NumberOfFrames="0000001").read_bytes()
    for number in range(60):
        (tmp_path / f"{number}.dcm").write_bytes(content.replace(b"0000001", b"ID-4711"))
    filters = list(warnings.filters)
    assert segment(".", "--cores", 8) == 1
    assert not any("4711" in str(one.message) for one in recwarn) and warnings.filters == filters


def test_a_volume_gets_a_mask_with_its_geometry_and_a_volume(tmp_path):
    affine = np.diag([-0.5, -0.5, 2, 1])
    nibabel.save(nibabel.Nifti1Image(np.stack([scan()[0].T] * 3, axis=-1), affine), "v.nii.gz")
    segment("v.nii.gz")
    mask = nibabel.load("found/masks/v.nii.gz")
    assert np.array_equal(mask.affine, affine)
    assert np.array_equal(mask.get_fdata()[..., 1].T > 0, read("found/masks/v_2.png") > 0)
    assert pd.read_csv("found/volumes.csv")["volume_ml"].tolist() == pytest.approx(
        [mask.get_fdata().sum() / 2000]
    )


def test_the_default_preset_follows_the_modality_and_says_so(tmp_path, capsys):
    for modality in ("US", "MR", "CT"):
        save_dicom(tmp_path / f"{modality}.dcm", scan()[0], Modality=modality)
    assert main(["segment", ".", "--out", "found"]) == 0
    printed, rows = capsys.readouterr(), measured().groupby("case").first()
    assert rows.loc[["MR", "US"], "method"].tolist() == ["brain-auto", "cyst-auto"]
    assert rows["status"].to_dict() == {"CT": "unsuitable", "MR": "ok", "US": "ok"}
    assert (
        "Using brain-auto, because the DICOM modality is MR" in printed.out and "validated on" in printed.out
    )
    assert "CT: unsuitable: its header or its name says that it is a CT" in printed.out


def test_init_writes_a_config_that_runs_and_overwrites_nothing(tmp_path):
    study(tmp_path, 2)
    assert main(["init", "scans", "--method", "cyst-fcm"]) == 0
    run_here(tmp_path / "config.yaml")
    assert table(tmp_path, "cases", "first-look")["correct"].tolist() == ["yes", "yes"]
    (tmp_path / "samples.csv").write_text("edited")
    assert main(["init", "scans"]) == 2 and (tmp_path / "samples.csv").read_text() == "edited"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "cyst"}, "did you mean"),
        ({"spacing": -1}, "spacing"),
        ({"seed": (500, 1)}, "outside"),
        ({"refin": None}, "'refine'"),
    ],
)
def test_python_callers_get_the_same_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        fuzzyseg.segment(scan()[0], **{"method": "cyst-fcm"} | arguments)


def test_a_mask_that_an_own_stage_took_from_pillow_is_written_white(tmp_path):
    save(tmp_path / "scan.png", scan(0)[0])
    (tmp_path / "mine.py").write_text(
        "import numpy, PIL.Image\ndef same(mask):\n    return numpy.asarray(PIL.Image.fromarray(mask))"
    )
    options = ("--method", "cyst-fcm", "--set", "refine=mine.py:same", "--out", "found")
    assert command("segment", "scan.png", *options, cwd=tmp_path).returncode == 0
    assert np.unique(cv2.imread(str(tmp_path / "found/masks/scan.png"))).tolist() == [0, 255]


def test_an_area_that_an_own_stage_took_from_pillow_is_searched():
    class Prepared(NamedTuple):
        area: np.ndarray

    image = cv2.resize(scan(0)[0], None, fx=4, fy=4)
    area = np.broadcast_to(np.arange(image.shape[1]) > 9, image.shape).copy()

    def found(given):
        def preprocess(image) -> Prepared:
            return Prepared(given)

        return fuzzyseg.segment(image, "cyst-fcm", preprocess=preprocess).mask

    assert found(area).any() and np.array_equal(found(np.asarray(Image.fromarray(area))), found(area))
