"""Prepare an image: choose the area to search, and enhance it."""

from typing import Annotated, Literal, NamedTuple

import cv2
import numpy as np
from annotated_types import Ge, Interval

from fuzzyseg.stages.area import head_area, inside_skull, scanned_area
from fuzzyseg.stages.fields import LEVELS, Box, Histogram, Image, Mask, Table
from fuzzyseg.stages.flow import without_colour
from fuzzyseg.stages.raster import blur, count_greys, resize, shrink
from fuzzyseg.stages.speckle import add_speckle


class Prepared(NamedTuple):
    image: Image
    area: Mask
    histogram: Histogram


def enhance(
    image: Image,
    region: Box | None = None,
    modality: str = "",
    flow: Mask | None = None,
    colour_box: Mask | None = None,
    *,
    area: Annotated[
        Literal["scan", "brain", "all", "by-modality"],
        "The scanned area, the inside of the skull, everything, or the scanned area only in DICOM ultrasound.",
    ] = "scan",
    skull: Annotated[
        float, Interval(ge=0, lt=1), "Thickness of scalp and bone, as a share of the head's radius."
    ] = 0.2,
    speckle: Annotated[float, Interval(ge=0, le=10), "Variance of multiplicative noise to add."] = 0.0,
    speckle_seed: Annotated[int, Ge(0), "Seed of the added noise."] = 0,
    smoothing: Annotated[
        float, Interval(ge=0, le=0.05), "Gaussian blur, as a share of the image's shorter side."
    ] = 0.0,
    sharpen: Annotated[float, Interval(ge=0, le=10), "Weight of the Laplacian that is subtracted."] = 0.0,
    working_size: Annotated[
        Annotated[int, Ge(16)] | None, "Longer side, in pixels, at which the Laplacian is taken."
    ] = None,
    equalise: Annotated[bool, "Equalise the histogram inside the area."] = False,
) -> Prepared:
    """Find the area, then hide colour flow, add speckle, smooth, sharpen and equalise, in that order.

    Kim et al. need only the scanned area. Vianney-Kinani et al. sharpen and equalise; the brain area is an
    addition, without which the brightest cluster is the scalp.
    """
    if area == "scan" or (area == "by-modality" and modality == "US"):
        inside = scanned_area(image, region)
    elif area == "brain":
        inside = inside_skull(head_area(image), skull)
    else:
        inside = np.ones(image.shape, bool)
    image = without_colour(image, flow, colour_box)
    if speckle:
        image = add_speckle(image, speckle, speckle_seed)
    image = blur(image, smoothing * min(image.shape))
    if sharpen:
        image = resize(laplacian_sharpen(shrink(image, working_size), sharpen), image.shape)
    if equalise:
        image = cv2.LUT(image, equalising_table(count_greys(image, inside)))
    return Prepared(image, inside, count_greys(image, inside))


def laplacian_sharpen(image: Image, weight: float = 1.0) -> Image:
    """Subtract the four-neighbour Laplacian, in floating point, and clip to the grey range."""
    laplacian = cv2.Laplacian(image, cv2.CV_32F, borderType=cv2.BORDER_REPLICATE)
    return np.clip(np.rint(image - weight * laplacian), 0, LEVELS - 1).astype(np.uint8)


def equalising_table(histogram: Histogram) -> Table:
    """Map each grey to its cumulative share of the histogram."""
    return np.rint((LEVELS - 1) * histogram.cumsum() / max(int(histogram.sum()), 1)).astype(np.uint8)
