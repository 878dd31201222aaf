import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from sample_files import cases_of, references, save

from fuzzyseg.errors import InputError

AFFINE = nibabel.affines.from_matvec(nibabel.eulerangles.euler2mat(0.3, 0.2) * [0.5, 0.7, 2], [10, -20, 30])
BLOB = np.zeros((16, 14, 9), np.uint8)
BLOB[5:9, 4:10, 3:6] = np.random.default_rng(0).integers(0, 2, (4, 6, 3))
IMAGE = nibabel.Nifti1Image(BLOB * 255, AFFINE)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    IMAGE.to_filename(path := tmp_path_factory.mktemp("placing") / "a.nii")
    return path


def mask_file(image, volume, moved=None):
    affine = volume.affine if moved is None else volume.affine @ moved
    nibabel.Nifti1Image(np.asarray(volume.dataobj), affine).to_filename(path := image.with_name("m.nii"))
    return path


@given(
    st.tuples(*(st.integers(0, first) for first in (5, 4, 3))),
    st.permutations(range(3)),
    st.tuples(*[st.sampled_from((-1, 1))] * 3),
    st.sampled_from(["axial", "coronal", "sagittal"]),
)
def test_a_cropped_and_reordered_mask_is_put_where_it_belongs(image, start, order, flips, plane):
    cropped = IMAGE.slicer[start[0] : 11, start[1] : 10, start[2] : 8]
    mask = mask_file(image, cropped.as_reoriented(np.column_stack([order, flips])))
    for case in cases_of(image, mask, plane=plane):
        assert (case.reference == (case.image > 0)).all() and not case.note


def test_a_shifted_mask_of_equal_shape_follows_its_origin(image):
    shifted = nibabel.Nifti1Image(np.roll(BLOB, (3, -2), (0, 2)), AFFINE)
    mask = mask_file(image, shifted, nibabel.affines.from_matvec(np.eye(3), [-3, 0, 2]))
    assert all((case.reference == (case.image > 0)).all() for case in cases_of(image, mask))


@pytest.mark.parametrize(
    ("axes", "shift"),
    [
        (np.eye(3), (0.4, 0, 0)),
        (np.eye(3), (0, 0, 0.4)),
        (np.diag([1.3, 1.3, 1]), (0.1, 0.1, 0)),
        (np.diag([1, 1, 2]), (0, 0, -3.1)),
        (np.diag([1, 1, 0.5]), (0, 0, 2.1)),
        (nibabel.eulerangles.euler2mat(0.1, 0.1), (0, 0, 0)),
    ],
)
def test_another_lattice_is_refused_or_resampled_as_itk_does(image, axes, shift):
    rigid = np.diag([0.5, 0.7, 2])
    moved = nibabel.affines.from_matvec(np.linalg.inv(rigid) @ axes @ rigid, shift)
    mask = mask_file(image, IMAGE, moved)
    with pytest.raises(
        InputError, match=r"the mask has .* voxels of .* the image has 16 x 14 x 9 voxels of 0.5 x 0.7 x 2 mm"
    ):
        cases_of(image, mask)
    expected = sitk.Resample(
        sitk.ReadImage(mask), sitk.ReadImage(image), interpolator=sitk.sitkNearestNeighbor
    )
    sitk.WriteImage(expected, by_itk := image.with_name("itk.nii"))
    np.testing.assert_array_equal(references(image, mask, resample=True), references(image, by_itk))


def test_what_lies_outside_the_image_is_said_or_refused(image):
    partly = mask_file(image, IMAGE, nibabel.affines.from_matvec(np.eye(3), [9, 0, 0]))
    assert "a part of the mask lies outside" in cases_of(image, partly)[0].note
    with pytest.raises(InputError, match="all that it marks lies outside"):
        cases_of(image, mask_file(image, IMAGE, nibabel.affines.from_matvec(np.eye(3), [40, 0, 0])))


def slicer_file(path, layers, start, **fields):
    header = {
        "space": "right-anterior-superior",
        "space directions": np.vstack([np.full(3, np.nan), AFFINE[:3, :3].T])[layers.ndim == 3 :],
        "space origin": nibabel.affines.apply_affine(AFFINE, start),
        "kinds": ["list", "domain", "domain", "domain"][layers.ndim == 3 :],
    }
    nrrd.write(str(path), layers, header | fields)
    return path


def test_slicers_segments_by_name_and_in_layers(image):
    core = BLOB[5:9, 4:10, 3:6]
    layers = np.stack([core + 1, core])
    names = {"Segment0_Name": "rim", "Segment1_Name": "Tumour core", "Segment2_Name": "again"}
    places = {
        f"Segment{n}_{key}": value
        for n, own in enumerate(("01", "02", "11"))
        for key, value in zip(("Layer", "LabelValue"), own, strict=True)
    }
    mask = slicer_file(image.with_name("a.seg.nrrd"), layers, (5, 4, 3), **names, **places)
    truth = np.array([case.image > 0 for case in cases_of(image)])
    for labels in (["tumour core"], ["again"], [2]):
        np.testing.assert_array_equal(references(image, mask, labels=labels), truth)
    assert references(image, mask).sum() == core.size
    assert "Tumour core, again, rim all count" in cases_of(image, mask)[0].note
    earlier = slicer_file(
        mask, np.stack([1 - core, core]), (5, 4, 3), Segment0_Name="rim", Segment1_Name="core"
    )
    np.testing.assert_array_equal(references(image, earlier, labels=["core"]), truth)
    empty = slicer_file(mask, np.zeros((1, 1, 1), np.uint8), (99.5, 0, 0), Segment0_Name="core")
    assert not references(image, empty).any()


def test_slicers_cropped_mask_of_a_picture(tmp_path):
    patch = sitk.GetImageFromArray(np.ones((1, 3, 4), np.uint8))
    patch.SetOrigin((7, 5, 0))
    sitk.WriteImage(patch, tmp_path / "a.seg.nrrd")
    (mask,) = references(save(tmp_path / "a.png"), tmp_path / "a.seg.nrrd")
    assert mask[5:8, 7:11].all() and mask.sum() == 12
