import functools
import subprocess
import sys
from importlib.resources import files

import cv2
import numpy as np
import pytest

from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.errors import InputError
from fuzzyseg.stages.learned.views import resample
from fuzzyseg.stages.locate import locate, open_locator
from fuzzyseg.training.example import Example
from fuzzyseg.training.locator import SIDE, USUAL_THRESHOLD, augment, train
from fuzzyseg.training.locator.brain import BrainViews
from fuzzyseg.training.locator.grafts import Grafts
from fuzzyseg.training.locator.ultrasound import UltrasoundViews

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


def test_the_exported_graph_computes_what_torch_does(torch):
    from fuzzyseg.training.locator.export import read_network

    view = resample(examples("wrist", 1)[0].image, SIDE)
    with torch.no_grad():
        expected = read_network(CYST).eval()(torch.tensor(view)[None, None].float())[0, 0].numpy()
    assert open_locator(CYST).logits(view) == pytest.approx(expected, abs=0.01)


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


def test_training_lowers_the_loss(torch):
    from fuzzyseg.training.locator.loop import fit, lesion_loss
    from fuzzyseg.training.locator.network import Network

    view = augment.Scan(*(resample(layer, 64) for layer in scans("wrist", 1)[0]))
    pairs = torch.tensor(np.array([view, view])).float()
    torch.manual_seed(0)
    network = Network()

    def loss():
        return lesion_loss(network.train()(pairs[:, :1]), pairs[:, 1:] / 255).item()

    before = loss()
    fit(network, lambda: view, steps=20, batch=2, rate=0.01)
    assert loss() < before / 2
