"""An image and its reference as the pages show them."""

import json
from typing import Any

import cv2

from fuzzyseg.data.png import encode_mask
from fuzzyseg.report.overlay import PURPLE
from fuzzyseg.report.packs import data_address
from fuzzyseg.stages.fields import Image, Mask
from fuzzyseg.stages.raster import polygons

#: Speckle outlasts this quality of JPEG.
_FOR_READING = 90


def jpeg_address(pixels: Image, quality: int = 75) -> str:
    return data_address(
        "jpeg", cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
    )


def picture_item(image: Image, reference: Mask | None, flow: Mask | None, edges: bool, **facts: Any) -> bytes:
    """As JSON."""
    picture = image
    if flow is not None and not edges:  # In grey, a reader would take a vessel for a cyst.
        picture = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        picture[flow] = PURPLE[::-1]
    if reference is not None:
        facts["reference"] = data_address("png", encode_mask(reference)) if edges else polygons(reference)
    # The address needs no escapes, and is too long to be searched for any.
    rest = json.dumps({"shape": image.shape, **facts}, separators=(",", ":"))
    return f'{{"picture":"{jpeg_address(picture, _FOR_READING)}",{rest[1:]}'.encode()
