"""Compare an edge map with the true one."""

import math

import cv2
import numpy as np

from fuzzyseg.stages.edges.common import outline
from fuzzyseg.stages.fields import Floats, Mask

PRATT_SCALE = 1 / 9


def _squared_distances(source: Mask, target: Mask) -> Floats:
    """From each pixel of `source` to the nearest of `target`."""
    if not target.any():
        return np.full(np.count_nonzero(source), np.inf)
    distances = cv2.distanceTransform((~target).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.rint(distances[source].astype(float) ** 2)


def count_matches(found: Mask, truth: Mask, tolerance: float) -> int:
    """The most pairs of a found and a true pixel within `tolerance` of each other, no pixel in two pairs."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    # The sparser map is searched around.
    few, many = sorted((found, truth), key=np.count_nonzero)
    reach = int(tolerance)
    few, many = (np.pad(edges, reach) for edges in (few, many))
    starts, ends = np.flatnonzero(few), np.flatnonzero(many)
    numbers = np.zeros(many.size, np.int32)
    numbers[ends] = np.arange(len(starts), len(starts) + len(ends))
    rows, columns = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    steps = (rows * many.shape[1] + columns)[rows**2 + columns**2 <= tolerance**2]
    links = []
    for step in steps:
        near = numbers[starts + step]
        links.append(np.stack([np.flatnonzero(near), near[near > 0]]).astype(np.int32))
    source, sink = len(starts) + len(ends), len(starts) + len(ends) + 1
    links.append(np.stack(np.broadcast_arrays(source, np.arange(len(starts)))))
    links.append(np.stack(np.broadcast_arrays(np.arange(len(starts), source), sink)))
    tails, heads = np.concatenate(links, axis=1, dtype=np.int32)
    # A matching is a flow of one unit through each pixel.
    graph = csr_array((np.ones(len(tails), np.int32), (tails, heads)), shape=(sink + 1, sink + 1))
    return int(maximum_flow(graph, source, sink).flow_value)


def edge_scores(found: Mask, truth: Mask, tolerance: float = 2) -> dict[str, float]:
    """Pratt's figure of merit (``fom``) and boundary ``precision``, ``recall`` and ``f``.

    Found and true pixels are matched one to one within `tolerance`, in Euclidean pixels, so the extra width
    of a thick line is false. The figure of merit is Σ 1 / (1 + d²/9) over the found pixels,
    divided by the larger of the two counts. Precision is NaN if nothing is found, and recall if nothing is
    true. F and the figure of merit are 0 if one map is empty, and NaN if both are.
    """
    to_truth, wanted = _squared_distances(found, truth), int(np.count_nonzero(truth))
    # Only the found pixels near a true one can be matched.
    near = np.zeros(found.shape, bool)
    near[found] = to_truth <= tolerance**2
    matches = count_matches(near, truth, tolerance) if near.any() else 0
    precision, recall = (matches / count if count else math.nan for count in (to_truth.size, wanted))
    larger = max(to_truth.size, wanted)
    if not larger:
        return {"fom": math.nan, "precision": precision, "recall": recall, "f": math.nan}
    return {
        "fom": float(np.sum(1 / (1 + PRATT_SCALE * to_truth)) / larger),
        "precision": precision,
        "recall": recall,
        "f": 2 * precision * recall / (precision + recall) if precision > 0 else 0.0,
    }


def score_edge_map(
    found: Mask, reference: Mask | None, area: Mask | None, shows_edges: bool, tolerance: float
) -> dict[str, float]:
    """The share of the area that is marked, and the scores that the reference allows."""
    row: dict[str, float] = {
        "edge_density": np.count_nonzero(found)
        / max(found.size if area is None else np.count_nonzero(area), 1)
    }
    if reference is None:
        return row
    if shows_edges:
        return row | edge_scores(found, reference, tolerance)
    # A lesion's outline is only some of an image's edges, so the others are not false.
    return row | {"recall": edge_scores(found, outline(reference), tolerance)["recall"]}
