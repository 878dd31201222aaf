"""What lies around a scan, or is burnt into it, neither changes the finding nor reaches an output."""

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw
from sample_files import cases_of, save_dicom
from workbench import everything_in, run, save, scan, study

import fuzzyseg
from fuzzyseg.cli import main
from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.grey import to_image
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.stages.learned import fingerprint
from fuzzyseg.stages.margins import find_lettering

CYST = cv2.GaussianBlur(cv2.resize(scan()[0], None, fx=3, fy=3), None, 1)
HEAD = phantom("brain", 0).image.astype(np.int16) * 4


def written(image, grey, place=(6, 20), size=0.5):
    ink = (
        cv2.putText(
            np.zeros(image.shape, np.uint8), "DOE JANE 1970", place, cv2.FONT_HERSHEY_SIMPLEX, size, 255
        )
        / 255
    )
    return (image * (1 - ink) + grey * ink).astype(image.dtype)


def framed(*greys):
    """A scan inside surrounds of these greys, the innermost first, with a name in the last."""
    image = CYST
    for grey in greys:
        image = np.pad(image, 70, constant_values=grey)
    return written(image, 255 if greys[-1] < 128 else 0)


def areas(folder, method):
    assert main(["segment", str(folder), "--method", method, "--out", str(folder / "found")]) == 0
    return pd.read_csv(folder / "found/measurements.csv").groupby("case")["area_px"].first()


def test_stray_pixels_labels_and_padding_leave_the_window_alone(tmp_path):
    rows, columns = np.indices(HEAD.shape)
    corners = np.hypot(rows - len(HEAD) / 2, columns - len(HEAD) / 2) > len(HEAD) / 2
    box = (rows < 14) & (columns < 60)
    variants = {
        "plain": (HEAD, {}),
        "hot": (np.where((rows == 120) & (columns == 90), 4095, HEAD), {}),
        "several": (np.where((rows == 9) & (columns < 3), 2500 + 700 * columns, HEAD), {}),
        "label": (written(HEAD, 4095), {}),
        "label-on-the-head": (written(HEAD, 4095, (150, 300)), {}),
        "box": (np.where(box, 4095, HEAD), {}),
        "padded": (np.where(corners, -1000, HEAD), {"PixelPaddingValue": -1000}),
        "padded-white": (
            np.where(corners, 3000, HEAD),
            {"PixelPaddingValue": 2999, "PixelPaddingRangeLimit": 3001},
        ),
        "padded-untold": (np.where(corners, -32768, HEAD), {}),
    }
    for name, (pixels, tags) in variants.items():
        save_dicom(tmp_path / f"{name}.dcm", pixels.astype(np.int16), **tags)
        greys, plain = (cases_of(tmp_path / f"{file}.dcm")[0].image for file in (name, "plain"))
        assert np.mean(greys == plain) > 0.7 and np.median(greys[plain > 50] / plain[plain > 50]) == 1, name
    found = areas(tmp_path, "brain-fcm")
    assert found.to_numpy() == pytest.approx(found["plain"], rel=0.05)


def test_a_small_scan_in_a_large_screenshot_is_searched_in_full_detail():
    plain, shot = (
        fuzzyseg.segment(image, "cyst-fcm").mask for image in (CYST, np.pad(CYST, 400, constant_values=240))
    )
    assert shot.sum() == pytest.approx(plain.sum(), rel=0.05)


def test_a_saturated_tumour_is_no_label():
    image = (HEAD // 12).astype(np.uint8)
    cv2.circle(image, (150, 150), 14, 255, cv2.FILLED)
    assert np.array_equal(fuzzyseg.segment(image, "brain-fcm").fields["original"], image)


@pytest.mark.parametrize("method", ["cyst-fcm", "cyst-auto", "edges-canny"])
def test_any_surround_gives_the_plain_scans_finding_and_shows_no_name(tmp_path, method):
    surrounds = {
        "black": [0],
        "dim": [40],
        "grey": [90],
        "white": [255],
        "window": [0, 250],
        "desktop": [0, 250, 120],
    }
    for name, greys in surrounds.items():
        save(tmp_path / f"{name}.png", framed(*greys))
    save(tmp_path / "lossy.jpg", framed(255))
    save(tmp_path / "thin-frame.png", np.pad(framed(0), 1, constant_values=255))
    found = areas(tmp_path, method)
    if method.startswith("cyst"):
        plain = fuzzyseg.segment(CYST, method).fields["labels"] == 1
        assert len(found) == 8 and found.to_numpy() == pytest.approx(plain.sum(), rel=0.1)
    for path in tmp_path.glob("found/*/*.png"):
        assert not cv2.imread(str(path))[2:30].any(), path


@pytest.mark.parametrize("tags", [{"BurnedInAnnotation": "YES"}, {}])
@pytest.mark.parametrize("noise", [0, 30])
def test_an_mr_image_loses_its_lettering_and_keeps_its_head(tmp_path, tags, noise):
    head = HEAD + np.random.default_rng(0).rayleigh(noise, HEAD.shape).astype(np.int16)
    save_dicom(tmp_path / "named.dcm", written(head, head.max()), **tags)
    save_dicom(tmp_path / "plain.dcm", head)
    areas(tmp_path, "brain-fcm")
    named, plain = (cv2.imread(str(tmp_path / f"found/overlays/{name}.png")) for name in ("named", "plain"))
    assert named[:24, :130].max() <= plain[:24, :130].max()
    assert np.array_equal(named[40:], plain[40:])


def test_a_drawing_keeps_its_small_objects():
    for number in range(12):
        scene = phantom("edges", number).image
        stretched = cv2.normalize(scene, None, 0, 255, cv2.NORM_MINMAX)
        assert cv2.absdiff(fuzzyseg.segment(scene, "edges-sobel").fields["original"], stretched).max() <= 1


def test_a_model_knows_an_image_by_the_margins_that_it_had(tmp_path):
    save(tmp_path / "a.png", framed(255))
    (case,) = cases_of(tmp_path / "a.png")
    known = fingerprint.fingerprint(cv2.normalize(framed(255), None, 0, 255, cv2.NORM_MINMAX))
    assert fingerprint.is_known(case.image, case.fingerprint, known)
    assert not fingerprint.is_known(case.image, None, known)


def test_a_zip_of_the_results_holds_no_name_column_or_folder_that_should_not_be_there(tmp_path):
    folder = tmp_path / "Dr Smith"
    image = framed(0)
    image[14, 6:130:2] = np.random.default_rng(0).integers(200, 256, 62)
    save(folder / "scans/a.png", image)
    (folder / "scans/Doe-Jane.png").write_text("no picture")
    (folder / "scans/cut.png").write_text("no picture")
    (folder / "own.py").write_text(f"def fails(mask):\n    open({str(folder / 'my table.txt')!r})")
    methods = {"cyst-fcm": {}, "own": {"preset": "cyst-fcm", "refine": f"{folder}/own.py:fails"}}
    config = study(folder, 0, methods, {"overlays": True}, {"samples": str(folder / "s.csv")})
    sheet = (
        f"image,site,surname\nscans/a.png,{folder}/x.txt,Miller\nscans/cut.png,,\nscans/Doe-Jane.png,,Doe\n"
    )
    (folder / "s.csv").write_text(sheet)
    run(config, status=1)
    assert b"Miller" in everything_in(folder / "results") and b"Doe-Jane" in everything_in(folder / "results")
    (folder / "s.csv").write_text(f"image,site\nscans/a.png,{folder}/x.txt\nscans/cut.png,\n")
    assert "cut.png" in run(config, status=1)
    held = everything_in(folder / "results")
    assert not [
        text for text in (b"Miller", b"surname", b"Doe-Jane", image[14, 6:130].tobytes()) if text in held
    ]
    pages = everything_in(folder / "results/e") + everything_in(folder / "results/report")
    assert b"Smith" not in pages + (folder / "results/report.html").read_bytes()


@pytest.mark.parametrize(
    ("dataset", "names"),
    [("mmotu", None), ("busi", ["malignant (76)"]), ("breast", ["case222"]), ("thyroid", ["296"])],
)
def test_nothing_of_a_lesion_is_erased(real_data, dataset, names):
    for entry in list_entries(
        samples=real_data / "datasets" / dataset / "samples.csv", where=names and {"case": names}
    ):
        (case,) = read_cases(entry)
        erasure = find_lettering(greys := to_image(np.asarray(Image.open(entry.files[0]).convert("L"))))
        assert not erasure or not (erasure[0] & case.reference & (greys != erasure[1])).any(), entry.case


@pytest.mark.parametrize("name", ["Li Wu", "ID 4471123", "Smith"])
@pytest.mark.parametrize("size", [11, 20])
def test_short_names_and_ids_go_from_an_mr_slice(tmp_path, name, size):
    ink = Image.new("L", HEAD.shape[::-1])
    ImageDraw.Draw(ink).text((5, 3), name, 255, font_size=size)
    save_dicom(tmp_path / "a.dcm", np.maximum(HEAD, np.array(ink, np.int16) * 2))
    assert cases_of(tmp_path / "a.dcm")[0].image[np.array(ink) > 64].max() < 24


@pytest.mark.parametrize("name", ["1125", "730"])
def test_a_large_cyst_is_shown_whole(real_data, tmp_path, name):
    path = real_data / "datasets/mmotu" / f"{name}.JPG"
    assert main(["segment", str(path), "--out", str(tmp_path)]) == 0
    overlay, mask = (
        cv2.imread(str(tmp_path / f"overlays/{name}.png")),
        cv2.imread(str(tmp_path / f"masks/{name}.png"), 0),
    )
    assert overlay[mask > 0, 2].min() >= 140
