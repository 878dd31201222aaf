"""An image and its reference as the pages show them."""

from typing import Any

import cv2

from fuzzyseg.data.png import encode_mask
from fuzzyseg.report.overlay import PURPLE
from fuzzyseg.report.packs import data_address
from fuzzyseg.stages.fields import Image, Mask
from fuzzyseg.stages.raster import polygons, shrink

LONGEST_SIDE = 640


def jpeg_address(pixels: Image) -> str:
    return data_address("jpeg", cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes())


def picture_item(image: Image, reference: Mask | None, flow: Mask | None, edges: bool) -> dict[str, Any]:
    picture = shrink(image, LONGEST_SIDE)
    if flow is not None and not edges:  # In grey, a reader would take a vessel for a cyst.
        shown, picture = shrink(flow, LONGEST_SIDE), cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
        picture[shown] = PURPLE[::-1]
    item: dict[str, Any] = {"picture": jpeg_address(picture), "shape": image.shape}
    if reference is not None:
        item["reference"] = data_address("png", encode_mask(reference)) if edges else polygons(reference)
    return item
