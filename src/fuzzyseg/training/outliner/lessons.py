"""The outliner's training views: each has a lesion, and a click near its middle."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from fuzzyseg.stages.fields import Floats
from fuzzyseg.stages.learned.outliner import CLOSE_UP_LEAST
from fuzzyseg.training.locator import augment
from fuzzyseg.training.locator.augment import Scan, pick
from fuzzyseg.training.locator.clicks import point_in
from fuzzyseg.training.locator.ultrasound import UltrasoundViews, refill

#: The share of views that are made as for a locator, and of the others the share whose lesion is made solid.
_AS_FOR_LOCATOR, _REFILLED = 0.3, 0.45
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
        scan = augment.frame(
            rng, scan, close_up=rng.random() < 0.65, tilt=20, border=cv2.BORDER_REFLECT, least=CLOSE_UP_LEAST
        )
        image, mask = augment.bend(rng, scan) if rng.random() < 0.5 else scan
        image = augment.vary_greys(rng, image)
        if rng.random() < 0.2:
            image = augment.annotate(rng, Scan(image, mask))
        return Scan(augment.degrade(rng, image), mask)
