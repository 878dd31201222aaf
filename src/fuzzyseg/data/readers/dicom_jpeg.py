"""A pydicom decoder plug-in for JPEG. GDCM's own ends the whole process when a JPEG header is damaged."""

from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

_NAME = "fuzzyseg"
# pydicom looks for this name and for is_available.
DECODER_DEPENDENCIES = dict.fromkeys(
    (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1), ("imagecodecs",)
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
    from imagecodecs import jpeg8_decode

    # The same space in and out keeps the samples as stored: the DICOM header says what they mean.
    space = "RGB" if runner.samples_per_pixel == 3 else None
    pixels = jpeg8_decode(encoded, colorspace=space, outcolorspace=space)
    if pixels.shape[:2] != (runner.rows, runner.columns):
        raise ValueError("the JPEG data and the DICOM header differ in size")
    runner.set_option("planar_configuration", 0)
    return pixels.astype(f"<u{runner.bits_allocated // 8}", copy=False).tobytes()
