"""Recognise an image that a model was fitted on, however it has been saved since.

A fingerprint is the signs of the lowest 32 by 32 cosine coefficients of a thumbnail (a perceptual hash).
Signs ignore gain and offset, and the low frequencies survive compression and resizing. Cropping changes them.
"""

import base64

import cv2
import numpy as np
from numpy.typing import NDArray

from fuzzyseg.stages.fields import Image
from fuzzyseg.stages.learned.views import resample

#: One row of packed bits for each image.
type Fingerprints = NDArray[np.uint64]

BAND = 32
WORDS = BAND * BAND // 64
#: The share of bits in which two copies of an image may differ. Other patients' scans differ in more.
TOLERANCE = 0.15


def fingerprint(image: Image) -> Fingerprints:
    """The image's fingerprint, as a table of one row."""
    return _pack(_coefficients(image)[None])


def is_telling(image: Image) -> bool:
    """Slices of air, or of the top of a head, look the same in everybody."""
    thumbnail = resample(image, BAND)
    return bool(np.mean(thumbnail > max(thumbnail.max() / 8, 8)) > 0.12)


def is_known(image: Image, earlier: Fingerprints | None, known: Fingerprints) -> bool:
    """Whether the image is among the known ones, as it is or as it was before its margins were erased."""
    own = [fingerprint(image), *([] if earlier is None else [earlier])]
    return any(_distance(bits, known) <= TOLERANCE for bits in own)


def _distance(own: Fingerprints, known: Fingerprints) -> float:
    """The share of bits that differ from the nearest known fingerprint, over all flips and quarter turns."""
    upright = np.unpackbits(own.view(np.uint8)).reshape(BAND, BAND) * np.float32(2) - 1
    # Mirroring an axis negates its odd coefficients.
    mirror = np.resize(np.array([1, -1], np.float32), BAND)
    flips = np.stack(
        [upright, upright * mirror, upright * mirror[:, None], upright * np.outer(mirror, mirror)]
    )
    poses = _pack(np.concatenate([flips, flips.transpose(0, 2, 1)]))
    # Summing whole rows of words is quicker than summing each short fingerprint.
    differing = np.bitwise_count(poses[:, :, None] ^ known.T.copy()).sum(axis=1, dtype=np.uint16)
    return int(differing.min(initial=BAND * BAND)) / (BAND * BAND)


def encode(known: Fingerprints) -> str:
    return base64.b64encode(known.tobytes()).decode()


def decode(text: str) -> Fingerprints:
    return np.frombuffer(base64.b64decode(text), np.uint64).reshape(-1, WORDS)


def _coefficients(image: Image) -> NDArray[np.float32]:
    return cv2.dct(resample(image, 2 * BAND).astype(np.float32))[:BAND, :BAND]


def _pack(coefficients: NDArray[np.float32]) -> Fingerprints:
    return np.packbits(coefficients.reshape(len(coefficients), -1) > 0, axis=1).view(np.uint64)
