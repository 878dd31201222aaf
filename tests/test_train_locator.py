import functools
import subprocess
import sys
from importlib.resources import files

import cv2
import numpy as np
import pytest
from scipy.special import expit

import fuzzyseg
from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.errors import InputError
from fuzzyseg.stages.learned.hints import Hints
from fuzzyseg.stages.learned.kinds import KINDS, kind_of_scan
from fuzzyseg.stages.learned.views import content_box, crop, resample
from fuzzyseg.stages.locate import locate, open_locator
from fuzzyseg.training import kinds
from fuzzyseg.training.example import Example, Place
from fuzzyseg.training.locator import USUAL_THRESHOLD, augment, train
from fuzzyseg.training.locator.augment import SIDE
from fuzzyseg.training.locator.brain import BrainViews
from fuzzyseg.training.locator.clicks import Clicker, Lesson
from fuzzyseg.training.locator.grafts import Grafts
from fuzzyseg.training.locator.heads import Heads, implant, split_off_heads
from fuzzyseg.training.locator.ultrasound import UltrasoundViews
from fuzzyseg.training.locator.validation import Answer, fit_threshold

CYST = str(files("fuzzyseg") / "models" / "cyst.onnx")


@functools.cache
def examples(kind, count):
    pictures = [phantom(kind, number) for number in range(count)]
    return [
        Example(
            cv2.normalize(picture.image, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U), picture.mask, str(number)
        )
        for number, picture in enumerate(pictures)
    ]


def scans(kind, count):
    return [augment.prepare(example.image, example.reference, SIDE) for example in examples(kind, count)]


@pytest.fixture(scope="module")
def torch():
    pytest.importorskip("onnx")
    return pytest.importorskip("torch")


def test_importing_the_trainer_leaves_torch_alone():
    code = "import sys, fuzzyseg.training.locator; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("name", ["cyst.onnx", "brain.onnx"])
def test_new_models_start_from_the_shipped_thresholds(name):
    shipped = open_locator(str(files("fuzzyseg") / "models" / name))
    assert USUAL_THRESHOLD[shipped.facts["anatomy"]] == shipped.threshold


def test_without_the_extra_it_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"torch.*\[train\]"):
        train(examples("wrist", 1), tmp_path / "model.onnx", anatomy="ultrasound")


def test_cases_without_a_lesion_are_not_enough(tmp_path):
    image = examples("wrist", 1)[0].image
    cases = [Example(image, None, "a"), Example(image, np.zeros(image.shape, bool), "b")]
    with pytest.raises(InputError, match="none of the 2 cases"):
        train(cases, tmp_path / "model.onnx", anatomy="ultrasound")


@pytest.mark.parametrize(
    ("kind", "views", "sign"), [("wrist", UltrasoundViews, -1), ("brain", BrainViews, 1)]
)
def test_masks_follow_their_lesions_through_augmentation(kind, views, sign):
    draw = views(scans(kind, 4)[::3], np.random.default_rng(0))
    drawn = [draw() for _ in range(150)]
    assert {(layer.shape, layer.dtype.name) for view in drawn for layer in view} == {((SIDE, SIDE), "uint8")}
    lesions = [(image, mask > 127) for image, mask in drawn if (mask > 127).any()]
    assert 0.5 < len(lesions) / len(drawn) < 0.95
    # These cysts are darker, and these tumours brighter, than what lies just around them.
    steps = [
        image[mask].mean() - image[cv2.dilate(mask.view(np.uint8), None, iterations=4) > mask].mean()
        for image, mask in lesions
    ]
    assert np.mean(sign * np.array(steps) > 0) > 0.85


def test_a_graft_removes_the_tumour_or_moves_it():
    grafts = Grafts(scans("brain", 4))
    (image, mask), match = grafts.scans[0], grafts.matches[0][0]
    tumour = mask > 127
    healed, moved = grafts.heal(0, match), grafts.move(0, match)
    assert not healed.mask.any()
    assert healed.image[tumour].mean() == pytest.approx(image[:, ::-1][tumour].mean(), rel=0.2)
    assert np.array_equal(moved.mask, mask)
    assert moved.image[tumour].mean() > 1.5 * healed.image[tumour].mean()


@pytest.mark.parametrize("network", [0, 1])
def test_the_exported_graph_computes_what_torch_does(torch, network):
    from fuzzyseg.training.locator.export import read_networks

    view, hints = resample(examples("wrist", 1)[0].image, SIDE), Hints([(0.5, 0.3)], [(0.2, 0.8)])
    with torch.no_grad():
        inputs = torch.tensor(view)[None, None].float(), torch.tensor(hints.maps(SIDE))[None]
        expected = read_networks(CYST, SIDE)[network].eval()(*inputs)[0, 0].numpy()
    # The transformer's activations are rounded to bytes.
    assert np.abs(open_locator(CYST).logits(view, hints, network) - expected).mean() < (0.001, 0.3)[network]


def test_fine_tuning_is_seeded_and_keeps_every_fingerprint(torch, tmp_path):
    *labelled, last = examples("wrist", 3)
    cases = [*labelled, last._replace(reference=None)]
    models = [tmp_path / "first.onnx", tmp_path / "second.onnx"]
    for model in models:
        train(cases, model, anatomy="ultrasound", start=CYST, steps=2, batch=4, seed=5)
    assert models[0].read_bytes() == models[1].read_bytes()
    assert len(open_locator(models[0]).fingerprints) == len(open_locator(CYST).fingerprints) + 2
    results = [locate(case.image, model=str(models[0])) for case in cases]
    assert [(result.found, result.seen) for result in results] == [(True, True), (True, True), (True, False)]


def test_adapting_gives_a_before_and_after_on_other_patients(torch, tmp_path, monkeypatch):
    from fuzzyseg.training import locator

    monkeypatch.setattr(locator, "_STEPS", (2, 2))
    cases = [
        one._replace(patient=str(n // 2), proposed_by="cyst" * (n == 0))
        for n, one in enumerate(examples("wrist", 4))
    ]
    splits = []

    def spread(function, tasks):
        splits.extend([sorted({one.patient for one in part}) for part in task[:2]] for task in tasks)
        return map(function, tasks)

    train(cases, tmp_path / "m.onnx", spread, anatomy="ultrasound", start=CYST, batch=2)
    assert splits == [[["0", "1"], []], [["1"], ["0"]], [["0"], ["1"]]]
    before = np.mean([fuzzyseg.score(fuzzyseg.segment(one.image), one.reference)["dice"] for one in cases])
    said = open_locator(tmp_path / "m.onnx").facts["validation"]
    assert float(said.split()[1]) == pytest.approx(before, abs=0.01) and "1 began as proposals" in said


def test_the_threshold_parts_lesions_from_clear_pictures():
    ill = [Answer(confidence, 1.0) for confidence in (0.8, 0.85, 0.9)]
    assert fit_threshold([*ill, Answer(0.3, 1.0)], 0.45) == 0.3
    assert fit_threshold(ill + [Answer(0.605, None)] * 5, 0.45) == pytest.approx(0.61)


def test_a_partner_is_trained_and_asked_too(torch, tmp_path):
    train(
        examples("wrist", 2),
        tmp_path / "m.onnx",
        anatomy="ultrasound",
        start=CYST,
        steps=1,
        batch=2,
        partner_steps=1,
    )
    image, locator = examples("wrist", 1)[0].image, open_locator(tmp_path / "m.onnx")
    view = resample(crop(image, content_box(image)), SIDE)
    both = [locator.logits(view), locator.logits(view[:, ::-1], network=1)[:, ::-1]]
    assert locate(image, model=str(tmp_path / "m.onnx"), close_up=False).confidence == pytest.approx(
        expit(np.array(both) / 3).mean(axis=0).max(), abs=0.01
    )


def test_training_lowers_the_loss(torch):
    from fuzzyseg.training.locator.loop import fit, lesion_loss
    from fuzzyseg.training.locator.network import Network

    view = augment.Scan(*(resample(layer, 64) for layer in scans("wrist", 1)[0]))
    pairs = torch.tensor(np.array([view, view])).float()
    torch.manual_seed(0)
    network = Network()

    def loss():
        return lesion_loss(
            network.train()(pairs[:, :1], torch.zeros(2, 3, 16, 16)), pairs[:, 1:] / 255
        ).item()

    before = loss()
    fit(network, Clicker(lambda hinted: view, np.random.default_rng(0), 2, 0.2), steps=20, rate=0.01)
    assert loss() < before / 2


def test_a_correction_shows_the_view_again_with_a_click_in_its_error():
    view = augment.Scan(*(resample(layer, 64) for layer in scans("wrist", 1)[0]))
    clicker = Clicker(lambda hinted: view, np.random.default_rng(0), 20, 0.2)
    clicker.next_batch()
    for logit, side, inside in (-5, "inside", True), (5, "outside", False):
        clicker.lessons = [Lesson(view, Hints(box=(0, 0, 1, 1)))] * 20
        _, maps = clicker.next_batch(np.full((20, 1, 32, 32), logit, np.float32))
        ((x, y),) = getattr(clicker.lessons[-1].hints, side)
        assert (view.mask[int(64 * y), int(64 * x)] > 127) == inside
        assert np.unravel_index(maps[-1, int(not inside)].argmax(), (16, 16)) == (int(16 * y), int(16 * x))


def healthy_head():
    """A ball of brain in a scalp, on a neck."""
    z, y, x = np.ogrid[-20:30, -24:24, -24:24]
    radius = np.sqrt(z**2 + y**2 + x**2)
    volume = np.select(
        [radius < 15, radius < 17, radius < 19, (z > 15) & (y**2 + x**2 < 80)], [100, 10, 220, 95]
    )
    places = (Place("a", number, "IPL", (4, 4, 4)) for number in range(len(volume)))
    return [
        Example(image.astype(np.uint8), image < 0, "p", place)
        for image, place in zip(volume, places, strict=True)
    ], radius < 15


def test_a_healthy_volume_becomes_a_head_that_tumours_are_put_into():
    slices, brain = healthy_head()
    rest, (head,) = split_off_heads([*slices[::-1], *examples("brain", 1)])
    assert len(rest) == 1 and head.grey == 101
    assert head.brain[brain].all() and head.greys[head.brain].max() == 100  # all the brain, and no scalp
    rng = np.random.default_rng(0)
    cut = Heads([head], rng, 2 * SIDE).cut(through_brain=True)
    image, mask = implant(rng, cut, scans("brain", 1)[0], 80)
    assert mask.any() and not mask[cv2.dilate(cut.brain, None, iterations=3) == 0].any()
    assert image[mask > 200].mean() > 1.2 * image[(cut.brain > 200) & (mask == 0)].mean()


def test_the_first_format_still_runs_and_is_fine_tuned(torch, tmp_path):
    """That format had no hints and no layers for them."""
    import onnx

    from fuzzyseg.training.locator.export import read_networks, write_model

    alone = tmp_path / "alone.onnx"
    write_model(read_networks(CYST, SIDE)[:1], SIDE, alone, {"threshold": "0.5", "fingerprints": ""})
    model = onnx.load(alone)
    hinted = {"hints", "hinting.0.weight", "hinting.2.weight"}
    for node in list(model.graph.node):
        if node.op_type == "Add" and node.input[1] in hinted:
            node.op_type, node.input[:] = "Identity", node.input[:1]
        elif hinted.intersection(node.input):
            hinted.update(node.output)
            model.graph.node.remove(node)
    for items in (model.graph.initializer, model.graph.input):
        for item in [item for item in items if item.name in hinted]:
            items.remove(item)
    onnx.helper.set_model_props(
        model, {"format": "fuzzyseg-locator-1", "threshold": "0.5", "fingerprints": ""}
    )
    onnx.save(model, first := str(tmp_path / "first.onnx"))
    image = examples("wrist", 1)[0].image
    assert locate(image, model=first).lesion_map == pytest.approx(
        locate(image, model=str(alone)).lesion_map, abs=1e-4
    )
    assert locate(image, (100, 100), model=first).confidence > 0
    train(examples("wrist", 2), tmp_path / "next.onnx", anatomy="ultrasound", start=first, steps=1, batch=2)
    assert "made_for" not in open_locator(tmp_path / "next.onnx").facts


def test_the_kinds_are_learnt_and_written(torch, tmp_path, monkeypatch):
    from fuzzyseg.training.kinds import classifier, pictures

    monkeypatch.setattr(classifier, "pretrained", lambda network: network)
    monkeypatch.setattr(pictures, "_phantoms", lambda kind: scans(kind, 1))
    cases = [examples("wrist", 1)[0]._replace(dataset="us"), *examples("brain", 1), *healthy_head()[0]]
    kinds.train(cases, tmp_path / "kinds.onnx", ultrasound=["us"], views=32)
    chances = kind_of_scan(str(tmp_path / "kinds.onnx"), [cases[0].image])
    assert list(chances) == list(KINDS) and sum(chances.values()) == pytest.approx(1)
    with pytest.raises(InputError, match="it needs ultrasound"):
        kinds.train(cases, tmp_path / "kinds.onnx", ultrasound=[])
