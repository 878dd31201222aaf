"""Random changes that suit any scan: framing, greys, sharpness, noise, compression and burnt-in marks."""

import string
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from fuzzyseg.data.phantoms.scenes import smooth_field
from fuzzyseg.stages.fields import Floats, Image, Mask
from fuzzyseg.stages.learned.views import CLOSE_UP_LEAST, close_up_span, content_box, crop, resample
from fuzzyseg.training.common import log_uniform

#: The side of the views that the networks see.
SIDE = 160


class Scan(NamedTuple):
    """A square image and its mask, which runs from 0 to 255 so that it can be resampled."""

    image: Image
    mask: Image


def prepare(image: Image, reference: Mask, side: int) -> Scan:
    """What the first look sees, at twice its resolution to leave room for close-ups."""
    box = content_box(image)
    return Scan(*(resample(crop(layer, box), 2 * side) for layer in (image, reference * np.uint8(255))))


def reframed(scan: Scan) -> Scan:
    """Without the black margins that an edit has left."""
    box = content_box(scan.image)
    return Scan(*(resample(crop(layer, box), len(layer)) for layer in scan))


def moved(rng: Generator, scan: Scan, to: Floats, scale: float, tilt: float) -> Scan:
    """The scan with its lesion scaled, tilted, perhaps mirrored, and centred on a point."""
    left, top, width, height = cv2.boundingRect(scan.mask)
    linear = cv2.getRotationMatrix2D((0, 0), rng.uniform(-tilt, tilt), scale)[:, :2] * (
        rng.choice((-1, 1)),
        1,
    )
    motion = np.column_stack([linear, to - linear @ (left + width / 2, top + height / 2)])
    return Scan(
        cv2.warpAffine(scan.image, motion, scan.image.shape, borderMode=cv2.BORDER_REFLECT),
        cv2.warpAffine(scan.mask, motion, scan.mask.shape),
    )


def coarsened(image: Image, rows: float, columns: float) -> Image:
    """As if it had been acquired with so many pixels."""
    return cv2.resize(cv2.resize(image, (int(columns), int(rows)), interpolation=cv2.INTER_AREA), image.shape)


def pick(rng: Generator, scans: Sequence[Scan]) -> Scan:
    return scans[int(rng.integers(len(scans)))]


def to_grey(values: Floats) -> Image:
    return np.clip(values + 0.5, 0, 255).astype(np.uint8)


def frame(
    rng: Generator, scan: Scan, *, close_up: bool, tilt: float, border: int, least: float = CLOSE_UP_LEAST
) -> Scan:
    """A tilted, stretched and perhaps mirrored view at half the scan's resolution, whole or close up."""
    side = len(scan.image)
    left, top, width, height = cv2.boundingRect(cv2.compare(scan.mask, 127, cv2.CMP_GT))
    if not close_up:
        span = log_uniform(rng, 0.8, 1.25)
        centre = 0.5 + rng.uniform(-0.1, 0.1, 2)
    elif width and rng.random() < 0.85:
        span = close_up_span(max(width, height) / side, least) * log_uniform(rng, 0.7, 1.3)
        centre = np.array([left + width / 2, top + height / 2]) / side + span * rng.uniform(-0.15, 0.15, 2)
    else:
        span = CLOSE_UP_LEAST * log_uniform(rng, 0.8, 1.6)
        centre = rng.uniform(0.2, 0.8, 2)
    if close_up:
        slack = max(0.55 - span / 2, 0.05)
        centre = np.clip(centre, 0.5 - slack, 0.5 + slack)
    angle = np.radians(rng.triangular(-tilt, 0, tilt))
    stretch = log_uniform(rng, 0.85, 1.18)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = span * turn @ [[stretch * rng.choice((-1, 1)), rng.uniform(-0.1, 0.1)], [0, 1 / stretch]]
    to_source = np.column_stack([linear, side * (centre - linear @ (0.5, 0.5))])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = (
        cv2.warpAffine(layer, to_source, (side, side), flags=flags, borderMode=border) for layer in scan
    )
    return Scan(*(resample(layer, side // 2) for layer in warped))


def remap(scan: Scan, columns: Floats, rows: Floats) -> Scan:
    """Each pixel takes the value at these coordinates."""
    maps = columns.astype(np.float32, copy=False), rows.astype(np.float32, copy=False)
    return Scan(*(cv2.remap(layer, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT) for layer in scan))


def bend(rng: Generator, scan: Scan) -> Scan:
    """A smooth deformation, which gives each lesion new shapes."""
    side = len(scan.image)
    rows, columns = np.indices((side, side), np.float32)
    cells = int(rng.integers(4, 9))
    reach = rng.uniform(0.04, 0.13) * side / cells
    return remap(scan, *(axis + reach * smooth_field(rng, side, cells) for axis in (columns, rows)))


def vary_greys(rng: Generator, image: Image) -> Image:
    """Another scanner's gain, dynamic range, grey map (a tint reaches the stage as one) and uneven field."""
    levels = np.linspace(0, 1, 256) ** log_uniform(rng, 0.65, 1.55)
    if rng.random() < 0.5:
        knots = np.cumsum([0, *rng.uniform(0.4, 1.6, 6)])
        levels = np.interp(levels, np.linspace(0, 1, 7), knots / knots[-1])
    levels = (levels - rng.uniform(-0.05, 0.06)) * log_uniform(rng, 0.75, 1.35)
    values = cv2.LUT(image, (255 * levels).astype(np.float32))
    if rng.random() < 0.6:
        values *= np.exp(rng.uniform(0, 0.2) * smooth_field(rng, len(image), 3))
    return to_grey(values)


def degrade(rng: Generator, image: Image) -> Image:
    """Another resolution, edge filter, noise level and compression."""
    side = len(image)
    choice = rng.random()
    if choice < 0.2:
        image = cv2.resize(resample(image, int(side * rng.uniform(0.5, 0.95))), (side, side))
    elif choice < 0.4:
        amount = rng.uniform(0.2, 1.2)
        image = cv2.addWeighted(
            image, 1 + amount, cv2.GaussianBlur(image, (0, 0), rng.uniform(0.7, 3)), -amount, 0
        )
    if rng.random() < 0.25:
        grain = smooth_field(rng, side, int(side * rng.uniform(0.5, 1)))
        image = to_grey(image + grain * (rng.uniform(0, 3) + rng.uniform(0, 0.1) * image.astype(np.float32)))
    if rng.random() < 0.15:
        packed = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))))[1]
        image = cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)
    return image


def annotate(rng: Generator, scan: Scan) -> Image:
    """Burn in text, calipers and a grey bar. Calipers fall on and off lesions, so they are a weak cue."""
    side = 3 * len(scan.image)
    ink = np.zeros((side, side), np.uint8)
    for _ in range(rng.integers(5)):
        text = "".join(rng.choice(list(string.ascii_uppercase + string.digits + " ./"), rng.integers(1, 10)))
        corner = (side * rng.beta(0.5, 0.5, 2) * (0.9, 1)).astype(int).tolist()
        cv2.putText(
            ink, text, corner, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.3, 0.7), 255, int(rng.integers(1, 3))
        )
    outlines = cv2.findContours(
        cv2.compare(scan.mask, 127, cv2.CMP_GT), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )[0]
    on_lesion = len(outlines) > 0 and rng.random() < 0.5
    for _ in range(rng.integers(3)):
        if on_lesion:
            outline = max(outlines, key=len)[:, 0]
            ends = 3 * np.roll(outline, rng.integers(len(outline)), axis=0)[[0, len(outline) // 2]]
        else:
            ends = side * (rng.uniform(0.2, 0.8, 2) + rng.uniform(-0.2, 0.2, (2, 2)))
        marker = int(rng.choice((cv2.MARKER_CROSS, cv2.MARKER_TILTED_CROSS)))
        for end in ends.astype(int).tolist():
            cv2.drawMarker(ink, end, 255, marker, int(rng.integers(7, 16)), int(rng.integers(1, 3)))
        if rng.random() < 0.6:
            for dot in np.linspace(ends[0], ends[1], rng.integers(10, 50)).astype(int).tolist():
                cv2.circle(ink, dot, 1, 255, cv2.FILLED)
    if rng.random() < 0.3:
        left, top, length = (side * rng.uniform((0, 0, 0.2), (0.04, 0.3, 0.5))).astype(int)
        ink[top : top + length, left : left + side // 50] = np.linspace(255, 0, length)[:, None]
    return cv2.addWeighted(scan.image, 1, resample(ink, side // 3), rng.uniform(0.5, 1), 0)
