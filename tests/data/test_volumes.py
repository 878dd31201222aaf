import gzip
import itertools

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from sample_files import DISC, SECRETS, cases_of, item, save, save_dicom, save_series

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.datasets import entries_from_paths, list_entries
from fuzzyseg.data.volumes import volume_masks
from fuzzyseg.errors import InputError

VOXELS = (
    np.random.default_rng(2).permutation(np.linspace(0, 255, 5 * 6 * 7).astype(np.uint8)).reshape(5, 6, 7)
)
AFFINE = nibabel.affines.from_matvec(nibabel.eulerangles.euler2mat(0.1, 0.2) * [0.5, 0.7, 2], [10, -20, 30])
LAYOUTS = [
    list(zip(order, flips, strict=True))
    for order, flips in zip(
        itertools.permutations(range(3)), itertools.product((-1, 1), repeat=3), strict=False
    )
]


def save_nifti(path, voxels=VOXELS, layout=((0, 1), (1, 1), (2, 1))):
    volume = nibabel.Nifti1Image(voxels, AFFINE).as_reoriented(np.array(layout))
    volume.header["descrip"] = SECRETS[0]
    volume.to_filename(path)
    return path


def write_volume_mask(entry, masks, path, plane="axial"):
    path.write_bytes(gzip.decompress(volume_masks(entry, masks, plane)["nii.gz"]))


def assert_overlays(mask_path, image):
    mask = sitk.ReadImage(mask_path)
    for geometry in ("GetSize", "GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(mask, geometry)() == pytest.approx(getattr(image, geometry)(), abs=1e-3)
    assert not any(secret.encode() in mask_path.read_bytes() for secret in SECRETS)
    return sitk.GetArrayFromImage(mask)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("plane", "codes"), [("axial", "LPS"), ("coronal", "LIP"), ("sagittal", "PIL")])
def test_nifti_is_shown_as_dicom_would_be_and_written_back(tmp_path, layout, plane, codes):
    path = save_nifti(tmp_path / "a.nii.gz", layout=layout)
    labels = save_nifti(tmp_path / "b.nii", VOXELS // 64, LAYOUTS[3])
    cases = cases_of(path, labels, plane=plane, labels=[2, 3])
    image = sitk.ReadImage(path)
    upright = sitk.DICOMOrient(image, codes)
    slices = sitk.GetArrayFromImage(upright).tolist()
    assert [case.image.tolist() for case in cases] in (slices, slices[::-1])
    assert (*cases[0].spacing[::-1], cases[0].slice_mm) == pytest.approx(upright.GetSpacing(), abs=1e-5)
    assert all((case.reference == (case.image >= 128)).all() for case in cases)
    write_volume_mask(Entry("a", (str(path),)), [c.reference for c in cases], tmp_path / "m.nii", plane=plane)
    np.testing.assert_array_equal(
        assert_overlays(tmp_path / "m.nii", image), sitk.GetArrayFromImage(image) >= 128
    )
    np.testing.assert_array_equal(nibabel.load(tmp_path / "m.nii").affine, nibabel.load(path).affine)


def test_slices_count_from_one_in_the_files_order(tmp_path):
    path = save_nifti(tmp_path / "a.nii", layout=[(0, -1), (1, -1), (2, -1)])
    (case,) = cases_of(path, save_nifti(tmp_path / "b.nii", VOXELS // 128), frame=2)
    np.testing.assert_array_equal(case.image, nibabel.load(path).dataobj[..., 1].T)
    np.testing.assert_array_equal(case.reference, case.image >= 128)


def test_a_single_slice_is_shown_in_its_own_plane(tmp_path):
    (case,) = cases_of(save_nifti(tmp_path / "a.nii", VOXELS[:, :1]))
    assert (case.image.shape, case.spacing) == ((7, 5), (2, 0.5))


def test_a_label_volume_without_geometry(tmp_path):
    path, mask = save_nifti(tmp_path / "a.nii", layout=[(0, -1), (1, 1), (2, 1)]), tmp_path / "b.nii"
    labels = np.asarray(nibabel.load(path).dataobj) // 128
    nibabel.Nifti1Image(labels, None).to_filename(mask)
    assert all((case.reference == (case.image >= 128)).all() for case in cases_of(path, mask))
    nibabel.Nifti1Image(labels, np.eye(4)).to_filename(mask)
    with pytest.raises(InputError, match="affine puts it elsewhere"):
        cases_of(path, mask)


def test_a_picture_with_a_mask_from_itk(tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(DISC.astype(np.uint8)), tmp_path / "b.nii.gz")
    np.testing.assert_array_equal(
        cases_of(save(tmp_path / "a.png"), tmp_path / "b.nii.gz")[0].reference, DISC
    )


def test_a_time_series_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds 2 volumes"):
        cases_of(save_nifti(tmp_path / "a.nii", np.stack([VOXELS] * 2, -1)))


def check_series(folder, mask_path):
    (entry,) = entries_from_paths([folder])
    masks = [case.image >= 128 for case in read_cases(entry)]
    write_volume_mask(entry, masks, mask_path)
    image = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    values = sitk.GetArrayFromImage(image).astype(float)
    np.testing.assert_array_equal(
        assert_overlays(mask_path, image), 2 * values >= values.min() + values.max()
    )
    return masks


@pytest.mark.parametrize("axes", [(1, 0, 0, 0, 1, 0), (0, 1, 0, 0, 0, -1), (0.8, 0.6, 0, 0, 0, -1)])
def test_a_dicom_series_gets_its_mask_as_nifti_and_reads_it_back(tmp_path, axes):
    save_series(tmp_path / "brain", VOXELS, axes=axes)
    masks = check_series(tmp_path / "brain", tmp_path / "brain_mask.nii")
    nibabel.as_closest_canonical(nibabel.load(tmp_path / "brain_mask.nii")).to_filename(
        tmp_path / "brain_seg.nii"
    )
    (entry,) = list_entries(folder=tmp_path)
    assert len(entry.masks) == 2
    np.testing.assert_array_equal([case.reference for case in read_cases(entry)], masks)


def test_a_real_series(real_data, tmp_path):
    assert len(check_series(real_data / "formats/mr-series", tmp_path / "m.nii")) == 6


def test_enhanced_multi_frame(tmp_path):
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=[0.5, 0.8], SpacingBetweenSlices=3)],
        PlaneOrientationSequence=[item(ImageOrientationPatient=[0, 1, 0, 0, 0, -1])],
    )
    path = save_dicom(
        tmp_path / "a.dcm",
        VOXELS,
        SOPClassUID="1.2.840.10008.5.1.4.1.1.4.1",
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=[
            item(PlanePositionSequence=[item(ImagePositionPatient=[9 - 3 * index, 5, 6])])
            for index in range(5)
        ],
    )
    cases = cases_of(path)
    assert (cases[0].spacing, cases[0].slice_mm) == ((0.5, 0.8), 3)
    write_volume_mask(Entry("a", (str(path),)), [case.image >= 128 for case in cases], tmp_path / "m.nii")
    np.testing.assert_array_equal(assert_overlays(tmp_path / "m.nii", sitk.ReadImage(path)), VOXELS >= 128)
