"""The scenes on which edge detectors are tuned and scored.

The ``demo`` scenes are the package's own. The ``other`` scenes share no drawing code with them or with the
scenes that ``edges-auto`` learned from: they have other shapes, sizes, contrasts and grains, and their truth
is drawn by scikit-image.
"""

import numpy as np
from scipy import ndimage, spatial
from skimage import data, draw, morphology, segmentation, transform

from fuzzyseg.data.grey import to_image
from fuzzyseg.data.phantoms.scenes import edge_scene
from fuzzyseg.stages.speckle import add_speckle

CONDITIONS = (
    "demo clean",
    "demo speckle",
    "demo correlated",
    "other clean",
    "other speckle",
    "other correlated",
    "other log",
)


def other_greys(rng, index):
    """In turn: scikit-image's random shapes, Voronoi cells, a contour map and the Shepp-Logan head."""
    shape = tuple(rng.integers(200, 340, 2))
    greys = np.linspace(rng.uniform(20, 60), rng.uniform(170, 240), rng.integers(3, 6))
    if index % 4 == 0:
        options = {
            "min_shapes": 6,
            "min_size": 30,
            "max_size": 130,
            "allow_overlap": True,
            "channel_axis": None,
        }
        labels = draw.random_shapes(shape, 10, rng=rng, **options)[0]
    elif index % 4 == 1:
        sites = rng.random((rng.integers(8, 25), 2)) * shape
        labels = spatial.KDTree(sites).query(np.moveaxis(np.indices(shape), 0, -1))[1]
    elif index % 4 == 2:
        hills = ndimage.gaussian_filter(rng.normal(size=shape), rng.uniform(18, 30))
        labels = np.digitize(hills, np.quantile(hills, [0.25, 0.75]))
    else:
        head = transform.rotate(data.shepp_logan_phantom(), rng.uniform(0, 360), order=0)
        labels = np.unique(transform.resize(head, shape, order=0), return_inverse=True)[1]
    return rng.permutation(greys)[labels % len(greys)]


def scene(condition, seed, index):
    """An image as the workflow would load it, and its true edges."""
    source, noise = condition.split()
    rng = np.random.default_rng([seed, index])
    if source == "demo":
        image, truth = edge_scene(rng, "correlated" if noise == "correlated" else "none")
        image = to_image(image)
    else:
        greys = other_greys(rng, index)
        truth = morphology.thin(segmentation.find_boundaries(greys.astype(int)))
        if noise in ("correlated", "log"):
            scatterers = greys * (rng.normal(size=greys.shape) + 1j * rng.normal(size=greys.shape))
            greys = abs(ndimage.gaussian_filter(scatterers, (rng.uniform(0.7, 1.5), rng.uniform(1, 2.5))))
            greys /= np.percentile(greys, 99.5)
            greys = 255 * (1 + np.log10(greys) / 2 if noise == "log" else greys).clip(0, 1)
        image = greys.astype(np.uint8)
    return add_speckle(image, 0.1, seed) if noise == "speckle" else image, truth
