import io
from dataclasses import replace

import highdicom
import nibabel
import numpy as np
import pydicom
import pytest
from pydicom.sr.codedict import codes
from pydicom.uid import RTStructureSetStorage, UltrasoundMultiFrameImageStorage
from sample_files import DISC, PICTURE, item, save_dicom, save_series

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.datasets import entries_from_paths, list_entries
from fuzzyseg.data.readers.dicom.frames import Frame
from fuzzyseg.data.volumes import seg_file, volume_masks
from fuzzyseg.errors import InputError

LABELS = np.zeros((6, *DISC.shape), np.uint8)
LABELS[1], LABELS[4, 2:5, 3:9] = DISC, 1
LABELS[2, 15:, :6] = 2
AXES = (0.8, 0.6, 0, 0, 0, -1)
STUDY = {
    **{"StudyInstanceUID": "1.2.3", "FrameOfReferenceUID": "1.2.4", "SliceThickness": 2.5},
    **dict.fromkeys(("PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyTime")),
}


def reference(entry, **options):
    return np.array([case.reference for case in read_cases(entry, **options)])


def save_seg(path, sources, labels, kind="BINARY"):
    about = codes.SCT.MorphologicallyAbnormalStructure, codes.SCT.Neoplasm, "MANUAL"
    segments = [
        highdicom.seg.SegmentDescription(n + 1, name, *about) for n, name in enumerate(("tumour", "oedema"))
    ]
    uids = highdicom.UID(), 2, highdicom.UID(), 1
    highdicom.seg.Segmentation(
        list(map(pydicom.dcmread, sources)), labels, kind, segments, *uids, *"abcd"
    ).save_as(path)
    return path


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_a_seg_finds_its_series_and_its_slices(tmp_path, kind):
    files = save_series(tmp_path / "one", [PICTURE] * 6, axes=AXES, **STUDY)
    save_series(tmp_path / "two", [PICTURE] * 6, series=2, axes=AXES, **STUDY)
    save_seg(tmp_path / "1-1.dcm", files, LABELS, kind)
    one, two = list_entries(folder=tmp_path)
    assert not two.masks
    np.testing.assert_array_equal(reference(one), LABELS > 0)
    np.testing.assert_array_equal(reference(one, labels=["Oedema"]), LABELS == 2)
    np.testing.assert_array_equal(reference(one, labels=[1]), LABELS == 1)
    assert [entry.case for entry in entries_from_paths([tmp_path])] == ["one", "two"]
    files[3].unlink()
    np.testing.assert_array_equal(reference(list_entries(folder=tmp_path)[0]), np.delete(LABELS, 3, 0) > 0)


def test_a_seg_lies_on_a_converted_volume_too(tmp_path):
    seg = save_seg(tmp_path / "a.dcm", save_series(tmp_path / "a", LABELS * 100, **STUDY), LABELS)
    (tmp_path / "b.nii.gz").write_bytes(
        volume_masks(*entries_from_paths([tmp_path / "a"]), LABELS > 0)["nii.gz"]
    )
    nibabel.as_closest_canonical(nibabel.load(tmp_path / "b.nii.gz")).to_filename(tmp_path / "c.nii")
    for case in read_cases(Entry("c", (str(tmp_path / "c.nii"),), (str(seg),))):
        np.testing.assert_array_equal(case.reference, case.image > 0)


def test_a_huge_seg_is_refused_from_its_header(tmp_path):
    path = save_seg(tmp_path / "a.dcm", save_series(tmp_path / "a", [PICTURE] * 6, **STUDY), LABELS)
    seg = pydicom.dcmread(path)
    seg.NumberOfFrames = 5_000_000
    seg.save_as(path)
    with pytest.raises(InputError, match="past the limit"):
        reference(*list_entries(folder=tmp_path))


def test_a_written_seg_holds_the_same_voxels_in_the_same_place(tmp_path):
    files = save_series(tmp_path / "a", [PICTURE] * 6, axes=AXES)
    (entry,) = entries_from_paths([tmp_path / "a"])
    seg = pydicom.dcmread(io.BytesIO(seg_file(entry, LABELS > 0, "brain-fcm", False)["seg.dcm"]))
    sources = list(map(pydicom.dcmread, files))
    assert (seg.Modality, seg.PatientID, len(seg.pixel_array)) == ("SEG", "ID-4711", 6)
    for pixels, groups in zip(seg.pixel_array, seg.PerFrameFunctionalGroupsSequence, strict=True):
        named = groups.DerivationImageSequence[0].SourceImageSequence[0].ReferencedSOPInstanceUID
        number = [source.SOPInstanceUID for source in sources].index(named)
        np.testing.assert_array_equal(pixels, LABELS[number] > 0)
        np.testing.assert_allclose(
            groups.PlanePositionSequence[0].ImagePositionPatient, sources[number].ImagePositionPatient
        )


@pytest.mark.parametrize("frames", [slice(1, 2), slice(None)])
def test_an_ultrasound_seg_goes_by_frame_numbers(tmp_path, frames):
    masks = LABELS[frames] > 0
    kind = UltrasoundMultiFrameImageStorage if len(masks) > 1 else pydicom.uid.UltrasoundImageStorage
    save_dicom(tmp_path / "a.dcm", np.squeeze([PICTURE] * len(masks)), Modality="US", SOPClassUID=kind)
    (entry,) = list_entries(folder=tmp_path)
    (tmp_path / "b.dcm").write_bytes(seg_file(entry, masks, "cyst-fcm", True)["seg.dcm"])
    np.testing.assert_array_equal(pydicom.dcmread(tmp_path / "b.dcm").pixel_array, np.squeeze(masks))
    np.testing.assert_array_equal(reference(*list_entries(folder=tmp_path)), masks)


def test_a_real_mosaic_gets_a_seg_on_its_slices(real_data, tmp_path):
    (entry,) = entries_from_paths([real_data / "formats/mr-encodings/1.dcm"])
    masks = [case.image > 100 for case in read_cases(entry)]
    (tmp_path / "a.dcm").write_bytes(seg_file(entry, masks, "brain-fcm", False)["seg.dcm"])
    np.testing.assert_array_equal(reference(replace(entry, masks=(str(tmp_path / "a.dcm"),))), masks)


def save_structures(path, rois, lift=0, kind="CLOSED_PLANAR"):
    """Each ROI is a name, a type, and rectangles of slice, top, left, bottom and right."""

    def outline(frame, top, left, bottom, right):
        across, down = np.multiply(AXES[:3], 0.8), np.multiply(AXES[3:], 0.5)
        origin = (-20, 7, 31) + 2.5 * (frame + lift) * np.cross(AXES[:3], AXES[3:])
        corners = (left, top), (right, top), (right, bottom), (left, bottom)
        points = [origin + (x - 0.5) * across + (y - 0.5) * down for x, y in corners]
        return item(
            ContourGeometricType=kind,
            NumberOfContourPoints=4,
            ContourData=np.round(points, 4).ravel().tolist(),
        )

    series = item(RTReferencedSeriesSequence=[item(SeriesInstanceUID="1.2.826.0.1.99.1")])
    item(
        **{"SOPClassUID": RTStructureSetStorage, "SOPInstanceUID": "1.2.5", "Modality": "RTSTRUCT"},
        ReferencedFrameOfReferenceSequence=[item(RTReferencedStudySequence=[series])],
        StructureSetROISequence=[item(ROINumber=n, ROIName=roi[0]) for n, roi in enumerate(rois, 1)],
        RTROIObservationsSequence=[
            item(ReferencedROINumber=n, RTROIInterpretedType=roi[1]) for n, roi in enumerate(rois, 1)
        ],
        ROIContourSequence=[
            item(ReferencedROINumber=n, ContourSequence=[outline(*box) for box in roi[2]])
            for n, roi in enumerate(rois, 1)
        ],
    ).save_as(path, implicit_vr=True, enforce_file_format=True)


def test_open_lines_do_not_pass_for_no_lesion(tmp_path):
    save_series(tmp_path, [PICTURE] * 6, axes=AXES)
    save_structures(tmp_path / "RS.dcm", [("GTV", "GTV", [(1, 2, 3, 12, 20)])], kind="OPEN_PLANAR")
    with pytest.raises(InputError, match=r"RS.dcm.*no closed outline"):
        reference(*list_entries(folder=tmp_path))


def test_structures_are_filled_with_their_holes_and_without_the_body(tmp_path):
    save_series(tmp_path, [PICTURE] * 6, axes=AXES)
    rois = [
        ("Skin", "EXTERNAL", [(0, 1, 1, 23, 39)]),
        ("GTV", "GTV", [(1, 2, 3, 12, 20), (1, 5, 6, 8, 9), (2, 4, 4, 6, 6)]),
    ]
    save_structures(tmp_path / "RS.dcm", rois)
    expected = np.zeros(LABELS.shape, bool)
    expected[1, 2:12, 3:20], expected[1, 5:8, 6:9], expected[2, 4:6, 4:6] = True, False, True
    (entry,) = list_entries(folder=tmp_path)
    np.testing.assert_array_equal(reference(entry), expected)
    assert reference(entry, labels=["skin"]).sum() == 22 * 38
    save_structures(tmp_path / "RS.dcm", rois, lift=0.4)
    with pytest.raises(InputError, match="between the slices"):
        reference(entry)
    np.testing.assert_array_equal(reference(entry, resample=True), expected)


def test_a_gap_of_zero_leaves_the_slices_own_depth():
    assert Frame(item(SpacingBetweenSlices=0, SliceThickness=2.5)).thickness == 2.5
