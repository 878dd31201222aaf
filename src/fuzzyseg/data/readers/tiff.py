"""Read TIFF pictures and stacks, by the axes that the file states."""

import math
from typing import BinaryIO

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffFile, TiffPageSeries

from fuzzyseg.data.readers.pictures import ORIENTATION, upright
from fuzzyseg.data.scan import Scan, check_size, pick_sequence, unsupported
from fuzzyseg.errors import InputError


def has_frames(path: str) -> bool:
    """A file that cannot be opened has none."""
    try:
        with TiffFile(path) as tiff:
            return tiff.pages.is_multipage or bool(_stack_axes(tiff.series[0]))
    except Exception:
        return False


def read(path: str, file: BinaryIO, sequence: int | str | None) -> Scan:
    with TiffFile(file) as tiff:
        first = tiff.pages.first
        parts = [part for part in tiff.series if part is tiff.series[0] or not part.keyframe.is_reduced]
        axes, shape, stacked = parts[0].axes, parts[0].shape, _stack_axes(parts[0])
        count = math.prod(shape[axis] for axis in stacked)
        check_size(path, first.imagelength, first.imagewidth, count * len(parts))
        if _is_cut_short(tiff):
            raise InputError(f"{path}: the TIFF file is truncated after page {len(tiff.pages)}")
        if any(part.shape != shape for part in parts):
            raise InputError(f"{path}: its pages differ in size; save them as separate files")
        if parts[0].is_multifile:
            raise unsupported(path, "a TIFF stack that spans several files")
        if first.compression not in TIFF.DECOMPRESSORS:
            raise unsupported(
                path, f"its compression ({getattr(first.compression, 'name', first.compression)})"
            )
        lossy = first.compression == COMPRESSION.JPEG
        if first.photometric > PHOTOMETRIC.PALETTE and not (lossy and first.photometric == PHOTOMETRIC.YCBCR):
            raise unsupported(path, "a TIFF file that is not grey, RGB or palette colour")
        # The frames run along depth, or else time. Any further axis, such as channels, holds sequences.
        along = sorted(stacked, key=lambda axis: -"TZ".find(axes[axis]))[:1]
        order = [axis for axis in stacked if axis not in along] + along + [axes.index("Y"), axes.index("X")]
        order += [axis for axis in range(len(axes)) if axis not in order]
        frames = math.prod(shape[axis] for axis in along)
        index, note = pick_sequence(path, count // frames, sequence)
        stacks = [part.asarray(maxworkers=1).transpose(order) for part in parts]
        stacks = [stack.reshape(-1, frames, *stack.shape[len(stacked) :])[index] for stack in stacks]
        values = np.concatenate(stacks) if len(stacks) > 1 else stacks[0]
        if values.dtype == bool:
            values = values.view(np.uint8)
        if first.photometric == PHOTOMETRIC.MINISWHITE:
            grey = values[..., 0] if values.ndim == 4 else values
            grey[:] = grey ^ (2**first.bitspersample - 1) if grey.dtype.kind in "bu" else -grey
        palette = None
        if first.photometric == PHOTOMETRIC.PALETTE and first.colormap is not None:
            palette = first.colormap.T
        turned = upright(np.moveaxis(values, 0, 2), first.tags.valueof(ORIENTATION, 1))
        return Scan(np.moveaxis(turned, 2, 0), palette=palette, lossy=lossy, note=note)


def _stack_axes(part: TiffPageSeries) -> list[int]:
    """The axes that are not those of one picture. A grey picture's further samples are frames, alpha aside."""
    page = part.keyframe
    has_alpha = tuple(page.extrasamples) in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
    within = "YXS" if page.photometric > PHOTOMETRIC.MINISBLACK or has_alpha else "YX"
    return [axis for axis, name in enumerate(part.axes) if name not in within]


def _is_cut_short(tiff: TiffFile) -> bool:
    """tifffile only logs a link to a page past the end of the file."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    return any(tiff.filehandle.read(tiff.tiff.offsetsize))
