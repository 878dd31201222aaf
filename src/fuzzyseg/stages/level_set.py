"""The level set of Li, Xu, Gui and Fox (2005), steered by the clustering as in Vianney-Kinani et al."""

from typing import Annotated

import cv2
import numpy as np
from annotated_types import Ge, Interval

from fuzzyseg.stages.compiled import kernel
from fuzzyseg.stages.fields import Floats, Image, Mask
from fuzzyseg.stages.raster import blur, resize, shrink, trace, window_around

#: Half the width of the smoothed Dirac function.
EPSILON = 1.5
#: Added to |∇φ|² so that a flat φ has no normal.
TINY = 1e-10
#: φ is evolved this far around the contour; the window is renewed before the contour can cross the margin.
_MARGIN, _STEPS_PER_WINDOW = 24, 8


def level_set(
    image: Image,
    mask: Mask,
    membership: Floats | None = None,
    lesion_map: Floats | None = None,
    area: Mask | None = None,
    *,
    iterations: Annotated[int, Interval(ge=0, le=100_000), "Steps of the evolution."] = 110,
    sigma: Annotated[float, Interval(ge=0, le=50), "Blur of the edge map, in working pixels."] = 1.5,
    mu: Annotated[
        Annotated[float, Interval(gt=0, le=10)] | None, "Weight μ of regularity; unset, perimeter over area."
    ] = None,
    length: Annotated[float, Interval(ge=0, le=10), "Weight λ of the contour's length, times μ."] = 0.1,
    balloon: Annotated[float, Interval(ge=-10, le=10), "Scale of the balloon force ν = 2R − 1."] = 1.0,
    map_weight: Annotated[
        float, Interval(ge=0, le=1), "Share of a learned lesion map in R, where there is a membership too."
    ] = 0.5,
    working_size: Annotated[
        Annotated[int, Ge(16)] | None, "Longer side, in pixels, to which larger images are reduced."
    ] = None,
) -> Mask:
    """Evolve the mask's contour. The parameters come from the mask and the lesion's membership R:
    μ = perimeter / area, τ = 0.2 / μ, λ = ``length`` / μ and ν = 2R − 1, with φ positive inside.

    R is zero outside the area, and the mask itself where no stage gave one. A contour that vanishes gives an
    empty mask; one that floods stops at the image's border.
    """
    start = shrink(mask, working_size)
    if not start.any() or not iterations:
        return mask
    belonging = None if membership is None else cv2.LUT(image, membership.astype(np.float32))
    if lesion_map is not None:
        learned = resize(lesion_map.astype(np.float32), image.shape)
        belonging = learned if belonging is None else belonging + map_weight * (learned - belonging)
    if belonging is None:
        belonging = mask.astype(np.float32)
    if area is not None:
        belonging = belonging * area
    mu = mu or sum(map(len, trace(start))) / np.count_nonzero(start)
    phi = evolve(
        start.astype(np.float32) * (4 * EPSILON) - 2 * EPSILON,
        edge_map(resize(image, start.shape), sigma),
        resize(belonging, start.shape) * (2 * balloon) - balloon,
        mu=mu,
        lam=length / mu,
        tau=0.2 / mu,
        steps=iterations,
    )
    return resize(phi, mask.shape) > 0


def edge_map(image: Image, sigma: float) -> Floats:
    """g = 1 / (1 + |∇(G * I)|²), with I from 0 to 255."""
    smooth = blur(image.astype(np.float32), sigma)
    across, down = (
        cv2.Sobel(smooth, -1, dx, 1 - dx, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE)
        for dx in (1, 0)
    )
    return 1 / (1 + across * across + down * down)


def evolve(phi: Floats, g: Floats, nu: Floats, *, mu: float, lam: float, tau: float, steps: int) -> Floats:
    """Take steps of φ ← φ + τ [μ (Δφ − κ) + λ δ(φ) (∇g·n + g κ) + ν g δ(φ)] in a window around the contour.

    Differences are central, and every quantity is continued past the window's edge by its last value.
    """
    phi = phi.astype(np.float32)
    for done in range(0, steps, _STEPS_PER_WINDOW):
        near = phi > -EPSILON
        if not near.any():
            break
        window = window_around(near, _MARGIN)
        front, edges, force = (
            cv2.copyMakeBorder(np.asarray(values[window], np.float32), 1, 1, 1, 1, cv2.BORDER_REPLICATE)
            for values in (phi, g, nu)
        )
        weights = np.float32(tau * mu), np.float32(tau * lam), np.float32(tau)
        width, count = front.shape[1], min(_STEPS_PER_WINDOW, steps - done)
        moved = _steps(front.ravel(), edges.ravel(), force.ravel(), width, *weights, count)
        phi[window] = moved.reshape(-1, width)[1:-1, 1:-1]
    return phi


@kernel
def _continue_edges(values: Floats, width: int) -> None:
    last = len(values) - width
    for start in range(width, last, width):
        values[start] = values[start + 1]
        values[start + width - 1] = values[start + width - 2]
    for x in range(width):
        values[x] = values[x + width]
        values[last + x] = values[last + x - width]


@kernel
def _steps(
    phi: Floats,
    g: Floats,
    nu: Floats,
    width: int,
    tau_mu: np.float32,
    tau_lambda: np.float32,
    tau: np.float32,
    steps: int,
) -> Floats:
    """Arrays are flattened rows with a one-pixel frame, so each pass is one long loop that vectorises."""
    f = np.float32
    nx, ny, moved = np.zeros_like(phi), np.zeros_like(phi), np.zeros_like(phi)
    # Unsigned indices spare Numba the check for negative ones, which would stop the vectoriser.
    one, row = np.uint64(1), np.uint64(width)
    first, stop = row + one, np.uint64(len(phi) - width - 1)
    for _ in range(steps):
        for i in range(first, stop):
            dx, dy = f(0.5) * (phi[i + one] - phi[i - one]), f(0.5) * (phi[i + row] - phi[i - row])
            scale = f(1) / np.sqrt(dx * dx + dy * dy + f(TINY))
            nx[i], ny[i] = dx * scale, dy * scale
        _continue_edges(nx, width)
        _continue_edges(ny, width)
        for i in range(first, stop):
            here = phi[i]
            curvature = f(0.5) * (nx[i + one] - nx[i - one] + ny[i + row] - ny[i - row])
            laplacian = phi[i + one] + phi[i - one] + phi[i + row] + phi[i - row] - f(4) * here
            # δ = cos²(πφ / 2ε) / ε, by the cosine's series, which unlike a library call vectorises.
            s = (here * f(np.pi / (2 * EPSILON))) * (here * f(np.pi / (2 * EPSILON)))
            cosine = f(1 / 40320) - s * f(1 / 3628800)
            cosine = f(1) + s * (f(-1 / 2) + s * (f(1 / 24) + s * (f(-1 / 720) + s * cosine)))
            dirac = cosine * cosine * f(1 / EPSILON) if abs(here) <= f(EPSILON) else f(0)
            pull = f(0.5) * ((g[i + one] - g[i - one]) * nx[i] + (g[i + row] - g[i - row]) * ny[i])
            force = tau_lambda * (pull + g[i] * curvature) + tau * nu[i] * g[i]
            moved[i] = here + tau_mu * (laplacian - curvature) + dirac * force
        _continue_edges(moved, width)
        phi, moved = moved, phi
    return phi
