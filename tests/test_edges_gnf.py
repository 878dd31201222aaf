"""The genetic-neuro-fuzzy detector, against a plain reading of the paper."""

import json
from importlib.resources import files

import numpy as np
import pytest
from scipy import ndimage

from fuzzyseg.data.phantoms.scenes import edge_scene
from fuzzyseg.errors import InputError
from fuzzyseg.evaluation.edge_metrics import edge_scores
from fuzzyseg.stages.edges.classical import sobel, zero_crossing
from fuzzyseg.stages.edges.gnf import fuzzy_windows, gnf
from fuzzyseg.stages.edges.thinning import DELETE, RING, RULES, thin_edges
from fuzzyseg.stages.speckle import add_speckle
from fuzzyseg.training.example import Example
from fuzzyseg.training.gnf import evolve, rotated, train

SHIPPED = files("fuzzyseg") / "models" / "gnf.json"


def speckled_scene(seed):
    image, truth = edge_scene(np.random.default_rng(seed))
    return add_speckle(image, 0.1, 0), truth


def windows(image):
    views = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, "edge"), (3, 3))
    return views.reshape(-1, 9).astype(float)


def plain_fuzzy_means(window):
    mean = window.mean()
    # A quarter of the mean, taken up to the next ninth of a grey level.
    slope = (window.sum() // 4 + 1) / 9
    bright = np.interp(window, [mean - slope, mean + slope], [0, 1])
    return (
        np.average(window, weights=(1 - bright) * (window <= mean)),
        np.average(window, weights=bright * (window >= mean)),
    )


def plain_recognition(window, low, high, model):
    _, *weights = min(model["subnetworks"], key=lambda genes: abs(genes[0] - (low + high) / 2))
    neurons = np.reshape(weights, (2, 2))
    winner = min(neurons, key=lambda neuron: np.sum((neuron - (low, high)) ** 2))
    pattern = sum(2**bit for bit in range(9) if window[bit] >= winner.mean())
    return high - low >= np.ptp(neurons, axis=1).min() and pattern in model["patterns"]


def test_fuzzy_means_agree_with_the_plain_version():
    image = np.random.default_rng(0).integers(256, size=(30, 41), dtype=np.uint8)
    image[:10] //= 16
    image[:5, :5], image[-5:, -5:] = 0, 255
    expected = np.array([plain_fuzzy_means(window) for window in windows(image)]).T
    assert np.abs(np.reshape(fuzzy_windows(image), (2, -1)) - expected).max() <= 0.5001


def test_recognition_agrees_with_the_plain_version():
    image = speckled_scene(1)[0][::3, ::4]
    model = json.loads(SHIPPED.read_text())
    lows, highs = np.reshape(fuzzy_windows(image), (2, -1)).tolist()
    expected = [plain_recognition(*each, model) for each in zip(windows(image), lows, highs, strict=True)]
    assert sum(expected) > 50
    assert gnf(image, model=str(SHIPPED), thin=False).ravel().tolist() == expected


def test_it_beats_the_bare_operators_under_speckle_as_the_paper_says():
    scenes = [speckled_scene(seed) for seed in range(6)]

    def mean_f(detect, **settings):
        return np.mean([edge_scores(detect(image, **settings), truth)["f"] for image, truth in scenes])

    bare = [mean_f(detect, sigma=0, threshold=t) for detect in (sobel, zero_crossing) for t in (60, 90, 120)]
    assert mean_f(gnf, model=str(SHIPPED)) > max(bare)


def drawn(picture):
    """`#` is an edge of response 9; a digit is the response of a pixel that is no edge."""
    cells = np.array([list(row) for row in picture.split()])
    return cells == "#", np.strings.replace(np.strings.replace(cells, "#", "9"), ".", "0").astype(np.uint8)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param("... .#. ...", "... ... ...", id="a lone point goes"),
        pytest.param("##11111", "#####..", id="a line grows by three at most"),
        pytest.param("##4. ..8.", "###. ....", id="straight ahead counts double"),
        pytest.param("##4. ..9.", "##.. ..#.", id="a much stronger response turns the line"),
        pytest.param("..#.. ##7##", "..... #####", id="a point moves into line"),
        pytest.param("..#.. ##6##", "..#.. ##.##", id="but not onto a weak response"),
        pytest.param("### ..# ..#", "##. ..# ..#", id="a redundant corner goes"),
        pytest.param("#...# .#.#. ..#.. ..#..", "#...# .#.#. ..#.. ..#..", id="a junction stays"),
    ],
)
def test_thinning_rules(before, after):
    assert np.array_equal(thin_edges(*drawn(before)), drawn(after)[0])


def test_a_point_with_many_neighbours_goes_if_they_stay_connected():
    for code in (code for code in range(256) if code.bit_count() > 2):
        window = np.zeros((3, 3), bool)
        for bit, (row, column) in enumerate(RING):
            window[row + 1, column + 1] = code >> bit & 1
        assert (RULES[code] == DELETE) == (ndimage.label(window, np.ones((3, 3)))[1] == 1)


def test_two_turns_of_a_pattern_make_a_right_angle():
    patterns = np.arange(512)
    bits = (patterns[:, None] >> np.arange(9) & 1).reshape(-1, 3, 3)
    assert np.array_equal(
        rotated(rotated(patterns)), np.rot90(bits, -1, (1, 2)).reshape(-1, 9) @ 2 ** np.arange(9)
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_genetic_algorithm_finds_the_prototypes(seed):
    rng = np.random.default_rng(seed)
    prototypes = np.array([[40, 60], [20, 80], [170, 210], [140, 240]])
    queens = evolve(np.repeat(prototypes, 200, axis=0) + rng.integers(-3, 4, (800, 2)), 2, 20, rng)
    assert queens[:, 0] == pytest.approx([50, 190], abs=2)
    neurons = queens[:, 1:].reshape(-1, 2)
    assert np.abs(neurons[:, None] - prototypes).max(axis=2).min(axis=0).max() <= 4


def test_training_is_seeded_and_learns_a_selective_rotated_edge_set(tmp_path):
    examples = [Example(speckled_scene(seed)[0], None, "") for seed in range(2)]
    texts = []
    for seed in 1, 0, 0:
        train(examples, tmp_path / "model.json", seed=seed, subnetworks=4, generations=3)
        texts.append((tmp_path / "model.json").read_text())
    assert texts[0] != texts[1] == texts[2]
    model = json.loads(texts[-1])
    assert np.shape(model["subnetworks"]) == (4, 5)
    assert 8 <= len(model["patterns"]) < 256
    assert sorted(rotated(np.array(model["patterns"]))) == model["patterns"]
    assert gnf(examples[0].image, model=str(tmp_path / "model.json")).any()


@pytest.mark.parametrize("examples", [[], [Example(np.full((9, 9), 7, np.uint8), None, "")]])
def test_training_without_edges_is_refused(tmp_path, examples):
    with pytest.raises(InputError, match="cannot train"):
        train(examples, tmp_path / "model.json")


@pytest.mark.parametrize(
    "change", [{"format": 2}, {"subnetworks": []}, {"subnetworks": [[1, 2]]}, {"subnetworks": [[300] * 5]}]
)
def test_a_wrong_model_is_refused_by_name(tmp_path, change):
    (tmp_path / "odd.json").write_text(json.dumps(json.loads(SHIPPED.read_text()) | change))
    with pytest.raises(InputError, match=r"odd\.json"):
        gnf(np.zeros((5, 5), np.uint8), model=str(tmp_path / "odd.json"))
