"""Turn a file's values into the greys that every stage starts from: windowed, and with clean margins."""

import numpy as np
from numpy.typing import NDArray

from fuzzyseg.data.doppler import find_colour
from fuzzyseg.data.grey import Window, to_levels
from fuzzyseg.data.scan import Scan
from fuzzyseg.stages.fields import Box, Image
from fuzzyseg.stages.learned.fingerprint import Fingerprints, fingerprint
from fuzzyseg.stages.margins import find_lettering


def prepare(scan: Scan, window: Window | None = None) -> None:
    """Give a scan its greys, after noting where it had the colours of Doppler ultrasound."""
    palette = scan.palette
    in_colour = scan.values.shape[3:] >= (3,) if palette is None else (palette[:, :3] != palette[:, :1]).any()
    if in_colour and not scan.sliced:
        for frame, pixels in enumerate(scan.values):
            found = find_colour(pixels if palette is None else palette[pixels], bgr=scan.bgr)
            if any(mask is not None for mask in found):
                scan.colours[frame] = found
    greys = scan.in_grey()
    scan.values, scan.fingerprints = _clean_greys(greys, window, scan.region, sliced=scan.sliced)
    scan.palette = None


def _clean_greys(
    values: NDArray, window: Window | None, region: Box | None, *, sliced: bool
) -> tuple[Image, dict[int, Fingerprints]]:
    """Map frames to 0..255 without what is burnt into their margins, which so reaches no stage and no file.

    Also gives the fingerprint that each changed frame had before, by which a model may know it.
    """
    greys = to_levels(values, window)
    found = (find_lettering(image, region, sliced=sliced) for image in greys)
    erasures = {frame: (np.flatnonzero(marks[0]), marks[1]) for frame, marks in enumerate(found) if marks}
    if not erasures:
        return greys, {}
    before = {frame: fingerprint(greys[frame]) for frame in erasures}
    values = values.copy()
    for frame, (erased, grey) in erasures.items():
        like_the_surround = (greys[frame] == max(grey, greys[frame].min())).argmax()
        values[frame].put(erased, values[frame].flat[like_the_surround])
    # The margins had a say in the window.
    return to_levels(values, window), before
