"""Keep colour flow from passing for a cyst: in grey, its reds and blues are as dark as fluid."""

import cv2
import numpy as np

from fuzzyseg.stages.fields import Image, Mask
from fuzzyseg.stages.raster import dilate, window_around
from fuzzyseg.stages.regions import Region, regions

#: A region with this share of flow is a vessel, and one with this share is marked `flow`.
FULL, SOME = 0.55, 0.01
#: Colour seldom reaches the wall. A lumen extends this far beyond its flow, as a share of the flow's half width.
_SLOW_RIM = 0.3


def without_colour(image: Image, flow: Mask | None, colour_box: Mask | None) -> Image:
    """Give flow and the colour box the greys around them: a vessel becomes tissue, and a mass stays a mass."""
    if flow is None and colour_box is None:
        return image
    hidden = np.zeros(image.shape, bool) if colour_box is None else dilate(colour_box, 1)
    for patch in [] if flow is None else regions(flow):
        reach = 1 + round(_SLOW_RIM * min(patch.pixels.shape) / 2 * patch.pixels.mean())
        pad = [
            (min(reach, side.start), min(reach, end - side.stop))
            for side, end in zip(patch.box, image.shape, strict=True)
        ]
        box = tuple(
            slice(side.start - before, side.stop + after)
            for side, (before, after) in zip(patch.box, pad, strict=True)
        )
        outside = (~np.pad(patch.pixels, pad)).view(np.uint8)
        hidden[box] |= cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_5) <= reach + 0.5
    return _mirrored_in(image, hidden)


def _mirrored_in(image: Image, hidden: Mask) -> Image:
    """Each hidden pixel takes the grey as far beyond the nearest edge as it lies within. Speckle so stays speckle."""
    window = window_around(hidden, max(image.shape) // 8)
    part, gone = image[window], hidden[window]
    if gone.all():
        return image
    _, nearest = cv2.distanceTransformWithLabels(
        gone.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    shown = np.zeros(nearest.max() + 1, np.intp)
    shown[nearest[~gone]] = np.flatnonzero(~gone)
    here = np.array(np.nonzero(gone))
    edge = np.array(np.unravel_index(shown[nearest[gone]], gone.shape))
    beyond = np.clip(2 * edge - here, 0, np.array(gone.shape)[:, None] - 1)
    filled = image.copy()
    filled[window][gone] = part[tuple(np.where(gone[tuple(beyond)], edge, beyond))]
    return filled


def flow_share(region: Region, flow: Mask) -> float:
    return float(flow[region.box][region.pixels].mean())


def without_vessels(mask: Mask, flow: Mask | None) -> Mask:
    if flow is not None:
        for region in regions(mask):
            if flow_share(region, flow) >= FULL:
                mask[region.box] &= ~region.pixels
    return mask
