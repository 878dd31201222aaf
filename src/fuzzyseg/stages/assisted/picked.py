"""The assisted protocol: a person picks a cluster, by its number or by a point."""

import numpy as np

from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Image, Point, Table


def picked_cluster(image: Image, classes: Table, seed: Point | None, cluster: int | None) -> int | None:
    """The index of the numbered cluster, or else of the median grey around the seed; None when unassisted."""
    if cluster is not None:
        if not 1 <= cluster <= classes.max() + 1:
            raise InputError(f"cluster {cluster} was picked, but there are {classes.max() + 1} clusters")
        return cluster - 1
    if seed is None:
        return None
    (x, y), radius = seed, min(image.shape) // 80
    around = image[max(y - radius, 0) : y + radius + 1, max(x - radius, 0) : x + radius + 1]
    return int(classes[int(np.median(around))])


def on_grid(seed: Point, shape: tuple[int, ...], coarse_shape: tuple[int, ...]) -> Point:
    """The pixel of a coarser grid that holds the seed."""
    return int((seed[0] + 0.5) * coarse_shape[1] / shape[1]), int(
        (seed[1] + 0.5) * coarse_shape[0] / shape[0]
    )
