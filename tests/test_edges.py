"""What every edge detector promises, the classical ones against references, and the scenes and scores."""

import math
from functools import partial
from importlib.resources import files

import numpy as np
import pytest
from scipy import ndimage, optimize, spatial
from skimage import feature, segmentation
from workbench import nearness

from fuzzyseg.data.phantoms.scenes import edge_scene
from fuzzyseg.data.phantoms.ultrasound import correlated_speckle
from fuzzyseg.evaluation.edge_metrics import edge_scores
from fuzzyseg.stages.edges.auto import gnf_auto
from fuzzyseg.stages.edges.classical import canny, half_window_sums, ratio, sobel, zero_crossing
from fuzzyseg.stages.edges.common import RIM, outline, without_corners
from fuzzyseg.stages.edges.gnf import gnf
from fuzzyseg.stages.speckle import add_speckle

MODELS = files("fuzzyseg") / "models"
DETECTORS = {
    "sobel": sobel,
    "zero-crossing": zero_crossing,
    "canny": canny,
    "ratio": ratio,
    "gnf": partial(gnf, model=str(MODELS / "gnf.json")),
    "auto": lambda *fields, **settings: gnf_auto(*fields, model=str(MODELS / "edges.onnx"), **settings).mask,
}
every_detector = pytest.mark.parametrize("detect", DETECTORS.values(), ids=DETECTORS)


def disc(radius, shape=(121, 139)):
    rows, columns = np.indices(shape)
    return np.hypot(rows - 60, columns - 70) < radius


def greys(region, inside, outside):
    return np.where(region, inside, outside).astype(np.uint8)


@every_detector
def test_a_disc_gives_a_thin_ring(detect):
    image = greys(disc(40), 190, 50)
    image.flags.writeable = False
    edges = detect(image)
    assert edges.dtype == bool
    assert nearness(edges, outline(disc(40)))["f"] > 0.95
    assert not ndimage.binary_erosion(edges, np.ones((2, 2))).any()
    assert edges.sum() < 1.15 * outline(disc(40)).sum()
    assert np.array_equal(detect(np.asfortranarray(image)), edges)


@every_detector
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (2, 2), (70, 90)])
def test_flat_and_tiny_images(detect, shape):
    for grey in 0, 90, 255:
        edges = detect(np.full(shape, grey, np.uint8))
        assert edges.shape == shape
        assert not edges.any()
    noise = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert detect(noise, density=0.05).shape == shape
    assert not detect(noise, np.zeros(shape, bool), density=0.05).any()


@every_detector
def test_no_density_conjures_edges_from_a_flat_image(detect):
    assert not detect(np.full((70, 90), 90, np.uint8), density=0.05).any()


@every_detector
def test_the_rim_of_the_area_is_no_edge(detect):
    area = disc(56)
    scan = greys(disc(24), 50, 190)
    edges = detect(scan * area, area)
    assert nearness(edges, outline(disc(24)))["precision"] > 0.97
    assert nearness(edges, outline(disc(24)))["recall"] > 0.9
    assert not detect(add_speckle(scan, 0.1, 0) * area, area, density=0.05)[~disc(56 - RIM)].any()


@every_detector
def test_density_is_a_share_of_the_area(detect):
    image, _ = edge_scene(np.random.default_rng(1), "correlated")
    area = np.zeros(image.shape, bool)
    area[40:, 30:] = True
    for density in 0.01, 0.04:
        assert detect(image, area, density=density).sum() / area.sum() == pytest.approx(density, rel=0.1)


def test_canny_agrees_with_scikit_image():
    image = add_speckle(edge_scene(np.random.default_rng(2))[0], 0.1, 0)
    # scikit-image thresholds the bare Sobel response, which is 8 times the slope.
    high = 30 * 8 / math.sqrt(2 * math.pi * 3**2 + 4)
    expected = feature.canny(image.astype(float), 3, high / 2, high, mode="mirror")
    assert nearness(canny(image, sigma=3, threshold=30, hysteresis=0.5), expected, 1)["f"] > 0.97


@pytest.mark.parametrize("detect", [sobel, zero_crossing])
@pytest.mark.parametrize("sigma", [0, 1, 4])
def test_the_threshold_is_the_height_of_a_step(detect, sigma):
    image = greys(np.indices((40, 60))[1] >= 30, 140, 100)
    assert detect(image, sigma=sigma, threshold=34).sum(axis=1).tolist() == [1] * 40
    assert not detect(image, sigma=sigma, threshold=46).any()


@pytest.mark.parametrize("radius", [1, 3, 6])
def test_half_windows_agree_with_plain_correlation(radius):
    image = np.random.default_rng(3).integers(256, size=(23, 31), dtype=np.uint8)
    rows, columns = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    sides = columns, columns - rows, columns + rows, rows
    for halves, side in zip(half_window_sums(np.pad(image, radius, "symmetric"), radius), sides, strict=True):
        for half, window in zip(halves, (side < 0, side > 0), strict=True):
            assert np.array_equal(half, ndimage.correlate(image.astype(int), window.astype(int)))


def test_the_ratio_detector_ignores_gain():
    dim = greys(disc(40), 30, 20)
    settings = {"sigma": 0, "offset": 1e-3}
    assert ratio(dim, threshold=0.3, **settings).any()
    assert not ratio(8 * dim, threshold=0.36, **settings).any()


def test_dropping_corners_keeps_lines_connected():
    edges = np.random.default_rng(4).random((60, 60)) < 0.4
    thinned = without_corners(edges)
    assert thinned.sum() < edges.sum()
    assert ndimage.label(thinned, np.ones((3, 3)))[1] == ndimage.label(edges, np.ones((3, 3)))[1]


@pytest.mark.parametrize("tolerance", [0, 1, 2, 3.5])
def test_scores_agree_with_scipy(tolerance):
    found, truth = np.random.default_rng(5).random((2, 50, 70)) < [[[0.03]], [[0.05]]]
    distances = spatial.distance.cdist(np.argwhere(found), np.argwhere(truth))
    matches = (distances <= tolerance)[optimize.linear_sum_assignment(distances > tolerance)].sum()
    precision, recall = matches / found.sum(), matches / truth.sum()
    assert edge_scores(found, truth, tolerance) == pytest.approx(
        {
            "fom": np.sum(1 / (1 + distances.min(1) ** 2 / 9)) / max(distances.shape),
            "precision": precision,
            "recall": recall,
            "f": 2 / (1 / precision + 1 / recall),
        }
    )


def test_scores_of_empty_maps():
    some, none = np.eye(5, dtype=bool), np.zeros((5, 5), bool)
    np.testing.assert_equal(edge_scores(none, some), {"fom": 0, "precision": np.nan, "recall": 0, "f": 0})
    np.testing.assert_equal(edge_scores(some, none), {"fom": 0, "precision": 0, "recall": np.nan, "f": 0})
    assert np.isnan(list(edge_scores(none, none).values())).all()


def test_outline_agrees_with_scikit_image():
    region = disc(65)
    assert np.array_equal(outline(region), segmentation.find_boundaries(region, mode="inner"))


def test_added_speckle_is_uniform_multiplicative_and_seeded():
    image = np.full((200, 200), 100, np.uint8)
    noisy = add_speckle(image, 0.1, 7)
    assert noisy.mean() == pytest.approx(100, abs=0.5)
    assert (noisy / 100).var() == pytest.approx(0.1, rel=0.02)
    assert (noisy.min(), noisy.max()) == (45, 155)
    assert np.array_equal(noisy, add_speckle(np.asfortranarray(image), 0.1, 7))
    assert not np.array_equal(noisy, add_speckle(image, 0.1, 8))
    assert abs(np.corrcoef(noisy.ravel(), add_speckle(image + 1, 0.1, 7).ravel())[0, 1]) < 0.05
    assert np.array_equal(add_speckle(noisy, 0, 7), noisy)


def test_correlated_speckle_follows_rayleigh_and_the_pulse():
    speckle = correlated_speckle((400, 500), np.random.default_rng(6), 1, 3)
    assert speckle.mean() == pytest.approx(1)
    assert speckle.var() == pytest.approx(4 / np.pi - 1, rel=0.05)
    for axis, sigma in enumerate((1, 3)):
        intensities = speckle.ravel() ** 2, np.roll(speckle, 2, axis).ravel() ** 2
        assert np.corrcoef(*intensities)[0, 1] == pytest.approx(np.exp(-2 / sigma**2), abs=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_a_scene_has_the_edges_that_its_truth_says(seed):
    image, truth = edge_scene(np.random.default_rng(seed))
    assert nearness(feature.canny(image, 0.5, 20, 25), truth)["f"] > 0.99
    assert np.array_equal(edge_scene(np.random.default_rng(seed), "correlated")[1], truth)
