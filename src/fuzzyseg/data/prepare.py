"""Turn a file's values into the greys that every stage starts from: windowed, and with clean margins."""

import numpy as np
from numpy.typing import NDArray

from fuzzyseg.data.grey import Window, to_levels
from fuzzyseg.stages.fields import Box, Image
from fuzzyseg.stages.learned.fingerprint import Fingerprints, fingerprint
from fuzzyseg.stages.margins import find_lettering


def clean_greys(
    values: NDArray, window: Window | None = None, region: Box | None = None, *, sliced: bool = False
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
