"""Encode masks and pictures as PNG."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fuzzyseg.stages.fields import Mask


def encode_mask(mask: Mask) -> bytes:
    """8-bit grey, 0 and 255."""
    return encode_flat(mask.view(np.uint8) * np.uint8(255))


def encode_flat(labels: NDArray[np.uint8]) -> bytes:
    """For pictures of a few flat regions, which filtering would only slow down."""
    options = [cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    return cv2.imencode(".png", labels, options)[1].tobytes()


def encode_colour(rgb: NDArray[np.uint8]) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()
