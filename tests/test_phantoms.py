import csv

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import regionprops

from fuzzyseg.data.phantoms import cohorts
from fuzzyseg.data.phantoms.cohorts import COUNTS, phantom, write_cohort
from fuzzyseg.errors import InputError


@pytest.fixture(scope="module")
def wrists():
    return [phantom("wrist", number) for number in range(24)]


@pytest.fixture(scope="module")
def brains():
    return [phantom("brain", number) for number in range(COUNTS["brain"])]


@pytest.mark.parametrize("kind", COUNTS)
def test_a_cohort_holds_the_phantoms_of_its_seed(kind, tmp_path):
    sheet = write_cohort(kind, tmp_path / "new", count=2, seed=5)
    rows = list(csv.DictReader(sheet.read_text().splitlines()))
    assert len({row["patient"] for row in rows}) == 2
    for number, row in enumerate(rows):
        image, mask, _ = phantom(kind, number, seed=5)
        assert "synthetic" in row["case"]
        assert np.array_equal(cv2.imread(sheet.parent / row["image"], cv2.IMREAD_UNCHANGED), image)
        assert np.array_equal(cv2.imread(sheet.parent / row["mask"], cv2.IMREAD_UNCHANGED), mask * 255)
        assert row["lesion"] == ("yes" if mask.any() else "no")
        assert not np.array_equal(phantom(kind, number, seed=6).image, image)


def test_an_interrupted_cohort_has_no_sheet(tmp_path, monkeypatch):
    write_cohort("brain", tmp_path, count=2)

    def fail_on_second(kind, number, seed):
        if number:
            raise KeyboardInterrupt
        return phantom(kind, number, seed)

    monkeypatch.setattr(cohorts, "phantom", fail_on_second)
    with pytest.raises(KeyboardInterrupt):
        write_cohort("brain", tmp_path, count=2, seed=1)
    assert not (tmp_path / "samples.csv").exists()


def test_an_empty_cohort_is_refused(tmp_path):
    with pytest.raises(InputError, match="at least 1"):
        write_cohort("wrist", tmp_path, count=0)


def test_wrists_have_every_mix_of_daughters_and_pedicle(wrists):
    assert len({(truth["daughters"] > 0, truth["pedicle"]) for _, _, truth in wrists}) == 4


def test_a_wrist_agrees_with_its_truth(wrists):
    for image, mask, truth in wrists:
        (cyst,) = regionprops(ndimage.label(mask)[0])
        assert cyst.feret_diameter_max * truth["spacing_mm"] == pytest.approx(
            truth["long_axis_mm"], rel=0.015
        )
        away_mm = ndimage.distance_transform_edt(~mask) * truth["spacing_mm"]
        tissue = np.median(image[(away_mm > 0.5) & (away_mm < 3)])
        assert np.median(image[mask]) < tissue / 2
        if truth["pedicle"] == "yes":
            assert away_mm[round(truth["pedicle_y"]), round(truth["pedicle_x"])] < 0.15
        if truth["daughters"]:
            rows, columns = (np.array(truth[f"daughters_{axis}"].split("|"), int) for axis in "yx")
            assert len(rows) == truth["daughters"]
            assert not mask[rows, columns].any()
            assert (image[rows, columns] < tissue / 2).all()


def test_brains_keep_the_papers_share_of_tumours(brains):
    tumours = np.cumsum([mask.any() for _, mask, _ in brains])
    assert tumours[-1] == 33
    assert np.abs(tumours - np.arange(1, 76) * 33 / 75).max() < 1
    assert {truth["tumour"] for _, _, truth in brains} == {"none", "solid", "ring"}


def test_tumours_enhance_and_rings_have_a_dark_core(brains):
    for image, mask, truth in brains:
        assert mask.any() == (truth["tumour"] != "none")
        if mask.any():
            depth = ndimage.distance_transform_edt(mask)
            rim, core = np.median(image[(depth > 1) & (depth < 4)]), np.median(image[depth > depth.max() - 2])
            assert rim > 1.1 * np.median(image[image > 40])
            assert (core < 0.7 * rim) == (truth["tumour"] == "ring")
