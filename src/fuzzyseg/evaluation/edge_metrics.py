"""Compare an edge map with the true one."""

import math

import cv2
import numpy as np

from fuzzyseg.stages.fields import Floats, Mask

PRATT_SCALE = 1 / 9


def _squared_distances(source: Mask, target: Mask) -> Floats:
    """From each pixel of `source` to the nearest of `target`."""
    if not target.any():
        return np.full(np.count_nonzero(source), np.inf)
    distances = cv2.distanceTransform((~target).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.rint(distances[source].astype(float) ** 2)


def edge_scores(found: Mask, truth: Mask, tolerance: float = 2) -> dict[str, float]:
    """Pratt's figure of merit (``fom``) and boundary ``precision``, ``recall`` and ``f``.

    A pixel is matched if the other map has a pixel within `tolerance`, in Euclidean pixels. Matches are not
    one to one, so F forgives a thick edge. The figure of merit is Σ 1 / (1 + d²/9) over the found pixels,
    divided by the larger of the two counts. Precision is NaN if nothing is found, and recall if nothing is
    true. F and the figure of merit are 0 if one map is empty, and NaN if both are.
    """
    to_truth, to_found = _squared_distances(found, truth), _squared_distances(truth, found)
    precision, recall = (
        float(np.mean(d <= tolerance**2)) if d.size else math.nan for d in (to_truth, to_found)
    )
    larger = max(to_truth.size, to_found.size)
    if not larger:
        return {"fom": math.nan, "precision": precision, "recall": recall, "f": math.nan}
    return {
        "fom": float(np.sum(1 / (1 + PRATT_SCALE * to_truth)) / larger),
        "precision": precision,
        "recall": recall,
        "f": 2 * precision * recall / (precision + recall) if precision > 0 else 0.0,
    }
