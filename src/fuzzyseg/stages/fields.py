"""The types of the fields that stages pass to each other.

A stage is a function. Its positional parameters name the fields that it reads; those with a default are
optional. Its keyword-only parameters are its settings, each ``Annotated`` with its limits and a sentence of
help. It returns its stage's main field, or a NamedTuple whose names are the fields that it writes.

Images and masks always lie on the input's grid.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

LEVELS = 256

#: ``image`` and ``original``: rows by columns, grey levels 0 to 255. ``original`` is never preprocessed.
type Image = NDArray[np.uint8]
#: ``area`` (where to look) and ``mask`` (what was found).
type Mask = NDArray[np.bool_]
#: ``histogram``: the count of each grey level of ``image`` inside ``area``.
type Histogram = NDArray[np.int64]
#: ``table`` (the stretched grey) and ``classes`` (the cluster, 0 the darkest) for each grey level of ``image``.
type Table = NDArray[np.uint8]
#: ``centres``; ``memberships`` (clusters by grey levels of ``image``); ``membership`` (the lesion's own row);
#: ``lesion_map`` (a probability over the whole image, on a grid that may be coarser).
type Floats = NDArray[np.floating]
#: ``spacing``: millimetres between rows and between columns.
type Spacing = tuple[float, float]
#: ``seed``: the column and row of a point inside the lesion, given by a person.
type Point = tuple[int, int]
#: ``region``: left, top, right and bottom (both exclusive) of the part that the scanner calls the scan.
type Box = tuple[int, int, int, int]
#: Each of ``views``, the parts of a split screen: its box, and its own spacing.
type View = tuple[Box, Spacing | None]

#: A setting named ``model``. A config gives a shipped model, one of its ``models`` or a file; the stage gets a path.
ModelFile = Annotated[str, "A shipped model, a model trained by the config, or a model file."]
