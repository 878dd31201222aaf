"""Plain baselines from scikit-image."""

from typing import Annotated

import numpy as np
import skimage
from annotated_types import Ge, Interval

from fuzzyseg.stages.clusters import Clusters, crisp_clusters, occupied_greys, stretched_greys
from fuzzyseg.stages.fields import LEVELS, Floats, Histogram, Image, Mask, Table
from fuzzyseg.stages.raster import depth_inside, paint, trace, window_around


def otsu(histogram: Histogram, table: Table | None = None) -> Clusters:
    """Two classes, split at Otsu's threshold."""
    greys, counts = occupied_greys(histogram, table)
    cuts = [skimage.filters.threshold_otsu(hist=(counts, greys))] if len(greys) > 1 else []
    return _split(greys, counts, np.array(cuts), table)


def multi_otsu(
    histogram: Histogram,
    table: Table | None = None,
    *,
    clusters: Annotated[
        int, Interval(ge=2, le=5), "Number of classes; each one more costs 50 times more."
    ] = 4,
) -> Clusters:
    """Several classes, split at the multi-Otsu thresholds."""
    greys, counts = occupied_greys(histogram, table)
    cuts = greys[:-1]
    if len(greys) > clusters:
        # The search takes bins to be evenly spaced, so the empty ones are put back.
        shares = np.bincount(greys.astype(int), counts, LEVELS) / counts.sum()
        cuts = skimage.filters.threshold_multiotsu(classes=clusters, hist=(shares, np.arange(LEVELS)))
    return _split(greys, counts, cuts, table)


def _split(greys: Floats, counts: Floats, cuts: Floats, table: Table | None) -> Clusters:
    used, classes = np.unique(np.searchsorted(cuts, greys), return_inverse=True)
    centres = np.bincount(classes, greys * counts) / np.bincount(classes, counts)
    return crisp_clusters(centres, np.searchsorted(cuts[used[:-1]], stretched_greys(table)))


def chan_vese(
    image: Image,
    mask: Mask,
    *,
    mu: Annotated[float, Ge(0), "Weight of the contour's length; more gives rounder regions."] = 0.25,
    iterations: Annotated[int, Interval(ge=1, le=100_000), "The most iterations."] = 100,
) -> Mask:
    """Chan-Vese active contour, started from the mask, in a window of twice its size."""
    if not mask.any():
        return mask
    window = window_around(mask, round(np.sqrt(mask.sum()) / 2))
    start = mask[window]
    if start.all() or np.ptp(image[window]) == 0:
        return mask
    signed_depth = depth_inside(start) - depth_inside(~start)
    found = skimage.segmentation.chan_vese(
        image[window], mu, max_num_iter=iterations, init_level_set=signed_depth / signed_depth.max()
    )
    # The model splits the whole window in two; only the parts that grew from the mask are the lesion.
    parts = [part for part in trace(found) if (paint([part], start.shape) & start).any()]
    refined = np.zeros(mask.shape, bool)
    refined[window] = paint(parts, start.shape)
    return refined
