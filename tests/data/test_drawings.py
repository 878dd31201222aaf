import base64
import json

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco
from sample_files import DISC, cases_of, save

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.listing.datasets import entries_from_paths, list_entries
from fuzzyseg.data.listing.skipped import Skipped
from fuzzyseg.data.readers.drawings import documents
from fuzzyseg.errors import InputError

BOX = np.zeros_like(DISC)
BOX[6:12, 4:10] = True


def write(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(document if isinstance(document, str) else json.dumps(document))
    return path


def found(folder, **options):
    return {
        case.name: case.reference
        for entry in list_entries(folder=folder)
        for case in read_cases(entry, **options)
    }


def runs(flat):
    return np.diff([0, *np.flatnonzero(np.diff(flat, prepend=False)), len(flat)]).tolist()


def labelme(*shapes, **fields):
    shapes = [dict(zip(("label", "shape_type", "points", "mask"), shape, strict=False)) for shape in shapes]
    return {"shapes": shapes, "imagePath": "..\\old name.png", "imageHeight": 24, "imageWidth": 40, **fields}


def test_labelmes_shapes(tmp_path):
    save(tmp_path / "scans/a.png")
    patch = base64.b64encode(save(tmp_path / "patch.png", DISC[3:18, 18:33]).read_bytes()).decode()
    shapes = [
        ("polygon", "polygon", [[4, 6], [9, 6], [9, 11], [4, 11]]),
        ("rectangle", "rectangle", [[9, 11], [4, 6]]),
        ("circle", "circle", [[25, 10], [25, 17]]),
        ("brush", "mask", [[18, 3], [32, 17]], patch),
        ("caliper", "line", [[0, 0], [39, 23]]),
    ]
    write(tmp_path / "scans/a.json", labelme(*shapes))
    for name, expected in ("polygon", BOX), ("rectangle", BOX), ("brush", DISC):
        np.testing.assert_array_equal(found(tmp_path / "scans", labels=[name])["a"], expected)
    assert (found(tmp_path / "scans")["a"] ^ (BOX | DISC)).sum() == 0
    write(tmp_path / "scans/a.json", labelme(shapes[3], shapes[0], ("_background_", *shapes[1][1:])))
    np.testing.assert_array_equal(found(tmp_path / "scans")["a"], DISC)
    write(tmp_path / "scans/a.json", labelme(shapes[0], imageHeight="24", imageWidth="40"))
    np.testing.assert_array_equal(found(tmp_path / "scans")["a"], BOX)
    write(tmp_path / "scans/a.json", labelme())
    assert not found(tmp_path / "scans")["a"].any()
    for document, cause in (
        (labelme(shapes[4]), "no outline"),
        (labelme(("a", "polygon", [[4, 6], [9, float("nan")], [9, 11]])), "not a number"),
        (labelme(shapes[0], imageWidth=10**9), "but its image is"),
    ):
        write(tmp_path / "scans/a.json", document)
        with pytest.raises(InputError, match=cause):
            found(tmp_path / "scans")


def test_labelmes_file_may_be_the_only_copy_of_its_picture(tmp_path):
    picture = base64.b64encode(save(tmp_path / "a.png").read_bytes()).decode()
    write(tmp_path / "scans/a.json", labelme(("cyst", "rectangle", [[4, 6], [9, 11]]), imageData=picture))
    (case,) = read_cases(*list_entries(folder=tmp_path / "scans"))
    np.testing.assert_array_equal(case.reference, BOX)
    np.testing.assert_array_equal(case.image, cases_of(tmp_path / "a.png")[0].image)
    assert [entry.case for entry in entries_from_paths([tmp_path / "scans"])] == ["a"]


def test_coco_polygons_and_both_kinds_of_run_lengths(tmp_path):
    packed = coco.encode(np.asfortranarray(DISC, np.uint8))
    segmentations = [
        [[4, 6, 10, 6, 10, 12, 4, 12]],
        {"size": [24, 40], "counts": runs(DISC.T.ravel())},
        {"size": [24, 40], "counts": packed["counts"].decode()},
    ]
    names = ["x/a.png", "y/a.png", "b.png", "healthy.png", "gone.png"]
    for name in (*names[:-1], "unlisted.png"):
        save(tmp_path / "images" / name)
    document = {
        "images": [{"id": n, "file_name": name, "height": 24, "width": 40} for n, name in enumerate(names)],
        "categories": [{"id": 1, "name": "cyst"}, {"id": 2, "name": "vein"}],
        "annotations": [
            {"image_id": n, "category_id": 1 + n // 2, "segmentation": own}
            for n, own in enumerate(segmentations)
        ],
    }
    write(tmp_path / "annotations/instances_default.json", document)
    masks = found(tmp_path)
    assert masks.pop("unlisted") is None
    np.testing.assert_equal(masks, {"images-x-a": BOX, "images-y-a": DISC, "b": DISC, "healthy": BOX & False})
    assert [found(tmp_path, labels=labels)["b"].any() for labels in (["cyst"], ["vein"], [2])] == [
        False,
        True,
        True,
    ]
    list_entries(folder=tmp_path, skipped=(skipped := Skipped()))
    assert "1 pictures that are not here" in skipped.summary()
    document["annotations"][0]["segmentation"] = []
    write(tmp_path / "annotations/instances_default.json", document)
    with pytest.raises(InputError, match="a box, but no outline"):
        found(tmp_path)


def test_cvats_xml(tmp_path):
    shapes = {
        "polygon": 'points="4,6;10,6;10,12;4,12"',
        "box": 'xtl="4" ytl="6" xbr="10" ybr="12" rotation="90"',
        "mask": f'rle="{str(runs(DISC[3:18, 18:33].ravel()))[1:-1]}" left="18" top="3" width="15" height="15"',
        "ellipse": 'cx="25.5" cy="10.5" rx="7.9" ry="7.9"',
    }
    images = (
        f'<image name="{tag}s-here.png" width="40" height="24"><{tag} label="cyst" {rest}/></image>'
        for tag, rest in shapes.items()
    )
    write(tmp_path / "annotations.xml", f"<annotations><version>1.1</version>{''.join(images)}</annotations>")
    for tag in shapes:
        save(tmp_path / f"images/{tag}s-here.png")
    masks = {name.removesuffix("s-here"): mask for name, mask in found(tmp_path, labels=["cyst"]).items()}
    assert (masks.pop("ellipse") ^ DISC).sum() < 10
    np.testing.assert_equal(masks, {"polygon": BOX, "box": BOX, "mask": DISC})


def brush(mask):
    """Label Studio's bits, with every run as a repeated one of up to 2**16."""
    bits, value = f"{mask.size * 4:032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}", 0
    for length in runs(mask.ravel()):
        bits += f"111{4 * length - 1:016b}{value:08b}" * bool(length)
        value = 255 - value
    return [int(bits[start : start + 8].ljust(8, "0"), 2) for start in range(0, len(bits), 8)]


@pytest.mark.parametrize("brief", [False, True])
def test_label_studios_tasks_and_their_pictures(tmp_path, brief):
    values = {
        "a": {"polygonlabels": ["cyst"], "points": [[10, 25], [25, 25], [25, 50], [10, 50]]},
        "b": {"brushlabels": ["cyst"], "format": "rle", "rle": brush(DISC)},
        "c": {"rectanglelabels": ["cyst"], "x": 25, "y": 25, "width": 15, "height": 25, "rotation": 90},
    }
    size, tasks = {"original_width": 40, "original_height": 24}, []
    for number, (name, value) in enumerate(values.items(), 1):
        save(tmp_path / f"{name}.png")
        data = {"image": f"/data/upload/1/0a1b2c3d-{name}.png"}
        whole = {"data": data, "annotations": [{"result": [size | {"value": value}]}]}
        tasks.append(
            {"id": number} | (data | {"annotation_id": 7, "label": [value | size]} if brief else whole)
        )
    write(tmp_path / "project-1.json", tasks)
    np.testing.assert_equal(found(tmp_path), {"a": BOX, "b": DISC, "c": BOX})
    save(tmp_path / "task-1-annotation-5-by-jo@example.org-tag-small-vein-0.png", DISC)
    np.testing.assert_array_equal(found(tmp_path, labels=["small-vein"])["a"], DISC)
    np.testing.assert_array_equal(found(tmp_path, labels=["cyst"])["a"], BOX)


POLYGON = {"points": [[10, 25], [25, 25], [25, 50], [10, 50]]}
VECTOR = [
    {"id": f"p{n}", "prevPointId": f"p{n - 1}" if n else None, "x": x, "y": y, "isBezier": False}
    for n, (x, y) in enumerate(POLYGON["points"])
]


def one_task(folder, values, brief=False):
    """Each value is a result, after the id of its region."""
    save(folder / "a.png")
    data, size = {"image": "/data/upload/1/a.png"}, {"original_width": 40, "original_height": 24}
    whole = {"data": data, "annotations": [{"result": [size | {"id": n, "value": one} for n, one in values]}]}
    tags = {f"tag{number}": [size | one] for number, (_, one) in enumerate(values)}
    write(folder / "project.json", [{"id": 1} | (data | {"annotation_id": 7} | tags if brief else whole)])
    return folder


@pytest.mark.parametrize("brief", [False, True])
def test_label_studios_regions_are_read_whichever_tag_drew_them(tmp_path, brief):
    layer = np.dstack([np.zeros((*DISC.shape, 3), np.uint8), DISC * np.uint8(255)])
    bitmask = "data:image/png;base64," + base64.b64encode(cv2.imencode(".png", layer)[1]).decode()
    for geometry, expected in (
        (POLYGON, BOX),
        ({"x": 10, "y": 25, "width": 15, "height": 25, "rotation": 0}, BOX),
        ({"vertices": VECTOR, "closed": True}, BOX),
        ({"format": "rle", "rle": brush(DISC)}, DISC),
        ({"imageDataURL": bitmask}, DISC),
    ):
        np.testing.assert_array_equal(found(one_task(tmp_path, [("r", geometry)], brief))["a"], expected)
        caliper = {"x": 1, "y": 1, "width": 0.2, "keypointlabels": ["caliper"]}
        values = [("r", geometry), ("r", geometry | {"labels": ["benign", "cyst"]}), ("k", caliper)]
        for labels in None, ["cyst"]:
            np.testing.assert_array_equal(
                found(one_task(tmp_path, values, brief), labels=labels)["a"], expected
            )
    assert not found(one_task(tmp_path, [("c", {"choices": ["normal"]})], brief))["a"].any()


def test_a_copied_annotation_keeps_its_ids_and_is_joined_with_the_first(tmp_path):
    save(tmp_path / "a.png")
    annotations = [{"result": [{"id": "r", "value": value}]} for value in (POLYGON, {"rle": brush(DISC)})]
    write(tmp_path / "project.json", [{"data": {"image": "a.png"}, "annotations": annotations}])
    np.testing.assert_array_equal(found(tmp_path)["a"], BOX | DISC)


def test_what_cannot_be_filled_does_not_pass_for_no_lesion(tmp_path):
    curved = [VECTOR[0] | {"isBezier": True}, *VECTOR[1:]]
    for value, cause in (
        ({"x": 1, "y": 1, "width": 0.2, "keypointlabels": ["cyst"]}, "no outline"),
        ({"vertices": VECTOR, "closed": False, "vectorlabels": ["cyst"]}, "no outline"),
        ({"vertices": curved, "closed": True, "vectorlabels": ["cyst"]}, "curves"),
        ({"parts": [], "multipolygonlabels": ["cyst"]}, "this kind of region"),
    ):
        with pytest.raises(InputError, match=rf"project.json: 'cyst'.*{cause}"):
            found(one_task(tmp_path / "studio", [("r", value)]))

    def cvat(*shapes):
        save(tmp_path / "cvat/a.png")
        image = f'<image name="a.png" width="40" height="24">{"".join(shapes)}</image>'
        return found(write(tmp_path / "cvat/all.xml", f"<annotations>{image}</annotations>").parent)["a"]

    line = '<polyline label="cyst" points="4,6;10,6;10,12;4,12;4,6"/>'
    with pytest.raises(InputError, match=r"all.xml: 'cyst'.*no outline"):
        cvat(line)
    np.testing.assert_array_equal(cvat(line, '<box label="cyst" xtl="4" ytl="6" xbr="10" ybr="12"/>'), BOX)
    assert not cvat('<tag label="normal"/>').any()


def test_other_and_huge_documents_are_skipped_with_their_reason(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MAX_BYTES", 100)
    save(tmp_path / "a.png")
    for name, text in {"a.json": '{"EchoTime": 3}', "b.json": '{"shapes": [', "c.json": " " * 101}.items():
        write(tmp_path / name, text)
    (entry,) = list_entries(folder=tmp_path, skipped=(skipped := Skipped()))
    assert not entry.masks
    for reason, expected in zip(
        skipped.values(), ("no image or mask", "truncated", "past the limit"), strict=True
    ):
        assert expected in reason
