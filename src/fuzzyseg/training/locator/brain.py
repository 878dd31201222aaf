"""Training views of brain slices: with and without a tumour, and as other MR sequences would show them."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from fuzzyseg.data.phantoms.scenes import smooth_field
from fuzzyseg.stages.fields import Image
from fuzzyseg.stages.raster import dilate, erode, largest_region, resize
from fuzzyseg.training.locator import augment, gliomas
from fuzzyseg.training.locator.augment import Scan, to_grey
from fuzzyseg.training.locator.grafts import Grafts
from fuzzyseg.training.locator.heads import Head, Heads, HeadSlice, enhanced, implant

#: The shares of views of a whole head, as it is and with a tumour put into it.
HEALTHY, IMPLANTED = 0.25, 0.13
#: The shares of views without the skull, and of tumour slices that are made as coarse as a volume's.
STRIPPED, COARSE = 0.12, 0.3
#: Of the other views, the shares with the tumour grafted over, and with the tumour grafted onto another slice.
HEALED = 0.17
MOVED = 0.17
#: The share in which a tumour in the middle of the head is shrunk.
SHRUNK = 0.22
#: The shares with healthy tissue ringed by fluid, and with the tissue contrast of another sequence.
RINGED = 0.04
CONTRASTED = 0.25
#: The share of healthy cuts along the midline, where the gland and the corpus callosum mislead; and the shares of the
#: tumours in heads, and of the slices, that get a drawn glioma. The first network gets half of these.
MIDLINE, DRAWN_IN_HEAD, DRAWN_IN_SLICE = 0.2, 0.45, 0.07


class BrainViews:
    """Call it for a random view and its mask. A ``partner`` gets another mix, so that it errs elsewhere."""

    def __init__(
        self, scans: Sequence[Scan], rng: Generator, heads: Sequence[Head] = (), partner: bool = False
    ) -> None:
        self.rng, self.partner = rng, partner
        self.scans = scans
        self.grafts = Grafts(scans)
        self.heads = Heads(heads, rng, len(scans[0].image)) if heads else None
        greys = [_brain_grey(scan.image) for scan in scans]
        # Out of its place, a tumour that has the brain's own grey could not be seen.
        self.donors = [
            (scan, grey)
            for scan, grey in zip(scans, greys, strict=True)
            if scan.mask.any() and np.abs(scan.image[scan.mask > 127] / grey - 1).mean() > 0.17
        ]

    def _also(self, share: float) -> bool:
        return self.rng.random() < (share if self.partner else share / 2)

    def _of_head(self, heads: Heads, with_tumour: bool) -> Scan:
        rng = self.rng
        stripped = rng.random() < STRIPPED or self._also(STRIPPED)
        cut = heads.cut(
            through_brain=with_tumour or stripped, midline=not with_tumour and self._also(MIDLINE)
        )
        if rng.random() < 0.4:
            cut = enhanced(rng, cut)
        scan = Scan(cut.image, np.zeros_like(cut.image))
        if self.donors and (with_tumour or rng.random() < 0.1):
            donor, grey = self.donors[rng.integers(len(self.donors))]
            if self._also(DRAWN_IN_HEAD):
                donor, grey = gliomas.draw_glioma(rng, len(donor.image)), gliomas.GREY
            if not with_tumour:  # The same seam, around tissue that is no tumour.
                flat = grey * (1 + 0.05 * smooth_field(rng, len(donor.image), 40))
                donor = Scan(to_grey(flat), donor.mask)
            implanted = implant(rng, cut, donor, grey)
            scan = Scan(implanted.image, implanted.mask if with_tumour else scan.mask)
        return _stripped(scan, cut.brain) if stripped else scan

    def _of_slice(self, hinted: bool) -> Scan:
        rng = self.rng
        index, kind = int(rng.integers(len(self.scans))), rng.uniform(HEALED * hinted, 1)
        scan, matches = self.scans[index], self.grafts.matches[index]
        if matches and self._also(DRAWN_IN_SLICE):
            host = self.grafts.healed[index]
            cut = HeadSlice(host.image, brain_in(host), _brain_grey(host.image))
            scan = implant(rng, cut, gliomas.draw_glioma(rng, len(host.image)), gliomas.GREY)
        elif matches and kind < HEALED + MOVED:
            edit = self.grafts.heal if kind < HEALED else self.grafts.move
            scan = edit(index, matches[rng.integers(len(matches))])
        elif kind > 1 - SHRUNK:
            scan = _shrink_gland(rng, scan)
        if rng.random() < STRIPPED:
            scan = _stripped(scan, brain_in(scan))
        elif rng.random() < RINGED:
            scan = _ring(rng, scan)
        if rng.random() < CONTRASTED:
            scan = _part_tissues(rng, scan)
        if rng.random() < COARSE:
            pixels = rng.uniform(75, 130) * rng.permutation([1, rng.choice((1, 1, 0.6))])
            scan = Scan(augment.coarsened(scan.image, *pixels), scan.mask)
        return scan

    def __call__(self, hinted: bool = False) -> Scan:
        """A view that is to be ``hinted`` mostly has a tumour."""
        rng = self.rng
        kind = rng.uniform(HEALTHY * hinted, 1)
        if self.heads and kind < HEALTHY + IMPLANTED:
            scan = self._of_head(self.heads, with_tumour=kind >= HEALTHY)
        else:
            scan = self._of_slice(hinted)
        scan = augment.frame(rng, scan, close_up=rng.random() < 0.45, tilt=30, border=cv2.BORDER_CONSTANT)
        if rng.random() < 0.1:
            turns = int(rng.integers(1, 4))
            scan = Scan(*(np.ascontiguousarray(np.rot90(layer, turns)) for layer in scan))
        if rng.random() < 0.5:
            scan = augment.bend(rng, scan)
        image = scan.image
        if rng.random() < 0.3:
            # Tumours take up more or less contrast agent.
            inside = cv2.GaussianBlur(scan.mask, (0, 0), 1.2).astype(np.float32) / 255
            image = to_grey(image * (1 + rng.uniform(-0.15, 0.25) * inside))
        if rng.random() < 0.15:
            image = cv2.createCLAHE(rng.uniform(1, 4), (int(rng.integers(1, 5)),) * 2).apply(image)
        image = augment.vary_greys(rng, image)
        if rng.random() < 0.05:
            image = augment.annotate(rng, Scan(image, scan.mask))
        return Scan(augment.degrade(rng, image), scan.mask)


def _brain_grey(image: Image) -> float:
    """The grey level of brain tissue, which fills most of the middle of a slice."""
    side = len(image)
    return float(np.percentile(image[side // 5 : 5 * side // 8 : 4, side // 4 : 3 * side // 4 : 4], 58)) + 1


def brain_in(scan: Scan) -> Image:
    """Roughly, from 0 to 255, and with the tumour."""
    image, tumour = resize(scan.image, (80, 80)), resize(scan.mask, (80, 80)) > 0
    grey = _brain_grey(image)
    core = largest_region(erode((image > 0.6 * grey) & (image < 1.4 * grey) | tumour, 2))
    brain = largest_region(erode(dilate(core, 6), 4) | tumour)
    return resize(brain.view(np.uint8) * np.uint8(255), scan.image.shape)


def _stripped(scan: Scan, brain: Image) -> Scan:
    inside = cv2.max(brain, scan.mask) > 127
    return augment.reframed(Scan(scan.image * inside, scan.mask)) if inside.mean() > 0.05 else scan


def _shrink_gland(rng: Generator, scan: Scan) -> Scan:
    """Pinch a tumour that lies where the pituitary does, mostly to the size of the normal gland.

    A set of tumour slices shows few normal glands, so the network would flag them all. A milder pinch leaves
    a tumour, so the distortion does not give the answer away.
    """
    side = len(scan.image)
    left, top, width, height = cv2.boundingRect(scan.mask)
    diameter = 2 * np.sqrt(cv2.mean(scan.mask)[0] / 255 / np.pi)
    centre = np.array([left + width / 2, top + 0.6 * height], np.float32)
    if not 0.05 < diameter < 0.14 or np.abs(centre / side - 0.48).max() > 0.15:
        return scan
    normal = rng.random() < 0.7
    shrinkage = diameter / rng.uniform(0.03, 0.045) if normal else max(1, diameter / rng.uniform(0.06, 0.1))
    rows, columns = np.indices((side, side), np.float32) - centre[::-1, None, None]
    distance = np.hypot(rows, columns) + 1e-3
    radius = float(0.6 * side * diameter / shrinkage)
    fading = np.exp(-np.maximum(distance - radius, 0) / float(0.9 * side * diameter))
    stretch = 1 + float(shrinkage - 1) * np.minimum(1, radius / distance) * fading
    image, mask = augment.remap(scan, centre[0] + stretch * columns, centre[1] + stretch * rows)
    return Scan(image, np.zeros_like(mask) if normal else mask)


def _ring(rng: Generator, scan: Scan) -> Scan:
    """Draw a round piece of healthy brain in a ring of fluid, as the brainstem and cord lie in low slices."""
    side = len(scan.image)
    centre = (side * rng.normal((0.5, 0.6), (0.03, 0.08))).astype(int).tolist()
    core = side * rng.uniform(0.02, 0.07) * np.array([1, rng.uniform(0.6, 1.1)])
    fluid = core + side * rng.uniform(0.008, 0.04, 2)
    grey = _brain_grey(scan.image)
    drawn, cover = np.zeros((2, side, side), np.uint8)
    bone = fluid + side * rng.uniform(0, 0.02)
    for axes, shade in (
        (bone, rng.uniform(0.3, 1.2)),
        (fluid, rng.uniform(0.2, 0.6)),
        (core, rng.uniform(0.85, 1.1)),
    ):
        cv2.ellipse(drawn, centre, axes.astype(int).tolist(), 0, 0, 360, grey * shade, cv2.FILLED)
    cv2.ellipse(cover, centre, bone.astype(int).tolist(), 0, 0, 360, 1, cv2.FILLED)
    if cv2.mean(scan.mask, cover)[0] > 0:
        return scan
    drawn = to_grey(
        cv2.blur(drawn, (3, 3), borderType=cv2.BORDER_REPLICATE)
        * (1 + 0.04 * smooth_field(rng, side, side // 3))
    )
    weight = cv2.blur(cv2.erode(cover, None).astype(np.float32), (5, 5))
    return Scan(cv2.blendLinear(scan.image, drawn, 1 - weight, weight), scan.mask)


def _part_tissues(rng: Generator, scan: Scan) -> Scan:
    """Imitate the sequences in which white matter is far brighter than grey matter."""
    grey = _brain_grey(scan.image)
    steepness, target = rng.uniform(1.5, 4), rng.uniform(80, 150)
    inputs = grey * np.array([0, 0.5, 0.85, 1.15, 2.5, 6])
    dark, light = target * (1 - 0.15 * steepness), target * (1 + 0.15 * steepness)
    outputs = [0, dark * rng.uniform(0.2, 0.6), dark, light, light * rng.uniform(1.6, 2.6), light * 4]
    curve = np.interp(np.arange(256), inputs, outputs)
    image = cv2.GaussianBlur(scan.image, (0, 0), rng.uniform(0.4, 1.2))
    return Scan(cv2.LUT(image, to_grey(curve * min(1, 255 / curve[min(int(2 * grey), 255)]))), scan.mask)
