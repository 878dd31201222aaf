import importlib.util
import json
import os
import shutil
import subprocess
import sys

import cv2
import nibabel
import numpy as np
import pandas as pd
import pytest
from pydicom.uid import EnhancedMRImageStorage
from sample_files import item, save_dicom
from workbench import ROOT, command, run_here, save, scan, study, table

import fuzzyseg
from fuzzyseg.cli import main
from fuzzyseg.commands.label.folder import LabelFolder
from fuzzyseg.commands.label.session import Session, choose_method
from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.listing.datasets import entries_from_paths, list_entries
from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.errors import InputError
from fuzzyseg.stages.assisted.marks import Mark

#: Of every scan, and inside a second dark region that each has.
SHAPE, SECOND = (192, 256), (200, 150)


def unlabelled(folder, count):
    """Gives each scan's cyst."""
    cysts = {}
    for number in range(count):
        image, mask = (cv2.resize(layer.view(np.uint8), SHAPE[::-1]) for layer in scan(number))
        save(folder / f"scans/c{number}.png", cv2.circle(image, SECOND, 12, 25, cv2.FILLED))
        cysts[f"c{number}"] = mask > 0
    return cysts


def session_in(folder, preset="cyst-auto"):
    entries = entries_from_paths([folder / "scans"])
    method = choose_method(entries, preset, None)
    return Session(entries, method, LabelFolder(folder / "labelled", method))


def references(folder):
    return {
        entry.case: np.array([case.reference for case in read_cases(entry)])
        for entry in list_entries(samples=folder / "labelled/samples.csv")
    }


def test_the_whole_way_from_an_unlabelled_folder_to_a_comparison(tmp_path):
    pytest.importorskip("torch")
    if not (shutil.which("xvfb-run") and importlib.util.find_spec("napari")):
        pytest.skip("install the label extra and Xvfb to test the window")
    cysts = unlabelled(tmp_path, 6)
    order = [entry.case for entry in session_in(tmp_path).entries]
    y, x = np.argwhere(cysts[order[0]]).mean(axis=0).round().tolist()
    box = ["box", *np.subtract(SECOND, 16).tolist(), *np.add(SECOND, 16).tolist()]
    steps = [["left", x, y], ["left", *SECOND], ["right", *SECOND], "a", "c", "a", box, "n", ".", ",", *"aaa"]
    steps += [["brush", 30, 160]]
    done = subprocess.run(
        ["xvfb-run", "--auto-servernum", sys.executable, ROOT / "tests/labelling.py", "label", "scans"],
        cwd=tmp_path,
        env=os.environ | {"STEPS": json.dumps(steps)},
        capture_output=True,
        text=True,
        check=False,
    )
    shown = [json.loads(line[5:]) for line in done.stdout.splitlines() if line.startswith("STEP")]
    assert len(shown) == len(steps), done.stderr
    names, sizes, messages = zip(*shown, strict=True)
    assert [order.index(name) for name in names] == [0, 0, 0, 1, 1, 1, 1, 2, 3, 2, 3, 4, 5, 5]
    assert sizes[1] > sizes[0] + 300 and sizes[2] == pytest.approx(sizes[0], rel=0.1) and 300 < sizes[6] < 700
    assert "The mask is empty" in messages[5] and sizes[-1] > sizes[-2]

    # The next day, the same command goes on where the crash left it, the last stroke of the brush included.
    saved, session = references(tmp_path), session_in(tmp_path)
    assert sorted(saved) == sorted(order[:5]) and not saved[order[1]].any()
    assert fuzzyseg.score(saved[order[0]][0], cysts[order[0]])["dice"] > 0.9
    assert (session.work.entry.case, session.work.mask.sum(), sum(session.done)) == (order[5], sizes[-1], 5)

    config = tmp_path / "labelled/config.yaml"
    config.write_text(config.read_text().replace("folds: 3 ", "steps: 2\n    batch: 2\n    folds: 2 "))
    done = command("run", config, "--set-threads", "train=1", "--until", "tables", "models", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    summary = table(tmp_path, "summary", "adapting")
    assert summary[["method", "cases", "proposed"]].values.tolist() == [["before", 5, 4], ["after", 5, 4]]
    assert (
        summary["dice"].min() > 0.7
        and "4 reference masks began as the proposal of before's model" in done.stdout
    )
    assert "adapted from the model cyst on labelled" in (tmp_path / "results/adapting/methods.md").read_text()
    assert fuzzyseg.segment(
        tmp_path / "scans/c0.png", locate={"model": str(tmp_path / "results/models/mine.onnx")}
    ).mask.any()


def test_the_least_certain_scan_comes_first_and_a_broken_one_is_left_out(tmp_path, capsys):
    unlabelled(tmp_path, 3)
    faint = cv2.imread(str(tmp_path / "scans/c1.png"), 0).astype(np.float32)
    speckle = np.random.default_rng(0).uniform(0.5, 1.5, SHAPE)
    save(tmp_path / "scans/c1.png", ((cv2.GaussianBlur(faint, (0, 0), 14) + 40) * speckle).astype(np.uint8))
    (tmp_path / "scans/broken.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    names = [entry.case for entry in session_in(tmp_path).entries]
    assert names[0] == "c1" and len(names) == 3 and "broken.png" in capsys.readouterr().err


def test_paint_outlasts_a_click_and_a_mask_from_nothing_is_nobodys_proposal(tmp_path):
    unlabelled(tmp_path, 2)
    session = session_in(tmp_path)
    session.work.mask[0, 5:9, 5:9] = 1
    session.work.mark(Mark("inside", SECOND))
    assert session.work.mask[0, 5:9, 5:9].all() and session.work.mask[0, *SECOND[::-1]]
    session.accept()
    sheet = tmp_path / "labelled/samples.csv"
    pd.read_csv(sheet).assign(patient="P7", site="north").to_csv(sheet, sep=";", index=False)
    session.work.clear()
    session.work.mask[0, 20:30, 20:30] = 1
    session.accept()
    rows = pd.read_csv(sheet).fillna("")[["patient", "site", "proposed_by"]]
    assert rows.values.tolist() == [["P7", "north", "cyst"], ["", "", ""]]


def test_a_click_on_one_stroke_spares_the_others(tmp_path):
    unlabelled(tmp_path, 1)
    work = session_in(tmp_path).work
    work.mask[0, 5:9, 5:9] = work.mask[0, 170:180, 20:30] = 1
    work.mark(Mark("outside", (25, 175)))
    assert work.mask[0, 5:9, 5:9].all() and not work.mask[0, 170:180, 20:30].any()


def test_a_cleared_mask_comes_back_also_on_the_next_day(tmp_path):
    unlabelled(tmp_path, 1)
    session = session_in(tmp_path)
    session.work.mark(Mark("inside", SECOND))
    session.work.mask[0, 5:9, 5:9] = 1
    drawn = session.work.mask.copy()
    session.work.clear()
    session.work.clear()
    session.work.undo()
    np.testing.assert_array_equal(session.work.mask, drawn)
    session.accept()
    session.accept(lesion=False)
    assert not references(tmp_path)["c0"].any()
    session = session_in(tmp_path)
    session.work.undo()
    assert (session.work.marks, session.work.proposed_by) == ([Mark("inside", SECOND)], "cyst")
    session.accept()
    np.testing.assert_array_equal(references(tmp_path)["c0"], drawn)


def test_a_scan_that_is_changed_after_it_was_accepted_is_open_again(tmp_path):
    unlabelled(tmp_path, 2)
    session = session_in(tmp_path)
    session.accept()
    session.accept()
    session.go(0)
    name = session.work.entry.case
    session.work.mask[0, 5:9, 5:9] = 1
    session.go(1)
    assert session.done == [False, True] and not references(tmp_path)[name][0, 6, 6]
    session = session_in(tmp_path)
    assert (session.work.entry.case, sum(session.done)) == (name, 1)
    session.accept()
    assert all(session_in(tmp_path).done) and references(tmp_path)[name][0, 6, 6]
    session.accept(lesion=False)
    assert all(session_in(tmp_path).done) and not (tmp_path / f"labelled/masks/{name}.png").exists()


def test_a_volume_is_labelled_by_one_click_and_saved_in_its_place(tmp_path):
    healthy = phantom("brain", 1).image[::2, ::2]
    z, y, x = np.ogrid[:8, : healthy.shape[0], : healthy.shape[1]]
    tumour = ((x - 66) / 11) ** 2 + ((y - 76) / 11) ** 2 + ((z - 3) / 2.3) ** 2 < 1
    (tmp_path / "scans").mkdir()
    voxels = np.where(tumour, 215, healthy).astype(np.uint8)
    nibabel.Nifti1Image(voxels.T[::-1], np.diag([1.2, -1.2, 4, 1])).to_filename(tmp_path / "scans/head.nii")
    session = session_in(tmp_path, "brain-auto")
    session.work.mark(Mark("inside", (66, 76), 4))
    session.accept()
    assert fuzzyseg.score(references(tmp_path)["head"], tumour)["dice"] > 0.8


def test_another_sheet_is_never_taken_over(tmp_path):
    unlabelled(tmp_path, 1)
    main(["init", str(tmp_path / "scans"), "--out", str(tmp_path / "labelled")])
    with pytest.raises(InputError, match=r"samples\.csv: exists"):
        session_in(tmp_path)


def test_without_napari_or_a_screen_it_says_what_to_do(tmp_path, monkeypatch, capsys):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("importlib.util.find_spec", lambda name: True)
    assert main(["label", str(tmp_path)]) == 2 and "needs a screen" in capsys.readouterr().err
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert main(["label", str(tmp_path)]) == 2 and '".[label]"' in capsys.readouterr().err


def test_masks_that_readers_call_correct_become_labels(tmp_path, capsys, monkeypatch):
    unlabelled(tmp_path, 4)
    run_here(study(tmp_path, 0))
    cases = table(tmp_path, "cases")[["dataset", "case", "mask_id"]]
    cases.assign(verdict=["correct", "incorrect", "correct", "correct"]).to_csv(
        tmp_path / "ann.csv", index=False
    )
    save(tmp_path / "results/e/masks/d/cyst-fcm/c3.png", np.ones(SHAPE, bool) & (np.arange(256) < 9))
    monkeypatch.chdir(tmp_path)
    assert main(["label", "scans", "--verdicts", "ann.csv"]) == 0
    assert "Masks taken: 2. Judged correct, but no longer in results: 1." in capsys.readouterr().out
    saved = references(tmp_path)
    assert list(saved) == ["c0", "c2"] and np.array_equal(
        saved["c2"][0], fuzzyseg.segment("scans/c2.png", "cyst-fcm")
    )
    run_here(study(tmp_path, 0, ["cyst-fcm", "cyst-art2"], dataset={"samples": "labelled/samples.csv"}))
    assert table(tmp_path, "summary")["proposed"].tolist() == [2, 0]


def test_a_verdict_on_another_folders_scan_of_the_same_name_is_not_taken(tmp_path, capsys, monkeypatch):
    for number, path in enumerate(["north/001.png", "north/002.png", "south/001.png", "south/002.png"]):
        save(tmp_path / path, scan(number)[0])
    save(tmp_path / "south/002_mask.png", scan(3)[1])
    sites = {site: {"folder": site} for site in ("north", "south")}
    run_here(study(tmp_path, 0, experiment={"datasets": list(sites)}, datasets=sites))
    cases = table(tmp_path, "cases")[["dataset", "case", "mask_id"]]
    verdicts = ["correct", "correct", "incorrect", "correct"]
    cases.assign(verdict=verdicts).to_csv(tmp_path / "ann.csv", index=False)
    monkeypatch.chdir(tmp_path)
    assert main(["label", "south", "--verdicts", "ann.csv"]) == 0
    assert "Masks taken: 1. Verdicts on other pictures of the same name: 2." in capsys.readouterr().out
    saved = references(tmp_path)
    assert list(saved) == ["002"]
    assert np.array_equal(saved["002"][0], fuzzyseg.segment("south/002.png", "cyst-fcm"))


@pytest.mark.parametrize(("plane", "taken"), [("axial", 1), ("coronal", 0)])
def test_a_verdict_on_a_slice_is_taken_only_in_its_own_plane(tmp_path, capsys, monkeypatch, plane, taken):
    (tmp_path / "scans").mkdir()
    voxels = np.random.default_rng(0).integers(90, 160, (24, 24, 24), np.uint8)
    voxels[6:14, 8:18, 6:16] = 10
    nibabel.Nifti1Image(voxels, np.eye(4)).to_filename(tmp_path / "scans/cube.nii")
    run_here(study(tmp_path, 0, dataset={"folder": "scans", "plane": plane}))
    judged = table(tmp_path, "cases").query("case == 'cube_10'")[["dataset", "case", "mask_id"]]
    judged.assign(verdict="correct").to_csv(tmp_path / "ann.csv", index=False)
    monkeypatch.chdir(tmp_path)
    assert main(["label", "scans", "--verdicts", "ann.csv"]) == 0
    assert f"Masks taken: {taken}." in capsys.readouterr().out


def test_a_verdict_on_a_slice_of_interleaved_frames_labels_that_slice(tmp_path, monkeypatch):
    depths = (0, 2, 4, 1, 3)
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=[1, 1])],
        PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
    )
    save_dicom(
        tmp_path / "scans/a.dcm",
        np.stack([scan(depth)[0] for depth in depths]),
        SOPClassUID=EnhancedMRImageStorage,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=[
            item(PlanePositionSequence=[item(ImagePositionPatient=[0, 0, 3 * depth])]) for depth in depths
        ],
    )
    run_here(study(tmp_path, 0))
    judged = table(tmp_path, "cases").query("case == 'a_2'")[["dataset", "case", "mask_id"]]
    judged.assign(verdict="correct").to_csv(tmp_path / "ann.csv", index=False)
    monkeypatch.chdir(tmp_path)
    assert main(["label", "scans", "--verdicts", "ann.csv"]) == 0
    (labelled,) = read_cases(*list_entries(samples=tmp_path / "labelled/samples.csv"))
    assert np.array_equal(labelled.image, fuzzyseg.read("scans/a.dcm").slices[1])
    assert fuzzyseg.score(labelled.reference, scan(1)[1])["dice"] > 0.9
