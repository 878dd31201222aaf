"""Simulated ultrasound speckle."""

import math

import cv2
import numpy as np

from fuzzyseg.stages.fields import Floats


def correlated_noise(
    shape: tuple[int, ...], rng: np.random.Generator, axial_sigma: float, lateral_sigma: float
) -> Floats:
    """Gaussian noise of variance 1, blurred down the rows and along the columns by sigmas in pixels."""
    down, across = (cv2.getGaussianKernel(2 * math.ceil(3 * s) + 1, s) for s in (axial_sigma, lateral_sigma))
    # Drawn with a margin, as a mirrored border would have a higher variance.
    top, left = len(down) // 2, len(across) // 2
    white = rng.standard_normal((shape[0] + 2 * top, shape[1] + 2 * left), dtype=np.float32)
    blurred = cv2.sepFilter2D(white, -1, across / np.linalg.norm(across), down / np.linalg.norm(down))
    return blurred[top : top + shape[0], left : left + shape[1]]


def correlated_speckle(
    shape: tuple[int, ...], rng: np.random.Generator, axial_sigma: float, lateral_sigma: float
) -> Floats:
    """Fully developed speckle of mean 1, to multiply an echo amplitude by.

    It is the envelope of random scatterers seen through a Gaussian pulse, whose sigmas are in pixels down the
    rows (axial) and along the columns (lateral). Its values follow Rayleigh's law, with variance 4/π − 1.
    """
    envelope = np.hypot(*(correlated_noise(shape, rng, axial_sigma, lateral_sigma) for _ in range(2)))
    return envelope / envelope.mean()
