import numpy as np
import pytest
from skfuzzy import cmeans
from skimage.filters import threshold_multiotsu, threshold_otsu

from fuzzyseg.stages.art2 import art2
from fuzzyseg.stages.baselines import multi_otsu, otsu
from fuzzyseg.stages.fcm import fcm, pcm, starting_centres
from fuzzyseg.stages.raster import count_greys
from fuzzyseg.stages.stretch import trapezoid

RNG = np.random.default_rng(0)
IMAGE = RNG.normal(RNG.choice([40, 120, 210], (50, 60)), 9).clip(0, 255).astype(np.uint8)
HISTOGRAM = count_greys(IMAGE)


def of(*greys):
    return np.bincount(greys, minlength=256)


@pytest.mark.parametrize(("clusters", "m", "stretched"), [(4, 2.0, False), (10, 2.0, True), (3, 1.5, True)])
def test_fcm_equals_scikit_fuzzy_on_the_pixels(clusters, m, stretched):
    table = trapezoid(HISTOGRAM).table if stretched else None
    pixels = (table[IMAGE] if stretched else IMAGE).ravel().astype(float)
    distances = np.abs(pixels - starting_centres(np.unique(pixels), clusters)[:, None]).clip(1e-12)
    start = distances ** (-2 / (m - 1))
    centres, memberships, *_ = cmeans(
        pixels[None], clusters, m, error=0, maxiter=25, init=start / start.sum(0)
    )
    order = centres.ravel().argsort()
    centres, memberships = centres[order], memberships[order]
    ours = fcm(HISTOGRAM, table, clusters=clusters, m=m, tolerance=0, iterations=25)
    assert ours.centres == pytest.approx(centres.ravel(), abs=1e-6)
    assert np.allclose(ours.memberships[:, IMAGE.ravel()], memberships, atol=1e-6)
    assert np.array_equal(ours.classes[IMAGE.ravel()], memberships.argmax(0))


def test_fcm_stops_near_where_it_would_settle():
    settled = fcm(HISTOGRAM, clusters=3, tolerance=0, iterations=2000).centres
    assert fcm(HISTOGRAM, clusters=3).centres == pytest.approx(settled, abs=0.05)


def test_the_validity_index_finds_three_tissues():
    assert fcm(HISTOGRAM, clusters="auto").centres == pytest.approx([40, 120, 210], abs=1)


@pytest.mark.parametrize("quantize", [fcm, pcm, art2, multi_otsu])
@pytest.mark.parametrize("greys", [(7,), (0, 255), (10, 10, 90, 200)])
def test_few_greys_are_a_cluster_each(quantize, greys):
    found = quantize(of(*greys))
    assert found.centres == pytest.approx(sorted(set(greys)), abs=0.01)
    assert found.classes[sorted(set(greys))].tolist() == list(range(len(set(greys))))


def test_a_grey_on_a_centre_belongs_to_it_alone():
    found = fcm(of(0, 100, 200), clusters=3)
    assert found.memberships[:, 100].tolist() == [0, 1, 0]
    assert found.memberships.sum(axis=0) == pytest.approx(1)


@pytest.mark.parametrize("m", [1, 1 + 1e-9, 1.001])
def test_m_near_one_is_k_means(m):
    found = fcm(HISTOGRAM, clusters=3, m=m)
    means = [IMAGE[found.classes[IMAGE] == k].mean() for k in range(3)]
    assert found.centres == pytest.approx(means)
    assert np.isfinite(found.memberships).all()


def test_pcm_merges_centres_that_run_together():
    found = pcm(HISTOGRAM, clusters=5, tolerance=1e-6, iterations=5000)
    assert len(found.centres) < 5
    assert all(np.abs(found.centres - tissue).min() < 8 for tissue in (40, 120, 210))


def test_pcm_centres_are_a_fixed_point_of_the_textbook_update():
    found = pcm(HISTOGRAM, clusters=3, tolerance=1e-9)
    weights = found.memberships[:, IMAGE.ravel()].astype(float) ** 2
    assert weights @ IMAGE.ravel() / weights.sum(axis=1) == pytest.approx(found.centres, abs=1e-3)


def test_art2_by_hand():
    # 128 opens a cluster, 16 opens another, 136 and 20 join them, and 250 is past the vigilance of both.
    assert art2(of(16, 20, 128, 136, 136, 136, 250)).centres.tolist() == [18, 134, 250]
    assert art2(of(16, 20, 128, 136, 136, 136, 250), clusters=2).centres == pytest.approx([18, 157.2])


def test_art2_settles_on_the_means_of_its_clusters():
    found = art2(np.ones(256, int))
    assert 8 <= len(found.centres) <= 10
    assert found.centres == pytest.approx(
        [np.flatnonzero(found.classes == k).mean() for k in np.unique(found.classes)], abs=0.5
    )


def test_otsu_baselines_equal_scikit_image_on_the_pixels():
    assert np.array_equal(otsu(HISTOGRAM).classes[IMAGE], threshold_otsu(IMAGE) < IMAGE)
    classes = np.digitize(IMAGE, threshold_multiotsu(IMAGE, 3), right=True)
    assert np.array_equal(multi_otsu(HISTOGRAM, clusters=3).classes[IMAGE], classes)
