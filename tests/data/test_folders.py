from pathlib import Path

import numpy as np
import pytest
import scipy.io
from PIL import Image
from sample_files import PICTURE, save, save_dicom, save_mat

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.listing.datasets import entries_from_paths, list_entries
from fuzzyseg.data.listing.skipped import Skipped
from fuzzyseg.errors import InputError


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def names(root):
    return [entry.case for entry in list_entries(folder=root)]


@pytest.mark.parametrize(
    ("image", "masks", "column"),
    [
        ("benign/benign (4).png", ["benign/benign (4)_mask.png", "benign/benign (4)_mask_1.png"], "benign"),
        ("Set_with_GT/normal/a.png", ["Set_with_GT/normal/a_mask.png"], "Set_with_GT/normal"),
        (
            "images_and_masks/a.png",
            ["images_and_masks/a_other1.png", "images_and_masks/a_tumor.png"],
            "images_and_masks",
        ),
        ("1.JPG", ["1_MASK.PNG"], None),
        ("no_tumor_3.png", [], None),
        ("Images/a.jpg", ["Masks/a.png"], None),
        ("a.jpg", ["masks/a_mask.png"], None),
        ("test/images/Cyst/a.png", ["test/labels/Cyst/a.png"], "test/Cyst"),
        ("train_images/a.png", ["train_masks/a.png"], "train"),
        ("train/a.png", ["train_masks/a.png"], "train"),
        ("images/img_0001.png", ["masks/mask_0001.png"], None),
        ("imagesTr/la_003_0000.nii.gz", ["labelsTr/la_003.nii.gz"], "tr"),
        ("imagesTr/la_003.nii.gz", ["labelsTr/la_003.nii.gz"], "tr"),
        ("b1/b1_t1ce.nii", ["b1/b1_seg.nii"], "b1"),
        ("JPEGImages/a.jpg", ["SegmentationClass/a.png"], None),
        ("p/img.png", ["p/label.png"], "p"),
        ("p/imaging.nii.gz", ["p/segmentation.nii.gz"], "p"),
        ("head.nrrd", ["Segmentation.seg.nrrd"], None),
        ("a.nrrd", ["a_tumor.seg.nrrd"], None),
        ("a.mhd", ["a_segmentation.mhd"], None),
        ("a.png", ["task-1-annotation-2-by-3-tag-cyst-0.png"], None),
        ('it\'s [a] "腕" $x.png', ['it\'s [a] "腕" $x_mask.png'], None),
    ],
)
def test_conventions(tmp_path, image, masks, column):
    touch(tmp_path, image, *masks)
    (entry,) = list_entries(folder=tmp_path)
    assert (entry.case, entry.files) == (Path(image).name.split(".")[0], (str(tmp_path / image),))
    assert (entry.masks, entry.lesion) == (tuple(str(tmp_path / mask) for mask in masks), None)
    assert entry.columns.get("folder") == column
    assert [(found.files, found.masks) for found in entries_from_paths([tmp_path])] == [(entry.files, ())]


def test_what_a_walk_leaves_out(tmp_path):
    root = tmp_path / "scans"
    touch(
        root, "a.png", "._a.png", ".git/b.png", "__MACOSX/c.png", "notes.txt", "out/.fuzzyseg", "out/x/d.png"
    )
    touch(tmp_path, "beside.png", "store/e.png")
    for link, target in {
        "loop": root,
        "up": tmp_path,
        "more": "../store",
        "again": "../store",
        "me": "me",
    }.items():
        (root / link).symlink_to(target)
    assert names(root) == ["a", "e"]


def test_all_problems_of_a_folder(tmp_path):
    touch(tmp_path, "a.jpg", "a.bmp", "a_mask.png", "b_mask.png", "masks/c.png")
    (tmp_path / "d.png").symlink_to("gone.png")
    with pytest.raises(InputError) as error:
        names(tmp_path)
    expected = [
        "d.png: the link leads",
        "a_mask.png: the mask fits",
        "b_mask.png: the mask has no",
        "c.png: the",
    ]
    assert all(part in problem for part, problem in zip(expected, error.value.problems, strict=True))
    with pytest.raises(InputError, match="does not exist"):
        names(tmp_path / "gone")


def test_files_with_one_stem_get_names_of_their_own(tmp_path):
    touch(tmp_path, "a.png", "a.jpg", "x/1.png", "y/1.png", "x-1.png", "B.png", "b.png", "c.png")
    before = names(tmp_path)
    assert len({name.lower() for name in before}) == 8
    assert {"a-jpg", "a-png", "c", "x-1", "x-1-png", "y-1"} < set(before)
    touch(tmp_path, "z/1.png", "0.png")
    assert set(names(tmp_path)) - set(before) == {"z-1", "0"}


def test_frames_do_not_take_another_files_name(tmp_path):
    save_dicom(tmp_path / "a.dcm", np.stack([PICTURE] * 2))
    save(tmp_path / "b.tif", save_all=True, append_images=[Image.fromarray(PICTURE)])
    for name in ("a_1.png", "b_2.png", "c.tif", "c_1.tif"):
        save(tmp_path / name)
    found = [case.name for entry in entries_from_paths([tmp_path]) for case in read_cases(entry)]
    assert found == ["a-dcm_1", "a-dcm_2", "a_1", "b-tif_1", "b-tif_2", "b_2", "c", "c_1"]


def test_paths_from_the_command_line(tmp_path):
    touch(tmp_path, "x/a.png", "y/a.png", "y/b_mask.png", "notes.txt", "empty/notes.txt")
    paths = [tmp_path / name for name in ("x", "x/a.png", "y", "y/b_mask.png")]
    assert [entry.case for entry in entries_from_paths(paths)] == ["b_mask", "x-a", "y-a"]
    with pytest.raises(InputError) as error:
        entries_from_paths([tmp_path / name for name in ("gone.png", "notes.txt", "empty", "x")])
    assert len(error.value.problems) == 3
    touch(tmp_path, "y/b.png")
    assert [entry.case for entry in entries_from_paths(sorted((tmp_path / "y").iterdir()))] == ["a", "b"]


def test_skipped_files_are_counted_and_named(tmp_path):
    touch(tmp_path, "JPEGImages/a.jpg", "SegmentationClass/a.png", "SegmentationObject/a.png", ".DS_Store")
    touch(tmp_path, *(f"{name}.heic" for name in "bcde"), "labelmap.txt", "label_viz.png")
    (entry,) = list_entries(folder=tmp_path, skipped=(skipped := Skipped()))
    assert len(entry.masks) == 1
    assert skipped.summary().splitlines() == [
        "Skipped 6 files:",
        "  a.png: the same mask as in SegmentationClass",
        "  b.heic, c.heic, d.heic and 1 more: its format is unsupported",
        "  label_viz.png: a preview of a mask",
    ]


def test_a_lone_mask_among_several_images_is_a_problem(tmp_path):
    touch(tmp_path, "a.png", "b.png", "mask.png", "task-1-annotation-1-by-1-tag-cyst-0.png")
    with pytest.raises(InputError, match=r"(?s)mask\.png: the mask fits.*put its JSON export"):
        names(tmp_path)
    assert [entry.case for entry in entries_from_paths([tmp_path])] == ["a", "b"]


def test_chengs_files_tell_patient_and_type(tmp_path):
    save_mat(tmp_path / "1.mat", patient="MR040240B", label=3)
    scipy.io.savemat(tmp_path / "2.mat", {"cjdata": {"image": PICTURE, "PID": "MR040240", "label": 2.0}})
    scipy.io.savemat(tmp_path / "cvind.mat", {"cvind": [1, 2]})
    assert [(entry.patient, entry.columns) for entry in list_entries(folder=tmp_path)] == [
        ("MR040240", {"type": "pituitary"}),
        ("MR040240", {"type": "glioma"}),
    ]


@pytest.mark.parametrize("name", ["brain-normal", "breast", "busi", "cheng", "mmotu"])
def test_a_real_folder_agrees_with_its_sheet(real_data, name):
    folder = real_data / "datasets" / name
    by_sheet, by_folder = list_entries(samples=folder / "samples.csv"), list_entries(folder=folder)
    for one, other in zip(by_sheet, by_folder, strict=True):
        assert (one.case, one.files, set(one.masks)) == (other.case, other.files, set(other.masks))
