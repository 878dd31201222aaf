"""Read PNG, JPEG and BMP, turned as their EXIF orientation says."""

import struct
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO

import cv2
import kornia_rs
import numpy as np
from numpy.typing import NDArray

from fuzzyseg.data.scan import Scan, check_size
from fuzzyseg.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

ORIENTATION = 0x0112
_PNG_PALETTE = 3
#: By colour type, the PNG files of 8 bits that kornia-rs decodes, in a half to a tenth of OpenCV's time.
_QUICK_PNG = {0: "mono", 2: "rgb", 6: "rgba"}


def read(path: str, file: BinaryIO, head: bytes) -> Scan | None:
    """Decode an open file, or give None if its first bytes are not those of a picture."""
    file.seek(0)
    if head.startswith(b"\x89PNG"):
        return _read_png(path, file, head)
    if head.startswith(b"\xff\xd8"):
        from PIL.JpegImagePlugin import JpegImageFile

        return _from_pillow(path, JpegImageFile(file))
    if head.startswith(b"BM"):
        from PIL.BmpImagePlugin import BmpImageFile

        return _from_pillow(path, BmpImageFile(file))
    return None


def _read_png(path: str, file: BinaryIO, head: bytes) -> Scan:
    columns, rows, depth, colour_type = struct.unpack_from(">IIBB", head, 16)
    check_size(path, rows, columns)
    data = file.read()
    # OpenCV keeps 16-bit colour, but drops a palette's indices, which are a mask's labels.
    if colour_type == _PNG_PALETTE:
        return _from_pillow(path, _open_png(file))
    chunks = _chunks(data)
    if depth == 8 and colour_type in _QUICK_PNG and chunks.keys().isdisjoint((b"tRNS", b"eXIf", b"acTL")):
        with suppress(Exception):  # Its errors have no type of their own; OpenCV then has the last word.
            pixels = kornia_rs.io.decode_image_png_u8(data, (rows, columns), _QUICK_PNG[colour_type])
            return Scan((pixels if colour_type else pixels[..., 0])[None])
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise InputError(f"{path}: the PNG data are truncated or damaged")
    # OpenCV heeds a transparent colour, but not a transparent grey.
    if b"tRNS" in chunks and pixels.ndim == 2:
        top = np.iinfo(pixels.dtype).max
        clear = struct.unpack_from(">H", data, chunks[b"tRNS"])[0] * (top // (2**depth - 1))
        pixels = np.dstack([pixels, np.where(pixels == clear, 0, top).astype(pixels.dtype)])
    if b"eXIf" in chunks:
        pixels = upright(pixels, _open_png(file).getexif().get(ORIENTATION, 1))
    return Scan(pixels[None], bgr=True)


def _chunks(png: bytes) -> dict[bytes, int]:
    """Where the content of each kind of chunk starts."""
    start, found = 8, {}
    while start + 8 <= len(png):
        length, name = struct.unpack_from(">I4s", png, start)
        found[name] = start + 8
        start += length + 12
    return found


def _open_png(file: BinaryIO) -> Image:
    from PIL.PngImagePlugin import PngImageFile

    file.seek(0)
    return PngImageFile(file)


def _from_pillow(path: str, picture: Image) -> Scan:
    check_size(path, picture.height, picture.width)
    pixels = np.asarray(picture.convert("RGB") if picture.mode == "CMYK" else picture)
    palette = None
    if picture.mode == "P":
        picture.apply_transparency()
        colours = np.array(picture.getpalette("RGBA"), np.uint8).reshape(-1, 4)
        palette = np.pad(colours, ((0, 256 - len(colours)), (0, 0)))
    pixels = upright(pixels, picture.getexif().get(ORIENTATION, 1))
    return Scan(pixels[None], palette=palette, lossy=picture.format == "JPEG")


def upright(pixels: NDArray, orientation: int) -> NDArray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels
