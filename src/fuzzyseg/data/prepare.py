"""Turn a file's values into the greys that every stage starts from: windowed, and with clean margins."""

import numpy as np

from fuzzyseg.data.doppler import find_colour
from fuzzyseg.data.grey import Window, to_levels
from fuzzyseg.data.scan import Scan
from fuzzyseg.stages.area import scanned_area
from fuzzyseg.stages.fields import Mask
from fuzzyseg.stages.learned.fingerprint import fingerprint
from fuzzyseg.stages.margins import find_lettering


def prepare(scan: Scan, window: Window | None = None) -> None:
    """Map frames to 0..255 without what is burnt into their margins, which so reaches no stage and no file.

    It notes the fingerprint that each changed frame had before, and where a frame had Doppler's colours.
    """
    values = scan.in_grey()
    greys = to_levels(values, window)
    found = (find_lettering(image, scan.region, sliced=scan.sliced) for image in greys)
    erasures = {frame: (np.flatnonzero(marks[0]), marks[1]) for frame, marks in enumerate(found) if marks}
    scan.fingerprints = {frame: fingerprint(greys[frame]) for frame in erasures}
    if erasures:
        values = values.copy()
        for frame, (erased, grey) in erasures.items():
            like_the_surround = (greys[frame] == max(grey, greys[frame].min())).argmax()
            values[frame].put(erased, values[frame].flat[like_the_surround])
        # The margins had a say in the window.
        greys = to_levels(values, window)
    palette = scan.palette
    in_colour = scan.values.shape[3:] >= (3,) if palette is None else (palette[:, :3] != palette[:, :1]).any()
    for frame, pixels in enumerate(scan.values if in_colour and not scan.sliced else ()):
        flow, box = find_colour(pixels if palette is None else palette[pixels], bgr=scan.bgr)
        if flow is not None or box is not None:
            # Colour bars and coloured names lie beside the scan.
            area = scanned_area(greys[frame], scan.region)
            area.put(erasures[frame][0] if frame in erasures else [], False)
            scan.colours[frame] = _within(flow, area), _within(box, area)
    scan.values, scan.palette = greys, None


def _within(mask: Mask | None, area: Mask) -> Mask | None:
    return inside if mask is not None and (inside := mask & area).any() else None
