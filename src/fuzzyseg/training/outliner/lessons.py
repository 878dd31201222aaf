"""The outliner's training views: each has a lesion, and a click near its middle."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from fuzzyseg.data.phantoms.scenes import smooth_field
from fuzzyseg.stages.fields import Floats
from fuzzyseg.stages.learned.outliner import CLOSE_UP_LEAST
from fuzzyseg.training.common import log_uniform
from fuzzyseg.training.locator import augment
from fuzzyseg.training.locator.augment import Scan, pick, to_grey
from fuzzyseg.training.locator.clicks import point_in
from fuzzyseg.training.locator.ultrasound import UltrasoundViews, refill

#: The share of views that are made as for a locator, and of the others the share whose lesion is made solid.
_AS_FOR_LOCATOR, _REFILLED = 0.3, 0.45
#: The shares in which something dark touches the lesion and is no part of it.
_NEIGHBOURED, _SHADOWED = 0.3, 0.25
#: A few hundred lesions are soon known by heart, so views are tilted and bent further than any real scan.
_TILT, _BENDS = 60, 3
_AIMS = (0.5, 0.8, 0.95, 0.95)


class FirstClicks:
    def __init__(self, scans: Sequence[Scan], rng: Generator, size: int) -> None:
        self.views, self.rng, self.size = UltrasoundViews(scans, rng), rng, size

    def next_batch(self, logits: Floats | None = None) -> tuple[np.ndarray, Floats]:
        views, clicks = list[Scan](), []
        while len(views) < self.size:
            image, mask = self._view()
            if (lesions := mask > 127).any():
                clicks.append([click := point_in(self.rng, lesions, _AIMS)])
                labels = cv2.connectedComponents(lesions.view(np.uint8))[1]
                x, y = (int(share * len(mask)) for share in click)
                views.append(Scan(image, mask * (~lesions | (labels == labels[y, x]))))
        return np.array(views), np.array(clicks, np.float32)

    def _view(self) -> Scan:
        rng, views = self.rng, self.views
        if rng.random() < _AS_FOR_LOCATOR:
            return views(hinted=True)
        scan = pick(rng, views.lesions)
        if rng.random() < _REFILLED:
            scan = refill(rng, scan, pick(rng, views.healthy or views.lesions).image)
        if rng.random() < _NEIGHBOURED:
            scan = _with_neighbour(rng, scan, pick(rng, views.lesions))
        if rng.random() < _SHADOWED:
            scan = _with_shadow(rng, scan)
        scan = augment.frame(
            rng,
            scan,
            close_up=rng.random() < 0.65,
            tilt=_TILT,
            border=cv2.BORDER_REFLECT,
            least=CLOSE_UP_LEAST,
        )
        for _ in range(rng.integers(_BENDS + 1)):
            scan = augment.bend(rng, scan)
        image, mask = scan
        if rng.random() < 0.5:
            image = augment.degrade(rng, augment.vary_greys(rng, image))
        image = augment.vary_greys(rng, image)
        if rng.random() < 0.2:
            image = augment.annotate(rng, Scan(image, mask))
        return Scan(augment.degrade(rng, image), mask)


def _with_neighbour(rng: Generator, scan: Scan, donor: Scan) -> Scan:
    """Another lesion lies against this one, behind a thin wall."""
    left, top, width, height = cv2.boundingRect(scan.mask)
    size, own = np.array([width, height]), np.array(cv2.boundingRect(donor.mask)[2:])
    scale, angle = size.max() / own.max() * log_uniform(rng, 0.5, 1.4), rng.uniform(0, 2 * np.pi)
    away = (size + scale * own) * rng.uniform(0.35, 0.6) * (np.cos(angle), np.sin(angle))
    image, mask = augment.moved(rng, donor, size / 2 + (left, top) + away, scale, 30)
    kept = cv2.dilate(scan.mask, None, iterations=int(rng.integers(3, 9)))
    covered = cv2.subtract(cv2.dilate(mask, None, iterations=5), kept)
    weight = cv2.blur(covered, (7, 7)) * np.float32(rng.uniform(0.6, 1) / 255)
    return Scan(cv2.blendLinear(scan.image, image, 1 - weight, weight), scan.mask)


def _with_shadow(rng: Generator, scan: Scan) -> Scan:
    """A band darkens from within the lesion downwards."""
    left, top, width, height = cv2.boundingRect(scan.mask)
    places = np.arange(len(scan.image), dtype=np.float32)
    across = np.exp(-(((places - left - width * rng.random()) / (width * rng.uniform(0.1, 0.6))) ** 4))
    down = np.clip((places - top - height * rng.uniform(0.4, 0.9)) / (0.4 * height), 0, 1)
    shadow = np.outer(down, across) * (1 + 0.15 * smooth_field(rng, len(places), 12))
    return Scan(to_grey(scan.image * (1 - rng.uniform(0.3, 0.85) * shadow)), scan.mask)
