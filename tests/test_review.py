import base64
import csv
import json
import re

import cv2
import numpy as np
import pandas as pd
import pytest
from pages import AWKWARD, opened, report_here
from playwright.sync_api import expect
from workbench import command, save, scan, study, table

from fuzzyseg.data.listing.cells import as_text, read_table

#: Larger than the pictures in the page, so that a click has to be scaled.
SHAPE = (720, 960)
#: Inside a second dark region of every scan, which no method chooses by itself.
SEED = (720, 540)
NAMES = ["c0", "c1", AWKWARD]
COLUMNS = ["reader", "dataset", "case", "mask_id", "verdict", "seed_x", "seed_y"]


def write_study(folder):
    """Two methods give the very same masks, and the third gives others: six masks to judge."""
    for number, name in enumerate(NAMES):
        image, mask = (cv2.resize(pixels.view(np.uint8), SHAPE[::-1]) for pixels in scan(number))
        cv2.circle(image, SEED, 60, 12, cv2.FILLED)
        save(folder / "scans" / f"{name}.png", image)
        save(folder / "scans" / f"{name}_mask.png", mask > 0)
        save(folder / "theirs" / f"{name}.png", mask > 0)
    return study(
        folder, methods={"first": "cyst-fcm", "twin": "cyst-fcm", "rival": {"predictions": "theirs"}}
    )


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return report_here(write_study(tmp_path_factory.mktemp("review")))


@pytest.fixture
def page(browser, results):
    with opened(browser, results / "report/review-e.html") as page:
        start(page)
        yield page


def start(page, reader="Cox"):
    page.locator("#reader").clear()
    page.locator("#reader").press_sequentially(reader)
    page.keyboard.press("Enter")
    page.wait_for_function("onScreen === position || position === total")


def press(page, *keys):
    for key in keys:
        page.evaluate("since = -LEAST_LOOK")  # as if the reader had taken their time
        page.keyboard.press(key)
        page.wait_for_function("onScreen === position || position === total")


def click(page, x, y):
    box = page.locator(".picture image").bounding_box()
    page.mouse.click(
        box["x"] + (x + 0.5) / SHAPE[1] * box["width"], box["y"] + (y + 0.5) / SHAPE[0] * box["height"]
    )


def saved(page, path):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(path)
    return read_table(path, COLUMNS)


def order(results):
    data = re.search(r'application/json">(.*?)</script>', (results / "report/review-e.html").read_text())[1]
    return json.loads(data)["maskId"]


def test_each_mask_comes_once_and_shuffled_with_a_cases_together(results):
    listed = list(table(results, "cases")["mask_id"].unique())
    assert len(listed) == 6
    assert sorted(order(results)) == sorted(listed)
    assert order(results) not in (listed, sorted(listed))
    cases = table(results, "cases").groupby("mask_id")["case"].first()[order(results)].tolist()
    assert cases[::2] == cases[1::2]


def test_no_method_is_named_and_no_reference_drawn(page, results):
    expect(page.locator(".picture .layer")).to_have_count(1)
    assert not re.search(
        "twin|rival|fcm", page.content() + " ".join(map(str, results.glob("report/packs/*")))
    )


def test_keys_judge_skip_go_back_and_hide_the_outline(page, results, tmp_path):
    press(page, "o")
    expect(page.locator(".layer")).to_be_hidden()
    press(page, "ArrowRight")
    expect(page.locator(".layer")).to_be_visible()
    press(page, "ArrowLeft", "c", "ArrowRight", "c", "ArrowLeft")
    expect(page.locator("#correct")).to_have_attribute("aria-pressed", "true")
    press(page, "X", "Control+c")
    expect(page.locator("#count")).to_have_text("2 of 6 judged")
    rows = saved(page, tmp_path / "v.csv")
    masks = order(results)
    assert [(row["mask_id"], row["verdict"]) for row in rows] == [
        (masks[0], "correct"),
        (masks[2], "incorrect"),
    ]
    press(page, "c", "c", "c")
    expect(page.locator("#position")).to_contain_text("Outline 2")
    press(page, "ArrowLeft")  # to the one just judged
    expect(page.locator("#position")).to_contain_text("Outline 6")
    press(page, "ArrowRight", "ArrowRight", "c")
    expect(page.locator("#stage")).to_contain_text("Every outline has a verdict")


def test_a_held_key_or_a_double_tap_judges_one_mask(page):
    for _ in range(3):
        page.evaluate("since = -LEAST_LOOK")
        page.keyboard.down("c")
        page.wait_for_function("onScreen === position")
    expect(page.locator("#count")).to_have_text("1 of 6 judged")
    page.evaluate(
        "since = -LEAST_LOOK; performance.now = () => 0"
    )  # However slow this machine is, no time passes.
    for _ in range(2):
        page.click("#correct")
        page.wait_for_function("onScreen === position")
    expect(page.locator("#count")).to_have_text("2 of 6 judged")


def test_the_scan_is_shown_whole_and_a_drag_moves_it_but_plants_no_seed(page, tmp_path):
    picture = page.locator(".picture image")
    content = base64.b64decode(picture.get_attribute("href").partition(",")[2])
    assert cv2.imdecode(np.frombuffer(content, np.uint8), 0).shape == SHAPE
    whole = picture.bounding_box()
    page.click("[aria-label='Zoom in']")
    zoomed = picture.bounding_box()
    page.mouse.move(500, 400)
    page.mouse.down()
    page.mouse.move(440, 370, steps=3)
    page.mouse.up()
    assert zoomed["width"] == pytest.approx(1.5 * whole["width"], rel=0.01)
    assert picture.bounding_box()["x"] == pytest.approx(zoomed["x"] - 60, abs=1)
    assert saved(page, tmp_path / "v.csv") == []
    page.locator(".brightness").fill("0.5")
    expect(picture).to_have_css("filter", "brightness(2) contrast(1)")
    click(page, *SEED)
    assert int(saved(page, tmp_path / "v.csv")[0]["seed_x"]) == pytest.approx(SEED[0], abs=1)


def test_two_tabs_and_two_spellings_are_one_reader_whose_file_loads_elsewhere(browser, results, tmp_path):
    with browser.new_context() as context:
        older, newer = context.new_page(), context.new_page()
        for tab, reader in ((older, "Ann"), (newer, " ann")):
            tab.goto((results / "report/review-e.html").as_uri())
            start(tab, reader)
        press(newer, "ArrowRight", "x", "x")
        press(older, "c")
        expect(older.locator("#count")).to_have_text("3 of 6 judged")
        expect(older.locator("#unsaved")).to_contain_text("Not yet saved")
        rows = saved(older, tmp_path / "v.csv")
        expect(older.locator("#unsaved")).to_have_text("Nothing is unsaved")
    assert [row["verdict"] for row in rows] == ["correct", "incorrect", "incorrect"]
    lapsed = rows[0] | {"mask_id": "m0"}
    pd.DataFrame([*rows, lapsed]).to_csv(tmp_path / "v.csv", sep=";", index=False, encoding="utf-8-sig")
    with opened(browser, results / "report/review-e.html") as page:
        start(page, "Ann")
        page.set_input_files("#file", tmp_path / "v.csv")
        expect(page.locator("#count")).to_have_text("3 of 6 judged")
        assert saved(page, tmp_path / "again.csv") == [lapsed, *rows]


def test_progress_that_an_earlier_page_kept_is_still_there(page):
    names = "[decoded(data.dataset, data.row[0]), data.case[data.row[0]], data.pixels[data.row[0]], data.maskId[0]]"
    page.evaluate(
        f"localStorage.setItem(JSON.stringify(['fuzzyseg-review-1', 'Eve', ...{names}]), 'correct')"
    )
    page.reload()
    start(page, "EVE")
    expect(page.locator("#count")).to_have_text("1 of 6 judged")


def test_only_masks_that_can_count_are_asked_about(tmp_path):
    config = study(tmp_path, 2)
    save(tmp_path / "scans/c1_mask.png", scan()[1] & False)
    assert order(report_here(config)) == [table(tmp_path, "cases")["mask_id"][0]]


def test_a_click_is_a_seed_in_the_inputs_pixels(page, tmp_path):
    click(page, *SEED)
    rows = saved(page, tmp_path / "v.csv")
    assert len({row["case"] for row in rows}) == 1
    assert rows[0]["verdict"] == ""
    assert (int(rows[0]["seed_x"]), int(rows[0]["seed_y"])) == pytest.approx(SEED, abs=1)
    press(page, "d")
    assert saved(page, tmp_path / "v.csv") == []


def test_progress_is_kept_for_each_reader_and_lapses_with_its_mask(browser, tmp_path):
    config = write_study(tmp_path)
    results = report_here(config)
    before = order(results)
    with opened(browser, results / "report/review-e.html") as page:
        start(page)
        press(page, *"cccccc")
        page.click("#change")
        start(page, "Dax")
        expect(page.locator("#count")).to_have_text("0 of 6 judged")
        save(tmp_path / "theirs/c1.png", np.zeros(SHAPE, bool))
        after = order(report_here(config))
        page.reload()
        start(page)
        expect(page.locator("#count")).to_have_text("5 of 6 judged")
        expect(page.locator("#remark")).to_contain_text("Nothing was found")
    assert [mask for mask in after if mask in before] == [mask for mask in before if mask in after]


def test_the_saved_file_gives_verdicts_and_seeds_to_the_workflow(browser, results, tmp_path):
    folder, cases = tmp_path, table(results, "cases")
    write_study(folder)
    rivals = set(cases.loc[cases["method"] == "rival", "mask_id"])
    with opened(browser, results / "report/review-e.html") as page:
        start(page, "@Zoë")
        for mask in order(results):
            click(page, *SEED)
            press(page, "x" if mask in rivals else "c")
        saved(page, folder / "zoe.csv")
    with (folder / "zoe.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == COLUMNS
    assert {(row[0], row[2]) for row in rows} == {("'@Zoë", as_text(name)) for name in NAMES}

    config = study(
        folder,
        methods={"first": "cyst-fcm", "rival": {"predictions": "theirs"}},
        experiment={"verdicts": ["zoe.csv"]},
    )
    correct = table(report_here(config), "correctness").set_index("measure").loc["correct"]
    assert (int(correct["first"]), int(correct["rival"])) == (3, 0)

    config = study(folder, dataset={"folder": "scans", "seeds": ["first.csv", "zoe.csv"]})
    (folder / "first.csv").write_text("case,seed_x,seed_y\nc0,5,5\n")
    done = command("run", config, "--out", folder / "assisted", "--cores", 2)
    assert done.returncode == 0, done.stderr
    assisted = table(folder / "assisted", "cases")
    assert list(assisted["assisted"]) == ["yes"] * 3
    assert np.abs(assisted[["centroid_x", "centroid_y"]].to_numpy() - SEED).max() < 20
    assert "(assisted)" in (folder / "assisted/report/figures/e/scores.svg").read_text()
