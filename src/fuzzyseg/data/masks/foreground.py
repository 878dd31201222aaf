"""Find the foreground of a mask, however it was coloured and saved."""

from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

from fuzzyseg.data.scan import Scan
from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Mask

# A blurred edge has more levels than this, and reaches a visible brightness, unlike small label numbers.
_FEW_LEVELS = 3
_VISIBLE = 48
# A coarse JPEG lifts black to as much as this.
_JPEG_BLACK = 8


def picture_foreground(path: str, scan: Scan) -> Mask:
    return foreground(path, _strength(path, scan), blurred=scan.lossy or None)


def label_numbers(path: str, scan: Scan, colours: Mapping[tuple[int, ...], int]) -> NDArray:
    """``colours`` gives the number of each RGB colour, if a legend names them."""
    values = scan.values
    coloured = values.ndim == 4 and values.shape[3] > 2 and (values[..., 1:3] != values[..., :1]).any()
    if scan.lossy or (coloured and not colours):
        raise InputError(
            f"{path}: 'labels' needs a lossless grey or palette mask, or colours with CVAT's labelmap.txt; not a JPEG"
        )
    if values.ndim == 3:
        return values
    numbers = values[..., 0]
    if colours and values.shape[3] > 2:
        rgb, numbers = values[..., 2::-1] if scan.bgr else values[..., :3], numbers * (not coloured)
        for colour, number in colours.items():
            numbers[(rgb == colour).all(axis=-1)] = number
    return numbers * (values[..., -1] > 0) if values.shape[3] in (2, 4) else numbers


def _strength(path: str, scan: Scan) -> NDArray:
    """Reduce colours to one number that is 0 for the background."""
    values = scan.values
    if scan.palette is not None and scan.palette.shape[1] == 4 and not scan.palette[values, 3].all():
        values = scan.palette[values]
    elif scan.palette is not None:
        strengths = _brightness(scan.palette[None])[0][values]
        shows_black = strengths.any() and not strengths.all()
        plain = values.min() == values.max() and strengths.max() in (0, np.iinfo(strengths.dtype).max)
        if shows_black or plain:
            return strengths
        # Where the colours do not show what is background, the rim does, or else index 0.
        rim = _rim_colour(values[..., None]) if values.min() < values.max() else None
        return values if rim is None or not rim.any() else values != rim
    if values.ndim == 3:
        return values
    pixels = values.reshape(-1, *values.shape[2:])
    strengths, alpha = _brightness(pixels), pixels[..., -1] if pixels.shape[2] in (2, 4) else None
    if alpha is not None and not strengths.any() and not alpha.all():
        strengths = alpha  # drawn in black on a transparent layer
    elif strengths.min() > strengths.max() / 8 and (pixels != pixels[0, 0]).any():
        if (background := _rim_colour(values)) is None:
            raise _no_background(path)
        strengths = np.abs(pixels.astype(np.int32) - background).max(axis=-1)
    return strengths.reshape(values.shape[:3])


def _rim_colour(values: NDArray) -> NDArray | None:
    """The colour of most of the frames' rim, if there is one. JPEG shifts it a little."""
    rim = np.concatenate([values[:, 0], values[:, -1], values[:, :, 0], values[:, :, -1]], axis=1)
    rim = rim.reshape(-1, values.shape[3]).astype(np.int32)
    colour = np.sort(rim, axis=0)[len(rim) // 2]
    return colour if np.mean(np.abs(rim - colour).max(axis=1) <= 2 * (len(colour) > 1)) > 0.6 else None


def _brightness(pixels: NDArray) -> NDArray:
    """The brightest channel, dimmed by any alpha, so that a dark blue counts as much as a dark red."""
    fast = pixels.dtype == np.uint8
    channels = list(cv2.split(np.ascontiguousarray(pixels)) if fast else np.moveaxis(pixels, -1, 0))
    alpha = channels.pop() if len(channels) in (2, 4) else None
    brightest = channels[0]
    for channel in channels[1:]:
        brightest = np.maximum(brightest, channel)
    return brightest if alpha is None else np.minimum(brightest, alpha)


def _no_background(path: str) -> InputError:
    return InputError(
        f"{path}: is this a mask? It has no background, which is 0, black, transparent, or the colour of its rim"
    )


def foreground(path: str, values: NDArray, blurred: bool | None) -> Mask:
    """All classes of a crisp mask, or what is above half height in a blurred one. None: look and see."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values)
        if np.abs(values - (whole := np.rint(values))).max() > 0.01:
            # Probabilities, or labels that were resampled: small numbers begin at 1, and greys are edges.
            if values.max() < _VISIBLE:
                return np.greater(values, 0.5, order="C")
            blurred = True
        values = whole
    found = np.greater(values, 0, order="C")
    peak, count = values.max(), np.count_nonzero(found)
    if blurred and peak <= _JPEG_BLACK and values.all():
        return ~found
    if not count or count == np.count_nonzero(values == peak):
        return found
    if values.min() > peak / 8 and values.min() >= 1:
        raise _no_background(path)
    levels, counts = np.unique(values[found], return_counts=True)
    if blurred is None:
        shaded = len(levels) > _FEW_LEVELS and peak >= _VISIBLE
        blurred = shaded and _count_classes(values, levels, counts) <= len(levels) / 2
    if not blurred:
        return found
    # The darkest level that covers an area is a class; the others are ringing and edges.
    bright = levels > peak / 8
    classes = levels[bright & (counts >= max(32, counts[bright].sum() / 10))]
    return np.greater(values, (classes[0] if classes.size else peak) / 2, order="C")


def _count_classes(values: NDArray, levels: NDArray, counts: NDArray) -> int:
    """Count the levels that lie mostly in flat areas, as classes do and blurred edges do not."""
    here = values[:, :-1, :-1]
    flat = here[(here > 0) & (here == values[:, 1:, :-1]) & (here == values[:, :-1, 1:])]
    return int(np.count_nonzero(np.bincount(levels.searchsorted(flat), minlength=len(levels)) > counts / 3))
