"""Read PNG, JPEG, BMP and TIFF, turned as their EXIF orientation says."""

import struct
from typing import TYPE_CHECKING, BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray

from fuzzyseg.data.scan import Scan, check_size
from fuzzyseg.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image
    from tifffile import TiffFile, TiffPage

_ORIENTATION = 0x0112
_PNG_PALETTE = 3
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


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
    if head.startswith(_TIFF_SIGNATURES):
        return _read_tiff(path, file)
    return None


def _read_png(path: str, file: BinaryIO, head: bytes) -> Scan:
    columns, rows, _, colour_type = struct.unpack_from(">IIBB", head, 16)
    check_size(path, rows, columns)
    data = file.read()
    # OpenCV keeps 16-bit colour, but drops a palette's indices, which are a mask's labels.
    if colour_type == _PNG_PALETTE:
        return _from_pillow(path, _open_png(file))
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise InputError(f"{path}: the PNG data are truncated or damaged")
    if _has_exif(data):
        pixels = _upright(pixels, _open_png(file).getexif().get(_ORIENTATION, 1))
    return Scan(pixels[None], bgr=True)


def _has_exif(png: bytes) -> bool:
    start = 8
    while start + 8 <= len(png):
        length, name = struct.unpack_from(">I4s", png, start)
        if name == b"eXIf":
            return True
        start += length + 12
    return False


def _open_png(file: BinaryIO) -> "Image":
    from PIL.PngImagePlugin import PngImageFile

    file.seek(0)
    return PngImageFile(file)


def _from_pillow(path: str, picture: "Image") -> Scan:
    check_size(path, picture.height, picture.width)
    pixels = np.asarray(picture.convert("RGB") if picture.mode == "CMYK" else picture)
    palette = None
    if picture.mode == "P":
        picture.apply_transparency()
        colours = np.array(picture.getpalette("RGBA"), np.uint8).reshape(-1, 4)
        palette = np.pad(colours, ((0, 256 - len(colours)), (0, 0)))
    pixels = _upright(pixels, picture.getexif().get(_ORIENTATION, 1))
    return Scan(pixels[None], palette=palette, lossy=picture.format == "JPEG")


def _upright(pixels: NDArray, orientation: int) -> NDArray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def has_pages(path: str) -> bool:
    """Say whether a TIFF file holds several pages. One that cannot be opened holds none."""
    from tifffile import TiffFile

    try:
        with TiffFile(path) as tiff:
            return tiff.pages.is_multipage
    except Exception:
        return False


def _read_tiff(path: str, file: BinaryIO) -> Scan:
    from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile

    with TiffFile(file) as tiff:
        first = tiff.pages.first
        pages = [page.aspage() for page in tiff.pages]
        pages = [first, *(page for page in pages[1:] if not page.is_reduced)]
        check_size(path, first.imagelength, first.imagewidth, len(pages) * first.imagedepth)
        if _is_cut_short(tiff):
            raise InputError(f"{path}: the TIFF file is truncated after page {len(pages)}")
        if any(page.shape != first.shape for page in pages):
            raise InputError(f"{path}: its pages differ in size; save them as separate files")
        lossy = first.compression == COMPRESSION.JPEG
        if first.photometric > PHOTOMETRIC.PALETTE and not (lossy and first.photometric == PHOTOMETRIC.YCBCR):
            raise InputError(
                f"{path}: the TIFF file is not grey, RGB or palette colour; save it as one of these"
            )
        values = np.stack([_tiff_pixels(page) for page in pages])
        if first.photometric == PHOTOMETRIC.MINISWHITE:
            values = values ^ (2**first.bitspersample - 1) if values.dtype.kind in "bu" else -values
        palette = None
        if first.photometric == PHOTOMETRIC.PALETTE and first.colormap is not None:
            palette = first.colormap.T
        return Scan(values, palette=palette, lossy=lossy)


def _is_cut_short(tiff: "TiffFile") -> bool:
    """tifffile only logs a link to a page past the end of the file."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    return any(tiff.filehandle.read(tiff.tiff.offsetsize))


def _tiff_pixels(page: "TiffPage") -> NDArray:
    pixels = page.asarray(maxworkers=1)
    if page.axes == "SYX":
        pixels = np.moveaxis(pixels, 0, -1)
    elif page.axes not in ("YX", "YXS"):
        raise ValueError(f"pages with the axes {page.axes} are not supported")
    if pixels.dtype == bool:
        pixels = pixels.view(np.uint8)
    return _upright(pixels, page.tags.valueof(_ORIENTATION, 1))
