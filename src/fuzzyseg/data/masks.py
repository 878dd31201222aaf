"""Find the foreground of a mask, however it was coloured and saved."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from fuzzyseg.data.readers.formats import KINDS, read_scan, split_name
from fuzzyseg.data.scan import Scan
from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Mask

# A blurred edge has more levels than this, and reaches a visible brightness, unlike small label numbers.
_FEW_LEVELS = 3
_VISIBLE = 48
# A coarse JPEG lifts black to as much as this.
_JPEG_BLACK = 8


def read_mask(
    path: str | os.PathLike[str], shape: Sequence[int], labels: Sequence[int] | None = None
) -> Mask:
    """Read the mask of one picture, whose ``shape`` it must have."""
    masks = read_masks(os.fspath(path), labels=labels)
    check_fit(path, masks.shape, (1, *shape))
    return masks[0]


def read_masks(path: str, image: Scan | None = None, labels: Sequence[int] | None = None) -> Mask:
    """Read a mask file as frames by rows by columns. A label volume is turned to lie like ``image``."""
    if KINDS.get(split_name(path)[1]) == "nifti":
        from fuzzyseg.data.readers import nifti

        values = nifti.read_labels(path, image)
        return _foreground(path, values, blurred=False) if labels is None else np.isin(values, labels)
    scan = read_scan([path])
    if scan.mask is not None:
        return scan.mask
    if labels is not None:
        return np.isin(_label_numbers(path, scan), labels)
    return _foreground(path, _strength(path, scan), blurred=scan.lossy or None)


def holds_label_maps(folder: Path) -> bool:
    """Whether a folder's masks number their classes. If all of them hold only 0 and 1, or 0 and 255, they do not."""
    from fuzzyseg.data.readers import nifti

    used: set[float] = set()
    for path in sorted(map(str, folder.iterdir())):
        with suppress(InputError):
            if (suffix := split_name(path)[1]) == ".png":
                values = _label_numbers(path, read_scan([path]))
            elif KINDS.get(suffix) == "nifti":
                values = nifti.read_labels(path, None)
            else:
                continue
            used.update(np.unique(values[values > 0]).tolist())
            if not (used <= {1} or used <= {255}):
                return True
    return False


def check_fit(path: object, mask: Sequence[int], image: Sequence[int]) -> None:
    """Compare two shapes of frames by rows by columns."""
    if tuple(mask) != tuple(image):
        sizes = [f"{c} x {r}" + (f" x {frames}" if frames > 1 else "") for frames, r, c in (mask, image)]
        raise InputError(f"{path}: the mask is {sizes[0]} pixels, but its image is {sizes[1]}")


def _label_numbers(path: str, scan: Scan) -> NDArray:
    values = scan.values
    if scan.lossy or (
        values.ndim == 4 and values.shape[3] > 2 and (values[..., 1:3] != values[..., :1]).any()
    ):
        raise InputError(f"{path}: 'labels' needs a lossless grey or palette mask, not colours or a JPEG")
    return values[..., 0] if values.ndim == 4 else values


def _strength(path: str, scan: Scan) -> NDArray:
    """Reduce colours to one number that is 0 for the background."""
    values = scan.values
    if scan.palette is not None:
        strengths = _brightness(scan.palette[None])[0][values]
        shows_black = strengths.any() and not strengths.all()
        plain = values.min() == values.max() and strengths.max() in (0, np.iinfo(strengths.dtype).max)
        # Where the colours do not show what is background, index 0 is.
        return strengths if shows_black or plain else values
    if values.ndim == 3:
        return values
    pixels = values.reshape(-1, *values.shape[2:])
    strengths = _brightness(pixels)
    if pixels.shape[2] in (2, 4) and not strengths.any() and not pixels[..., -1].all():
        strengths = pixels[..., -1]  # drawn in black on a transparent layer
    elif strengths.min() > strengths.max() / 8 and (pixels != pixels[0, 0]).any():
        raise _no_background(path)
    return strengths.reshape(values.shape[:3])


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
    return InputError(f"{path}: is this a mask? It has no background, which must be 0, black or transparent")


def _foreground(path: str, values: NDArray, blurred: bool | None) -> Mask:
    """All classes of a crisp mask, or what is above half height in a blurred one. None: look and see."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values)
    found = np.greater(values, 0, order="C")
    peak, count = values.max(), np.count_nonzero(found)
    if blurred and peak <= _JPEG_BLACK and values.all():
        return ~found
    if not count or count == np.count_nonzero(values == peak):
        return found
    if values.min() > peak / 8 and values.min() >= 1:
        raise _no_background(path)
    levels, counts = np.unique(values[found], return_counts=True)
    if values.dtype.kind == "f" and np.abs(levels - np.rint(levels)).max() > 0.01:
        return np.greater(values, max(peak, 1) / 2, order="C")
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
