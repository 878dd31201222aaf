"""Add multiplicative noise to an image, to test a method under speckle."""

import zlib

import numpy as np

from fuzzyseg.stages.fields import Image


def add_speckle(image: Image, variance: float, seed: int) -> Image:
    """Give I + nI, clipped to the grey range, with n uniform, of mean 0 and the given variance.

    This is the speckle model of MATLAB's ``imnoise``. The noise follows from the seed and the image's pixels,
    so each image has its own, whatever the order in which images are run.
    """
    rng = np.random.default_rng([seed, zlib.crc32(image.tobytes())])
    noise = (rng.random(image.shape, dtype=np.float32) - 0.5) * (12 * variance) ** 0.5
    return np.rint(image * (1 + noise)).clip(0, 255).astype(np.uint8)
