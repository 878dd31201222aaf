"""The random textures and outlines from which wrists and heads are drawn."""

from typing import NamedTuple

import cv2
import numpy as np

from fuzzyseg.stages.fields import Floats, Image, Mask
from fuzzyseg.stages.raster import blur, paint


class Phantom(NamedTuple):
    """A synthetic image and what is true of it."""

    image: Image
    mask: Mask
    #: Columns of its row in the sample sheet.
    truth: dict[str, str | float]


def texture(rng: np.random.Generator, shape: tuple[int, int], height: float, width: float) -> Floats:
    """Smooth noise with a deviation near 1, whose patches are about `height` by `width` pixels."""
    coarse = rng.standard_normal((int(shape[0] / height) + 2, int(shape[1] / width) + 2), dtype=np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def ripples(rng: np.random.Generator, lobes: int, phases: float = 2 * np.pi) -> tuple[Floats, Floats]:
    """Angles round a circle, and at each a sum of random harmonics, which weaken up to the order `lobes`."""
    angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    orders = np.arange(2, lobes + 1)[:, None]
    heights = rng.normal(size=orders.shape) / orders
    return angles, (heights * np.cos(orders * angles + rng.uniform(0, phases, orders.shape))).sum(axis=0)


def blob(
    rng: np.random.Generator, centre: Floats, radii: tuple[float, float], tilt: float, roughness: float
) -> Floats:
    """The x and y of an ellipse's outline, bent by lobes that are about `roughness` of its radius high."""
    angle, heights = ripples(rng, 6)
    radius = 1 + 2 * roughness * heights
    points = radius * (radii[0] * np.cos(angle) + 1j * radii[1] * np.sin(angle)) * np.exp(1j * tilt)
    return np.column_stack([points.real, points.imag]) + centre


def fill(shape: tuple[int, int], *outlines: Floats) -> Mask:
    """The pixels inside any of the outlines."""
    polygons = []
    for outline in outlines:
        # Painting takes in the pixels under the line as well, which would add half a pixel all round.
        outwards = outline - outline.mean(axis=0)
        inset = outline - 0.5 * outwards / np.linalg.norm(outwards, axis=1, keepdims=True)
        polygons.append(np.rint(inset).astype(np.int32))
    return paint(polygons, shape)


def soften(picture: Floats | Mask, sigma: float) -> Floats:
    """Blur, as a scanner's finite resolution does."""
    return blur(picture.astype(np.float32), sigma)
