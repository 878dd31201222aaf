"""Find the colour that Doppler ultrasound lays over its grey picture."""

import cv2
import numpy as np
from numpy.typing import NDArray

from fuzzyseg.stages.fields import Image, Mask

#: How far a colour lies from the picture's grey map, in levels of Cr and Cb.
_VIVID = 28
#: With more of its lit pixels in colour than this, a picture is no scan.
_MOST_COLOUR = 0.5
#: The widest stroke of a box, in pixels, and its least length as a share of the picture's shorter side.
_STROKE, _SIDE = 5, 0.12
_BANDS, _TILES = 16, 12


def find_colour(pixels: NDArray, *, bgr: bool = False) -> tuple[Mask | None, Mask | None]:
    """Give the flow, and the outline of the colour box; None for what is not there. ``pixels`` are RGB or RGBA."""
    if pixels.dtype != np.uint8:
        pixels = cv2.convertScaleAbs(
            pixels.astype(np.float32), alpha=255 / (float(pixels[..., :3].max()) or 1)
        )
    # Most scans are grey, which every third row shows as well as all.
    first, second, third = cv2.split(np.ascontiguousarray(pixels[::3]))[:3]
    if max(cv2.norm(first, second, cv2.NORM_INF), cv2.norm(second, third, cv2.NORM_INF)) < _VIVID:
        return None, None
    luma, red, blue = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_BGR2YCrCb if bgr else cv2.COLOR_RGB2YCrCb))
    red_tint, blue_tint = _tint(luma, red, blue)
    redder, bluer = (
        cv2.subtract(own, cv2.LUT(luma, tint), dtype=cv2.CV_32F)
        for own, tint in ((red, red_tint), (blue, blue_tint))
    )
    coloured = cv2.magnitude(redder, bluer) > _VIVID
    if pixels.shape[2] == 4:
        coloured &= pixels[..., 3] > 0
    if not 0 < np.count_nonzero(coloured) <= _MOST_COLOUR * np.count_nonzero(luma > 8):
        return None, None
    lines = _long_lines(coloured.view(np.uint8))
    # Letters and calipers are thin, and seldom in the reds and blues that every map of flow has.
    patches = cv2.morphologyEx((coloured & ~lines).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    count, numbers = cv2.connectedComponents(patches)
    inside = np.flatnonzero(patches)
    own, red_or_blue = (
        numbers.flat[inside],
        (redder.flat[inside] > 1.5 * _VIVID) | (bluer.flat[inside] > _VIVID),
    )
    is_flow = np.bincount(own[red_or_blue], minlength=count) > 0.15 * np.bincount(own, minlength=count)
    patches.flat[inside] = is_flow[own]
    flow = (cv2.dilate(patches, None) > 0) & coloured
    return flow if flow.any() else None, lines if lines.any() else None


def _tint(luma: Image, *chromas: Image) -> list[NDArray[np.uint8]]:
    """The Cr and Cb that the grey map gives each luma. In a tinted map, colour follows from brightness alone."""
    levels, samples = luma[::4, ::4].ravel(), [chroma[::4, ::4].ravel() for chroma in chromas]
    lit = levels > 24
    neutral = np.hypot(*(sample[lit] - 128.0 for sample in samples)) < _VIVID / 4
    if 2 * np.count_nonzero(neutral) >= len(neutral):
        return [np.full(256, 128, np.uint8)] * 2
    # A vessel may outnumber the tissue of its own luma, but not all over the picture: each tile has one vote.
    down, across = (np.arange(side) * _TILES // side for side in luma[::4, ::4].shape)
    band_of = levels // (256 // _BANDS)
    voters = np.unique((down[:, None] * _TILES + across).ravel() * _BANDS + band_of, return_index=True)[1]
    bands = [voters[band_of[voters] == band] for band in np.unique(band_of[voters])]
    middles = [np.median(levels[band]) for band in bands]
    medians = ([np.median(sample[band]) for band in bands] for sample in samples)
    return [np.interp(np.arange(256), middles, median).round().astype(np.uint8) for median in medians]


def _long_lines(coloured: Image) -> Mask:
    wide = cv2.morphologyEx(coloured, cv2.MORPH_OPEN, np.ones((_STROKE + 1,) * 2, np.uint8))
    thin = coloured & ~cv2.dilate(wide, None, iterations=2)
    lines = np.zeros_like(coloured)
    for outline in cv2.findContours(thin, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        # A box has few corners; a branching vessel or a row of letters has many.
        if max(cv2.boundingRect(outline)[2:]) > _SIDE * min(coloured.shape) and (
            len(outline) > 30 * len(cv2.approxPolyDP(outline, 3, True))
        ):
            cv2.drawContours(lines, [outline], -1, 1, 2 * _STROKE)
    return (lines & thin).view(bool)
