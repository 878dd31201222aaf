import numpy as np
import pytest
from scipy import ndimage
from skimage import segmentation

from fuzzyseg.evaluation.metrics import overlap
from fuzzyseg.stages.baselines import chan_vese
from fuzzyseg.stages.level_set import EPSILON, TINY, edge_map, evolve, level_set
from fuzzyseg.stages.raster import depth_inside, largest_region, window_around

ROWS, COLUMNS = np.ogrid[:160, :200]
RADIUS = np.hypot(ROWS - 70, COLUMNS - 90)


def gradient(values):
    padded = np.pad(values, 1, "edge")
    return (padded[1:-1, 2:] - padded[1:-1, :-2]) / 2, (padded[2:, 1:-1] - padded[:-2, 1:-1]) / 2


def dense(phi, g, nu, mu, lam, tau, steps):
    """The equation, on every pixel, in double precision."""
    gx, gy = gradient(g)
    for _ in range(steps):
        dx, dy = gradient(phi)
        norm = np.sqrt(dx**2 + dy**2 + TINY)
        nx, ny = dx / norm, dy / norm
        curvature = gradient(nx)[0] + gradient(ny)[1]
        dirac = np.where(np.abs(phi) <= EPSILON, (1 + np.cos(np.pi * phi / EPSILON)) / (2 * EPSILON), 0)
        laplacian = ndimage.laplace(phi, mode="nearest")
        phi = phi + tau * (
            mu * (laplacian - curvature) + lam * dirac * (gx * nx + gy * ny + g * curvature) + nu * g * dirac
        )
    return phi


def lesion(contrast, noise=0.0):
    greys = 100 + contrast * (RADIUS < 30) + np.random.default_rng(0).normal(0, noise, RADIUS.shape)
    return greys.round().astype(np.uint8)


def test_the_edge_map_is_the_formula():
    image = lesion(80, 5)
    dx, dy = gradient(ndimage.gaussian_filter(image.astype(float), 1.5, mode="mirror"))
    assert np.allclose(edge_map(image, 1.5), 1 / (1 + dx**2 + dy**2), atol=1e-3)


def test_each_term_matches_the_dense_equation_up_to_the_border():
    rng = np.random.default_rng(1)
    phi, g, nu = rng.uniform(-1.4, 3, (3, 30, 40))
    weights = {"mu": 0.1, "lam": 0.3, "tau": 1.0, "steps": 2}
    assert np.allclose(evolve(phi, g, nu, **weights), dense(phi, g, nu, **weights), atol=2e-3)


@pytest.mark.parametrize(("start", "contrast", "noise"), [(20, 80, 4), (40, 80, 4), (12, 6, 0)])
def test_110_steps_end_where_the_dense_equation_does(start, contrast, noise):
    phi, g = 4 * EPSILON * ((start > RADIUS) - 0.5), edge_map(lesion(contrast, noise), 1.5).astype(float)
    nu, mu = np.where(RADIUS < 30, 0.9, -0.9), 2 / start
    weights = {"mu": mu, "lam": 0.1 / mu, "tau": 0.2 / mu, "steps": 110}
    assert overlap(evolve(phi, g, nu, **weights) > 0, dense(phi, g, nu, **weights) > 0)["dice"] > 0.99


@pytest.mark.parametrize("start", [22, 38])
def test_the_balloon_drives_towards_a_weak_edge_from_either_side(start):
    membership = (np.arange(256) > 100).astype(float)
    assert overlap(level_set(lesion(2), start > RADIUS, membership), RADIUS < 30)["dice"] > 0.97


def test_a_learned_map_drives_it_too():
    found = level_set(lesion(0), RADIUS < 22, lesion_map=(RADIUS < 30)[::2, ::2].astype(float))
    assert overlap(found, RADIUS < 30)["dice"] > 0.95


def test_a_contour_may_vanish_or_flood():
    assert not level_set(lesion(0), RADIUS < 10, np.zeros(256)).any()
    assert level_set(lesion(0), RADIUS < 60, np.ones(256), iterations=600).all()


def test_a_working_size_gives_a_mask_on_the_input_grid():
    found = level_set(lesion(60), RADIUS < 26, (np.arange(256) > 130).astype(float), working_size=100)
    assert overlap(found, RADIUS < 30)["dice"] > 0.85


def test_chan_vese_equals_that_of_scikit_image():
    image, start = lesion(80, 25), RADIUS < 25
    window = window_around(start, round(np.sqrt(start.sum()) / 2))
    depth = depth_inside(start[window]) - depth_inside(~start[window])
    expected = segmentation.chan_vese(image[window], max_num_iter=100, init_level_set=depth / depth.max())
    assert np.array_equal(chan_vese(image, start)[window], largest_region(expected))


def test_chan_vese_settles_on_the_lesion():
    assert overlap(chan_vese(lesion(80, 5), RADIUS < 25), RADIUS < 30)["dice"] > 0.97
