import base64
import csv
import json
import re
import shutil
from urllib.parse import unquote
from xml.etree import ElementTree

import cv2
import nibabel
import numpy as np
import pytest
from pages import AWKWARD, MISFITS, SCREENS, firefox, opened, report_here
from playwright.sync_api import expect
from workbench import run, save, scan, study, table

from fuzzyseg.data.phantoms.cohorts import phantom

CASES = 60  # more than one pack
SCRIPT = "</script><script>throw 1</script>"
CYSTS = "#experiment-1 .cases"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    rows = [["case", "image", "mask", "site"]]
    for number in range(CASES):
        image, mask = scan(number)
        save(folder / "scans" / f"{number}.png", image)
        # The reference of one case lies elsewhere, so that it is the worst.
        save(folder / "scans" / f"{number}_mask.png", np.roll(mask, 45, 0) if number == 55 else mask)
        if number != 7:
            save(folder / "theirs" / f"c{number:02}.png", mask)
        name = AWKWARD if number == 7 else f"c{number:02}"
        rows.append(
            [name, f"scans/{number}.png", f"scans/{number}_mask.png", SCRIPT if number % 2 else "north"]
        )
    (folder / "scans" / "broken.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    with (folder / "samples.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([*rows, ["broken", "scans/broken.png", "", "north"]])
    config = study(
        folder,
        methods={
            "theirs": {"predictions": "theirs"},
            "noisy": {"preset": "edges-sobel", "sweep": {"preprocess.speckle": [0, 0.1, 0.4]}},
        },
        datasets={
            "d": {"samples": str(folder / "samples.csv")},
            "brains": {"phantoms": "brain", "count": 4},
            "scenes": {"phantoms": "edges", "count": 2},
        },
        experiments={
            "e": {
                "datasets": ["d"],
                "methods": ["cyst-fcm", "theirs"],
                "split_by": ["site"],
                "figures": [AWKWARD, "nobody"],
            },
            "brain + more": {"datasets": ["brains"], "methods": ["brain-fcm"]},
            "edges": {"datasets": ["scenes"], "methods": ["edges-canny", "noisy"]},
        },
    )
    return report_here(config, status=1)


@pytest.fixture
def page(browser, results):
    with opened(browser, results / "report.html") as page:
        yield page


def figures(results, experiment="e"):
    return {
        re.sub(r"^case\d+-\d+-", "", path.stem)
        for path in (results / "report/figures" / experiment).glob("*")
    }


def listed(page):
    return page.locator(f"{CYSTS} .rows td:first-child")


def test_the_answers_come_first(page, results):
    answers = page.locator("main > section").first
    for experiment in ("e", "brain + more", "edges"):
        expect(answers).to_contain_text(table(results, "answers", experiment)["answer"][0])
    expect(answers).to_contain_text("Unreadable, and left out for every method: 1 file")
    expect(answers).to_contain_text("counted as wrong: 1 result")
    expect(answers).to_contain_text("not a medical device")


def test_published_figures_stand_beside_ours_and_are_marked(page):
    expect(page.locator("#experiment-1 .table-correctness th.published").first).to_contain_text(
        "Kim et al. FCM"
    )
    expect(page.locator("#experiment-1 .table-correctness td.published").first).to_have_text("86")
    row = page.locator("#experiment-2 .table-diagnosis tr.published td")
    expect(row).to_contain_text(["published, private data", "32", "2", "1", "40"])


def test_every_figure_is_saved_and_well_formed(results):
    common = {"ranking-1", "scores", "times", "bland-altman", "stages", "clusters"}
    assert figures(results) == common | {"stretches", "quantisers"}
    assert figures(results, "brain + more") == common | {"roc", "froc", "level-set"}
    assert figures(results, "edges") == {"ranking-1", "scores", "times", "sweep-1", "edges"}
    for path in results.glob("report/figures/*/*.svg"):
        text = "".join(ElementTree.parse(path).getroot().itertext())
        if path.stem != "times":
            assert ("synthetic" in text) == (path.parent.name != "e")


def test_every_link_and_picture_is_there(page, results):
    addresses = page.evaluate("[...document.links].map(link => link.getAttribute('href'))")
    assert "report/review-brain%20%2B%20more.html" in addresses
    for address in addresses:
        assert page.locator(address).count() if address[0] == "#" else (results / unquote(address)).is_file()
    page.evaluate("Promise.all([...document.images].map(image => (image.loading = 'eager', image.decode())))")


def test_cases_are_listed_worst_first_and_can_be_sorted_and_filtered(page, results):
    dice = table(results, "cases").pivot(index="case", columns="method", values="dice")
    expect(listed(page).first).to_have_text("c55")
    expect(listed(page).nth(1)).to_have_text(AWKWARD)
    expect(page.locator(f"{CYSTS} .range")).to_have_text(f"1–15 of {CASES + 1}")
    for _ in range(2):
        page.click(f"{CYSTS} th button:text-is('cyst-fcm')")
    expect(page.locator(f"{CYSTS} .rows td").nth(3)).to_contain_text(f"{dice['cyst-fcm'].max():.3f}")
    page.select_option(f"{CYSTS} .filter", "faults")
    expect(listed(page)).to_have_text([AWKWARD, "broken"])
    page.select_option(f"{CYSTS} .filter", "differ")
    expect(listed(page)).to_have_text([AWKWARD])
    page.select_option(f"{CYSTS} .filter", "all")
    page.select_option(f"{CYSTS} .split", label="north")
    page.click(f"{CYSTS} .next")
    expect(page.locator(f"{CYSTS} .range")).to_have_text("16–30 of 31")


def test_numbers_sort_by_value(page):
    values = ["10", "case10", "-3.5", "9", "case9", "0.25", "0.3"]
    assert page.evaluate("values => values.sort(compare)", values) == [
        "-3.5",
        "0.25",
        "0.3",
        "9",
        "10",
        "case9",
        "case10",
    ]


@pytest.mark.parametrize("number", [3, 58])
def test_a_click_shows_the_reference_and_each_outline_in_their_place(page, number):
    page.fill(f"{CYSTS} .search", f"c{number:02}"[:2])
    page.click(f"{CYSTS} .rows td:text-is('c{number:02}')")
    expect(page.locator(f"{CYSTS} .viewer h4")).to_have_text(f"c{number:02}")
    titles, layers = page.locator(f"{CYSTS} .pane .title"), page.locator(f"{CYSTS} .layer")
    expect(titles).to_have_text(["cyst-fcm"])
    page.click(f"{CYSTS} .legend button:has-text('theirs')")
    expect(titles).to_have_text(["theirs"])
    page.click(f"{CYSTS} .legend button:has-text('side by side')")
    expect(titles).to_have_text(["cyst-fcm", "theirs"])
    boxes = layers.evaluate_all(
        "all => all.map(p => p.getBBox()).map(b => [b.x, b.y, b.width + 1, b.height + 1])"
    )
    assert np.abs(np.subtract(boxes, cv2.boundingRect(scan(number)[1].view(np.uint8)))).max() <= 3
    assert len({layer.get_attribute("stroke-dasharray") for layer in layers.all()}) == 3
    page.locator(f"{CYSTS} .reference").uncheck()
    expect(layers).to_have_count(2)
    page.keyboard.press("ArrowUp")
    expect(page.locator(f"{CYSTS} .viewer h4")).not_to_have_text(f"c{number:02}")


@pytest.mark.parametrize("size", SCREENS)
def test_the_page_fits_every_screen(page, size):
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    page.click(f"{CYSTS} .rows tr:nth-child(2)")
    assert page.evaluate(MISFITS) == []


def test_both_pages_work_in_firefox_on_every_screen(results, tmp_path):
    def value(script):
        return browser.execute_script("return window.eval(arguments[0])", [script], sandbox=None)

    def find(name):
        return browser.find_element("css selector", name)

    with firefox(tmp_path) as browser:
        for number, (width, height) in enumerate(SCREENS):
            browser.navigate((results / "report.html").as_uri())
            browser.set_window_rect(width=width, height=height + value("outerHeight - innerHeight"))
            assert find(f"{CYSTS} .layer") and value("[innerWidth, innerHeight]") == [width, height]
            assert value(MISFITS) == []
            (tmp_path / f"report-{width}.png").write_bytes(browser.screenshot(format="binary", full=False))

            browser.navigate((results / "report/review-e.html").as_uri())
            find("#reader").clear()
            find("#reader").send_keys("Ann")
            find("#start button").click()
            find(".layer")
            find(".picture").click()
            value("since = -LEAST_LOOK")
            find("#correct").click()
            assert find("#count").text.startswith(f"{number + 1} of")
            assert len(re.findall('"correct","6[34]","4[78]"', value("verdicts.toCsv()"))) == number + 1
            assert find("#save").rect["y"] < height and find(".panes").rect["width"] >= 700
            (tmp_path / f"review-{width}.png").write_bytes(browser.screenshot(format="binary", full=False))


def test_no_table_is_cut_off_in_print(page):
    page.set_viewport_size({"width": 718, "height": 1000})  # A4 within its margins
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert (
        page.evaluate(
            "Math.max(...[...document.querySelectorAll('table')].map(t => t.getBoundingClientRect().right))"
        )
        <= 718
    )


def test_back_returns_to_the_same_case_in_the_same_place(page):
    page.select_option(f"{CYSTS} .split", label="north")
    page.click(f"{CYSTS} .next")
    page.locator(f"{CYSTS} .rows tr").nth(4).click()
    chosen, link = page.inner_text(f"{CYSTS} .chosen td"), page.locator("#experiment-1 figcaption a").last
    link.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    link.click()
    page.go_back()
    expect(page.locator(f"{CYSTS} .viewer h4")).to_have_text(chosen)
    page.wait_for_function(f"Math.abs(scrollY - {place}) < 5")


def test_a_volume_is_one_row_and_its_slices_can_be_gone_through(browser, tmp_path):
    healthy = phantom("brain", 1).image[::2, ::2]
    z, y, x = np.ogrid[:12, : healthy.shape[0], : healthy.shape[1]]
    tumour = ((x - 66) / 11) ** 2 + ((y - 76) / 11) ** 2 + ((z - 9) / 1.8) ** 2 < 1
    (tmp_path / "scans").mkdir()
    for name, voxels in (("head", np.where(tumour, 215, healthy)), ("head_mask", tumour)):
        nibabel.Nifti1Image(voxels.astype(np.uint8).T, np.diag([-1.2, -1.2, 4, 1])).to_filename(
            tmp_path / f"scans/{name}.nii"
        )
    results = report_here(study(tmp_path, 0, ["brain-fcm"]))
    with opened(browser, results / "report.html") as page:
        expect(listed(page)).to_have_text(["head"])
        expect(page.locator(".slices")).to_contain_text("Slice 10 of 12")
        bar, picture = (page.locator(name).first for name in (".pane .scale", ".picture image"))
        millimetres = float(bar.inner_text().removesuffix(" mm"))
        assert bar.bounding_box()["width"] / picture.bounding_box()["width"] * 1.2 * healthy.shape[
            1
        ] == pytest.approx(millimetres, rel=0.01)
        page.locator(".slice").fill("1")
        expect(page.locator(".pane .title")).to_contain_text("nothing found here")
    with opened(browser, results / "report/review-e.html") as page:
        assert page.evaluate("data.row.map(row => data.case[row])") == ["head_9", "head_10", "head_11"]


def test_faults_are_explained(page):
    page.fill(f"{CYSTS} .search", "broken")
    expect(page.locator(f"{CYSTS} .viewer .notice")).to_contain_text("broken.png")
    page.fill(f"{CYSTS} .search", "#1")
    page.click(f"{CYSTS} .legend button:has-text('theirs')")
    expect(page.locator(f"{CYSTS} .pane .title")).to_contain_text("theirs: there is no prediction")
    expect(page.locator("#experiment-1")).to_contain_text("No figures for nobody")


def test_users_text_stays_text(page, results):
    expect(page.locator("#experiment-1 .example summary")).to_contain_text(AWKWARD)
    expect(page.locator(f"{CYSTS} .rows td").nth(1)).to_have_text(SCRIPT)
    expect(page.locator(".table-summary-by-site")).to_contain_text(SCRIPT)
    strip = next(results.glob("report/figures/e/*stages.svg"))
    assert AWKWARD in "".join(ElementTree.parse(strip).getroot().itertext())


def test_provenance_names_no_folder(page, results):
    provenance = page.locator("#provenance")
    for words in ("samples: …/samples.csv", "clusters: 10", "seed: 0", f"numpy {np.__version__}"):
        expect(provenance).to_contain_text(words)
    assert str(results.parent) not in provenance.text_content()
    expect(page.locator("#references li")).to_contain_text(["Kim", "Vianney-Kinani", "Rafiee"])


def test_the_page_alone_keeps_its_tables_and_says_what_is_missing(browser, results, tmp_path):
    shutil.copy(results / "report.html", tmp_path)
    with opened(browser, tmp_path / "report.html") as page:
        expect(listed(page).first).to_have_text("c55")
        expect(page.locator(f"{CYSTS} .viewer")).to_contain_text("The pictures are missing")


def test_burnt_in_text_is_in_no_picture(tmp_path):
    image = np.zeros((240, 320), np.uint8)
    image[70:220, 60:260] = scan(shape=(150, 200))[0]
    cv2.putText(image, "DOE JANE", (10, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255)
    save(tmp_path / "scans" / "a.png", image)
    everywhere = {"preprocess": {"area": "all"}}
    methods = {"cyst": {"preset": "cyst-fcm", **everywhere}, "edge": {"preset": "edges-sobel", **everywhere}}
    results = report_here(study(tmp_path, methods=methods))
    assert not cv2.imread(str(results / "e/masks/d/edge/a.png"))[:30].any()
    (pack,) = (text for path in results.glob("report/packs/*") if '"picture"' in (text := path.read_text()))
    texts = [pack, *(path.read_text() for path in results.glob("report/figures/e/case*"))]
    pictures = re.findall(r"image/(?:jpeg|png);base64,([^\"]+)", "".join(texts))
    assert len(pictures) > 20
    for picture in pictures:
        assert np.ptp(cv2.imdecode(np.frombuffer(base64.b64decode(picture), np.uint8), 0)[:30]) == 0


OWN_STAGES = """
from typing import NamedTuple

class Odd(NamedTuple):
    mask: object
    memberships: object

def odd(image) -> Odd:
    return Odd(image < 50, "not an array")

def broken(image):
    raise ValueError("no")
"""


@pytest.mark.parametrize(
    ("trouble", "expected"),
    [
        ("one case", {"scores", "times", "bland-altman", "stages", "stretches", "quantisers", "clusters"}),
        ("unlabelled", {"times", "stages", "stretches", "quantisers", "clusters"}),
        ("unreadable", set()),
        ("broken", {"scores"}),
        ("odd", {"scores", "times", "bland-altman", "stages", "stretches"}),
    ],
)
def test_figures_that_do_not_apply_are_left_out(tmp_path, trouble, expected):
    file = tmp_path / f"report_{trouble}.py"  # A module's name can be used once in a process.
    file.write_text(OWN_STAGES)
    own = {"label": {"use": f"{file.name}:{trouble}"}} if trouble in ("broken", "odd") else {}
    config = study(tmp_path, count=1, methods={"m": {"preset": "cyst-fcm", **own}})
    if trouble == "unlabelled":
        (tmp_path / "scans/c0_mask.png").unlink()
    if trouble == "unreadable":
        (tmp_path / "scans/c0.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    assert figures(report_here(config, status=trouble == "unreadable")) - {"ranking-1"} == expected


def test_a_trained_model_is_drawn_and_marked_as_having_seen_the_case(tmp_path):
    config = study(
        tmp_path,
        methods={"m": {"preset": "edges-gnf", "edges": {"model": "mine"}}},
        dataset={"phantoms": "edges", "count": 2},
        models={"mine": {"use": "gnf", "datasets": ["d"], "generations": 1, "subnetworks": 2}},
    )
    results = report_here(config)
    assert figures(results) == {"times", "edges"}
    assert "seen in training" in next(results.glob("report/figures/e/*edges.svg")).read_text()


def test_a_large_sweep_is_listed_by_its_best_point(tmp_path):
    sweep = {"quantize.clusters": [3, 6, 10], "stretch": [{"use": "triangle"}, {"use": "trapezoid"}, None]}
    results = report_here(study(tmp_path, count=2, methods={"m": {"preset": "cyst-fcm", "sweep": sweep}}))
    data = re.search(r'application/json">(.*?)</script>', (results / "report.html").read_text())[1]
    summary = table(results, "summary").set_index("method")["dice"]
    (method,) = json.loads(data)["methods"]
    assert summary[method["name"]] == summary.max()
    assert "sweep-1" in figures(results)


def test_users_files_are_kept_and_stale_ones_removed(tmp_path):
    config = study(tmp_path, count=1, methods=["edges-sobel"])
    results = report_here(config)
    (results / "report/notes.txt").write_text("mine")
    (results / "report/review-f.html").write_text("mine")
    config.write_text(config.read_text().replace("  e:", "  f:"))
    assert "will not overwrite" in run(config, status=1)
    (results / "report/review-f.html").unlink()
    report_here(config)
    assert {path.name for path in (results / "report").glob("*.*")} == {
        "notes.txt",
        "review-e.html",
        "review-f.html",
    }
    assert [path.name for path in (results / "report/figures").iterdir()] == ["f"]
