"""Trace the pedicle: the narrow dark tract from a cyst down to its joint."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.graph import MCP_Geometric

from fuzzyseg.stages.anatomy.surroundings import MM, Surroundings
from fuzzyseg.stages.fields import Floats, Mask
from fuzzyseg.stages.raster import blur, disc, distance_to

MAX_WIDTH_MM = 2.4
#: How far a tract dips from its banks towards the grey of fluid: the dips that count as none and as full.
DIPS = (0.2, 0.6)
#: The cost of a step through perfect fluid, and through tissue. A step away from the cyst earns 1.
STEP_COSTS = (0.1, 3.0)
#: The least descent from origin to end, as a share of the distance between them.
MIN_DESCENT = 0.45
#: A path that keeps this close to the column of the cyst's side is the shadow which that side casts.
SHADOW_MM = 0.7
#: A valley that runs straight down for this long, and not from under the cyst, is a shadow too.
SHADOW_LENGTH_MM = 6
#: The first stretch of a tract, which decides whether it is one.
ROOT_MM = 3.5
CANDIDATES = 4


class Tract(NamedTuple):
    """A pedicle on the working grid."""

    #: Rows of x and y, from the cyst's wall outwards.
    path: Floats
    #: The mean evidence along the path or along its root, whichever is less. A score, not a probability.
    confidence: float
    pixels: Mask


def trace_pedicle(
    around: Surroundings, daughters: Mask, min_length_mm: float, min_confidence: float
) -> Tract | None:
    """Follow minimal paths from the cyst's wall. The best ends where going on costs more than it earns."""
    evidence = _evidence(around)
    evidence[distance_to(daughters) < 0.4 * MM] = 0
    # The blur holds a path to the middle of its tract.
    cost = STEP_COSTS[1] + (STEP_COSTS[0] - STEP_COSTS[1]) * blur(evidence, 0.15 * MM)
    passable = (distance_to(evidence > 0.4) < 0.8 * MM) & around.scanned & ~around.body
    starts = np.argwhere(passable & (around.distance < 2))
    if not len(starts):
        return None
    paths = MCP_Geometric(np.where(passable, cost, -1))
    profit = around.distance - paths.find_costs(starts)[0]
    profit[around.distance < 0.8 * min_length_mm * MM] = -np.inf

    for _ in range(CANDIDATES):
        end = np.unravel_index(profit.argmax(), profit.shape)
        if profit[end] <= 0:
            break
        rows, columns = np.transpose(paths.traceback(end))
        line = np.zeros_like(passable)
        line[rows, columns] = True
        path = _smooth(np.column_stack([columns, rows]))
        root = np.cumsum(np.hypot(*np.gradient(path, axis=0).T)) <= ROOT_MM * MM
        along = evidence[rows, columns]
        confidence = float(min(along.mean(), along[root].mean()))
        if confidence >= min_confidence and _leads_to_joint(path, root, around.body, min_length_mm):
            return Tract(
                path,
                confidence,
                (distance_to(line) < MAX_WIDTH_MM / 2 * MM) & (around.distance > 2),
            )
        profit[distance_to(line) < 1.5 * MM] = -np.inf
    return None


def _evidence(around: Surroundings) -> Floats:
    """How far each pixel is fluid in a narrow valley. Bone shadow is dark too, but has no banks."""
    banks = cv2.morphologyEx(around.grey, cv2.MORPH_CLOSE, disc(int(MAX_WIDTH_MM / 2 * MM))).astype(
        np.float32
    )
    # Dips in a region that is itself nearly black are noise, so the tissue's height is a floor.
    height = np.maximum(banks - around.fluid_grey, 0.75 * (around.tissue_grey - around.fluid_grey))
    narrow = np.clip(((banks - around.grey) / height - DIPS[0]) / (DIPS[1] - DIPS[0]), 0, 1)
    # The mouth of the tract is too wide to be a valley.
    narrow = np.maximum(narrow, around.fluid * (around.distance < 0.6 * MM))
    # A tract thinner than the beam is greyer than fluid, so a deep valley counts for something by itself.
    evidence = narrow * (0.6 + 0.4 * around.fluid)

    plumb = np.ones((SHADOW_LENGTH_MM * MM + 1, 1), np.uint8)
    shadow = cv2.dilate(cv2.morphologyEx(evidence, cv2.MORPH_OPEN, plumb), np.ones((1, 5), np.uint8)) > 0.5
    left, right = _sides(around.body)
    shadow[:, left + int(SHADOW_MM * MM) : right - int(SHADOW_MM * MM)] = False
    # A path may cross a shadow, but gains nothing by following it.
    return np.where(shadow, np.minimum(evidence, 0.55), evidence)


def _sides(body: Mask) -> list[int]:
    return np.flatnonzero(body.any(axis=0))[[0, -1]].tolist()


def _smooth(path: NDArray[np.intp]) -> Floats:
    """Take out the grid's staircase, which would add to the length. The ends stay."""
    padded = np.pad(path.astype(float), ((2, 2), (0, 0)), mode="reflect", reflect_type="odd")
    return np.lib.stride_tricks.sliding_window_view(padded, 5, axis=0).mean(axis=2)


def _leads_to_joint(path: Floats, root: Mask, body: Mask, min_length_mm: float) -> bool:
    """The joint lies deeper than the cyst. Fat and muscle have dark streaks too, but those run sideways."""
    reaches = np.array([path[root][-1], path[-1]]) - path[0]
    descends = (reaches[:, 1] >= MIN_DESCENT * np.hypot(*reaches.T)).all()
    in_shadow = (np.abs(path[:, :1] - _sides(body)) < SHADOW_MM * MM).mean(axis=0).max() > 0.7
    long_enough = np.hypot(*np.diff(path, axis=0).T).sum() >= min_length_mm * MM
    return bool(long_enough and descends and not in_shadow)
