import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from fuzzyseg.data.png import encode_png
from fuzzyseg.report.overlay import GREEN, SKY_BLUE, WHITE, YELLOW, draw_overlay
from fuzzyseg.stages.measure import measure

Y, X = np.mgrid[:200, :300]
GREY = np.full((200, 300), 100, np.uint8)
GREY.flags.writeable = False
CYST = np.hypot((X - 150) / 50, (Y - 80) / 30) < 1


def coloured(picture, colour):
    return (picture == colour).all(axis=2)


def test_fill_tints_the_mask_red_and_nothing_else():
    picture = draw_overlay(GREY, CYST, style="fill")
    assert (picture.shape, picture.dtype) == ((200, 300, 3), np.uint8)
    assert (picture[~CYST] == 100).all()
    assert (picture[CYST][:, 0] > 3 * picture[CYST][:, 1:].max()).all()


def test_contour_is_a_closed_green_line_on_the_boundary():
    line = coloured(draw_overlay(GREY, CYST, style="contour"), GREEN)
    boundary = CYST & ~ndimage.binary_erosion(CYST)
    assert line[boundary].all()
    assert ndimage.distance_transform_edt(~boundary)[line].max() < 2


def test_edges_are_drawn_pixel_for_pixel():
    edges = X == Y
    assert np.array_equal(coloured(draw_overlay(GREY, edges, style="edges"), YELLOW), edges)


def test_daughters_pedicle_and_calipers():
    daughter = np.hypot(X - 60, Y - 80) < 12
    labels, lesions, _ = measure(CYST | daughter, GREY)
    lesions[1]["kind"] = "daughter"
    pedicle = {"seen": True, "origin": [150, 110], "path": [[150, 110], [150, 170]]}
    picture = draw_overlay(GREY, CYST, style="fill", labels=labels, lesions=lesions, pedicle=pedicle)
    assert coloured(picture, SKY_BLUE)[daughter & ~ndimage.binary_erosion(daughter)].all()
    assert coloured(picture, YELLOW)[120:170, 150].all()
    for x, y in np.rint(lesions[0]["long_caliper"] + lesions[0]["short_caliper"]).astype(int):
        assert coloured(picture, WHITE)[y, x]


@pytest.mark.parametrize(("column_mm", "bar_mm"), [(0.1, 5), (0.2, 10), (0.5, 20), (0.01, 0.5)])
def test_the_scale_bar_follows_the_spacing_of_columns(column_mm, bar_mm):
    picture = draw_overlay(GREY, CYST, style="fill", spacing=(3.0, column_mm))
    assert coloured(picture, WHITE)[189].sum() == round(bar_mm / column_mm)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1)])
@pytest.mark.parametrize("style", ["fill", "contour", "edges"])
def test_tiny_images(shape, style):
    grey, mask = np.zeros(shape, np.uint8), np.ones(shape, bool)
    labels, lesions, _ = measure(mask, grey)
    picture = draw_overlay(grey, mask, style=style, labels=labels, lesions=lesions, spacing=(1, 1))
    assert picture.shape == (*shape, 3)
    assert picture.any(axis=2).all()


@pytest.mark.parametrize("shape", [(1, 1), (7, 300), (40, 9, 3)])
def test_a_png_reads_back_in_another_library(shape):
    pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)[::-1]
    Image.open(io.BytesIO(encode_png(pixels))).verify()
    assert np.array_equal(Image.open(io.BytesIO(encode_png(pixels))), pixels)
