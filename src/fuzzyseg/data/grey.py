"""Map any pixel values to 256 grey levels, alike in every lossless encoding."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from fuzzyseg.data.outliers import tissue_range
from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import LEVELS, Image

#: The percentiles that become black and white.
type Window = tuple[float, float]

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# A little over a half: a tie must round up even after the picture was stored as float32.
_ROUNDING = 0.501
_CHUNK = 1 << 16


def to_image(array: ArrayLike, window: Window | None = None) -> Image:
    """Map a grey, RGB or RGBA array of any type from its darkest and brightest tissue to 0..255.

    ``window`` gives two percentiles to use instead. What is transparent or NaN becomes black, infinities are
    clipped, and a flat image becomes black.
    """
    values = checked_array(array)
    return to_levels(luminance(values) if values.ndim == 3 else values, window)


def checked_array(array: ArrayLike, stack: bool = False) -> NDArray:
    """A picture with up to four channels or, if allowed, a ``stack`` of slices."""
    values = np.asarray(array)
    fits = values.ndim == 2 or (values.ndim == 3 and (stack or values.shape[2] <= 4))
    if not (fits and values.size and values.dtype.kind in "buif"):
        raise InputError(
            f"an image is rows by columns of numbers, with up to four channels{' or in a stack of slices' * stack}; "
            f"got {values.dtype} in the shape {values.shape}"
        )
    return values


def luminance(pixels: NDArray, *, bgr: bool = False) -> NDArray:
    """Reduce the last axis (grey or colour, with or without alpha) to the luma of ITU-R BT.601."""
    luma = _luma(pixels, bgr)
    if (
        pixels.shape[-1] not in (2, 4)
        or (alpha := np.ascontiguousarray(pixels[..., -1])).min() == alpha.max()
    ):
        return luma
    # What lies under transparent pixels is arbitrary, so they fade to the darkest of the others.
    darkest = luma[alpha > 0].min()
    faded = darkest + (luma.astype(np.float32) - darkest) * (alpha / np.float32(alpha.max()))
    return faded if luma.dtype.kind == "f" else np.rint(faded).astype(luma.dtype)


def _luma(pixels: NDArray, bgr: bool) -> NDArray:
    channels = pixels.shape[-1]
    if channels < 3:
        return pixels[..., 0]
    if pixels.dtype != np.uint8:
        pixels, channels = pixels[..., :3], 3
        if (pixels == pixels[..., :1]).all():
            return pixels[..., 0]
        if (narrow := _as_bytes(pixels)) is None:
            return pixels @ (_LUMA[::-1] if bgr else _LUMA)
        pixels = narrow
    rows = np.ascontiguousarray(pixels).reshape(-1, pixels.shape[-2], channels)
    return cv2.cvtColor(rows, cv2.COLOR_BGR2GRAY if bgr else cv2.COLOR_RGB2GRAY).reshape(pixels.shape[:-1])


def _as_bytes(pixels: NDArray) -> Image | None:
    """Recover 8-bit colours from a wider type, so that their luma is rounded as that of the original is."""
    for step in (1 / 255, 1, 256, 257):
        if pixels.min() >= 0 and pixels.max() <= 255.001 * step:
            scaled = pixels / np.float32(step)
            if np.abs(scaled - np.rint(scaled)).max() < 1e-3:
                return np.rint(scaled).astype(np.uint8)
    return None


def to_levels(values: NDArray, window: Window | None = None) -> Image:
    """Map a picture, or a stack of them, to 0..255 with one window. The result may be the input itself."""
    if values.dtype.kind not in "buif":
        raise InputError(f"pixels must be real numbers, not {values.dtype}")
    values = np.ascontiguousarray(
        values, np.uint8 if values.dtype == bool else values.dtype.newbyteorder("=")
    )
    rows = values.reshape(-1, values.shape[-1])
    low, high = _limits(rows, window)
    if low == high:
        return np.zeros(values.shape, np.uint8)
    if values.dtype == np.uint8 and (low, high) == (0, LEVELS - 1):
        return values
    if values.dtype.kind != "f" and values.itemsize <= 2 and values.size > (count := LEVELS**values.itemsize):
        # There are fewer possible values than pixels, so each is scaled once.
        codes = np.arange(count, dtype=f"u{values.itemsize}")
        table = _scale(codes.view(values.dtype), low, high)
        return cv2.LUT(rows.view(codes.dtype), table).reshape(values.shape)
    flat = values.ravel()
    levels = np.empty(flat.size, np.uint8)
    for start in range(0, flat.size, _CHUNK):
        levels[start : start + _CHUNK] = _scale(flat[start : start + _CHUNK], low, high)
    return levels.reshape(values.shape)


def _limits(rows: NDArray, window: Window | None) -> tuple[float, float]:
    if rows.dtype.kind == "f" and not (finite := np.isfinite(rows)).all():
        if not finite.any():
            return 0, 0
        rows = rows[finite] if window else np.where(finite, rows, rows[finite].min())
    if window is not None:
        if not 0 <= window[0] < window[1] <= 100:
            raise InputError(f"a window is two rising percentiles from 0 to 100, not {window}")
        # Without interpolation, the limits are the same pixels in every encoding.
        low, high = np.percentile(rows, window, method="inverted_cdf")
        return (float(low), float(high)) if low < high else (float(rows.min()), float(rows.max()))
    return tissue_range(rows)


def _scale(values: NDArray, low: float, high: float) -> Image:
    scaled = values.astype(np.float64)
    scaled -= low
    scaled *= (LEVELS - 1) / (high - low)
    scaled += _ROUNDING
    if values.dtype.kind == "f":
        np.fmax(scaled, 0, out=scaled)  # turns NaN into black
    return scaled.clip(0, LEVELS - 1, out=scaled).astype(np.uint8)
