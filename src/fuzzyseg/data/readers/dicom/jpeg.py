"""A pydicom decoder plug-in for JPEG and HTJ2K. GDCM ends the whole process when a JPEG header is damaged."""

import struct

from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

_NAME = "fuzzyseg"
_HTJ2K = (uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K)
# pydicom looks for this name and for is_available.
DECODER_DEPENDENCIES = dict.fromkeys(
    (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1, *_HTJ2K), ("imagecodecs",)
)


def is_available(syntax: str) -> bool:
    return syntax in DECODER_DEPENDENCIES


def plugin_for(syntax: uid.UID) -> str:
    """Name the plug-in to decode with; an empty name leaves the choice to pydicom."""
    if syntax == uid.JPEGBaseline8Bit:
        return "pillow"
    if not is_available(syntax):
        return ""
    decoder = get_decoder(syntax)
    if _NAME not in decoder.available_plugins:
        decoder.add_plugin(_NAME, (__name__, "decode_frame"))
    return _NAME


def decode_frame(encoded: bytes, runner: DecodeRunner) -> bytes:
    from imagecodecs import jpeg2k_decode, jpeg8_decode

    if runner.transfer_syntax in _HTJ2K:
        # The header's size has passed the limits, but the stream's own decides the memory.
        if struct.unpack_from(">II", encoded, encoded.index(b"\xff\x4f\xff\x51") + 8) != (
            runner.columns,
            runner.rows,
        ):
            raise ValueError("the HTJ2K data and the DICOM header differ in size")
        pixels = jpeg2k_decode(encoded, planar=False)
    else:
        # The same space in and out keeps the samples as stored: the DICOM header says what they mean.
        space = "RGB" if runner.samples_per_pixel == 3 else None
        pixels = jpeg8_decode(encoded, colorspace=space, outcolorspace=space)
    if pixels.shape[:2] != (runner.rows, runner.columns):
        raise ValueError("the JPEG data and the DICOM header differ in size")
    runner.set_option("planar_configuration", 0)
    return pixels.astype(f"<u{runner.bits_allocated // 8}", copy=False).tobytes()
