"""Draw gliomas, of which real slices show too few shapes."""

import cv2
import numpy as np
from numpy.random import Generator

from fuzzyseg.data.phantoms.scenes import smooth_field
from fuzzyseg.training.common import log_uniform
from fuzzyseg.training.locator.augment import Scan, to_grey

#: The grey of the brain around a drawn tumour.
GREY = 90


def draw_glioma(rng: Generator, side: int) -> Scan:
    """A lobed mass: mostly an enhancing rim around dead tissue, else solid, or dark and not enhancing."""
    size, stretch = side * log_uniform(rng, 0.045, 0.15), log_uniform(rng, 0.75, 1.33)
    rows, columns = np.indices((side, side), np.float32) - side / 2

    def field(across: float) -> np.ndarray:
        return smooth_field(rng, side, int(np.clip(across * side / size, 3, side // 2)))

    depth = size * (1 + rng.uniform(0.05, 0.25) * field(1.2) + rng.uniform(0, 0.07) * field(3.5))
    depth -= np.hypot(rows * stretch, columns / stretch)
    inside, kind = np.clip(depth / 2 + 0.5, 0, 1), rng.random()
    dark = log_uniform(rng, 0.45, 0.88) * (1 + rng.uniform(0.02, 0.14) * field(rng.uniform(1.5, 5)))
    bright = log_uniform(rng, 1.25, 2.4) * (1 + rng.uniform(0.03, 0.2) * field(rng.uniform(2, 6)))
    if kind < 0.6:
        rim = (2 + size * log_uniform(rng, 0.05, 0.4)) * np.exp(0.55 * field(2))
        taken_up = np.maximum(
            np.clip((rim - depth) / 3 + 0.5, 0, 1), np.clip(field(3) - rng.uniform(0.4, 2.5), 0, 1)
        )
    else:
        taken_up = np.clip(
            field(2.5) + (rng.uniform(0.5, 2.5) if kind < 0.8 else rng.uniform(-3, -0.8)), 0, 1
        )
    values = GREY * (1 + inside * (dark + taken_up * (bright - dark) - 1))
    values += rng.uniform(0, 4) * field(20)
    return Scan(to_grey(cv2.GaussianBlur(values, (0, 0), rng.uniform(0.5, 1.3))), to_grey(255 * inside))
