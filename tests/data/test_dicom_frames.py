import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from sample_files import PICTURE, cases_of, item, save_dicom, save_series

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.listing.datasets import entries_from_paths, list_entries
from fuzzyseg.data.listing.sheets import write_sheet
from fuzzyseg.data.volumes import seg_file
from fuzzyseg.errors import InputError

AXIAL, SAGITTAL = [1, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, -1]
DIMENSIONS = {
    "stack": lambda n: {"FrameContentSequence": [item(StackID=str(n + 1))]},
    "echo": lambda n: {"MREchoSequence": [item(EffectiveEchoTime=10.0 + 70 * n)]},
    "b-value": lambda n: {"MRDiffusionSequence": [item(DiffusionBValue=1000.0 * n)]},
    "time": lambda n: {"FrameContentSequence": [item(TemporalPositionIndex=n + 1)]},
    "direction": lambda n: {"PlaneOrientationSequence": [item(ImageOrientationPatient=[AXIAL, SAGITTAL][n])]},
}


def marked(depth, kind):
    """A frame that tells its slice and its stack."""
    pixels = np.zeros((8, 8), np.uint8)
    pixels[kind, depth] = 255
    return pixels


def marks(entry):
    cases = list(read_cases(entry))
    return [tuple(np.argwhere(case.image)[0]) for case in cases], cases[0].slice_mm


def enhanced(path, order, dimension=lambda n: {}):
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=[1, 1])],
        PlaneOrientationSequence=[item(ImageOrientationPatient=AXIAL)],
    )
    frames = []
    for depth, kind in order:
        own = dimension(kind)
        axes = (
            own["PlaneOrientationSequence"][0].ImageOrientationPatient
            if "PlaneOrientationSequence" in own
            else AXIAL
        )
        position = (3.0 * depth * np.cross(axes[:3], axes[3:])).tolist()
        frames.append(item(PlanePositionSequence=[item(ImagePositionPatient=position)], **own))
    pixels = np.stack([marked(*frame) for frame in order])
    return save_dicom(
        path,
        pixels,
        SOPClassUID=pydicom.uid.EnhancedMRImageStorage,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=frames,
    )


def assert_seg_returns(entry):
    masks, path = [case.image > 0 for case in read_cases(entry)], Path(entry.files[0]).with_name(".seg.dcm")
    path.write_bytes(seg_file(entry, masks, "brain-fcm", False)["seg.dcm"])
    np.testing.assert_array_equal(
        [case.reference for case in read_cases(replace(entry, masks=(str(path),)))], masks
    )


def shuffled():
    order = list(itertools.product(range(5), range(2)))
    np.random.default_rng(3).shuffle(order)
    return order


def test_interleaved_frames_are_sorted_but_a_sheets_frame_counts_as_stored(tmp_path):
    path = enhanced(tmp_path / "a.dcm", [(depth, 0) for depth in (0, 2, 4, 1, 3)])
    assert marks(*entries_from_paths([path])) == ([(0, depth) for depth in range(5)], 3)
    assert cases_of(path, frame=2)[0].image[0, 2]
    assert_seg_returns(*entries_from_paths([path]))


@pytest.mark.parametrize("dimension", DIMENSIONS)
def test_each_stack_of_a_file_is_a_volume(tmp_path, dimension):
    enhanced(tmp_path / "scans/a.dcm", shuffled(), DIMENSIONS[dimension])
    entries = list_entries(folder=tmp_path / "scans")
    assert [entry.case for entry in entries] == ["a-1", "a-2"]
    assert sorted(map(marks, entries)) == [([(kind, depth) for depth in range(5)], 3) for kind in range(2)]
    assert_seg_returns(entries[1])
    write_sheet(entries, sheet := tmp_path / "s.csv")
    assert list_entries(samples=sheet) == entries
    sheet.write_text("case,image\na,scans/a.dcm\n")
    assert list_entries(samples=sheet) == entries


@pytest.mark.parametrize("keyword", ["EchoTime", "DiffusionBValue", "TemporalPositionIdentifier", 0x0019100C])
def test_passes_of_a_series_are_told_apart_in_any_order(tmp_path, keyword):
    for turn, (depth, kind) in enumerate(shuffled()):
        place = {
            "ImageOrientationPatient": AXIAL,
            "ImagePositionPatient": [0, 0, 3 * depth],
            "PixelSpacing": [1, 1],
        }
        path = save_dicom(
            tmp_path / f"{turn}.dcm",
            marked(depth, kind),
            SeriesInstanceUID="1.2",
            InstanceNumber=turn,
            **place,
        )
        dataset = pydicom.dcmread(path)
        dataset.add_new(
            keyword,
            "IS" if isinstance(keyword, int) else pydicom.datadict.dictionary_VR(keyword),
            1 + 9 * kind,
        )
        dataset.save_as(path)
    assert sorted(map(marks, list_entries(folder=tmp_path))) == [
        ([(kind, z) for z in range(5)], 3) for kind in range(2)
    ]


def test_a_number_that_changes_with_each_slice_parts_nothing(tmp_path):
    for number, path in enumerate(save_series(tmp_path, [PICTURE] * 4)):
        dataset = pydicom.dcmread(path)
        dataset.AcquisitionNumber = number
        dataset.save_as(path)
    assert len(list_entries(folder=tmp_path)) == 1


def test_a_cine_loop_in_one_place_stays_whole(tmp_path):
    (entry,) = entries_from_paths(
        [enhanced(tmp_path / "a.dcm", [(0, n) for n in range(5)], DIMENSIONS["time"])]
    )
    assert marks(entry) == ([(n, 0) for n in range(5)], None)


def test_a_mosaic_without_its_vendors_header_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="mosaic"):
        cases_of(save_dicom(tmp_path / "a.dcm", ImageType=["ORIGINAL", "PRIMARY", "M", "MOSAIC"]))


def test_a_real_mosaic_gives_its_tiles(real_data):
    path = real_data / "formats/mr-encodings/1.dcm"
    cases, tiles = cases_of(path), sitk.GetArrayFromImage(sitk.ReadImage(path)).squeeze()
    assert (len(cases), cases[0].spacing, round(cases[0].slice_mm, 3)) == (35, (3.25, 3.25), 3.6)
    assert np.corrcoef(cases[20].image.ravel(), tiles[192:256, 128:192].ravel())[0, 1] > 0.999


def test_parallel_slabs_are_volumes_and_a_lost_file_is_noticed(tmp_path):
    files = save_series(tmp_path, [PICTURE] * 14)
    files[5].unlink()
    (entry,) = list_entries(folder=tmp_path)
    assert "form no volume" in next(read_cases(entry)).note
    for path in files[6:10]:
        path.unlink()
    assert sorted((len(one.files), marks(one)[1]) for one in list_entries(folder=tmp_path)) == [
        (4, 2.5),
        (5, 2.5),
    ]
