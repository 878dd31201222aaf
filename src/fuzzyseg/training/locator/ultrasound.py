"""Training views of ultrasound: other probes, lesion-free tissue and cysts larger than a breast holds."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from fuzzyseg.data.phantoms.scenes import smooth_field
from fuzzyseg.stages.fields import Floats, Image
from fuzzyseg.training.common import log_uniform
from fuzzyseg.training.locator import augment
from fuzzyseg.training.locator.augment import Scan, pick, to_grey

#: The shares of views that show real tissue without a lesion, a drawn cyst, and a convex probe's fan.
LESION_FREE = 0.25
DRAWN = 0.15
FAN = 0.2
#: The share with a real lesion in other tissue, at any size and depth, so that no tissue comes to mean healthy.
TRANSPLANTED = 0.12


class UltrasoundViews:
    """Call it for a random view and its mask."""

    def __init__(self, scans: Sequence[Scan], rng: Generator) -> None:
        self.rng = rng
        self.lesions = [scan for scan in scans if scan.mask.any()]
        normal = [scan for scan in scans if not scan.mask.any()]
        beside = [tissue for scan in self.lesions if (tissue := _beside_lesion(scan))]
        # Whole normal scans are scarce, and the more telling kind, so they make up about half.
        self.healthy = beside + normal * max(1, len(beside) // max(len(normal), 20))

    def __call__(self, hinted: bool = False) -> Scan:
        """A view that is to be ``hinted`` has a lesion, and often one that only the hint gives away."""
        rng = self.rng
        kind = rng.random() if self.healthy else 1
        drawn = kind < DRAWN
        scan = pick(rng, self.healthy if kind < DRAWN + LESION_FREE else self.lesions)
        if not drawn and kind < DRAWN + LESION_FREE + TRANSPLANTED and (hinted or scan.mask.any()):
            scan = _transplant(rng, pick(rng, self.healthy), pick(rng, self.lesions))
        if hinted and scan.mask.any() and rng.random() < 0.5:
            scan = refill(rng, scan, pick(rng, self.healthy or self.lesions).image)
        if scan.mask.any() and rng.random() < 0.15:
            scan = _mirror_margin(rng, scan)
        fan = rng.random() < (0.7 if drawn else FAN)
        close_up = rng.random() < 0.4
        scan = augment.frame(rng, scan, close_up=close_up, tilt=20, border=cv2.BORDER_REFLECT)
        side = len(scan.image)
        if rng.random() < 0.4:
            scan = augment.bend(rng, scan)
        if rng.random() < 0.2:
            scan = _drain(rng, scan)
        apex, field = np.array([side / 2, -10 * side]), np.full((side, side), 255, np.uint8)
        if fan:
            scan, apex, field = _convex(rng, scan, bent=rng.uniform(0, 1 if drawn else 0.6))
        elif rng.random() < 0.15:
            left, right, top, bottom = (side * rng.uniform(0, 0.15, 4)).astype(int)
            field = cv2.rectangle(field * 0, (left, top), (side - right, side - bottom), 255, cv2.FILLED)
        if drawn:
            scan = _draw_cyst(rng, scan, apex)
        image = augment.vary_greys(rng, scan.image)
        image, mask = (cv2.multiply(layer, field, scale=1 / 255) for layer in (image, scan.mask))
        if rng.random() < (0.7 if fan else 0.25):
            image = augment.annotate(rng, Scan(image, mask))
        return Scan(augment.degrade(rng, image), mask)


def _mirror_outside(scan: Scan, left: int, right: int) -> Scan:
    """Keep these columns and fill the rest with their reflections."""
    margins = ((0, 0), (left, len(scan.image) - right))
    return Scan(*(np.pad(layer[:, left:right], margins, mode="symmetric") for layer in scan))


def _beside_lesion(scan: Scan) -> Scan | None:
    """A lesion-free scan made from the wider strip beside the lesion, if that is wide enough."""
    side = len(scan.image)
    left, _, width, _ = cv2.boundingRect(scan.mask)
    strips = (0, left - side // 20), (left + width + side // 20, side)
    start, stop = max(strips, key=lambda strip: strip[1] - strip[0])
    return _mirror_outside(scan, start, stop) if stop - start > 0.3 * side else None


def _mirror_margin(rng: Generator, scan: Scan) -> Scan:
    """The same edit with the lesion kept, so that symmetry does not give a lesion-free view away."""
    left, _, width, _ = cv2.boundingRect(scan.mask)
    spare = len(scan.image) - left - width
    return _mirror_outside(
        scan, int(left * rng.uniform(0, 0.6)), left + width + int(spare * rng.uniform(0.4, 1))
    )


def _drain(rng: Generator, scan: Scan) -> Scan:
    """Darken a real lesion towards the anechoic inside of a cyst."""
    inside = cv2.GaussianBlur(scan.mask, (0, 0), rng.uniform(0.6, 1.5)).astype(np.float32) / 255
    return Scan(to_grey(scan.image * (1 - rng.uniform(0.3, 0.95) * inside**2)), scan.mask)


def _transplant(rng: Generator, host: Scan, donor: Scan) -> Scan:
    """The lesion comes with its wall and with what it casts below."""
    side = len(host.image)
    size = max(cv2.boundingRect(donor.mask)[2:]) / side
    scale = np.clip(log_uniform(rng, 0.12, 0.7) / size, 0.5, 1.8)
    image, mask = augment.moved(rng, donor, side * rng.uniform((0.25, 0.22), (0.75, 0.65)), scale, 10)
    margin = int(side * rng.uniform(0.02, 0.06)) + 1
    below = np.ones((int(side * size * scale * rng.uniform(0, 0.8)) + 1, 1), np.uint8)
    covered = cv2.dilate(
        cv2.dilate(mask, below, anchor=(0, len(below) - 1)), np.ones((2 * margin,) * 2, np.uint8)
    )
    weight = cv2.blur(covered.astype(np.float32), (2 * margin,) * 2) / 255
    seam = ((weight > 0.1) & (weight < 0.9)).view(np.uint8)
    gain = np.clip((cv2.mean(host.image, seam)[0] + 1) / (cv2.mean(image, seam)[0] + 1), 0.7, 1.6)
    return Scan(cv2.blendLinear(host.image, cv2.convertScaleAbs(image, alpha=gain), 1 - weight, weight), mask)


def refill(rng: Generator, scan: Scan, tissue: Image) -> Scan:
    """Make a lesion solid, as bright as its surroundings or more, and perhaps give it a dark halo."""
    side, values = len(tissue), scan.image.astype(np.float32)
    inside = cv2.blur(scan.mask.astype(np.float32), (5, 5)) / 255
    around = cv2.mean(scan.image, cv2.subtract(cv2.dilate(scan.mask, None, iterations=12), scan.mask))[0] + 5
    texture = np.roll(tissue, side // 4, 0).astype(np.float32) + 3
    texture /= cv2.blur(texture, (int(rng.integers(7, 30)),) * 2)
    filling = (
        texture
        * around
        * log_uniform(rng, 0.55, 1.5)
        * np.exp(rng.uniform(0, 0.3) * smooth_field(rng, side, 12))
    )
    values += rng.uniform(0.6, 1) * inside * (filling - values)
    edge = cv2.blur(inside, (int(rng.integers(3, 12)),) * 2)
    halo = 4 * edge * (1 - edge) * np.clip(0.7 + 0.5 * smooth_field(rng, side, 8), 0, 1)
    return Scan(to_grey(values * (1 - rng.uniform(0, 0.7) * halo)), scan.mask)


def _polar(side: int, origin: Floats) -> tuple[Floats, Floats]:
    """Each pixel's distance from a point, and its angle from straight down."""
    rows, columns = np.indices((side, side), np.float32)
    across, down = columns - float(origin[0]), rows - float(origin[1])
    return np.sqrt(across**2 + down**2), np.arctan2(across, down)


def _convex(rng: Generator, scan: Scan, bent: float) -> tuple[Scan, Floats, Image]:
    """Curve the tissue around a convex probe. Also gives the probe's centre and the fan that it lights."""
    side = len(scan.image)
    half_angle = rng.uniform(0.4, 1.4)
    near = side * rng.uniform(0.06, 0.2) / half_angle**1.5
    apex = np.array(
        [side * rng.uniform(0.42, 0.58), side * rng.uniform(-0.05, 0.08) - near * rng.uniform(0.3, 1)]
    )
    far = float(side * rng.uniform(0.9, 1.25) - apex[1])
    rows, columns = np.indices((side, side), np.float32)
    # The frame is squeezed into a square, which narrows a wide fan.
    across = (columns - float(apex[0])) * rng.uniform(1, 1 + 0.5 * half_angle)
    depth, angle = np.hypot(across, rows - float(apex[1])), np.arctan2(across, rows - float(apex[1]))
    columns += bent * (side * (0.5 + angle / (2 * half_angle)) - columns)
    rows += bent * (side * (depth - near) / (far - near) - rows)
    margin = np.minimum(np.minimum(depth - near, far - depth), (half_angle - np.abs(angle)) * depth)
    image, mask = augment.remap(scan, columns, rows)
    if rng.random() < 0.5:
        ring = np.exp(-(((depth - near - rng.uniform(1, 4)) / rng.uniform(0.6, 1.5)) ** 2))
        image = to_grey(image + rng.uniform(40, 160) * ring)
    return Scan(image, mask), apex, to_grey(255 * margin)


def _draw_cyst(rng: Generator, scan: Scan, apex: Floats) -> Scan:
    """A cyst that pushes the tissue aside, with a wall, through-transmission and varied contents."""
    side = len(scan.image)
    size = side * rng.uniform(0.06, 0.4)
    centre = side * rng.uniform((0.32, 0.25), (0.68, 0.55))
    centre[1] = max(centre[1], size + side * rng.uniform(0.02, 0.15))
    distance, bearing = _polar(side, centre)
    wobble = sum(rng.normal(0, 0.4 / n**1.8) * np.cos(n * bearing + rng.uniform(0, 7)) for n in range(2, 7))
    radius = size * np.exp(wobble)
    outside = distance - radius

    rows, columns = np.indices((side, side), np.float32)
    push = rng.uniform(0.2, 0.8) * radius * np.exp(-np.maximum(outside, 0) / size)
    tissue = augment.remap(scan, columns - push * np.sin(bearing), rows - push * np.cos(bearing)).image
    # A cyst shows only against tissue that gives an echo, so lift the dark depths of the scan.
    local = cv2.blur(tissue.astype(np.float32), (side // 4,) * 2) + 4
    brightness = rng.uniform(60, 130)
    values = (tissue + np.float32(2)) * (brightness / local) ** rng.uniform(0.3, 1)
    values *= 1 + rng.uniform(0, 0.2) * smooth_field(rng, side, int(side * rng.uniform(0.3, 0.7)))

    depth, angle = _polar(side, apex)
    centre_depth = float(np.hypot(*(centre - apex)))
    sideways = np.abs(angle - float(np.arctan2(*(centre - apex)))) * centre_depth / size
    behind = np.clip((depth - centre_depth) / size + 0.2, 0, 1)
    values *= 1 + behind * rng.uniform(0, 0.9) * np.clip((1 - sideways) * 4, 0, 1)
    values *= 1 - behind * rng.uniform(0, 0.6) * np.exp(-(((sideways - 1) / rng.uniform(0.06, 0.25)) ** 2))
    wall = np.exp(-(((outside - 1) / rng.uniform(1, 3)) ** 2)) * np.abs(np.cos(bearing))
    values += rng.uniform(0, 0.6) * brightness * wall

    haze = rng.uniform(0, 0.5) * np.clip((centre_depth - depth) / size - rng.uniform(-0.2, 0.8), 0, 1)
    contents = brightness * _contents(rng, side, size, haze)
    # Walls that run along the beam return little echo and blur.
    inside = np.clip(0.5 - outside / (rng.uniform(1, 2.5) + rng.uniform(0, 6) * np.sin(bearing) ** 2), 0, 1)
    return Scan(
        to_grey(values + inside * (contents - values)), to_grey(255 * (rng.uniform(0.5, 1.5) - outside))
    )


def _contents(rng: Generator, side: int, size: float, haze: Floats) -> Floats:
    """Echo inside a cyst, relative to tissue: clear or turbid fluid, perhaps with septa or solid parts."""
    echo = haze + (rng.uniform(0, 0.12) if rng.random() < 0.65 else rng.uniform(0.15, 0.7))
    cells = max(3, int(side / size * rng.uniform(0.7, 2)))
    if rng.random() < 0.35:
        field = smooth_field(rng, side, cells)
        septa = np.exp(-((field * side / cells / rng.uniform(0.8, 2.5)) ** 2))
        echo += rng.uniform(0.3, 1.1) * septa * np.clip(0.8 + 0.5 * smooth_field(rng, side, 2 * cells), 0, 1)
    if rng.random() < 0.25:
        echo += rng.uniform(0.3, 1) * np.clip(
            3 * (smooth_field(rng, side, 2 * cells) - rng.uniform(0.5, 1.5)), 0, 1
        )
    return echo * (
        1 + log_uniform(rng, 0.06, 0.3) * smooth_field(rng, side, int(side * rng.uniform(0.4, 0.9)))
    )
