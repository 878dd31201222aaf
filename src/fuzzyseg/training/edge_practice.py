"""The synthetic scenes that the edge network learns from, varied as widely as users' images may be."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fuzzyseg.data.phantoms.scenes import blob, borders, paint, random_shape, smooth_field
from fuzzyseg.data.phantoms.ultrasound import correlated_noise, correlated_speckle
from fuzzyseg.stages.edges.common import fill_outside
from fuzzyseg.stages.fields import Floats, Image, Mask
from fuzzyseg.stages.raster import blur, distance_to
from fuzzyseg.training.common import log_uniform

SIZE = 176
#: The shares of scenes with next to no noise, white speckle, correlated speckle and the look of tissue.
KINDS = {"clean": 0.08, "white": 0.27, "correlated": 0.42, "tissue": 0.23}
#: The ridge between layers of tissue, as a share of that round a mass.
LAYER_HEIGHT = 0.5


def ridge(edges: Mask) -> Image:
    """What the network learns to draw: 255 on the edges, falling by a factor of e with each pixel away."""
    return cv2.convertScaleAbs(np.exp(-np.minimum(distance_to(edges), 9)), alpha=255)


def _ridge_between(regions: NDArray[np.uint8]) -> Image:
    """On both sides of each border, so that a mirrored scene has the mirrored ridge."""
    return ridge(borders(regions) | borders(regions[::-1, ::-1])[::-1, ::-1])


def _shapes(rng: np.random.Generator) -> tuple[NDArray[np.uint8], Floats]:
    """Overlapping, nested and thin shapes: each pixel's level, and the scene's amplitudes up to 1."""
    count = int(rng.integers(2, 9))
    step = min(log_uniform(rng, 0.17, 1.3), 3 / (count - 1))
    levels = np.exp(-np.cumsum(step * rng.uniform(0.7, 1.3, count)))
    if rng.random() < 0.3:
        levels = np.linspace(1, rng.uniform(0.05, 0.45), count)
    regions = np.full((SIZE, SIZE), rng.integers(count), np.uint8)
    centre = rng.uniform(0, SIZE, 2)
    smallest = log_uniform(rng, 5, 30)
    for radius in sorted(
        (log_uniform(rng, smallest, 130) for _ in range(int(log_uniform(rng, 2, 16)))), reverse=True
    ):
        if rng.random() < 0.85:
            centre = rng.uniform(0, SIZE, 2)
        shape, radii = random_shape(rng), radius * np.array([1, min(1, rng.uniform(0.35, 1.3))])
        form = rng.random()
        if form < 0.1:
            radii = np.array([rng.uniform(30, 250), log_uniform(rng, 2.5, 25)])
        elif form < 0.2:
            shape, radii = blob(rng, 0.1, 30), np.array([400, rng.uniform(15, 90)])
        angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.7 else rng.integers(2) * np.pi / 2
        under = int(regions[int(centre[1]), int(centre[0])])
        paint(regions, shape, centre, radii, angle, (under + int(rng.integers(1, count))) % count)
        if 0.2 < form < 0.3 and radii.min() > 14:
            paint(regions, shape, centre, radii - log_uniform(rng, 3, 12), angle, int(rng.integers(count)))
    scene = (levels / levels[0]).astype(np.float32)[regions]
    if rng.random() < 0.65:
        scene = blur(scene, log_uniform(rng, 0.4, 2.2))
    if rng.random() < 0.6:
        scene *= np.exp(log_uniform(rng, 0.01, 0.2) * smooth_field(rng, SIZE, int(rng.integers(2, 5))))
    return regions, scene


def _streaks(rng: np.random.Generator, thickness: float, length: float) -> Floats:
    """Noise of variance about 1, drawn out along the rows. The coarse grid keeps long streaks cheap."""
    coarse = correlated_noise((int(SIZE / thickness) + 2, int(SIZE / length) + 2), rng, 1, 1)
    return cv2.resize(coarse, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)


def _tissue(rng: np.random.Generator) -> tuple[Floats, Image]:
    """Dark masses with soft borders, as a scanner shows them: the brightness and the ridge.

    Streaks, bright strands, shadows and the fading with depth are no edges, and layers are faint ones.
    """
    layers = np.zeros((SIZE, SIZE), np.uint8)
    for index in range(1, rng.integers(1, 4)):
        radii = np.array([400, rng.uniform(8, 70)])
        paint(layers, blob(rng, 0.15, 30), rng.uniform(0, SIZE, 2), radii, rng.normal(0, 0.1), index)
    scene = blur(rng.uniform(0.2, 0.7, 3).astype(np.float32)[layers], rng.uniform(1, 4))
    for thickness in log_uniform(rng, 1.2, 2.5), log_uniform(rng, 2.5, 8):
        strength = rng.uniform(0.02, 0.09) * (1 + 0.4 * smooth_field(rng, SIZE, 3))
        scene += strength * _streaks(rng, thickness, thickness * log_uniform(rng, 1.5, 7))
    strands = np.exp(
        -((_streaks(rng, rng.uniform(6, 16), rng.uniform(25, 80)) / rng.uniform(0.1, 0.25)) ** 2)
    )
    scene += rng.uniform(0, 0.3) * strands * (0.4 + 0.6 * smooth_field(rng, SIZE, 7)).clip(0)
    rows, columns = np.indices(scene.shape, np.float32)
    bend = rng.normal(0, 0.2) * (columns - SIZE / 2) + rng.uniform(0, 10) * smooth_field(rng, SIZE, 3)
    scene = cv2.remap(scene, columns, rows + bend, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    layers = cv2.remap(layers, columns, rows + bend, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)

    mass = np.zeros_like(layers)
    if rng.random() < 0.8:
        shape = blob(rng, rng.uniform(0.04, 0.25), int(rng.integers(3, 14)))
        radii = log_uniform(rng, 18, 120) * np.array([1, rng.uniform(0.5, 1.1)])
        paint(mass, shape, rng.uniform(0, SIZE, 2), radii, rng.normal(0, 0.3), 1)
    solid = mass.astype(np.float32)
    softness = (0.5 + 0.5 * smooth_field(rng, SIZE, 5)).clip(0, 1)
    soft = cv2.GaussianBlur(solid, (0, 0), sigmaX=rng.uniform(3, 9), sigmaY=rng.uniform(2, 6))
    # Echoes spill into a dark mass, so its true border lies a little outside the steepest slope.
    inside = (softness * soft + (1 - softness) * blur(solid, rng.uniform(1, 3))) ** 1.4
    echoes = scene.mean() * rng.uniform(0, 0.7) + rng.uniform(0, 0.05) * _streaks(rng, 2.5, rng.uniform(3, 8))
    scene += inside * (echoes - scene) * rng.uniform(0.7, 1)
    scene *= np.exp(rng.normal(0.05, 0.3) * (np.cumsum(soft, axis=0) / 40).clip(0, 1) * (1 - soft))
    scene *= np.exp(rng.uniform(0, 0.2) * _streaks(rng, 90, rng.uniform(8, 30)))
    scene *= np.exp(-rng.exponential(0.4) * rows / SIZE) * log_uniform(rng, 0.4, 1.3)
    axial = log_uniform(rng, 0.6, 1.6)
    grain = np.log(correlated_speckle(scene.shape, rng, axial, axial * rng.uniform(1, 3)) + 0.1)
    scene += blur(grain, rng.uniform(0.4, 1.2)) * log_uniform(rng, 0.05, 0.3) * (scene + 0.15)
    faint = (_ridge_between(layers) * (1 - solid) * LAYER_HEIGHT).astype(np.uint8)
    return scene - max(rng.normal(0, 0.08), 0), np.maximum(_ridge_between(mass), faint)


def _white_speckle(rng: np.random.Generator, scene: Floats) -> Floats:
    """Uniform, Gaussian or gamma noise on each pixel. Bright regions may saturate."""
    variance = log_uniform(rng, 0.01, 0.4) if rng.random() < 0.5 else rng.uniform(0.07, 0.13)
    if rng.random() < 0.5:
        scene = cv2.normalize(scene, None, 0, 1, cv2.NORM_MINMAX)
    else:
        scene = scene * min(1, rng.uniform(0.45, 1.15))
    scene = np.rint(255 * scene) / 255
    law = rng.random()
    if law < 0.2:
        return scene * rng.gamma(1 / variance, variance, scene.shape)
    noise = rng.uniform(-(3**0.5), 3**0.5, scene.shape) if law < 0.65 else rng.standard_normal(scene.shape)
    return scene * (1 + variance**0.5 * noise)


def _scan(rng: np.random.Generator, scene: Floats) -> Floats:
    """Correlated speckle of any grain, compounded or not, through a linear, power or logarithmic grey map."""
    axial = log_uniform(rng, 0.55, 2.2)
    grain = [axial, min(axial * max(1, log_uniform(rng, 0.8, 3)), 4.5)]
    if rng.random() < 0.12:
        grain.reverse()
    law = rng.random()
    if law < 0.12:
        speckle = (1 + rng.uniform(0.15, 0.45) * correlated_noise(scene.shape, rng, *grain)).clip(0.01)
    else:
        looks = 1 if law < 0.82 else int(rng.integers(2, 4))
        speckle = np.mean([correlated_speckle(scene.shape, rng, *grain) for _ in range(looks)], axis=0)
    if rng.random() < 0.4:
        scene = cv2.GaussianBlur(scene**2, (0, 0), sigmaX=0.7 * grain[1], sigmaY=0.7 * grain[0]) ** 0.5
    echo = scene * speckle ** (2 if rng.random() < 0.06 else 1)
    echo /= np.quantile(echo[::3, ::3], rng.choice([0.95, 0.99, 1])) * log_uniform(rng, 1, 1.6)
    grey_map = rng.random()
    if grey_map < 0.35:
        return echo
    if grey_map < 0.6:
        return echo ** rng.uniform(0.4, 0.9)
    if grey_map < 0.72:
        gain = log_uniform(rng, 3, 100)
        return np.log1p(gain * echo) / np.log1p(gain)
    return 1 + 20 * np.log10(echo + 1e-6) / rng.uniform(28, 65)


def practice_scene(rng: np.random.Generator) -> tuple[Image, Image]:
    """A random image, and the ridge along its true edges."""
    kind = rng.choice(list(KINDS), p=list(KINDS.values()))
    if kind == "tissue":
        scene, target = _tissue(rng)
    else:
        regions, scene = _shapes(rng)
        target = _ridge_between(regions)
    if kind == "white":
        scene = _white_speckle(rng, scene)
    elif kind == "correlated":
        scene = _scan(rng, scene)
    if rng.random() < (0.5 if kind == "clean" else 0.15):
        scene = scene + log_uniform(rng, 0.003, 0.1 if kind == "clean" else 0.03) * rng.normal(
            size=scene.shape
        )
    if rng.random() < 0.08:
        scene = blur(scene, rng.uniform(0.5, 1.3))
    image = np.rint(255 * scene.clip(0, 1)).astype(np.uint8)
    if rng.random() < 0.3:
        image = cv2.normalize(image, None, 0, 255, cv2.NORM_MINMAX)
    if rng.random() < 0.1:
        area = np.zeros_like(image)
        paint(
            area, random_shape(rng), rng.uniform(40, SIZE - 40, 2), rng.uniform(90, 160, 2), rng.random(), 1
        )
        return fill_outside(image, area > 0), target * area
    return image, target
