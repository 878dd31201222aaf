"""Score one mask against its reference."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fuzzyseg.api.exam import Exam, file_of
from fuzzyseg.api.segmentation import Segmentation
from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.geometry import checked_spacing
from fuzzyseg.data.masks import Labels
from fuzzyseg.errors import InputError
from fuzzyseg.evaluation.edge_metrics import edge_scores
from fuzzyseg.evaluation.metrics import compare
from fuzzyseg.stages.fields import Mask


def score(
    found: Any,
    reference: Any,
    spacing: ArrayLike | None = None,
    *,
    labels: Labels | None = None,
    tolerance: float = 2,
    edges: bool = False,
) -> dict[str, Any]:
    """The scores of ``cases.csv`` for one mask: ``dice``, ``iou``, ``hd95``, ``assd``, ``surface_dice`` and the counts.

    Either mask is an array, a file, or a nibabel or SimpleITK image, and ``found`` may be what ``segment`` gave. A file
    or an image is placed by its geometry, and brings its spacing. ``spacing`` is in mm and follows the arrays' axes.
    ``labels`` picks from the reference, and ``tolerance`` is that of surface Dice. With ``edges``, both are edge maps,
    and get ``f``, ``precision``, ``recall`` and ``fom``. What an empty reference leaves undefined is NaN.

    >>> import fuzzyseg, numpy
    >>> reference = numpy.zeros((8, 20, 20), bool)
    >>> reference[2:6, 5:15, 5:15] = True
    >>> scores = fuzzyseg.score(numpy.roll(reference, 1, axis=0), reference, spacing=(3, 1, 1))
    >>> scores["dice"], scores["hd95"], scores["hd95_unit"]
    (0.75, 3.0, 'mm')
    """
    grid = found.exam if isinstance(found, Segmentation) else None
    theirs, grid = _mask_of(reference, grid, labels)
    ours, grid = _mask_of(found, grid, None)
    if ours.shape != theirs.shape:
        raise InputError(f"the mask has the shape {ours.shape}, but the reference {theirs.shape}")
    if ours.ndim not in ((2,) if edges else (2, 3)) or not ours.size:
        raise InputError(f"a mask has two {'' if edges else 'or three '}axes; got the shape {ours.shape}")
    if edges:
        return edge_scores(ours, theirs, tolerance)
    own = grid.spacing if grid and grid.kind != "cine" else None
    return compare(ours, theirs, checked_spacing(own if spacing is None else spacing, ours.ndim), tolerance)[
        0
    ]


def _mask_of(mask: Any, grid: Exam | None, labels: Labels | None) -> tuple[Mask, Exam | None]:
    """A file is drawn on the exam that is known already, and else stands for its own."""
    path, _folder = file_of(mask)
    if not path:
        values = np.asarray(mask)
        if values.dtype.kind not in "buif":
            raise InputError(f"a mask is an array of numbers or truth values, not of {values.dtype}")
        if labels is not None:
            values = np.isin(np.rint(values), labels)
        # As in a file, fractions count from above one half.
        return np.ascontiguousarray(
            values > 0.5 if values.dtype.kind == "f" else values.astype(bool, copy=False)
        ), grid
    placed = grid if grid and grid.path else Exam(Entry("mask", (str(path.absolute()),)), (), folder=_folder)
    entry = replace(placed.entry, masks=(str(path.absolute()),), lesion=None)
    placed = replace(placed, cases=list(read_cases(entry, plane=placed.plane, labels=labels)))
    drawn = np.ascontiguousarray(placed.arranged(np.array([case.reference for case in placed.cases])))
    return drawn, grid if grid and grid.spacing else placed
