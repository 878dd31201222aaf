"""Encode masks and pictures as PNG.

The PNG libraries take four to seven times as long as ISA-L's deflate, which would make this most of ``segment``'s time.
"""

import struct

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from fuzzyseg.stages.fields import Mask

_GREY, _RGB = 0, 2
#: The filter that stores each row's difference from the one above.
_UP = 2


def encode_mask(mask: Mask) -> bytes:
    """8-bit grey, 0 and 255."""
    return encode_png(mask.view(np.uint8) * np.uint8(255))


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    """Grey or RGB, of 8 bits."""
    rows = pixels.reshape(len(pixels), -1)
    filtered = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _UP, rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:], casting="unsafe")
    header = struct.pack(">IIBB3x", pixels.shape[1], len(pixels), 8, _GREY if pixels.ndim == 2 else _RGB)
    parts = [b"\x89PNG\r\n\x1a\n"]
    for kind, body in ((b"IHDR", header), (b"IDAT", isal_zlib.compress(filtered.data, 2)), (b"IEND", b"")):
        parts += len(body).to_bytes(4), kind, body, isal_zlib.crc32(body, isal_zlib.crc32(kind)).to_bytes(4)
    return b"".join(parts)
