"""Training views of each kind of picture. Only ultrasound, T1 and a few photographs are real."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from skimage import data

from fuzzyseg.data.grey import to_image
from fuzzyseg.data.phantoms.cohorts import Kind, phantom
from fuzzyseg.data.phantoms.scenes import smooth_field
from fuzzyseg.stages.fields import Floats, Image
from fuzzyseg.stages.learned.kinds import KINDS
from fuzzyseg.stages.learned.views import content_box, crop, resample
from fuzzyseg.training.common import log_uniform
from fuzzyseg.training.example import Example
from fuzzyseg.training.locator import augment
from fuzzyseg.training.locator.augment import SIDE, Scan, pick, to_grey
from fuzzyseg.training.locator.brain import BrainViews, brain_in
from fuzzyseg.training.locator.heads import Head, Heads, HeadSlice, enhanced, implant
from fuzzyseg.training.locator.ultrasound import UltrasoundViews

#: Its other photographs are kept back, to be scored.
PHOTOGRAPHS = (
    "astronaut",
    "camera",
    "brick",
    "coins",
    "clock",
    "page",
    "text",
    "moon",
    "retina",
    "immunohistochemistry",
    "hubble_deep_field",
    "gravel",
    "logo",
    "horse",
)
_SHARES = {
    "ultrasound": 0.24,
    "t1": 0.3,
    "t2": 0.08,
    "flair": 0.1,
    "ct": 0.07,
    "photograph": 0.15,
    "drawing": 0.06,
}
#: The greys of bone, fluid, grey matter, white matter and fat, as shares of a T1's brain; and theirs in the others.
_IN_T1 = (0.15, 0.42, 0.84, 1.14, 2.2)
_INSIDE = {
    "t1": _IN_T1,
    "t2": (2.1, 2.1, 1.15, 0.78, 0.7),
    "flair": (0.05, 0.25, 1.2, 0.85, 0.8),
    "ct": (0.3, 0.45, 1.08, 0.92, 0.9),
}
_OUTSIDE = {
    "t1": _IN_T1,
    "t2": (0.1, 0.3, 0.5, 0.9, 2.0),
    "flair": (0.1, 0.35, 0.6, 0.9, 1.6),
    "ct": (0.8, 0.9, 1.0, 0.4, 0.1),
}


class KindViews:
    """Call it for a random view and the chance of each kind."""

    def __init__(
        self, ultrasound: Sequence[Example], slices: Sequence[Example], heads: Sequence[Head], rng: Generator
    ) -> None:
        self.rng = rng
        self.scans = {"ultrasound": _prepared(ultrasound), "t1": _prepared(slices)}
        self.ultrasound = UltrasoundViews(self.scans["ultrasound"], rng)
        self.brain = BrainViews(self.scans["t1"], rng, heads)
        self.heads = Heads(heads, rng, 2 * SIDE)
        self.photographs = [to_image(getattr(data, name)()) for name in PHOTOGRAPHS]
        self.phantoms = {"ultrasound": _phantoms("wrist"), "t1": _phantoms("brain")}

    def __call__(self) -> tuple[Image, Floats]:
        rng = self.rng
        kind = str(rng.choice(list(_SHARES), p=list(_SHARES.values())))
        image, chances = self._picture(kind), np.isin(list(KINDS), kind).astype(np.float32)
        if kind == "drawing":  # Either model answers it; on a black ground, it is rather a head.
            chances[:2] = (0.15, 0.85) if np.median(image[0]) < 20 else (0.85, 0.15)
        if len(image) > SIDE:
            border = cv2.BORDER_REFLECT if kind in ("ultrasound", "photograph") else cv2.BORDER_CONSTANT
            if rng.random() < 0.6:
                image = augment.frame(
                    rng, Scan(image, image * 0), close_up=False, tilt=20, border=border
                ).image
            image = resample(crop(image, content_box(image)), SIDE)
            if rng.random() < 0.7:
                image = augment.degrade(rng, augment.vary_greys(rng, image))
            if rng.random() < 0.1:
                image = augment.annotate(rng, Scan(image, image * 0))
        return image, chances

    def _picture(self, kind: str) -> Image:
        rng, choice = self.rng, self.rng.random()
        if kind == "drawing":
            return _drawing(rng)
        if kind == "photograph":
            return _photograph(rng, self.photographs)
        if kind in self.scans:
            scan = pick(rng, self.phantoms[kind] if choice < 0.08 else self.scans[kind])
            if kind == "t1" and 0.3 < choice < 0.38:
                return scan.image * (brain_in(scan) > 127)
            if choice < 0.38:
                return scan.image
            if choice < 0.65 or kind == "ultrasound":
                return (self.brain if kind == "t1" else self.ultrasound)().image
        cut = self.heads.cut(through_brain=kind != "t1" or rng.random() < 0.7)
        if kind == "t1" and rng.random() < 0.4:
            cut = enhanced(rng, cut)
        cut = imitated(rng, cut, kind)
        if rng.random() < 0.3 and (donors := self.brain.donors):
            cut = cut._replace(image=implant(rng, cut, *donors[rng.integers(len(donors))]).image)
        return (
            cut.image * (cut.brain > 127)
            if kind != "ct" and cut.brain.any() and rng.random() < 0.25
            else cut.image
        )


def _prepared(examples: Sequence[Example]) -> list[Scan]:
    masks = (np.zeros(one.image.shape, bool) if one.reference is None else one.reference for one in examples)
    return [augment.prepare(one.image, mask, SIDE) for one, mask in zip(examples, masks, strict=True)]


def _phantoms(kind: Kind) -> list[Scan]:
    drawn = (phantom(kind, number, seed=77) for number in range(40))
    return _prepared([Example(to_image(one.image), one.mask, "") for one in drawn])


def imitated(rng: Generator, cut: HeadSlice, kind: str) -> HeadSlice:
    """Give each tissue the grey that it has in another kind of scan. A T1 goes the same way, to look no less edited."""
    values, side = cut.image.astype(np.float32), len(cut.image)
    inside = (
        cv2.blur(cv2.dilate(cut.brain, None, iterations=int(rng.integers(2))), (5, 5)).astype(np.float32)
        / 255
    )
    # The coil's uneven field must not pass for a tissue.
    tissue = inside * (values > 0.6 * cut.grey)
    field = (cv2.blur(values * tissue, (side // 4,) * 2) + 0.02 * cut.grey) / (
        cv2.blur(tissue, (side // 4,) * 2) + 0.02
    )
    shares = cv2.GaussianBlur(values, (0, 0), rng.uniform(0.3, 1.2)) / field
    within, around = (
        np.interp(shares, (0, *_IN_T1), (greys[0] * own, *greys * rng.normal(1, 0.06, 5)))
        for greys, own in ((np.array(_INSIDE[kind]), kind != "t1"), (np.array(_OUTSIDE[kind]), False))
    )
    top = rng.uniform(2, 2.6) if kind != "flair" else rng.uniform(1.3, 2.4)
    if kind in ("t2", "flair") and rng.random() < 0.5:  # Oedema is bright in both.
        within += (
            rng.uniform(0.4, 1)
            * tissue
            * np.clip(3 * (smooth_field(rng, side, int(rng.integers(5, 12))) - 1.1), 0, 1)
        )
    if kind == "ct":
        beyond = cv2.distanceTransform((inside < 0.5).view(np.uint8), cv2.DIST_L2, 3)
        head = cv2.morphologyEx((shares > 0.3).view(np.uint8), cv2.MORPH_CLOSE, np.ones((21, 21), np.uint8))
        bone = head & ((beyond < side * rng.uniform(0.025, 0.045)) | (shares < 0.3) & (beyond < side * 0.1))
        top = log_uniform(rng, 1.8, 8)
        around += cv2.blur(bone.astype(np.float32), (4, 4)) * (top - around)
    mixed = (around + inside * (within - around)) * (
        1 + rng.uniform(0, 0.05) * smooth_field(rng, side, side // 2)
    )
    return HeadSlice(to_grey(255 / top * mixed), cut.brain, 255 / top)


def _photograph(rng: Generator, photographs: Sequence[Image]) -> Image:
    """A piece of one, perhaps with pieces of others lying on it."""

    def piece() -> Image:
        whole = photographs[
            int(rng.integers(2)) if rng.random() < 0.3 else int(rng.integers(len(photographs)))
        ]
        rows, columns = (np.array(whole.shape) * rng.uniform(0.3, 1) * rng.uniform(0.8, 1, 2)).astype(int)
        top, left = rng.integers(np.subtract(whole.shape, (rows, columns)) + 1)
        part = np.rot90(whole[top : top + rows, left : left + columns], rng.choice((0, 0, 1, 2, 3)))
        return resample(np.ascontiguousarray(part if rng.random() < 0.8 else 255 - part), 2 * SIDE)

    image = piece()
    for _ in range(rng.choice((0, 0, 1, 2, 4))):
        weight = np.clip(
            rng.uniform(3, 30) * (smooth_field(rng, 2 * SIDE, int(rng.integers(3, 7))) - 0.4), 0, 1
        )
        image = cv2.blendLinear(image, piece(), 1 - weight, weight)
    return image


def _drawing(rng: Generator) -> Image:
    """Ovals in even or noisy tissue, which may be an oval itself, as people draw them to try a method."""
    side = int(log_uniform(rng, 64, 512))
    tissue = rng.uniform(60, 170)
    values = np.full((side, side), tissue if rng.random() < 0.5 else 0, np.float32)
    if not values.any():
        axes, rim = side * rng.uniform(0.33, 0.48, 2), rng.choice((tissue, 230))
        for shrink, grey in ((1, rim), (0.93, rng.choice((tissue, 20))), (0.88, tissue)):
            cv2.ellipse(
                values,
                (side // 2,) * 2,
                (axes * shrink).astype(int).tolist(),
                0,
                0,
                360,
                float(grey),
                cv2.FILLED,
            )
    for _ in range(rng.integers(4)):
        centre, axes = (
            (side * rng.uniform(0.3, 0.7, 2)).astype(int).tolist(),
            (side * rng.uniform(0.04, 0.2, 2)).astype(int).tolist(),
        )
        cv2.ellipse(
            values,
            centre,
            axes,
            0,
            0,
            360,
            float(rng.choice((rng.uniform(0, 40), rng.uniform(190, 255)))),
            cv2.FILLED,
        )
    grain = smooth_field(rng, side, int(side * rng.choice((1, 1, 0.5, 0.25))))
    values = values * (1 + rng.choice((0, 0.05, 0.2, 0.4)) * grain) + rng.choice((0, 4, 10)) * grain.T
    return resample(to_grey(values), 2 * SIDE)
