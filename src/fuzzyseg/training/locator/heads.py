"""Slices of whole healthy heads, in any plane, to which contrast agent and real tumours can be added.

Such heads differ from tumour slices in scanner, resolution and contrast agent as well as in health. These edits keep a
network from telling them apart by that.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from scipy import ndimage

from fuzzyseg.data.phantoms.scenes import smooth_field
from fuzzyseg.stages.fields import Floats, Image, Mask
from fuzzyseg.stages.learned.planes import LONGEST_VOXEL, in_standard_order, standard_order
from fuzzyseg.stages.learned.views import content_box, crop, resample
from fuzzyseg.training.common import log_uniform
from fuzzyseg.training.example import Example, Place
from fuzzyseg.training.locator import augment
from fuzzyseg.training.locator.augment import Scan, to_grey

#: With more than this far below the top of the head, the brain has leaked into the neck and face.
_MOST_BELOW_MM3 = 150_000


class Head(NamedTuple):
    """In the standard order of axes."""

    greys: Image
    brain: Mask
    voxel_mm: Floats
    #: The usual grey of its brain.
    grey: float


class HeadSlice(NamedTuple):
    image: Image
    #: From 0 to 255.
    brain: Image
    grey: float


def split_off_heads(examples: Sequence[Example]) -> tuple[list[Example], list[Head]]:
    """The examples that are no slice of a lesion-free volume, and those volumes."""
    volumes: dict[str, list[tuple[Place, Example]]] = defaultdict(list)
    for example in examples:
        if example.place:
            volumes[example.place.volume].append((example.place, example))
    healthy = {name: own for name, own in volumes.items() if not any(np.any(one.reference) for _, one in own)}
    heads = [
        head_of(np.array([one.image for _, one in sorted(own, key=lambda pair: pair[0].number)]), own[0][0])
        for own in healthy.values()
    ]
    return [one for one in examples if not (one.place and one.place.volume in healthy)], heads


def head_of(volume: Image, place: Place) -> Head:
    """The brain is what has its grey and hangs together, once thin bridges to the face and scalp are cut."""
    greys = np.ascontiguousarray(in_standard_order(volume, place.axes))
    voxel_mm = np.array(place.voxel_mm)[standard_order(place.axes)]
    smooth = ndimage.gaussian_filter(greys, 1 / voxel_mm)
    lit = smooth > 0.5 * smooth[smooth > smooth.mean()].mean() if np.ptp(smooth) else smooth >= 0
    top = int((lit.sum(axis=(1, 2)) > 0.1 * lit.sum(axis=(1, 2)).max()).argmax())
    upper = smooth[top : top + int(70 / voxel_mm[0]) + 1]
    grey = float(np.percentile(upper[upper >= np.median(smooth[lit]) / 2], 50))
    depth = ndimage.distance_transform_edt((smooth > 0.62 * grey) & (smooth < 2.5 * grey), voxel_mm)
    for cut_mm in (5, 6.5, 8, 10):
        cores, count = ndimage.label(depth > cut_mm)
        core = (
            cores == 1 + np.bincount(cores[top : top + len(upper)].ravel(), minlength=count + 2)[1:].argmax()
        )
        wide = ndimage.binary_fill_holes(ndimage.distance_transform_edt(~core, voxel_mm) < cut_mm + 10)
        brain = (ndimage.distance_transform_edt(wide, voxel_mm) > 9) & core.any()
        if np.count_nonzero(brain[top + int(135 / voxel_mm[0]) :]) * voxel_mm.prod() < _MOST_BELOW_MM3:
            break
    return Head(greys, brain, voxel_mm, float(np.median(greys[brain])) + 1 if brain.any() else grey + 1)


class Heads:
    def __init__(self, heads: Sequence[Head], rng: Generator, side: int) -> None:
        self.heads, self.rng, self.side = heads, rng, side
        # A scanner with few heads still has a say.
        scanners = [tuple(head.voxel_mm.round(1)) for head in heads]
        weights = np.array([Counter(scanners)[scanner] ** -0.55 for scanner in scanners])
        self.chances = weights / weights.sum()

    def cut(self, through_brain: bool, midline: bool = False) -> HeadSlice:
        rng = self.rng
        head = self.heads[rng.choice(len(self.heads), p=self.chances)]
        native = int(head.voxel_mm.argmax())
        axis = int(rng.choice(3, p=(0.5, 0.25, 0.25))) if head.voxel_mm[native] <= LONGEST_VOXEL else native
        midline = bool(midline and head.voxel_mm[native] <= LONGEST_VOXEL and head.brain.any())
        greys, brain = (np.moveaxis(volume, 2 if midline else axis, 0) for volume in (head.greys, head.brain))
        for _ in range(20):
            first = int(rng.integers(len(greys)))
            if midline:
                middle = np.average(np.arange(len(brain)), weights=brain[:, ::4, ::4].sum(axis=(1, 2)) + 1e-9)
                first = int(np.clip(middle + rng.normal(0.5, 3 / head.voxel_mm[2]), 0, len(greys) - 1))
            if brain[first, ::3, ::3].mean() > 0.05 if through_brain else greys[first].max() > head.grey / 2:
                break
        thick = rng.choice((1, 1, 2, 3)) if head.voxel_mm[axis] <= 2 else 1
        mean = greys[max(first - thick // 2, 0) :][:thick].mean(axis=0, dtype=np.float32)
        gain = 255 / max(float(mean.max()), head.grey) if rng.random() < 0.5 else 1
        box = content_box(image := to_grey(mean * gain))
        image, inside = (
            resample(crop(layer, box), self.side) for layer in (image, brain[first] * np.uint8(255))
        )
        return HeadSlice(image, inside, gain * head.grey)


def enhanced(rng: Generator, cut: HeadSlice) -> HeadSlice:
    """As after contrast agent: bright vessels, meninges, sinuses and mucosa, and little contrast in the brain."""
    side, values = len(cut.image), cut.image.astype(np.float32)
    inside = cv2.blur(cut.brain, (7, 7)).astype(np.float32) / 255

    def patches(cells: int, share: float) -> Floats:
        return np.clip(2 * (smooth_field(rng, side, cells) + share), 0, 1)

    clefts = cv2.morphologyEx(cv2.blur(cut.image, (3, 3)), cv2.MORPH_BLACKHAT, np.ones((9, 9), np.uint8))
    tissue = inside * np.clip(values / cut.grey * 3 - 1.3, 0, 1)
    values += rng.uniform(0, 0.7) * tissue * (cut.grey - values)
    values += (
        rng.uniform(1, 5) * inside * clefts * patches(int(rng.integers(12, 40)), rng.uniform(-1.3, -0.3))
    )
    rim = np.clip(4 * inside * (1 - inside), 0, 1) ** 2
    values += rng.uniform(0, 1.3) * cut.grey * rim * patches(int(rng.integers(5, 25)), rng.uniform(-1, 0.3))
    values *= 1 + (1 - inside) * (
        rng.uniform(0, 0.7) + rng.uniform(0, 1.3) * patches(int(rng.integers(5, 14)), -0.5)
    )
    gain = min(1, 255 / max(float(np.percentile(values[::4, ::4], 99.7)), 1))
    return HeadSlice(to_grey(gain * values), cut.brain, gain * cut.grey)


def implant(rng: Generator, cut: HeadSlice, donor: Scan, donor_grey: float) -> Scan:
    """Put what the donor's mask marks into the brain, with oedema around it, and a little pressure."""
    side, room = len(cut.image), np.argwhere(cv2.erode(cut.brain[::4, ::4], None, iterations=2) > 127)
    if not len(room):
        return Scan(cut.image, np.zeros_like(cut.image))
    centre = 4.0 * room[rng.integers(len(room)), ::-1]
    image, mask = augment.moved(rng, donor, centre, log_uniform(rng, 0.7, 1.4), 180)
    mask = cv2.min(mask, cv2.dilate(cut.brain, None, iterations=2))
    radius = np.sqrt(cv2.mean(mask)[0] / 255 / np.pi) * side + 1
    rows, columns = np.indices((side, side), np.float32) - centre[::-1, None, None].astype(np.float32)
    inside = cv2.blur(cut.brain, (15, 15)).astype(np.float32) / 255
    pressed = 1 - float(rng.uniform(0, 0.6)) * inside * np.exp(
        -(rows**2 + columns**2) / float(2 * radius) ** 2
    )
    host = augment.remap(
        Scan(cut.image, mask), centre[0] + pressed * columns, centre[1] + pressed * rows
    ).image
    values = host.astype(np.float32)
    if rng.random() < 0.6:
        near = cv2.blur(mask.astype(np.float32), (int(radius * rng.uniform(1, 3)) + 3,) * 2) / 255
        wet = inside * np.clip(8 * near * (1 + 0.6 * smooth_field(rng, side, 14)) - 0.3, 0, 1)
        values += wet * np.minimum(cut.grey * rng.uniform(0.65, 0.9) - values, 0)
    width = 2 * int(rng.integers(1, 4)) + 1
    weight = cv2.blur(cv2.dilate(mask, None).astype(np.float32), (width, width)) / 255
    pixels = rng.uniform(90, 200)
    tumour = augment.coarsened(image, pixels, pixels) * np.float32(
        cut.grey / donor_grey * rng.uniform(0.9, 1.15)
    )
    values += weight * (tumour - values)
    return Scan(to_grey(values * min(1, 255 / max(float(np.percentile(values[::4, ::4], 99.7)), 1))), mask)
