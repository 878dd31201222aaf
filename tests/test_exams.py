"""Volumes from other tools through the commands, and back out."""

import nibabel
import nrrd
import numpy as np
import pydicom
import SimpleITK as sitk
from sample_files import SECRETS, save_series
from workbench import everything_in, run, scan, study, table

from fuzzyseg.cli import main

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
