"""Split screens, pixels that are not square, and colour flow."""

import json

import cv2
import numpy as np
import pandas as pd
import pydicom
import pytest
from sample_files import item, save_dicom
from workbench import run, save, study, table

import fuzzyseg
from fuzzyseg.cli import main
from fuzzyseg.data.doppler import find_colour
from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.stages.flow import without_colour
from fuzzyseg.stages.locate import locate

METHODS = ["cyst-fcm", "cyst-auto"]


def tissue(*ovals, shape=(240, 320)):
    """Speckle with dark ovals, each an x, y and half width, and the mask of each."""
    masks = [
        cv2.ellipse(np.zeros(shape, np.uint8), (x, y), (a, a * 2 // 3), 0, 0, 360, 1, -1) > 0
        for x, y, a in ovals
    ]
    speckle = cv2.GaussianBlur(np.random.default_rng(0).rayleigh(0.8, shape), (0, 0), 1)
    return (np.where(np.any(masks, axis=0), 10, 120) * speckle).clip(0, 255).astype(np.uint8), masks


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def coloured(image, where, colour=(200, 20, 10)):
    return np.where(where[..., None], colour, image[..., None] if image.ndim == 2 else image).astype(np.uint8)


def split_screen(path):
    """Two cysts that touch across the divider, at 0.1 and 0.15 mm a pixel."""
    (left, (one,)), (right, (other,)) = tissue((270, 80, 45)), tissue((45, 80, 40))
    regions = [
        item(
            **{"RegionSpatialFormat": 1, "RegionDataType": 1, "PhysicalDeltaX": cm, "PhysicalDeltaY": cm},
            **{"RegionLocationMinX0": x, "RegionLocationMinY0": 0, "PhysicalUnitsXDirection": 3},
            **{"RegionLocationMaxX1": x + 319, "RegionLocationMaxY1": 239, "PhysicalUnitsYDirection": 3},
        )
        for x, cm in ((320, 0.015), (0, 0.01))
    ]
    save_dicom(path, np.hstack([left, right]), Modality="US", SequenceOfUltrasoundRegions=regions)
    return np.hstack([one, other])


def test_each_view_is_segmented_and_measured_by_itself(tmp_path):
    save(tmp_path / "scans/a_mask.png", truth := split_screen(tmp_path / "scans/a.dcm"))
    run(study(tmp_path, methods=METHODS, experiment={"overlays": True}))
    assert table(tmp_path, "cases")["dice"].min() > 0.9
    rows, out = table(tmp_path, "measurements"), tmp_path / "o"
    assert rows[["label", "kind", "view"]].to_numpy().tolist() == [[1, "main", 1], [2, "main", 2]] * 2
    assert rows["long_axis_mm"].tolist() == pytest.approx([9.1, 12.1] * 2, rel=0.1)
    assert rows["centroid_x"].tolist() == pytest.approx([270, 365] * 2, abs=3)
    assert (
        main(
            [
                "segment",
                str(tmp_path / "scans"),
                "--seed",
                "365,80",
                "--pedicle",
                "--out",
                str(out),
            ]
        )
        == 0
    )
    assert dice(cv2.imread(out / "masks/a.png", 0) > 0, truth) > 0.9
    assert [one["label"] for one in json.loads((out / "outlines/a.json").read_text())["lesions"]] == [1, 2]
    assert pd.read_csv(out / "measurements.csv")["pedicle_seen"].tolist() == ["no", "no"]


def test_tall_pixels_count_in_the_axes(tmp_path):
    path = save_dicom(tmp_path / "a.dcm", tissue((160, 80, 45))[0], Modality="US", PixelAspectRatio=[2, 1])
    for flags, column, expected in ([], "long_axis_px", 122), (["--spacing", "0.1"], "long_axis_mm", 12.2):
        main(["segment", str(path), "--method", "cyst-fcm", "--out", str(tmp_path / "o"), *flags])
        assert pd.read_csv(tmp_path / "o/measurements.csv").loc[0, column] == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("colour", [(170, 0, 0), (20, 30, 220)])
@pytest.mark.parametrize("rim", [0, 2, 5])
def test_a_lumen_full_of_flow_gives_way_to_the_cyst(method, colour, rim):
    image, (vessel, cyst) = tissue((150, 70, 42), (250, 140, 30))
    flow = cv2.erode(vessel.view(np.uint8), None, iterations=rim) > 0
    found = fuzzyseg.segment(coloured(image, flow, colour), method)
    assert not (found.mask & flow).any() and dice(found.mask, cyst) > 0.85
    assert [row["flow"] for row in found.measurements] == [False]


@pytest.mark.parametrize("method", METHODS)
def test_a_mass_with_some_flow_stays_and_is_marked(method):
    image, (mass,) = tissue((160, 80, 45))
    pixels = coloured(
        coloured(image, tissue((150, 80, 9))[1][0], (255, 160, 0)), tissue((180, 70, 6))[1][0], (0, 90, 255)
    )
    found = fuzzyseg.segment(pixels, method)
    assert dice(found.mask, mass) > 0.9 and found.measurements[0]["flow"] is True
    assert "flow" not in fuzzyseg.segment(pixels, method, doppler=False).measurements[0]


@pytest.mark.parametrize("method", METHODS)
def test_a_tint_or_a_colour_box_changes_nothing(method):
    image, _ = tissue((160, 80, 45))
    plain, grey = fuzzyseg.segment(image, method).mask, np.dstack([image] * 3)
    tints = [(grey * tint).astype(np.uint8) for tint in ((1, 0.75, 0.4), (0.4, 0.7, 1), (1, 0.4, 0))]
    boxes = [
        cv2.rectangle(grey.copy(), (150, 30), (280, 150), colour, width)
        for colour, width in (((0, 255, 0), 1), ((0, 80, 255), 3))
    ]
    for pixels in (*tints, *boxes):
        found = fuzzyseg.segment(pixels, method)
        assert dice(found.mask, plain) > 0.97 and not found.measurements[0].get("flow")
    assert all(find_colour(pixels)[0] is None for pixels in (*tints, *boxes))
    vessel = tissue((160, 80, 45))[1][0]
    assert not (fuzzyseg.segment(coloured(tints[0], vessel, (20, 30, 220)), method).mask & vessel).any()


def test_flow_is_no_daughter_or_pedicle():
    anatomy = {"measure": {"daughters": True, "pedicle": True}}
    checked = 0
    for number in range(30):
        scan = phantom("wrist", number)
        plain = fuzzyseg.segment(
            scan.image, "cyst-fcm", spacing=float(scan.truth["spacing_mm"]), **anatomy
        ).fields
        daughters = np.isin(
            plain["labels"], [one["label"] for one in plain["lesions"] if one["kind"] == "daughter"]
        )
        if daughters.any() and plain["pedicle"]["seen"]:
            tract = (
                cv2.polylines(np.zeros_like(scan.image), [np.int32(plain["pedicle"]["path"])], False, 1, 15)
                > 0
            )
            pixels = coloured(scan.image, daughters | (tract & (plain["labels"] != 1)))
            found = fuzzyseg.segment(pixels, "cyst-fcm", spacing=float(scan.truth["spacing_mm"]), **anatomy)
            assert [row["kind"] for row in found.measurements] == ["main"] and not found.fields["pedicle"][
                "seen"
            ]
            checked += 1
    assert checked >= 3


@pytest.mark.parametrize("encoding", ["RGB", "PALETTE COLOR", "jpg"])
def test_flow_is_read_from_files_and_coloured_names_stay_erased(tmp_path, encoding):
    image, (vessel,) = tissue((160, 80, 45))
    pixels = np.pad(coloured(image, vessel), ((60, 20), (20, 20), (0, 0)))
    cv2.putText(pixels, "ROE JO 1965", (30, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 60, 0), 3)
    if encoding == "jpg":
        save(tmp_path / "in/a.jpg", pixels[..., ::-1])
    elif encoding == "RGB":
        save_dicom(tmp_path / "in/a.dcm", pixels, "RGB", Modality="US")
    else:
        colours, indices = np.unique(pixels.reshape(-1, 3), axis=0, return_inverse=True)
        tables = {}
        for name, own in zip(("Red", "Green", "Blue"), colours.T, strict=True):
            tables[f"{name}PaletteColorLookupTableDescriptor"] = [len(own), 0, 16]
            tables[f"{name}PaletteColorLookupTableData"] = (own.astype("<u2") * 257).tobytes()
        save_dicom(
            tmp_path / "in/a.dcm",
            indices.reshape(pixels.shape[:2]).astype(np.uint16),
            encoding,
            Modality="US",
            **tables,
        )
    assert main(["segment", str(tmp_path / "in"), "--out", str(tmp_path / "o")]) == 0
    assert not cv2.imread(tmp_path / "o/masks/a.png").any()
    overlay = cv2.imread(tmp_path / "o/overlays/a.png")
    assert overlay[:45].max() < 24 and np.ptp(overlay[140, 180]) > 50


def test_a_real_lymph_node_is_a_finding_with_flow(real_data):
    pixels = pydicom.dcmread(real_data / "formats/ultrasound/US1_UNCR.dcm").pixel_array
    assert fuzzyseg.segment(pixels).measurements[0]["flow"] is True


def test_a_model_learns_from_doppler_pictures_as_it_will_see_them(tmp_path):
    pytest.importorskip("torch")
    image, (cyst, vessel) = tissue((90, 80, 45), (240, 150, 30))
    picture = coloured(image, vessel)
    save(tmp_path / "doppler/a.png", picture[..., ::-1])
    (case,) = fuzzyseg.read(tmp_path / "doppler/a.png").cases
    save(tmp_path / "hidden/a.png", hidden := without_colour(case.image, case.flow, case.colour_box))
    assert hidden[vessel].mean() > 1.2 * case.image[vessel].mean()
    names = "doppler", "hidden"
    for name in names:
        save(tmp_path / name / "a_mask.png", cyst)
    recipe = {"use": "locator", "anatomy": "ultrasound", "start": "cyst", "steps": 2, "batch": 2}
    config = {
        "datasets": {name: {"folder": name} for name in names},
        "models": {name: recipe | {"datasets": [name]} for name in names},
    }
    (tmp_path / "train.yaml").write_text(json.dumps(config))
    run(tmp_path / "train.yaml", "--set-threads", "train=1")
    one, other = (locate(case.image, model=str(tmp_path / f"results/models/{name}.onnx")) for name in names)
    np.testing.assert_array_equal(one.lesion_map, other.lesion_map)
    assert one.seen
