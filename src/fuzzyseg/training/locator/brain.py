"""Training views of brain slices, with tumour-free slices made by grafting.

For each tumour we find healthy tissue whose surroundings match its own, in the slice's mirror image or in a
similar slice. Grafting that tissue over the tumour gives a tumour-free slice. Grafting the tumour onto the
other slice gives a new tumour slice with the very same seam, so a seam says nothing about the answer.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from fuzzyseg.stages.fields import Floats, Image
from fuzzyseg.stages.views import resample
from fuzzyseg.training.locator import augment
from fuzzyseg.training.locator.augment import Scan, smooth_noise, to_grey

#: The shares of views with the tumour grafted over, and with the tumour grafted onto another slice.
HEALED = 0.2
MOVED = 0.2
#: The shares with healthy tissue ringed by fluid, and with the tissue contrast of another sequence.
RINGED = 0.15
CONTRASTED = 0.35
#: Matches are sought on a grid of this side, this far from the tumour's own place, in this many slices.
COARSE = 64
REACH = 5
CANDIDATES = 16
KEPT = 4


class Match(NamedTuple):
    """A slice that, mirrored or not and then shifted, has healthy tissue where another has its tumour."""

    error: float
    donor: int
    mirrored: bool
    shift: tuple[int, int]


class BrainViews:
    """Call it for a random view and its mask."""

    def __init__(self, scans: Sequence[Scan], rng: Generator) -> None:
        self.rng = rng
        self.scans = scans
        self.matches = find_matches(scans)
        self.healed = [
            self.heal(index, found[0]) if found else scans[index] for index, found in enumerate(self.matches)
        ]

    def heal(self, index: int, match: Match) -> Scan:
        scan = self.scans[index]
        image = graft(scan.image, _align(self.scans[match.donor], match).image, scan.mask)
        return Scan(image, np.zeros_like(scan.mask))

    def move(self, index: int, match: Match) -> Scan:
        scan, host = self.scans[index], _align(self.healed[match.donor], match)
        return Scan(graft(host.image, scan.image, scan.mask), cv2.max(scan.mask, host.mask))

    def __call__(self) -> Scan:
        rng = self.rng
        index, kind = int(rng.integers(len(self.scans))), rng.random()
        scan = self.scans[index]
        if self.matches[index] and kind < HEALED + MOVED:
            match = self.matches[index][rng.integers(len(self.matches[index]))]
            scan = (self.heal if kind < HEALED else self.move)(index, match)
        if rng.random() < RINGED:
            scan = _ring(rng, scan)
        if rng.random() < CONTRASTED:
            scan = _part_tissues(rng, scan)
        scan = augment.frame(rng, scan, close_up=rng.random() < 0.45, tilt=30, border=cv2.BORDER_CONSTANT)
        if rng.random() < 0.1:
            turns = rng.integers(1, 4)
            scan = Scan(*(np.ascontiguousarray(np.rot90(layer, turns)) for layer in scan))
        if rng.random() < 0.5:
            scan = augment.bend(rng, scan)
        image = scan.image
        if rng.random() < 0.3:
            # Tumours take up more or less contrast agent.
            inside = cv2.GaussianBlur(scan.mask, (0, 0), 1.5).astype(np.float32) / 255
            image = to_grey(image * (1 + rng.uniform(-0.3, 0.2) * inside))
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
        (bone, rng.uniform(0.3, 1.8)),
        (fluid, rng.uniform(0.2, 0.6)),
        (core, rng.uniform(0.85, 1.1)),
    ):
        cv2.ellipse(drawn, centre, axes.astype(int).tolist(), 0, 0, 360, grey * shade, cv2.FILLED)
    cv2.ellipse(cover, centre, bone.astype(int).tolist(), 0, 0, 360, 1, cv2.FILLED)
    if cv2.mean(scan.mask, cover)[0] > 0:
        return scan
    drawn = to_grey(
        cv2.blur(drawn, (3, 3), borderType=cv2.BORDER_REPLICATE)
        * (1 + 0.04 * smooth_noise(rng, side, side // 3))
    )
    weight = cv2.blur(cv2.erode(cover, None).astype(np.float32), (5, 5))
    return Scan(cv2.blendLinear(scan.image, drawn, 1 - weight, weight), scan.mask)


def _part_tissues(rng: Generator, scan: Scan) -> Scan:
    """Imitate sequences in which white matter is far brighter than grey, and fat and vessels stand out less."""
    grey = _brain_grey(scan.image)
    steepness, target = rng.uniform(1.5, 4), rng.uniform(80, 150)
    inputs = grey * np.array([0, 0.5, 0.85, 1.15, 2.5, 6])
    dark, light = target * (1 - 0.15 * steepness), target * (1 + 0.15 * steepness)
    outputs = [0, dark * rng.uniform(0.2, 0.6), dark, light, light * rng.uniform(1.2, 2), light * 3]
    curve = np.interp(np.arange(256), inputs, outputs)
    image = cv2.GaussianBlur(scan.image, (0, 0), rng.uniform(0.4, 1.2))
    return Scan(cv2.LUT(image, to_grey(curve * min(1, 255 / curve[min(int(2 * grey), 255)]))), scan.mask)


def find_matches(scans: Sequence[Scan]) -> list[list[Match]]:
    """For each slice, the best healthy matches to its tumour's surroundings; none if it has no tumour."""
    coarse = [Scan(*(resample(layer, COARSE) for layer in scan)) for scan in scans]
    poses = coarse + [Scan(*(cv2.flip(layer, 1) for layer in scan)) for scan in coarse]
    looks = np.array([np.sqrt(resample(pose.image, 24), dtype=np.float32).ravel() for pose in poses])
    looks -= looks.mean(axis=1, keepdims=True)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-6
    matches = []
    for index, scan in enumerate(coarse):
        similar = np.argsort(-(looks @ looks[index]), kind="stable")[:CANDIDATES].tolist()
        found = []
        for pose in {*similar, index + len(scans)} - {index} if scan.mask.any() else ():
            error, shift = _best_shift(scan, poses[pose])
            if np.isfinite(error):
                found.append(Match(error, pose % len(scans), pose >= len(scans), shift))
        matches.append(sorted(found)[:KEPT])
    return matches


def graft(host: Image, donor: Image, tumour: Image) -> Image:
    """The host with the donor's tissue over and around the tumour, matched in brightness and feathered."""
    side = len(host)
    patch, ring = _patch_and_ring(resample(tumour, COARSE))
    ring = cv2.resize(ring, (side, side), interpolation=cv2.INTER_NEAREST)
    gain = (cv2.mean(host, ring)[0] + 1) / (cv2.mean(donor, ring)[0] + 1)
    weight = cv2.resize(cv2.blur(patch.astype(np.float32), (3, 3)), (side, side))
    return cv2.blendLinear(host, cv2.convertScaleAbs(donor, alpha=gain), 1 - weight, weight)


def _patch_and_ring(tumour: Image) -> tuple[Image, Image]:
    """The tumour with a margin, and the band of tissue around that."""
    distance = cv2.distanceTransform((tumour == 0).view(np.uint8), cv2.DIST_L2, 3)
    return (distance < 2.9).view(np.uint8), ((distance > 1.5) & (distance < 7)).view(np.uint8)


def _best_shift(scan: Scan, donor: Scan) -> tuple[float, tuple[int, int]]:
    """How badly the donor fits around the tumour at its best shift; infinite if its own tumour is in the way."""
    patch, ring = _patch_and_ring(scan.mask)
    left, top, width, height = cv2.boundingRect(ring | patch)

    def template(layer: Image) -> Floats:
        return layer[top : top + height, left : left + width].astype(np.float32)

    def searched(layer: Image) -> Floats:
        padded = cv2.copyMakeBorder(layer, *[REACH] * 4, cv2.BORDER_CONSTANT)
        return padded[top : top + height + 2 * REACH, left : left + width + 2 * REACH].astype(np.float32)

    errors = 1 - cv2.matchTemplate(
        searched(donor.image), template(scan.image), cv2.TM_CCOEFF_NORMED, mask=template(ring)
    )
    blocked = cv2.matchTemplate(searched(donor.mask), template(cv2.dilate(patch, None)), cv2.TM_CCORR) > 8
    errors[blocked | ~np.isfinite(errors)] = np.inf
    row, column = divmod(int(errors.argmin()), errors.shape[1])
    return float(errors[row, column]), (REACH - column, REACH - row)


def _align(scan: Scan, match: Match) -> Scan:
    side = len(scan.image)
    shift = np.column_stack([np.eye(2), np.multiply(match.shift, side // COARSE)])
    layers = (cv2.flip(layer, 1) if match.mirrored else layer for layer in scan)
    return Scan(*(cv2.warpAffine(layer, shift, (side, side), flags=cv2.INTER_NEAREST) for layer in layers))
