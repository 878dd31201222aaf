import gzip
import itertools
import zlib
from dataclasses import replace

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from sample_files import DISC, SECRETS, cases_of, item, save, save_dicom, save_series

from fuzzyseg.data.cases import files_of, read_cases
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.datasets import entries_from_paths, list_entries
from fuzzyseg.data.listing.skipped import Skipped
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


def test_a_flat_mask_without_geometry_lies_on_the_named_frame(tmp_path):
    nibabel.Nifti1Image(VOXELS[..., 1] // 128, np.eye(4)).to_filename(tmp_path / "b.nii")
    (case,) = cases_of(save_nifti(tmp_path / "a.nii"), tmp_path / "b.nii", frame=2)
    np.testing.assert_array_equal(case.reference, case.image >= 128)


def test_a_single_slice_is_shown_in_its_own_plane(tmp_path):
    (case,) = cases_of(save_nifti(tmp_path / "a.nii", VOXELS[:, :1]))
    assert (case.image.shape, case.spacing) == ((7, 5), (2, 0.5))


def test_a_label_volume_without_geometry(tmp_path):
    path, mask = save_nifti(tmp_path / "a.nii", layout=[(0, -1), (1, 1), (2, 1)]), tmp_path / "b.nii"
    labels = np.asarray(nibabel.load(path).dataobj) // 128
    nibabel.Nifti1Image(labels, None).to_filename(mask)
    assert all((case.reference == (case.image >= 128)).all() for case in cases_of(path, mask))
    for affine in (np.eye(4), np.diag([-1, -1, 1, 1])):
        nibabel.Nifti1Image(labels, affine).to_filename(mask)
        assert all((case.reference == (case.image >= 128)).all() for case in cases_of(path, mask))
        assert "matched voxel by voxel" in cases_of(path, mask)[0].note


def test_a_picture_with_a_mask_from_itk(tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(DISC.astype(np.uint8)), tmp_path / "b.nii.gz")
    np.testing.assert_array_equal(
        cases_of(save(tmp_path / "a.png"), tmp_path / "b.nii.gz")[0].reference, DISC
    )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("plane", ["axial", "sagittal"])
@pytest.mark.parametrize("suffix", ["nrrd", "nhdr", "mha", "mhd"])
def test_nrrd_and_metaimage_are_shown_as_nifti_and_written_back(tmp_path, layout, plane, suffix):
    image = sitk.ReadImage(nifti := save_nifti(tmp_path / "a.nii", layout=layout))
    sitk.WriteImage(image, path := tmp_path / f"a.{suffix}", useCompression=True)
    cases = cases_of(path, save_nifti(tmp_path / "b.nii", VOXELS // 128), plane=plane)
    for ours, theirs in zip(cases, cases_of(nifti, plane=plane), strict=True):
        np.testing.assert_array_equal(ours.image, theirs.image)
        assert (*ours.spacing, ours.slice_mm) == pytest.approx((*theirs.spacing, theirs.slice_mm), abs=1e-5)
    files = volume_masks(Entry("a", (str(path),)), [case.reference for case in cases], plane)
    assert set(files) == {"nii.gz", "nrrd" if suffix[0] == "n" else "mha"}
    expected = nibabel.load(nifti)
    for name, content in files.items():
        (mask := tmp_path / f"m.{name}").write_bytes(content)
        voxels, affine = read_apart(mask)
        np.testing.assert_array_equal(voxels, expected.get_fdata() >= 128)
        np.testing.assert_allclose(affine, expected.affine, atol=1e-4)


def read_apart(path):
    """Voxels and their affine, without ITK."""
    if path.suffix == ".gz":
        return (volume := nibabel.load(path)).get_fdata(), volume.affine
    if path.suffix == ".nrrd":
        voxels, header = nrrd.read(str(path))
        axes, origin = header["space directions"].T, header["space origin"]
    else:
        text, _, data = path.read_bytes().partition(b"ElementDataFile = LOCAL\n")
        header = {
            name: value.split() for name, value in (line.split(" = ") for line in text.decode().splitlines())
        }
        voxels = np.frombuffer(zlib.decompress(data), np.uint8).reshape(
            np.int32(header["DimSize"]), order="F"
        )
        axes = np.float64(header["TransformMatrix"]).reshape(3, 3).T * np.float64(header["ElementSpacing"])
        origin = np.float64(header["Offset"])
    return voxels, np.diag([-1, -1, 1, 1]) @ nibabel.affines.from_matvec(axes, origin)


@pytest.mark.parametrize("suffix", ["nrrd", "mha"])
def test_a_cut_or_huge_volume_is_refused(tmp_path, suffix):
    sitk.WriteImage(sitk.GetImageFromArray(VOXELS), path := tmp_path / f"a.{suffix}")
    content = path.read_bytes()
    for changed, cause in (
        (content[:-30], "truncated"),
        (content.replace(b"7 6 5", b"7000 6000 500"), "past the limit"),
    ):
        path.write_bytes(changed)
        with pytest.raises(InputError, match=cause):
            cases_of(path)


def test_a_detached_header_stands_for_its_data_file(tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(VOXELS), tmp_path / "a.mhd")
    (entry,) = list_entries(folder=tmp_path, skipped=(skipped := Skipped()))
    assert not skipped and files_of(entry) == (str(tmp_path / "a.mhd"), str(tmp_path / "a.raw"))
    (tmp_path / "a.raw").unlink()
    with pytest.raises(InputError, match=r"a\.raw, which does not exist"):
        cases_of(tmp_path / "a.mhd")


def test_a_tilted_series_gets_masks_that_every_reader_places(tmp_path):
    volume = np.zeros((5, 12, 10), np.uint8)
    volume[1, 3, 4] = volume[4, 9, 2] = 255
    save_series(tmp_path / "ct", volume, slide=-0.33)
    (entry,) = entries_from_paths([tmp_path / "ct"])
    # Rows are 0.5 mm apart, columns 0.8, and slices 2.5.
    expected = [
        (20 - 0.8 * x, -7 - 0.5 * y + 0.33 * 2.5 * z, 31 + 2.5 * z) for z, y, x in np.argwhere(volume)
    ]
    for name, content in volume_masks(entry, volume > 0).items():
        (path := tmp_path / f"ct_mask.{name}").write_bytes(content)
        voxels, affine = read_apart(path)
        found = sorted(
            nibabel.affines.apply_affine(affine, np.argwhere(voxels)).tolist(), key=lambda point: point[2]
        )
        np.testing.assert_allclose(found, expected, atol=0.25 if name == "nii.gz" else 1e-4)
        np.testing.assert_array_equal(
            [case.reference for case in read_cases(replace(entry, masks=(str(path),)))], volume > 0
        )
    header = nibabel.load(tmp_path / "ct_mask.nii.gz").header
    np.testing.assert_allclose(header.get_qform(), header.get_sform(), atol=1e-4)
    assert sitk.ReadImage(tmp_path / "ct_mask.nii.gz").GetSpacing() == pytest.approx((0.8, 0.5, 2.5))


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
