"""Make tumour-free brain slices, and new tumour slices, by grafting.

For each tumour we find healthy tissue whose surroundings match its own, in the slice's mirror image or in a
similar slice. Grafting that tissue over the tumour gives a tumour-free slice. Grafting the tumour onto the
other slice gives a new tumour slice with the very same seam, so a seam says nothing about the answer.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from fuzzyseg.stages.fields import Floats, Image
from fuzzyseg.stages.learned.views import resample
from fuzzyseg.training.locator.augment import Scan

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


class Grafts:
    def __init__(self, scans: Sequence[Scan]) -> None:
        self.scans = scans
        self.matches = find_matches(scans)
        self.healed = [
            self.heal(index, found[0]) if found else scans[index] for index, found in enumerate(self.matches)
        ]

    def heal(self, index: int, match: Match) -> Scan:
        """The slice with the match's tissue over its tumour."""
        scan = self.scans[index]
        image = graft(scan.image, _align(self.scans[match.donor], match).image, scan.mask)
        return Scan(image, np.zeros_like(scan.mask))

    def move(self, index: int, match: Match) -> Scan:
        """The match's slice, healed, with this slice's tumour."""
        scan, host = self.scans[index], _align(self.healed[match.donor], match)
        return Scan(graft(host.image, scan.image, scan.mask), cv2.max(scan.mask, host.mask))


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
    """The misfit around the tumour at the best shift; infinite if the donor's own tumour is in the way."""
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
