"""Read an entry's files into cases."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from fuzzyseg.data.entry import Case, Entry
from fuzzyseg.data.grey import Window
from fuzzyseg.data.masks import Labels, draw_masks
from fuzzyseg.data.placing import Canvas, check_fit
from fuzzyseg.data.prepare import prepare
from fuzzyseg.data.readers.formats import detached_data, read_scan
from fuzzyseg.data.scan import Plane, Scan, reading, stamps
from fuzzyseg.errors import InputError
from fuzzyseg.stages.assisted.marks import Mark, check_slices, marks_on, seed_of
from fuzzyseg.stages.fields import Mask


def files_of(entry: Entry) -> tuple[str, ...]:
    """Every file that its pixels come from."""
    return _with_data(entry.files + entry.masks)


def _with_data(paths: tuple[str, ...]) -> tuple[str, ...]:
    return paths + tuple(data for path in paths for data in detached_data(path))


def read_cases(
    entry: Entry,
    *,
    window: Window | None = None,
    plane: Plane = "axial",
    labels: Labels | None = None,
    resample: bool = False,
) -> Iterator[Case]:
    """Give the entry's pictures in order. Any InputError comes before the first of them.

    ``window`` is two percentiles, ``plane`` says how volume files are sliced, ``labels`` picks from the masks,
    and ``resample`` lets them lie on another lattice. Frames count from 1. Their number is added to the name,
    unless the entry picks one frame. The arrays may be read-only.
    """
    path, picks_frame = entry.files[0], entry.frame is not None
    # Rows that pick frames of one volume follow each other, and should not each decode it.
    read, draw = (_last_scan, _last_masks) if picks_frame else (_read_grey, _draw_all)

    def version(paths: tuple[str, ...]) -> object:
        return picks_frame and stamps(_with_data(paths))

    with reading(path, "an image"):
        stack = entry.stack or (None if picks_frame else 1)
        scan = read(
            entry.files, window and (window[0], window[1]), plane, entry.sequence, stack, version(entry.files)
        )
        masks, notes = draw(
            entry.masks, scan, path, None if labels is None else tuple(labels), resample, version(entry.masks)
        )
    yield from cases_in(entry, scan, masks, notes, all_labels=labels is None)


def cases_in(
    entry: Entry, scan: Scan, masks: Sequence[Mask] = (), notes: Sequence[str] = (), all_labels: bool = True
) -> Iterator[Case]:
    """The pictures of a scan that is prepared, with the entry's masks drawn on it."""
    path, count = entry.files[0], len(scan.values)
    if entry.frame is not None and not 1 <= entry.frame <= count:
        raise InputError(f"{path}: there is no frame {entry.frame}; its frames are 1 to {count}")
    frames = range(1, count + 1) if entry.frame is None else range(entry.frame, entry.frame + 1)
    reference = _reference(entry, scan, masks, all_labels=all_labels)
    slice_mm = scan.slice_mm if entry.frame is None else None
    marks = [*([Mark("inside", entry.seed, entry.seed_z)] if entry.seed else []), *entry.marks]
    check_slices(marks, frames, slice_mm is not None, path)
    spacing, axes = entry.spacing, scan.grid.axes if scan.grid and slice_mm else None
    if spacing and spacing[0] == spacing[1]:  # One size is the width of a pixel that is not square.
        spacing = spacing[1] * scan.aspect, spacing[1]
    for index, frame in enumerate(frames):
        flow, colour_box = scan.colours.get(frame - 1, (None, None))
        own = marks_on(marks, frame)
        yield Case(
            name=f"{entry.case}_{frame}" if len(frames) > 1 else entry.case,
            image=scan.values[frame - 1],
            reference=None if reference is None else reference[index],
            spacing=spacing or scan.spacing,
            region=scan.region,
            modality=scan.modality,
            slice_mm=slice_mm,
            seed=seed_of(own),
            marks=own if own and entry.marks else None,
            fingerprint=scan.fingerprints.get(frame - 1),
            axes=axes,
            weighting=entry.weighting or scan.weighting,
            aspect=scan.aspect,
            views=scan.views and [(box, spacing or own) for box, own in scan.views],
            flow=flow,
            colour_box=colour_box,
            note="; ".join(dict.fromkeys(filter(None, [scan.note, *notes]))),
        )


def _read_grey(
    files: Sequence[str],
    window: Window | None,
    plane: Plane,
    sequence: int | str | None,
    stack: int | None,
    _: object,
) -> Scan:
    scan = read_scan(files, plane, sequence, stack)
    if scan.values.dtype.kind not in "buif":
        raise InputError(f"{files[0]}: its pixels are {scan.values.dtype}, not real numbers")
    prepare(scan, window)
    return scan


def _draw_all(
    paths: Sequence[str], scan: Scan, image: str, labels: Labels | None, resample: bool, _: object
) -> tuple[list[Mask], list[str]]:
    notes: list[str] = []
    return [draw_masks(Canvas(path, scan, resample, notes), image, labels) for path in paths], notes


# Their last argument tells them that a file has changed.
_last_scan, _last_masks = lru_cache(maxsize=1)(_read_grey), lru_cache(maxsize=1)(_draw_all)


def _reference(entry: Entry, scan: Scan, masks: Sequence[Mask], *, all_labels: bool) -> Mask | None:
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
