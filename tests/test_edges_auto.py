"""The learned edge detector and its training."""

import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest
from workbench import nearness

from fuzzyseg.data.phantoms.scenes import edge_scene
from fuzzyseg.errors import InputError
from fuzzyseg.evaluation.edge_metrics import edge_scores
from fuzzyseg.stages.edges.auto import FORMAT, LARGE, edge_ridges, gnf_auto, ridge_tracer
from fuzzyseg.stages.edges.classical import ratio
from fuzzyseg.stages.learned.onnx_model import open_session
from fuzzyseg.stages.speckle import add_speckle
from fuzzyseg.training.edge_network import train
from fuzzyseg.training.edge_practice import SIZE, practice_scene, ridge
from fuzzyseg.training.example import Example

SHIPPED = str(files("fuzzyseg") / "models" / "edges.onnx")


@pytest.mark.parametrize(
    ("speckle", "variance", "tuned"),
    [
        ("none", 0.1, {"radius": 4, "threshold": 0.11, "sigma": 1.3, "offset": 160, "hysteresis": 0.72}),
        ("correlated", 0, {"radius": 9, "threshold": 0.26, "sigma": 1.7, "offset": 22, "hysteresis": 0.65}),
    ],
)
def test_it_halves_the_error_of_the_ratio_detector_tuned_for_the_noise(speckle, variance, tuned):
    errors = []
    for index in range(16):
        image, truth = edge_scene(np.random.default_rng([3000, index]), speckle)
        image = add_speckle(image, variance, 0)
        found = gnf_auto(image, model=SHIPPED).mask, ratio(image, **tuned)
        errors.append([1 - edge_scores(edges, truth)["f"] for edges in found])
    learned, classical = np.mean(errors, axis=0)
    assert learned <= classical / 2


def test_tracing_a_perfect_ridge_gives_the_truth_without_spurs():
    _, truth = edge_scene(np.random.default_rng(0))
    scores = nearness(ridge_tracer(ridge(truth) / np.float32(255), 0.5)(0.35), truth, 1)
    assert scores["precision"] > 0.995
    assert scores["recall"] > 0.99


def test_a_large_image_keeps_its_fine_detail():
    image, truth = (np.pad(part, (0, 345), "symmetric") for part in edge_scene(np.random.default_rng(5)))
    assert image.size > LARGE
    assert edge_scores(gnf_auto(add_speckle(image, 0.1, 0), model=SHIPPED).mask, truth)["f"] > 0.97


def test_steps_of_one_grey_level_near_black_are_no_edges():
    ramp = np.tile(np.arange(128, dtype=np.uint8) // 32, (96, 1))
    assert not gnf_auto(add_speckle(ramp, 0.1, 0), model=SHIPPED).mask.any()


def test_practice_scenes_are_seeded_and_varied():
    scenes = [practice_scene(np.random.default_rng(seed)) for seed in range(40)]
    assert all(layer.shape == (SIZE, SIZE) and layer.dtype == np.uint8 for pair in scenes for layer in pair)
    assert np.array_equal(scenes[3], practice_scene(np.random.default_rng(3)))
    roughness = [np.abs(np.diff(image.astype(int))).mean() for image, _ in scenes]
    assert min(roughness) < 2 and max(roughness) > 20


@pytest.mark.parametrize("name", ["missing.onnx", "text.onnx"])
def test_a_wrong_model_is_refused_by_name(tmp_path, name):
    (tmp_path / "text.onnx").write_text("{}")
    with pytest.raises(InputError, match=name):
        gnf_auto(np.zeros((5, 5), np.uint8), model=str(tmp_path / name))


def test_a_model_of_another_format_is_refused():
    with pytest.raises(InputError, match=FORMAT):
        open_session(SHIPPED, "another")


def test_examples_without_edges_are_refused(tmp_path):
    with pytest.raises(InputError, match="mask with an edge"):
        train([Example(np.zeros((9, 9), np.uint8), None, "")], tmp_path / "model.onnx")


def test_the_trainer_is_imported_without_torch():
    code = "import sys, fuzzyseg.training.edge_network; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_training_learns_a_users_outline_and_remembers_the_image(tmp_path):
    pytest.importorskip("torch")
    region = np.hypot(*(np.indices((90, 200)) - 45)) < 30
    image = np.where(region, 40, 160).astype(np.uint8)
    out = tmp_path / "model.onnx"
    train([Example(image, region, "")], out, scenes=8, own_share=0.8, steps=60, batch=2)
    ridges = edge_ridges(image, str(out))
    assert ridges[40:50, 74:76].mean() > 3 * ridges[:, 120:].mean()
    assert gnf_auto(add_speckle(image, 0.1, 0), None, image, model=str(out)).seen
    assert not gnf_auto(image, model=SHIPPED).seen
