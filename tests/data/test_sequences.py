import json

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.listing.datasets import entries_from_paths, list_entries
from fuzzyseg.data.listing.sheets import write_sheet
from fuzzyseg.errors import InputError


def volume(number):
    """It tells its number by the row that is lit."""
    voxels = np.zeros((6, 6, 3), np.uint8)
    voxels[:, number] = 255
    return voxels


def save_all(folder, *names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        nibabel.Nifti1Image(volume(number), np.diag([-2, -2, 2, 1])).to_filename(folder / name)


def taken(entry):
    return int(next(read_cases(entry)).image[:, 0].argmax())


@pytest.mark.parametrize(
    ("names", "case"),
    [
        ([f"b7/b7_{name}.nii.gz" for name in ("flair", "t1", "t1ce", "t2", "seg")], "b7"),
        ([f"G-01-000-{name}.nii.gz" for name in ("t2f", "t1n", "t1c", "t2w", "seg")], "G-01-000"),
        ([f"p1/{name}.nii" for name in ("FLAIR", "T1", "T1_gd", "T2", "seg")], "p1"),
        ([f"sub-1_{name}.nii" for name in ("FLAIR", "T1w", "ce-gad_T1w", "T2w", "mask")], "sub-1"),
        ([*(f"imagesTr/a_000{n}.nii.gz" for n in range(4)), "labelsTr/a.nii.gz"], "a"),
    ],
)
def test_sequences_are_one_case_and_a_sheet_keeps_the_choice(tmp_path, names, case):
    save_all(folder := tmp_path / "scans", *names)
    (folder / "dataset.json").write_text(
        json.dumps({"channel_names": dict(enumerate(["FLAIR", "T1w", "t1gd", "T2w"]))})
    )
    (entry,) = list_entries(folder=folder)
    assert (entry.case, taken(entry), entry.masks) == (case, 2, (str(folder / names[-1]),))
    assert [(one.case, taken(one)) for one in entries_from_paths([folder], "t2")] == [(case, 3)]
    write_sheet([entry], sheet := tmp_path / "s.csv")
    assert list_entries(samples=sheet) == [entry]
    assert taken(*list_entries(samples=sheet, sequence="flair")) == 0
    with pytest.raises(InputError, match="has no sequence 'adc', but"):
        list_entries(samples=sheet, sequence="adc")


@pytest.mark.parametrize(
    "names",
    [
        ["case_0000.nii", "case_0001.nii"],
        ["p1_0001.nii", "p1_0002.nii"],
        ["imagesTr/c_0000.nii", "imagesTr/c_0001.nii", "labelsTr/c_0000.nii", "labelsTr/c_0001.nii"],
        ["a_t1.nii", "b_t2.nii"],
    ],
)
def test_numbered_patients_stay_apart(tmp_path, names):
    save_all(tmp_path, *names)
    assert len(list_entries(folder=tmp_path)) == 2


@pytest.mark.parametrize("suffix", ["nii.gz", "nrrd", "mha"])
def test_the_volumes_of_one_file_are_sequences(tmp_path, suffix):
    (folder := tmp_path / "imagesTr").mkdir()
    sitk.WriteImage(
        sitk.JoinSeries([sitk.GetImageFromArray(volume(n).T) for n in range(4)]), folder / f"a.{suffix}"
    )
    (entry,) = list_entries(folder=tmp_path)
    assert taken(entry) == 0 and "first of 4 unnamed sequences" in next(read_cases(entry)).note
    assert taken(*list_entries(folder=tmp_path, sequence=4)) == 3
    with pytest.raises(InputError, match="have no names; give 1 to 4"):
        taken(*list_entries(folder=tmp_path, sequence="flair"))
    (tmp_path / "dataset.json").write_text(
        json.dumps({"modality": dict(enumerate(["FLAIR", "T1w", "t1gd", "T2w"]))})
    )
    assert [taken(*list_entries(folder=tmp_path, sequence=name)) for name in (None, "t1")] == [2, 1]
