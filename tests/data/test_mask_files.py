import cv2
import numpy as np
import pytest
from PIL import Image
from sample_files import DISC, PICTURE, cases_of, save, save_dicom, save_mat

from fuzzyseg.data.masks import read_mask
from fuzzyseg.errors import InputError

ONES = DISC.astype(np.uint8)
CLASSES = ONES * np.uint8(np.arange(40) // 4 + 1)


def painted(inside, outside):
    return np.where(DISC[..., None], inside, outside).astype(np.uint8)


def indexed(indices, *colours, **info):
    picture = Image.fromarray(indices)
    picture.putpalette(np.array(colours, np.uint8).tobytes())
    picture.info.update(info)
    return picture


def with_clear(pixels, colour):
    picture = Image.fromarray(pixels)
    picture.info["transparency"] = colour
    return picture


FORMS = {
    "0-1.png": ONES,
    "0-255.png": ONES * 255,
    "16-bit.png": ONES.astype(np.uint16),
    "1-bit.png": DISC,
    "1-bit.bmp": DISC,
    "1-bit.tif": DISC,
    "float.tif": DISC.astype(np.float32),
    "probabilities.tif": np.where(DISC, 0.9, 0.2).astype(np.float32),
    "labels.png": CLASSES,
    "grey-classes.png": CLASSES * 25,
    "dark-blue.png": painted((0, 0, 64), 0),
    "dark-red.png": painted((128, 0, 0, 255), (0, 0, 0, 255)),
    "white-on-clear.png": painted(255, (0, 0, 0, 0)),
    "white-on-clear-white.png": painted(255, (255, 255, 255, 0)),
    "black-on-clear.png": painted((0, 0, 0, 255), 0),
    "see-through.png": painted((255, 0, 0, 80), 0),
    "grey-alpha.png": painted(255, (255, 0)),
    "red-on-white.png": painted((255, 0, 0), 255),
    "viridis.png": painted((253, 231, 37, 255), (68, 1, 84, 255)),
    "viridis-reversed.png": painted((68, 1, 84), (253, 231, 37)),
    "palette-viridis-reversed.png": indexed(1 - ONES, (253, 231, 37), (68, 1, 84)),
    "palette-black-on-clear.png": indexed(1 - ONES, (0, 0, 0), (255, 255, 255), transparency=1),
    "grey-clear.png": with_clear(np.where(DISC, 90, 255).astype(np.uint8), 255),
    "black-on-clear-grey.png": with_clear(np.where(DISC, 0, 255).astype(np.uint8), 255),
    "colour-clear.png": with_clear(painted((255, 0, 0), 255), (255, 255, 255)),
    "black-on-clear.tif": painted((0, 0, 0, 255), (255, 255, 255, 0)),
    "grey-alpha.tif": painted(255, (255, 0)),
    "resampled-labels.tif": (
        cv2.GaussianBlur(ONES * 1.0, (3, 3), 0.5) + 3 * cv2.erode(ONES, None, iterations=3)
    ).astype(np.float32),
    "resampled-greys.tif": cv2.GaussianBlur(ONES * 255.0, (3, 3), 0.5).astype(np.float32),
    "palette.png": indexed(ONES, (0, 0, 0), (0, 128, 0)),
    "palette-white-first.png": indexed(1 - ONES, (255, 255, 255), (0, 0, 0)),
    "palette-no-black.png": indexed(ONES, (68, 1, 84), (253, 231, 37)),
    "palette-red-on-white.png": indexed(ONES, (255, 255, 255), (255, 0, 0)),
    "palette-clear.png": indexed(1 - ONES, (255, 0, 0), (255, 255, 255), transparency=1),
}


@pytest.mark.parametrize("name", FORMS)
def test_mask_forms(tmp_path, name):
    mask = read_mask(save(tmp_path / name, FORMS[name]), DISC.shape)
    assert mask.dtype == bool and mask.flags.c_contiguous
    np.testing.assert_array_equal(mask, DISC)


@pytest.mark.parametrize("quality", [40, 75, 95])
@pytest.mark.parametrize("colour", [(255, 255, 255), (64, 64, 64), (128, 0, 0)])
def test_jpeg_ringing_is_not_foreground(tmp_path, quality, colour):
    disc = np.hypot(*np.ogrid[-60:70, -80:90]) < 40
    jpeg = save(tmp_path / "a.jpg", (disc[..., None] * colour).astype(np.uint8), quality=quality)
    for path in (jpeg, save(tmp_path / "a.png", Image.open(jpeg))):
        assert (read_mask(path, disc.shape) != disc).sum() < 0.02 * disc.sum()


def test_a_soft_edge_is_cut_at_half_height(tmp_path):
    soft = cv2.GaussianBlur(ONES * 255, (0, 0), 1)
    np.testing.assert_array_equal(read_mask(save(tmp_path / "a.png", soft), DISC.shape), soft > 127)


def test_empty_and_full_masks(tmp_path):
    nothing = np.zeros_like(ONES)
    for empty in (
        nothing,
        painted((0, 0, 0, 255), (0, 0, 0, 255)),
        painted(0, [0] * 4),
        indexed(nothing, (68, 1, 84)),
    ):
        assert not read_mask(save(tmp_path / "a.png", empty), DISC.shape).any()
    assert not read_mask(save(tmp_path / "a.jpg", nothing, quality=40), DISC.shape).any()
    for full in (nothing + 255, painted(255, [255] * 3), indexed(nothing, (255, 255, 255))):
        assert read_mask(save(tmp_path / "a.png", full), DISC.shape).all()


@pytest.mark.parametrize("pixels", [ONES + 1, np.dstack([PICTURE, PICTURE[::-1], PICTURE])])
def test_a_mask_without_background_is_refused(tmp_path, pixels):
    with pytest.raises(InputError, match="no background"):
        read_mask(save(tmp_path / "a.png", pixels), DISC.shape)


def test_masks_are_joined_and_labels_chosen(tmp_path):
    image, classes = save(tmp_path / "a.png"), save(tmp_path / "b.png", CLASSES)
    (case,) = cases_of(image, classes, save(tmp_path / "c.png", DISC[::-1, ::-1]))
    np.testing.assert_array_equal(case.reference, DISC | DISC[::-1, ::-1])
    for mask in (classes, save(tmp_path / "d.png", indexed(CLASSES, *[(9 * i, 0, 5) for i in range(11)]))):
        (case,) = cases_of(image, mask, labels=[6, 8])
        np.testing.assert_array_equal(case.reference, (CLASSES == 6) | (CLASSES == 8))
    with pytest.raises(InputError, match="'labels' needs"):
        cases_of(image, save(tmp_path / "e.png", painted((128, 0, 0), 0)), labels=[1])


def test_floats_are_labels_and_legends_name_them(tmp_path):
    image, floats = save(tmp_path / "a.png"), save(tmp_path / "m/a.tif", CLASSES * np.float32(1.00001))
    np.testing.assert_array_equal(cases_of(image, floats, labels=[6])[0].reference, CLASSES == 6)
    (tmp_path / "dataset.json").write_text('{"labels": {"background": 0, "whole": [6, 7], "core": 7}}')
    np.testing.assert_array_equal(
        cases_of(image, floats, labels=["Whole"])[0].reference, np.isin(CLASSES, (6, 7))
    )
    (tmp_path / "m/label_names.txt").write_text("_background_\n" + "\n".join("abcdefgh"))
    np.testing.assert_array_equal(
        cases_of(image, floats, labels=["f", 8])[0].reference, np.isin(CLASSES, (6, 8))
    )


def test_cvats_colours_have_names(tmp_path):
    pixels = painted((250, 50, 83), 0)
    pixels[:3, :3] = 61, 245, 61
    (tmp_path / "labelmap.txt").write_text(
        "# label:color_rgb:parts:actions\nbackground:0,0,0::\ncyst:250,50,83::\nvein:61,245,61::\n"
    )
    mask = save(tmp_path / "SegmentationClass/a.png", pixels)
    np.testing.assert_array_equal(read_mask(mask, DISC.shape, ["cyst"]), DISC)
    assert read_mask(mask, DISC.shape, [2]).sum() == 9


def test_the_lesion_column_and_the_mask_must_agree(tmp_path):
    image = save(tmp_path / "a.png")
    assert cases_of(image)[0].reference is None
    assert cases_of(image, lesion=True)[0].reference is None
    assert cases_of(image, lesion=False)[0].reference.tolist() == (ONES < 0).tolist()
    with pytest.raises(InputError, match=r"b\.png: the mask is not empty"):
        cases_of(image, save(tmp_path / "b.png", DISC), lesion=False)
    with pytest.raises(InputError, match=r"c\.png: the mask is empty"):
        cases_of(image, save(tmp_path / "c.png", ONES * 0), lesion=True)


def test_a_mask_is_never_resized(tmp_path):
    with pytest.raises(InputError, match=r"b\.png: the mask is 24 x 40 pixels, but its image is 40 x 24"):
        cases_of(save(tmp_path / "a.png"), save(tmp_path / "b.png", DISC.T))


def test_a_picture_masks_one_named_frame(tmp_path):
    loop, mask = save_dicom(tmp_path / "a.dcm", np.stack([PICTURE] * 3)), save(tmp_path / "b.png", DISC)
    np.testing.assert_array_equal(cases_of(loop, mask, frame=2)[0].reference, DISC)
    with pytest.raises(InputError, match="one mask for 3 frames"):
        cases_of(loop, mask)


def test_chengs_file_carries_its_mask(tmp_path):
    np.testing.assert_array_equal(cases_of(save_mat(tmp_path / "1.mat"))[0].reference, DISC)
