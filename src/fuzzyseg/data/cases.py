"""Read an entry's files into cases."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from fuzzyseg.data.entry import Case, Entry
from fuzzyseg.data.grey import Window, luminance
from fuzzyseg.data.masks import check_fit, read_masks
from fuzzyseg.data.prepare import clean_greys
from fuzzyseg.data.readers.formats import read_scan
from fuzzyseg.data.scan import Plane, Scan, reading
from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Mask


def read_cases(
    entry: Entry, *, window: Window | None = None, plane: Plane = "axial", labels: Sequence[int] | None = None
) -> Iterator[Case]:
    """Give the entry's pictures in order. Any InputError comes before the first of them.

    ``window`` is two percentiles, ``plane`` says how NIfTI volumes are sliced, and ``labels`` picks values
    from the masks. Frames count from 1. Their number is added to the name, unless the entry picks one frame.
    The arrays may be read-only.
    """
    path = entry.files[0]
    with reading(path, "an image"):
        if entry.frame is None:
            scan = _read_grey(entry.files, window, plane)
            masks = [read_masks(mask, scan, labels) for mask in entry.masks]
        else:
            # Rows that pick frames of one volume follow each other, and should not each decode it.
            scan = _last_scan(entry.files, window and tuple(window), plane, _stamps(entry.files))
            masks = _last_masks(
                entry.masks, scan, None if labels is None else tuple(labels), _stamps(entry.masks)
            )
    count = len(scan.values)
    if entry.frame is not None and not 1 <= entry.frame <= count:
        raise InputError(f"{path}: there is no frame {entry.frame}; its frames are 1 to {count}")
    frames = range(1, count + 1) if entry.frame is None else range(entry.frame, entry.frame + 1)
    reference = _reference(entry, scan, masks, all_labels=labels is None)
    slice_mm = scan.slice_mm if entry.frame is None else None
    if entry.seed and slice_mm is not None and entry.seed_z is None:
        raise InputError(
            f"{path}: a seed in a volume needs its slice, from 1 to {count}: X,Y,Z, or a sheet's 'seed_z'"
        )
    if entry.seed_z is not None and entry.seed_z not in frames:
        raise InputError(
            f"{path}: the seed is on slice {entry.seed_z}, but the slices are {frames[0]} to {frames[-1]}"
        )
    for index, frame in enumerate(frames):
        yield Case(
            name=f"{entry.case}_{frame}" if len(frames) > 1 else entry.case,
            image=scan.values[frame - 1],
            reference=None if reference is None else reference[index],
            spacing=entry.spacing or scan.spacing,
            region=scan.region,
            modality=scan.modality,
            slice_mm=slice_mm,
            seed=entry.seed if entry.seed_z in (None, frame) else None,
            fingerprint=scan.fingerprints.get(frame - 1),
        )


def _read_grey(files: Sequence[str], window: Window | None, plane: Plane) -> Scan:
    scan = read_scan(files, plane)
    if scan.values.dtype.kind not in "buif":
        raise InputError(f"{files[0]}: its pixels are {scan.values.dtype}, not real numbers")
    if scan.palette is not None:
        scan.values = luminance(scan.palette[None])[0][scan.values]
    elif scan.values.ndim == 4:
        scan.values = luminance(scan.values, bgr=scan.bgr)
    scan.values, scan.fingerprints = clean_greys(scan.values, window, scan.region, sliced=scan.sliced)
    return scan


def _stamps(paths: Sequence[str]) -> tuple[tuple[int, ...], ...]:
    """What tells the caches that a file has changed."""
    stamps = []
    for path in paths:
        with reading(path, "an image"):
            status = os.stat(path)
        stamps.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))
    return tuple(stamps)


@lru_cache(maxsize=1)
def _last_scan(files: tuple[str, ...], window: Window | None, plane: Plane, stamps: object) -> Scan:
    scan = _read_grey(files, window, plane)
    scan.values.flags.writeable = False
    return scan


@lru_cache(maxsize=1)
def _last_masks(
    paths: tuple[str, ...], scan: Scan, labels: tuple[int, ...] | None, stamps: object
) -> list[Mask]:
    return [read_masks(path, scan, labels) for path in paths]


def _reference(entry: Entry, scan: Scan, masks: list[Mask], *, all_labels: bool) -> Mask | None:
    """The union of the masks, on the frames that the entry stands for."""
    shape = scan.values.shape if entry.frame is None else (1, *scan.values.shape[1:])
    named = list(zip(entry.masks, masks, strict=True))
    if not named and scan.mask is not None:
        named = [(entry.files[0], scan.mask)]
    union = None
    for path, mask in named:
        if entry.frame is not None and mask.shape == scan.values.shape:
            mask = mask[entry.frame - 1 : entry.frame].copy()
        if len(mask) == 1 < shape[0]:
            raise InputError(f"{path}: one mask for {shape[0]} frames; name its frame in the sheet's 'frame'")
        check_fit(path, mask.shape, shape)
        if entry.lesion is False and mask.any():
            raise InputError(f"{path}: the mask is not empty, but 'lesion' is no")
        union = mask if union is None else union | mask
    if union is None:
        return np.zeros(shape, bool) if entry.lesion is False else None
    if entry.lesion and all_labels and not union.any():
        raise InputError(f"{named[0][0]}: the mask is empty, but 'lesion' is yes")
    return union
