import cv2
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from workbench import run, run_here, save, scan, study, table

import fuzzyseg
from fuzzyseg.cli import main
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.data.listing.sheets import write_sheet
from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.errors import InputError
from fuzzyseg.evaluation.clicks import next_click
from fuzzyseg.stages.assisted.marks import Mark

LEFT, RIGHT = (70, 80), (230, 110)


@pytest.fixture(scope="module")
def two_cysts():
    rows, columns = np.ogrid[:200, :300]
    left, right = (np.hypot(columns - x, rows - y) < 28 for x, y in (LEFT, RIGHT))
    speckle = ndimage.gaussian_filter(np.random.default_rng(0).uniform(0, 2, left.shape), 1)
    return (np.where(left | right, 12, 130) * speckle).astype(np.uint8), left, right


def dice(found, truth):
    return fuzzyseg.score(found, truth)["dice"]


def test_points_and_a_box_choose_among_lesions(two_cysts):
    image, left, right = two_cysts
    assert dice(fuzzyseg.segment(image, "cyst-auto", seed=LEFT), left) > 0.9
    assert dice(fuzzyseg.segment(image, "cyst-auto", seed=[LEFT, RIGHT]), left | right) > 0.9
    assert dice(fuzzyseg.segment(image, "cyst-auto", box=(265, 145, 195, 75)), right) > 0.9
    found = fuzzyseg.segment(image, "cyst-auto", outside=LEFT)
    assert dice(found, right) > 0.9 and found.assisted


@pytest.mark.parametrize(("preset", "kind"), [("cyst-auto", "wrist"), ("brain-auto", "brain")])
def test_the_mask_obeys_every_mark_wherever_it_is(preset, kind):
    rng = np.random.default_rng(0)
    for number in (0, 3, 4):
        image, mask, _ = phantom(kind, number)
        near = np.argwhere(ndimage.binary_dilation(mask | (image == image.max()), iterations=15))[:, ::-1]
        inside, outside = np.split(rng.permutation(near)[:6], 2)
        found = fuzzyseg.segment(image, preset, seed=inside, outside=outside).mask
        assert found[*inside.T[::-1]].all() and not found[*outside.T[::-1]].any()
        left, top = near.min(axis=0) + 18
        boxed = fuzzyseg.segment(image, preset, box=(left, top, left + 40, top + 30)).mask
        assert boxed.sum() == boxed[top : top + 31, left : left + 41].sum()


@pytest.mark.parametrize(
    ("method", "marks", "cause"),
    [
        ("cyst-auto", {"outside": (300, 5)}, "outside the image of 300 x 200"),
        ("cyst-auto", {"seed": LEFT, "outside": LEFT}, "both inside and outside"),
        ("cyst-auto", {"box": (1, 2, 3)}, "X0,Y0,X1,Y1"),
        ("cyst-auto", {"seed": (5, 5, 2)}, "slices are 1 to 1"),
        ("cyst-fcm", {"seed": [LEFT, RIGHT]}, "takes one seed"),
    ],
)
def test_marks_that_cannot_be_heeded_are_refused(two_cysts, method, marks, cause):
    with pytest.raises(InputError, match=cause):
        fuzzyseg.segment(two_cysts[0], method, **marks)


def test_the_command_a_sheet_and_python_agree(two_cysts, tmp_path):
    save(tmp_path / "a.png", two_cysts[0])
    expected = fuzzyseg.segment(
        tmp_path / "a.png", seed=[LEFT, RIGHT], outside=(250, 110), box=(20, 30, 280, 160)
    ).mask
    flags = ["--seed", "70,80", "--seed", "230,110", "--outside", "250,110", "--box", "20,30,280,160"]
    assert main(["segment", str(tmp_path / "a.png"), *flags, "--out", str(tmp_path / "found")]) == 0
    assert set(pd.read_csv(tmp_path / "found/measurements.csv")["assisted"]) == {"yes"}
    (tmp_path / "s.csv").write_text(
        'image,clicks_inside,clicks_outside,clicks_box\na.png,"(70, 80), (230, 110)",250 110,20 30 280 160\n'
    )
    write_sheet(list_entries(samples=tmp_path / "s.csv"), tmp_path / "again.csv")
    run_here(study(tmp_path, 0, ["cyst-auto"], dataset={"samples": "again.csv"}))
    assert table(tmp_path, "cases")["assisted"].tolist() == ["yes"]
    for path in ("found/masks/a.png", "results/e/masks/d/cyst-auto/a.png"):
        assert np.array_equal(cv2.imread(str(tmp_path / path), 0) > 0, expected)


def test_a_simulated_click_is_the_innermost_point_of_the_thickest_error(two_cysts):
    _, left, right = two_cysts
    assert next_click((left & False)[None], left[None]) == Mark("inside", LEFT, 1)
    found = np.array([left & False, ndimage.binary_erosion(left, iterations=3) | right])
    assert next_click(found, np.array([left & False, left])) == Mark("outside", RIGHT, 2)


def test_an_experiment_draws_dice_against_clicks_and_keeps_them_out_of_the_other_tables(tmp_path):
    for number in range(5):
        image, mask = scan(number)
        save(tmp_path / f"scans/c{number}.png", 255 - image)  # Bright lesions, which need a click.
        save(tmp_path / f"scans/c{number}_mask.png", mask)
    methods = {"learned": {"preset": "cyst-auto", "locate": {"any_picture": True}}, "cyst-fcm": None}
    run(study(tmp_path, 0, methods | {"unaided": {"preset": "cyst-fcm", "assisted": False}}, {"clicks": 2}))
    curves = table(tmp_path, "clicks")
    assert curves["assisted"].tolist() == ["no", "yes", "yes"] * 2
    dice = curves.pivot(index="method", columns="clicks", values="dice")
    summary = table(tmp_path, "summary").set_index("method")
    assert dice[0].tolist() == pytest.approx(summary.loc[dice.index, "dice"].tolist())
    assert set(summary["assisted"]) == {"no"}
    assert dice.loc["cyst-fcm", 1] == dice.loc["cyst-fcm", 2] > 0.7 and dice.loc["learned", 2] > 0.7
    assert "assisted" in (tmp_path / "results/report/figures/e/clicks.svg").read_text()
