"""Synthetic scenes of overlapping shapes, whose edges are known exactly."""

from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from fuzzyseg.data.phantoms.shapes import ripples
from fuzzyseg.data.phantoms.ultrasound import correlated_speckle
from fuzzyseg.stages.edges.common import without_corners
from fuzzyseg.stages.fields import Floats, Image, Mask

SIZE = 256
#: Neighbouring regions differ by a factor of at least 1.4.
GREYS = np.array([36, 56, 82, 116, 164, 230], np.float32)


def blob(rng: np.random.Generator, roughness: float, lobes: int) -> Floats:
    """The x and y of points round a unit circle that is dented by random harmonics."""
    angles, heights = ripples(rng, lobes, phases=7)
    return np.exp(roughness * heights)[:, None] * np.c_[np.cos(angles), np.sin(angles)]


def random_shape(rng: np.random.Generator) -> Floats:
    """The outline of a circle, blob, square or polygon of about unit radius."""
    kind = rng.integers(4)
    if kind < 2:
        return blob(rng, roughness=kind * rng.uniform(0.1, 0.4), lobes=int(rng.integers(3, 9)))
    if kind == 2:
        return 0.8 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], float)
    corners = rng.integers(3, 8)
    angles = (np.arange(corners) + rng.uniform(-0.25, 0.25, corners)) * 2 * np.pi / corners
    return 1.1 * np.c_[np.cos(angles), np.sin(angles)]


def paint(
    regions: NDArray[np.uint8], shape: Floats, centre: Floats, radii: Floats, angle: float, value: int
) -> None:
    """Fill a unit shape into `regions`, stretched to its radii and turned by an angle in radians."""
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    cv2.fillPoly(regions, [np.rint((shape * radii @ turn + centre) * 16).astype(np.int32)], value, shift=4)


def borders(regions: NDArray[np.uint8]) -> Mask:
    """The pixels whose region differs from that of the next pixel to the right or below."""
    edges = np.zeros(regions.shape, bool)
    edges[:, :-1] = regions[:, :-1] != regions[:, 1:]
    edges[:-1] |= regions[:-1] != regions[1:]
    return edges


def smooth_field(rng: np.random.Generator, size: int, knots: int) -> Floats:
    """A smooth random surface through a square grid of standard normal knots."""
    heights = rng.standard_normal((knots, knots), dtype=np.float32)
    return cv2.resize(heights, (size, size), interpolation=cv2.INTER_CUBIC)


def edge_scene(
    rng: np.random.Generator, speckle: Literal["none", "correlated"] = "none"
) -> tuple[Image, Mask]:
    """A gently shaded scene of five to eight shapes, and its true edge map.

    With correlated speckle the scene is an echo amplitude, shown through a scanner's compressive grey map.
    """
    regions = np.full((SIZE, SIZE), rng.integers(1, len(GREYS) - 1), np.uint8)
    for radius in np.sort(rng.uniform(14, 64, rng.integers(5, 9)))[::-1]:
        centre = rng.uniform(24, SIZE - 24, 2)
        under = regions[int(centre[1]), int(centre[0])]
        grey = (under + rng.integers(1, len(GREYS))) % len(GREYS)
        radii = radius * np.array([1, rng.uniform(0.5, 1)])
        paint(regions, random_shape(rng), centre, radii, rng.uniform(0, 2 * np.pi), int(grey))
    scene = cv2.GaussianBlur(GREYS[regions], (0, 0), 0.7) * np.exp(0.04 * smooth_field(rng, SIZE, 3))
    if speckle == "correlated":
        scene *= correlated_speckle(scene.shape, rng, rng.uniform(0.8, 1.2), rng.uniform(1.4, 2.2))
        scene = 255 * (scene / np.percentile(scene, 99.8)) ** 0.6
    return np.rint(scene).clip(0, 255).astype(np.uint8), without_corners(borders(regions))
