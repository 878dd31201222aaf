"""Read a mask file of any format as what it marks on its image."""

import os
from collections.abc import Sequence

import numpy as np

from fuzzyseg.data.listing.naming import fold
from fuzzyseg.data.masks.segments import segments_of
from fuzzyseg.data.placing import Canvas, Segment, check_fit
from fuzzyseg.data.scan import Scan
from fuzzyseg.stages.fields import Mask

#: Label numbers and names.
type Labels = Sequence[int | str]


def read_mask(path: str | os.PathLike[str], shape: Sequence[int], labels: Labels | None = None) -> Mask:
    """Read the mask of one picture, whose ``shape`` it must have."""
    masks = draw_masks(Canvas(os.fspath(path), Scan(np.broadcast_to(0, (1, *shape)))), "", labels)
    check_fit(path, masks.shape, (1, *shape))
    return masks[0]


def draw_masks(canvas: Canvas, image: str, labels: Labels | None) -> Mask:
    """Frames by rows by columns. ``image`` is the path by which a file for many pictures knows this one."""
    segments = segments_of(canvas.path, image, by_label=labels is not None)
    if labels is None:
        chosen = [segment for segment in segments if segment.role != "body"] or segments
        if len(names := sorted({one.name for one in chosen if one.name and one.role != "hole"})) > 1:
            canvas.notes.append(f"its labels {', '.join(names)} all count as lesion; 'labels' picks some")
    else:
        chosen = [
            one for one in segments if one.role == "hole" or any(is_called(one, label) for label in labels)
        ]
    union = None
    for segment in chosen:
        mask = segment.draw(canvas)
        if segment.role != "hole":
            union = mask if union is None else union | mask
        elif union is not None:
            union = union & ~mask
    if union is None:
        # It must fit all the same.
        return np.zeros(segments[0].draw(canvas).shape if segments else canvas.shape, bool)
    return np.ascontiguousarray(union)


def is_called(segment: Segment, label: int | str) -> bool:
    return segment.number == label or fold(segment.name) == fold(str(label))
