"""Encode masks and pictures as PNG."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fuzzyseg.stages.fields import Mask


def encode_mask(mask: Mask) -> bytes:
    """8-bit grey, 0 and 255."""
    return encode_picture(mask.view(np.uint8) * np.uint8(255))


def encode_picture(pixels: NDArray[np.uint8]) -> bytes:
    """Grey or RGB."""
    return cv2.imencode(".png", pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[
        1
    ].tobytes()
