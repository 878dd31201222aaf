"""An axial contrast-enhanced T1 slice through the ventricles."""

from typing import Literal

import cv2
import numpy as np

from fuzzyseg.data.phantoms.shapes import Phantom, blob, fill, soften, texture
from fuzzyseg.stages.fields import Floats, Mask
from fuzzyseg.stages.raster import depth_inside

SHAPE = (384, 384)
SPACING_MM = 0.6
MM = 1 / SPACING_MM

Tumour = Literal["none", "solid", "ring"]


def brain_slice(rng: np.random.Generator, tumour: Tumour) -> Phantom:
    """Draw one slice. Its mask is the whole tumour, with the core of a ring but without the oedema."""
    centre = np.array(SHAPE) / 2 + rng.normal(0, 3 * MM, 2)
    tilt = rng.normal(0, 0.06)
    head = fill(SHAPE, blob(rng, centre, (rng.uniform(70, 80) * MM, rng.uniform(88, 98) * MM), tilt, 0.008))
    depth = _depth_mm(head)
    skull_ends = rng.uniform(12, 15)
    tissue = _head(rng, depth, skull_ends)
    _add_midline(rng, tissue, depth - skull_ends, centre, tilt)
    mask = np.zeros(SHAPE, np.bool_)
    if tumour != "none":
        mask = _add_tumour(rng, tissue, depth - skull_ends, tumour)

    bias = np.exp(0.06 * texture(rng, SHAPE, 200, 200))
    signal = soften(tissue, 0.9) * bias * rng.uniform(0.85, 1.15)
    # The magnitude of a complex signal has Rician noise, so the air is never quite black.
    real, imaginary = rng.uniform(2, 4) * rng.standard_normal((2, *SHAPE), dtype=np.float32)
    image = np.minimum(np.hypot(signal + real, imaginary), 255).astype(np.uint8)
    return Phantom(image, mask, {"spacing_mm": SPACING_MM, "tumour": tumour})


def _depth_mm(region: Mask) -> Floats:
    return depth_inside(region) * SPACING_MM


def _head(rng: np.random.Generator, depth: Floats, skull_ends: float) -> Floats:
    """Skin, fat, the skull with its marrow, then fluid, grey matter and white matter."""
    fat, marrow, white = rng.uniform(135, 190), rng.uniform(45, 120), rng.uniform(68, 82)
    depths = [0, 1, 2.5, 4.5, 6, 7, (7 + skull_ends) / 2, skull_ends - 1.2, skull_ends]
    greys = [0, 90, fat, fat, 60, 16, marrow, 14, 30]
    cover = np.interp(depth, depths, greys).astype(np.float32) * (1 + 0.12 * texture(rng, SHAPE, 9, 9))

    inside = depth - skull_ends
    # Sulci follow the zero lines of a noise field, and close as they go deeper.
    fold = np.abs(texture(rng, SHAPE, 17, 17)) + (np.maximum(inside, 0) / rng.uniform(22, 30)) ** 3
    brain = np.where((fold < 0.55) | (inside < 4), np.float32(0.8 * white), np.float32(white))
    brain[(fold < 0.1) | (inside < 1.2)] = 28
    vessels = (fold < 0.1) & (texture(rng, SHAPE, 4, 4) > 1.6)
    brain[vessels] = rng.uniform(100, 150)
    return np.where(inside > 0, brain * (1 + 0.02 * texture(rng, SHAPE, 12, 12)), cover)


def _add_midline(
    rng: np.random.Generator, tissue: Floats, inside: Floats, centre: Floats, tilt: float
) -> None:
    """Draw the ventricles, and the falx and sagittal sinus, which take up contrast as a tumour does."""
    across, back = np.array([np.cos(tilt), np.sin(tilt)]), np.array([-np.sin(tilt), np.cos(tilt)])
    width, length = rng.uniform(2.5, 5.5) * MM, rng.uniform(13, 19) * MM
    for side in (-1, 1):
        for end in (-1, 1):
            middle = centre + side * (width + 4 * MM) * across + end * 0.7 * length * back
            tissue[fill(SHAPE, blob(rng, middle, (width, length), tilt - 0.3 * side * end, 0.06))] = 26
    falx = np.zeros(SHAPE, np.uint8)
    for end in (-1, 1):
        line = centre + end * np.outer([2.2 * length, SHAPE[0]], back)
        cv2.polylines(falx, [np.rint(line).astype(np.int32)], False, 1)
    tissue[(falx > 0) & (inside > 0)] = rng.uniform(100, 150)
    rows, columns = np.nonzero((falx > 0) & (inside > 2))
    sinus = blob(rng, np.array([columns[-1], rows[-1]]), (3.5 * MM, 3 * MM), 0, 0.1)
    tissue[fill(SHAPE, sinus)] = rng.uniform(115, 165)


def _add_tumour(rng: np.random.Generator, tissue: Floats, inside: Floats, tumour: Tumour) -> Mask:
    radius_mm = rng.uniform(8, 22)
    centre = np.flip(rng.choice(np.argwhere(inside > 0.9 * radius_mm))).astype(float)
    tilt = rng.uniform(0, np.pi)
    radii = (radius_mm * MM, radius_mm * MM * rng.uniform(0.7, 1))
    mask = fill(SHAPE, blob(rng, centre, radii, tilt, 0.06)) & (inside > 0)

    swelling = rng.uniform(1.1, 1.7)
    oedema = fill(SHAPE, blob(rng, centre, (swelling * radii[0], swelling * radii[1]), tilt, 0.12))
    tissue *= 1 - 0.18 * soften(oedema & (inside > 0), 3)
    enhancing = rng.uniform(95, 145) * (1 + 0.07 * texture(rng, SHAPE, 6, 6))
    if tumour == "ring":
        rim_mm = rng.uniform(2.5, 4.5) * np.exp(0.25 * texture(rng, SHAPE, 12, 12))
        enhancing[_depth_mm(mask) > rim_mm] *= rng.uniform(0.3, 0.45)
    tissue[mask] = enhancing[mask]
    return mask
