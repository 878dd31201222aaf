"""From a lesion map to a mask that does what a person's marks say."""

from collections.abc import Sequence

import cv2
import numpy as np

from fuzzyseg.stages.assisted.marks import Mark, points_of
from fuzzyseg.stages.assisted.picked import on_grid
from fuzzyseg.stages.fields import Floats, Mask
from fuzzyseg.stages.learned.locator import weight_of
from fuzzyseg.stages.learned.views import crop
from fuzzyseg.stages.raster import depth_inside, paint, shrink, signed_distance, trace

#: No outline is drawn below this: the map of healthy tissue lies just under it.
FAINTEST = 0.1
#: Where the network does not heed a point, the map is bent around it, over this share of the picture's side.
_BEND = 0.03
#: After a lone click, the level may move by about this share of its distance from 0 or 1, as judged on such a grid.
_LEVEL_SPREAD, _COARSE = 0.4, 192
#: How quickly a click grows less likely away from the middle, and how likely a careless one stays.
_AIM, _CARELESS = 20, 0.05


def outline_marked(full: Floats, marks: Sequence[Mark], level: float) -> Mask:
    """The regions that hold the points inside; without any, the best one in the box. ``full`` is changed.

    The map lies on the image's grid, and the level is a share of its peak around the first point, or in the box.
    """
    inside, outside, box = (
        points_of(m for m in marks if m.kind == kind) for kind in ("inside", "outside", "box")
    )
    if len(box):
        within = np.zeros(full.shape, bool)
        crop(within, (*box[-2], *box[-1] + 1))[:] = True
        full *= within
    reach = max(full.shape) // 20
    around = crop(full, (*np.maximum(inside[0] - reach, 0), *inside[0] + reach + 1)) if len(inside) else full
    if len(marks) == len(inside) == 1:
        level = _centred_level(full, float(around.max()), inside[0], level)
    cut = max(level * around.max(), FAINTEST)
    # A lone seed that the network does not heed is left to `holding_seed`, which goes by the greys.
    for x, y in inside if len(marks) > 1 else ():
        if full[y, x] <= 1.1 * cut:
            part, bump = _bump(full, (x, y), outside)
            part += bump * (2 * cut - full[y, x])
    for x, y in outside:
        if full[y, x] > cut:
            part, bump = _bump(full, (x, y), inside)
            part *= 1 - bump
    outlines = trace(full > cut)
    if len(inside):
        nearest = {
            max(range(len(outlines)), key=lambda n: signed_distance(outlines[n], at))
            for at in inside
            if outlines
        }
        mask = paint([outlines[number] for number in nearest], full.shape)
    else:
        mask = paint(sorted(outlines, key=lambda outline: weight_of(full, outline))[-1:], full.shape)
    if mask[outside[:, 1], outside[:, 0]].any():  # The point lies in a hole, which then stays one.
        mask &= full > cut
    return mask


def _centred_level(full: Floats, peak: float, click: np.ndarray, level: float) -> float:
    """People aim for a lesion's middle, so a level is the likelier the nearer its outline's middle is to the click."""
    small = shrink(full, _COARSE)
    x, y = on_grid((click[0], click[1]), full.shape, small.shape)
    offsets = np.linspace(-1.75, 1.75, 15)
    levels = level + offsets * _LEVEL_SPREAD * min(level, 1 - level)
    weights = np.exp(-(offsets**2) / 2)
    for number, own in enumerate(levels):
        held = [one for one in trace(small > own * peak) if signed_distance(one, (x, y)) >= 0]
        depth = depth_inside(paint(held, small.shape))
        weights[number] *= _CARELESS + np.exp(_AIM * (depth[y, x] / max(depth.max(), 1) - 1))
    return float(levels[np.searchsorted(weights.cumsum(), weights.sum() / 2)])


def _bump(full: Floats, at: tuple[int, int], others: np.ndarray) -> tuple[Floats, Floats]:
    """The part of the map around a point, and a bell over it that falls away before any of the others."""
    spread = max(min(_BEND * max(full.shape), np.hypot(*(others - at).T).min(initial=np.inf) / 3), 0.3)
    left, top = np.maximum(np.subtract(at, int(3 * spread)), 0)
    part = crop(full, (left, top, at[0] + int(3 * spread) + 1, at[1] + int(3 * spread) + 1))
    rows, columns = np.ogrid[top : top + part.shape[0], left : left + part.shape[1]]
    return part, np.exp(-((columns - at[0]) ** 2 + (rows - at[1]) ** 2) / (2 * spread**2)).astype(np.float32)


def on_image(lesion_map: Floats, shape: Sequence[int]) -> Floats:
    return cv2.resize(np.asarray(lesion_map, np.float32), tuple(shape)[::-1])
