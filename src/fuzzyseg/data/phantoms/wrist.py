"""A long-axis ultrasound scan of the back of a wrist, with a ganglion above the joint."""

from typing import NamedTuple

import cv2
import numpy as np

from fuzzyseg.data.phantoms.shapes import Phantom, blob, fill, soften, texture
from fuzzyseg.data.phantoms.ultrasound import correlated_speckle
from fuzzyseg.stages.fields import Floats, Mask

SHAPE = (384, 512)
ROWS = np.arange(SHAPE[0], dtype=np.float32)[:, None]
COLUMNS = np.arange(SHAPE[1], dtype=np.float32)


class Anatomy(NamedTuple):
    """Where things lie, in pixels. Outlines and the pedicle are rows of x and y."""

    spacing_mm: float
    #: The row of the bones' surface in each column.
    bone: Floats
    joint_x: float
    cyst: Floats
    daughters: list[Floats]
    vessels: list[Floats]
    #: The centre line, from the cyst's wall to the joint; empty where there is none.
    pedicle: Floats
    pedicle_width: int


def wrist_scan(rng: np.random.Generator) -> Phantom:
    """Draw one scan. Its mask is the main cyst, without daughters or pedicle."""
    anatomy = _anatomy(rng)
    cyst = fill(SHAPE, anatomy.cyst)
    fluid = fill(SHAPE, anatomy.cyst, *anatomy.daughters, *anatomy.vessels)
    tract = np.zeros(SHAPE, np.uint8)
    cv2.polylines(tract, [np.rint(anatomy.pedicle).astype(np.int32)], False, 1, anatomy.pedicle_width)

    # A pedicle is thinner than the beam, so some of the tissue around it shows through.
    wet = soften(np.maximum(fluid, tract * np.float32(rng.uniform(0.8, 1))), rng.uniform(1.5, 3))
    wet += wet * (1 - wet) * 0.4 * texture(rng, SHAPE, 4, 10)
    wall = 1 + 4 * np.abs(np.gradient(soften(fluid, 3), axis=0))
    debris = rng.uniform(3, 25) * (1 + 0.2 * texture(rng, SHAPE, 14, 30))
    echo = _tissue(rng, anatomy) * wall * _transmission(rng, anatomy, cyst, fluid) * (1 - wet) + debris * wet
    # The root stands for the scanner's compression of the echo's range.
    speckle = np.sqrt(correlated_speckle(SHAPE, rng, 0.7, 1.6))
    grey = echo * (0.5 + 0.5 * speckle / speckle.mean()) + 1.5 * texture(rng, SHAPE, 2, 3)
    image = np.clip(280 * np.tanh(grey / 280), 0, 255).astype(np.uint8)
    return Phantom(image, cyst, _truth(anatomy))


def _anatomy(rng: np.random.Generator) -> Anatomy:
    spacing_mm = round(rng.uniform(0.055, 0.075), 4)
    mm = 1 / spacing_mm
    length = rng.uniform(3.5, 8) * mm
    height = min(length * rng.uniform(0.4, 0.75), 3.6 * mm)
    centre = np.array([SHAPE[1] * rng.uniform(0.38, 0.62), height + rng.uniform(3, 5.5) * mm])
    cyst = blob(rng, centre, (length, height), rng.normal(0, 0.12), rng.uniform(0.02, 0.08))

    joint_x = centre[0] + rng.uniform(-5, 5) * mm
    from_joint = np.abs(COLUMNS - joint_x) / mm
    crest = min(cyst[:, 1].max() + rng.uniform(4.5, 8) * mm, SHAPE[0] - 3.5 * mm)
    bone = crest + mm * (2.5 * np.exp(-from_joint / 2) + 0.3 * texture(rng, (1, SHAPE[1]), 1, 120)[0])

    pedicle: Floats = np.empty((0, 2))
    if rng.random() < 0.5:
        pedicle = _pedicle(rng, cyst, np.array([joint_x, bone[int(joint_x)] + 0.5 * mm]), mm)
    anatomy = Anatomy(spacing_mm, bone, joint_x, cyst, [], [], pedicle, round(rng.uniform(0.6, 1.3) * mm))
    for _ in range(rng.choice(3, p=[0.5, 0.35, 0.15])):
        anatomy.daughters.extend(_place(rng, anatomy, radius_mm=(1, 2.2), gap_mm=(0.4, 2), roughness=0.05))
    for _ in range(rng.integers(3)):
        anatomy.vessels.extend(_place(rng, anatomy, radius_mm=(0.8, 1.8), gap_mm=(5, 14), roughness=0.01))
    return anatomy


def _pedicle(rng: np.random.Generator, cyst: Floats, joint: Floats, mm: float) -> Floats:
    """Wind from somewhere on the cyst's lower wall to the joint."""
    origin = cyst[int(len(cyst) * rng.uniform(0.14, 0.36))]
    along = np.linspace(0, 1, 60)[:, None]
    bend = origin + np.array([0, 0.6 * (joint[1] - origin[1])])
    line = (1 - along) ** 2 * origin + 2 * along * (1 - along) * bend + along**2 * joint
    waves = np.sin(2 * np.pi * (rng.uniform(1, 2) * along + rng.random())) * np.sin(np.pi * along)
    heading = np.gradient(line, axis=0)
    across = heading[:, ::-1] * [1, -1] / np.linalg.norm(heading, axis=1, keepdims=True)
    return line + rng.uniform(0.4, 1) * mm * waves * across


def _place(
    rng: np.random.Generator,
    anatomy: Anatomy,
    radius_mm: tuple[float, float],
    gap_mm: tuple[float, float],
    roughness: float,
) -> list[Floats]:
    """Find room in the soft tissue for a pocket of fluid at a given gap from the cyst. There may be none."""
    mm = 1 / anatomy.spacing_mm
    others = np.vstack([anatomy.pedicle, *anatomy.daughters, *anatomy.vessels])
    for _ in range(30):
        radius = rng.uniform(*radius_mm) * mm
        spot = anatomy.cyst[rng.integers(len(anatomy.cyst))]
        outwards = spot - anatomy.cyst.mean(axis=0)
        centre = spot + outwards / np.linalg.norm(outwards) * (radius + rng.uniform(*gap_mm) * mm)
        pocket = blob(rng, centre, (radius, radius * rng.uniform(0.6, 0.95)), rng.normal(0, 0.3), roughness)
        lowest, highest = np.array([1, 2]) * mm, np.array([SHAPE[1], anatomy.bone.min()]) - mm
        if (
            ((lowest < pocket) & (pocket < highest)).all()
            and gap_mm[0] <= _gap(pocket, anatomy.cyst) / mm <= gap_mm[1]
            and _gap(centre[None], others) > radius + 1.5 * mm
        ):
            return [pocket]
    return []


def _gap(first: Floats, second: Floats) -> float:
    return float(np.linalg.norm(first[:, None] - second, axis=2).min(initial=np.inf))


def _tissue(rng: np.random.Generator, anatomy: Anatomy) -> Floats:
    """The grey of skin, fat, tendon, joint capsule and bone, pushed aside by the cyst."""
    mm = 1 / anatomy.spacing_mm
    (x, y), (width, height) = anatomy.cyst.mean(axis=0).tolist(), np.ptp(anatomy.cyst, axis=0).tolist()
    bulge = np.tanh((ROWS - y) / (0.3 * height)) * np.exp(-(((ROWS - y) / height) ** 2))
    rows = ROWS - 0.3 * height * bulge * np.exp(-(((COLUMNS - x) / (0.6 * width)) ** 2))
    rows += np.minimum(ROWS / 20, 5) * texture(rng, SHAPE, 70, 110)

    fat_ends = rng.uniform(3.5, 6.5)
    tendon_ends = fat_ends + rng.uniform(2.5, 4.5)
    depths = [
        0,
        0.3,
        1.2,
        1.6,
        *(fat_ends + np.array([-0.3, 0, 0.4])),
        *(tendon_ends + np.array([-0.3, 0, 0.5])),
    ]
    fat, tendon, capsule = rng.uniform(55, 85), rng.uniform(85, 120), rng.uniform(70, 105)
    greys = [190, 125, 135, fat, fat, 175, tendon, tendon, 160, capsule]
    layers = np.interp(ROWS / mm, depths, greys).astype(np.float32)
    septa = np.exp(-((4 * texture(rng, SHAPE, 16, 75)) ** 2)) * np.clip(texture(rng, SHAPE, 20, 45), 0, 1.2)
    fibres = 0.11 * texture(rng, SHAPE, 3, 22) + 0.13 * texture(rng, SHAPE, 7, 22)
    flat = layers * np.exp(0.6 * septa + fibres + 0.18 * texture(rng, SHAPE, 24, 55))
    columns = np.tile(COLUMNS, (SHAPE[0], 1))
    soft = cv2.remap(flat, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    below = ((ROWS - anatomy.bone) / mm).astype(np.float32)
    cortex = np.exp(-((below / 0.35) ** 2)) * np.clip(
        np.abs(COLUMNS - float(anatomy.joint_x)) / mm - 0.8, 0, 1
    )
    shadow = 0.2 + 0.8 * np.exp(-np.maximum(below, 0) / rng.uniform(1.5, 4))
    return soft * shadow * (1 + 1.6 * cortex)


def _transmission(rng: np.random.Generator, anatomy: Anatomy, cyst: Mask, fluid: Mask) -> Floats:
    """The gain at each pixel: it fades with depth, rises behind fluid and falls in shadows."""
    loss = np.full(SHAPE, rng.uniform(0.008, 0.03) * anatomy.spacing_mm, np.float32)
    loss[fluid] = -rng.uniform(0.04, 0.09) * anatomy.spacing_mm
    # The beam is bent away where it grazes the cyst's sides.
    for side in anatomy.cyst[[anatomy.cyst[:, 0].argmin(), anatomy.cyst[:, 0].argmax()]]:
        loss[int(side[1])] += rng.uniform(0.1, 0.7) * np.exp(-(((COLUMNS - side[0]) / 6) ** 2))
    # A calcification, or a gap in the gel, shadows everything below it.
    if rng.random() < 0.4:
        free = np.flatnonzero(~cyst.any(axis=0))
        band = np.exp(-(((COLUMNS - rng.choice(free)) / rng.uniform(8, 22)) ** 2))
        top = rng.integers(SHAPE[0] // 2)
        loss[top : top + 20] += rng.uniform(0.7, 1.8) / 20 * band
    return rng.uniform(0.8, 1.15) * np.exp(-cv2.blur(np.cumsum(loss, axis=0), (9, 9)))


def _truth(anatomy: Anatomy) -> dict[str, str | float]:
    """Sizes come from the outline itself, not from its pixels."""
    chords = (anatomy.cyst[:, None] - anatomy.cyst).reshape(-1, 2) * anatomy.spacing_mm
    lengths = np.linalg.norm(chords, axis=1)
    perpendicular = np.abs(chords @ chords[lengths.argmax()]) < 0.03 * lengths * lengths.max()
    truth: dict[str, str | float] = {
        "spacing_mm": anatomy.spacing_mm,
        "long_axis_mm": round(float(lengths.max()), 2),
        "short_axis_mm": round(float(lengths[perpendicular].max()), 2),
        "daughters": len(anatomy.daughters),
        "daughters_x": "|".join(f"{daughter[:, 0].mean():.0f}" for daughter in anatomy.daughters),
        "daughters_y": "|".join(f"{daughter[:, 1].mean():.0f}" for daughter in anatomy.daughters),
        "pedicle": "yes" if len(anatomy.pedicle) else "no",
    }
    if len(anatomy.pedicle):
        truth["pedicle_x"], truth["pedicle_y"] = anatomy.pedicle[0].round(1).tolist()
    return truth
