"""Volumes from other tools through the commands, and back out."""

import nibabel
import nrrd
import numpy as np
import pandas as pd
import pydicom
import pytest
import SimpleITK as sitk
from sample_files import SECRETS, save_dicom, save_series
from skimage import data
from workbench import everything_in, run, save, scan, study, table

import fuzzyseg
from fuzzyseg.cli import main
from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.evaluation.summary import froc
from fuzzyseg.experiment.choice import changed_preset
from fuzzyseg.experiment.fields import loaded_fields
from fuzzyseg.experiment.steps import run_steps
from fuzzyseg.stages.learned.exam import find_candidates, map_volume
from fuzzyseg.stages.learned.planes import in_standard_order, standard_order

IMAGE, MASK = (np.stack([array] * 3) for array in scan())


def save_volume(path, voxels, origin=(5, 6, 7), spacing=(0.5, 0.5, 2), **fields):
    image = sitk.GetImageFromArray(voxels.astype(np.uint8))
    image.SetOrigin(origin)
    image.SetSpacing(spacing)
    for key, value in fields.items():
        image.SetMetaData(key, value)
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(image, path)


def test_named_labels_placed_predictions_and_masks_in_the_inputs_format(tmp_path):
    names = {
        "Segment0_Name": "cyst",
        "Segment0_LabelValue": "2",
        "Segment1_Name": "skin",
        "Segment1_LabelValue": "1",
    }
    save_volume(tmp_path / "scans/a.nrrd", IMAGE)
    save_volume(tmp_path / "scans/a.seg.nrrd", (MASK + 1)[:, 10:, 20:], (15, 11, 7), **names)
    save_volume(tmp_path / "theirs/a.mha", MASK.repeat(2, 2) + 1, (4.875, 6, 7), (0.25, 0.5, 2))
    (tmp_path / "scans/b.vtk").touch()
    methods = {"cyst-fcm": {}, "theirs": {"predictions": "theirs"}}

    def config(**dataset):
        return study(tmp_path, methods=methods, dataset={"folder": "scans", **dataset})

    assert "no mask has the label 'cist'; did you mean 'cyst'" in run(config(labels=["cist"]), status=2)
    printed = run(config(labels=["cyst"]), "--omit-from", "pictures")
    assert "b.vtk: its format is unsupported" in printed and "0.25 x 0.5 x 2 mm" in printed
    run(config(labels=["cyst"], resample_masks=True), "--omit-from", "pictures")
    ours, theirs = table(tmp_path, "volumes")["dice_3d"]
    assert ours > 0.85 and theirs == 1
    voxels, header = nrrd.read(str(tmp_path / "results/e/masks/d/theirs/a.nrrd"), index_order="C")
    np.testing.assert_array_equal(voxels, MASK)
    assert header["space origin"].tolist() == [5, 6, 7]
    assert nibabel.load(tmp_path / "results/e/masks/d/theirs/a.nii.gz").affine[:3, 3].tolist() == [-5, -6, 7]


def test_a_changed_data_file_is_read_again_and_assumptions_are_said(tmp_path):
    save_volume(tmp_path / "scans/a.mhd", IMAGE)
    nibabel.Nifti1Image(MASK.T.astype(np.uint8), np.eye(4)).to_filename(tmp_path / "scans/a_seg.nii")
    assert "a: the mask states no place" in run(study(tmp_path), "--omit-from", "pictures")
    assert table(tmp_path, "cases")["dice"].min() > 0.85
    (tmp_path / "scans/a.raw").write_bytes(bytes(IMAGE.size))
    run(study(tmp_path), "--omit-from", "pictures")
    assert table(tmp_path, "cases")["dice"].max() == 0


def test_a_seg_is_written_only_on_request(tmp_path, capsys):
    save_series(tmp_path / "scans/a", IMAGE)
    (tmp_path / "scans/notes.txt").touch()
    segment = ["segment", str(tmp_path / "scans"), "--method", "cyst-fcm", "--out", str(tmp_path / "found")]
    for wish in ([], ["seg"], []):
        run(study(tmp_path, experiment={"write": wish}), "--omit-from", "pictures")
        assert main(segment + ["--write", "seg"] * len(wish)) == 0
        for folder, masks in ("results", "results/e/masks/d/cyst-fcm"), ("found", "found/masks"):
            assert (tmp_path / masks / "a.seg.dcm").exists() == bool(wish)
            if wish:
                voxels = nibabel.load(tmp_path / masks / "a.nii.gz").get_fdata()
                assert pydicom.dcmread(tmp_path / masks / "a.seg.dcm").pixel_array.sum() == voxels.sum() > 0
            elif not (tmp_path / "seen").exists():
                assert SECRETS[1].encode() not in everything_in(tmp_path / folder)
        (tmp_path / "seen").touch()
    assert main(["init", str(tmp_path / "scans"), "--out", str(tmp_path / "new")]) == 0
    assert capsys.readouterr().out.count("Skipped 1 file:\n  notes.txt") == 4


def test_a_volume_is_scored_as_one_exam(tmp_path):
    """A false lesion on other slices costs nothing in the slices' Dice."""
    truth = np.zeros((8, 20, 20), bool)
    truth[1:3, 2:8, 2:8] = truth[1:3, 12:16, 12:16] = True
    found = truth & (np.arange(20) < 10)
    found[5:7, 2:8, 2:8] = True
    for name, reference, prediction in ("ill", truth, found), ("well", truth & False, truth & False):
        save_volume(tmp_path / f"scans/{name}.nii", IMAGE[:1, :20, :20].repeat(8, 0))
        save_volume(tmp_path / f"scans/{name}_seg.nii", reference)
        save_volume(tmp_path / f"theirs/{name}.nii", prediction)
    printed = run(study(tmp_path, methods={"theirs": {"predictions": "theirs"}}))
    dice = 2 * 72 / (104 + 144)
    assert f"mean Dice {dice:.3f} on 1 case of" in printed and "a finding in 1 of 2 exams" in printed
    summary, lesions = (table(tmp_path, name).iloc[0] for name in ("summary", "lesions"))
    assert summary[["cases", "dice", "dice_median", "specificity"]].tolist() == pytest.approx(
        [2, dice, dice, 1]
    )
    assert lesions[["lesion_sensitivity", "lesion_precision", "false_per_case"]].tolist() == [0.5, 0.5, 0.5]
    assert table(tmp_path, "sizes").loc[0, ["size", "bias"]].tolist() == [
        "volume_ml",
        pytest.approx(40 * 0.5 / 1000),
    ]
    assert table(tmp_path, "exams")[["case", "detected", "lesions"]].to_numpy().tolist() == [
        ["ill", "yes", 2],
        ["well", "no", 0],
    ]
    labels = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "results/e/labels/d/theirs/ill.nii.gz"))
    assert np.array_equal(labels > 0, found) and {labels[1, 4, 4], labels[5, 4, 4]} == {1, 2}
    assert len(list(tmp_path.glob("results/e/overviews/d/theirs/*.png"))) == 2


def test_a_dataset_of_healthy_exams_is_answered(tmp_path):
    save_volume(tmp_path / "scans/well.nii", IMAGE[:1, :20, :20].repeat(8, 0))
    for name in "scans/well_seg.nii", "theirs/well.nii":
        save_volume(tmp_path / name, np.zeros((8, 20, 20), bool))
    assert "No case has a lesion" in run(study(tmp_path, methods={"theirs": {"predictions": "theirs"}}))
    assert table(tmp_path, "summary").loc[0, "specificity"] == 1


def test_the_froc_curve_adds_lesions_from_the_surest():
    shared = {"dataset": "d", "method": "m"}
    cases = pd.DataFrame(
        shared | {"case": ["a", "b"], "reference_lesions": [3, 1], "counted": True, "status": "ok"}
    )
    findings = pd.DataFrame(
        shared | {"case": list("aabb"), "confidence": [0.9, 0.6, 0.7, 0.6], "true": [1, 1, 0, 1]}
    )
    curve = froc(cases, findings)[["confidence", "false_per_case", "lesion_sensitivity"]]
    assert curve.to_numpy().tolist() == [[0.9, 0, 0.25], [0.7, 0.5, 0.25], [0.6, 0.5, 0.75]]


def test_segment_says_what_each_exam_holds(tmp_path, capsys):
    save_volume(tmp_path / "in/cyst.nrrd", IMAGE)
    save_volume(tmp_path / "in/flat.nii", IMAGE * 0)
    save_dicom(tmp_path / "in/loop.dcm", np.stack([IMAGE[0], IMAGE[0] * 0 + 90]), Modality="US")
    assert main(["segment", str(tmp_path / "in"), "--method", "cyst-fcm", "--out", str(tmp_path / "o")]) == 0
    out = tmp_path / "o"
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("cyst: 1 lesion, ") and lines[1:3] == [
        "flat: nothing found",
        "loop: a finding in 1 of 2 frames",
    ]
    exams = pd.read_csv(out / "exams.csv")
    assert exams[["kind", "detected"]].to_numpy().tolist() == [
        ["volume", "yes"],
        ["volume", "no"],
        ["cine", "yes"],
    ]
    assert exams.loc[0, "volume_ml"] == pytest.approx(MASK.sum() / 2000, rel=0.15)
    assert all(
        (out / name).exists() for name in ("labels/flat.nii.gz", "masks/flat.nii.gz", "overviews/flat.png")
    )


def test_the_wrong_kind_of_picture_gets_no_answer_and_is_never_clear(tmp_path):
    save(tmp_path / "scans/cat.png", data.chelsea())
    save(tmp_path / "scans/head.png", phantom("brain", 0).image)
    save(tmp_path / "scans/wrist.png", phantom("wrist", 0).image)
    assert main(["segment", str(tmp_path / "scans"), "--out", str(tmp_path / "o")]) == 0
    out = tmp_path / "o"
    rows = pd.read_csv(out / "measurements.csv").groupby("case").first()
    assert (
        rows["status"].tolist() == ["unsuitable", "ok", "ok"] and "photograph" in rows.loc["cat", "message"]
    )
    assert rows["method"].tolist()[1:] == ["brain-auto", "cyst-auto"] and not (out / "masks/cat.png").exists()
    assert "MRI" in fuzzyseg.segment(phantom("brain", 0).image, "cyst-auto").unsuitable

    (tmp_path / "s.csv").write_text("image,lesion\nscans/cat.png,no\n")
    methods = {
        "cyst-auto": {},
        "anyway": {"preset": "cyst-auto", "locate": {"any_picture": True, "threshold": 1}},
    }
    run(study(tmp_path, methods=methods, dataset={"samples": "s.csv"}, experiment={"overlays": True}))
    assert table(tmp_path, "summary")[["specificity", "unsuitable"]].to_numpy().tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("description", "status"),
    [("t2_tse_tra", "unsuitable"), ("Ax FLAIR", "unsuitable"), ("T1 FLAIR +C", "ok"), ("", "ok")],
)
def test_a_header_that_names_another_sequence_is_believed(tmp_path, description, status):
    save_series(tmp_path / "a", [phantom("brain", 0).image] * 2, SeriesDescription=description)
    assert main(["segment", str(tmp_path / "a"), "--out", str(tmp_path / "o")]) == 0
    assert pd.read_csv(tmp_path / "o/exams.csv")["status"].tolist() == [status]


@pytest.mark.parametrize("axes", ["IPL", "SPL", "LIP", "ASR"])
def test_every_plane_is_looked_at_upright_and_its_map_returns_to_its_place(axes):
    upright = np.zeros((40, 44, 48), np.uint8)
    upright[5:15, 20:32, 30:44] = 200
    volume = np.zeros([upright.shape[axis] for axis in np.argsort(standard_order(axes))], np.uint8)
    in_standard_order(volume, axes)[:] = upright
    looks = []

    def look(picture):
        looks.append(picture)
        return (picture > 0).astype(np.float32)

    np.testing.assert_allclose(map_volume(volume, (2, 2, 2), axes, look, all_planes=True), volume > 0)
    expected = [upright[5]] * 10 + [upright[:, 20]] * 12 + [upright[..., 30]] * 14
    assert all(map(np.array_equal, looks, expected, strict=True)) and len(looks) == 36


def test_a_finding_of_one_slice_is_less_sure_than_a_solid_one():
    chance = np.zeros((12, 30, 30), np.float32)
    chance[2, 2:14, 2:14] = chance[6:11, 16:28, 16:28] = 1
    solid, flat = find_candidates(chance, np.array([2, 2, 2]))[0]
    assert solid.box[0] == slice(6, 11) and solid.confidence > 0.9 > 0.4 > flat.confidence


def test_an_outermost_slice_is_not_its_own_neighbour():
    chance = np.zeros((12, 30, 30), np.float32)
    chance[[0, 6], 5:25, 5:25] = 1
    first, second = find_candidates(chance, np.array([6, 2, 2]))[0]
    assert first.confidence == pytest.approx(second.confidence)


def test_thick_slices_weigh_as_much_as_both_cuts_across_them():
    def axial_only(picture):
        return np.full(picture.shape, picture.shape == (60, 64), np.float32)

    volume = np.random.default_rng(0).integers(50, 200, (20, 60, 64), np.uint8)
    for slice_mm, share in (2, 1 / 3), (6, 1 / 2):
        np.testing.assert_allclose(map_volume(volume, (slice_mm, 2, 2), "IPL", axial_only, True), share, 1e-6)


def test_real_heads_that_were_kept_back(real_data):
    """One is healthy and of the training site; the other has a tumour, and is of another."""
    healthy = next(
        e for e in list_entries(samples=real_data / "datasets/heads/samples.csv") if e.lot // 2 % 5 == 0
    )
    (ill,) = list_entries(folder=real_data / "formats/nrrd")
    dices = []
    for entry in (healthy, ill):
        cases = list(read_cases(entry))
        run_steps(
            changed_preset("brain-auto", {}).steps, slices := [loaded_fields(case, entry) for case in cases]
        )
        found, truth = np.array([one["mask"] for one in slices]), np.array([case.reference for case in cases])
        dices.append((2 * (found & truth).sum() + 1) / (found.sum() + truth.sum() + 1))
    assert dices[0] == 1 and dices[1] > 0.7
