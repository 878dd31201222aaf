"""The learned stage that stands in for the specialist's choice of cluster, and the mask that it leads to."""

import functools
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Annotated, Any, NamedTuple

import numpy as np
from annotated_types import Interval

from fuzzyseg.stages.assisted.marks import Mark, as_marks, seed_of
from fuzzyseg.stages.fields import Floats, Image, Mask, ModelFile, Point, Spacing
from fuzzyseg.stages.flow import without_colour, without_vessels
from fuzzyseg.stages.learned.exam import can_cut_anew, find_candidates, map_volume
from fuzzyseg.stages.learned.fingerprint import Fingerprints, is_known, is_telling
from fuzzyseg.stages.learned.follow import follow_marks
from fuzzyseg.stages.learned.kinds import kind_of_scan, objection
from fuzzyseg.stages.learned.locator import GRID, Locator, map_lesion, open_locator, weight_of
from fuzzyseg.stages.learned.outline import FAINTEST, on_image, outline_marked
from fuzzyseg.stages.learned.outliner import map_marked
from fuzzyseg.stages.raster import paint, trace

#: In a volume, a slice gets no further look where the first finds less than this.
_PLAINLY_CLEAR = 0.2
#: Three planes agree the least at a lesion's rim, so their mean is raised by this before it is outlined.
_WIDENING = 1.2
_NOTHING = np.zeros((1, 1), np.float32)


class Located(NamedTuple):
    lesion_map: Floats
    confidence: float
    found: bool
    #: The model or its threshold was fitted on this image, so a score on it is no evidence.
    seen: bool
    #: Why the picture is not of the kind that the model is made for; empty if it is.
    unsuitable: str = ""
    #: In a volume, for each lesion that the slice cuts: a column and a row in it, and its confidence.
    peaks: list[list[float]] | None = None


def locate(
    original: Image,
    seed: Point | None = None,
    fingerprint: Fingerprints | None = None,
    flow: Mask | None = None,
    colour_box: Mask | None = None,
    modality: str = "",
    weighting: str = "",
    spacing: Spacing | None = None,
    slice_mm: float | None = None,
    axes: str | None = None,
    marks: Sequence[Mark] | None = None,
    *,
    model: ModelFile,
    threshold: Annotated[
        float | None, Interval(ge=0, le=1), "The confidence that makes a finding; if unset, the model's own."
    ] = None,
    close_up: Annotated[bool, "Take a second, closer look: better outlines in twice the time."] = True,
    kinds: Annotated[
        str | None, "The model that tells the kinds of pictures apart, for a shipped locator."
    ] = None,
    outliner: Annotated[
        str | None, "The model that helps the shipped ultrasound locator to outline a clicked lesion."
    ] = None,
    any_picture: Annotated[
        bool, "Answer also for a picture of another kind than the model is made for."
    ] = False,
) -> Located:
    """Map where the lesion is with a small network, and say how sure it is that there is one.

    Neither paper has this stage: Kim et al. choose the region by rule, and Vianney-Kinani et al. have a
    specialist pick the cluster. The confidence is the map's peak: it ranks images, and is not a calibrated
    probability. Lower the threshold to miss fewer lesions, or set it to 0 where every image holds one.
    A person's marks are inputs of the network. A volume is decided as a whole, by ``locate_in_volume``.
    """
    locator = open_locator(model)
    if original.min() == original.max():
        return Located(np.zeros((GRID, GRID), np.float32), 0.0, found=False, seen=False)
    seen = is_known(original, fingerprint, locator.fingerprints)
    if not (any_picture or seed or seen) and (
        reason := _objection(locator, kinds, [original], modality, weighting)
    ):
        return Located(_NOTHING, 0.0, found=False, seen=False, unsuitable=reason)
    lesion_map = map_marked(
        without_colour(original, flow, colour_box), as_marks(marks, seed), locator, outliner, close_up
    )
    confidence = locator.confidence(lesion_map)
    return Located(
        lesion_map,
        confidence,
        found=confidence >= (locator.threshold if threshold is None else threshold),
        seen=seen,
    )


def _objection(
    locator: Locator, kinds: str | None, pictures: Sequence[Image], modality: str, weighting: str
) -> str:
    """Only a shipped model states what it is made for; a user's own takes whatever it is given."""
    expected = locator.facts.get("made_for")
    return (
        objection(expected, kind_of_scan(kinds, pictures, modality, weighting)) if expected and kinds else ""
    )


def locate_in_volume(slices: Sequence[Mapping[str, Any]], **settings: Any) -> list[Located]:
    """What ``locate`` writes for a volume's slices, given their fields and its settings.

    The map is kept only around the lesions that pass the model's threshold for volumes or, with seeds, that hold one.
    """
    locator, first = open_locator(settings["model"]), slices[0]
    volume = np.array(
        [without_colour(one["original"], one.get("flow"), one.get("colour_box")) for one in slices]
    )
    known = (
        is_known(one["original"], one["fingerprint"], locator.fingerprints)
        for one in slices
        if is_telling(one["original"])
    )
    seen, marks = any(known), [as_marks(one.get("marks"), one.get("seed")) for one in slices]
    if any(map(seed_of, marks)):
        followed = follow_marks(volume, marks, locator, settings["outliner"], settings["close_up"])
        return [_marked(locator, followed.get(number), seen) for number in range(len(slices))]
    if not (settings["any_picture"] or seen) and (
        reason := _objection(locator, settings["kinds"], list(volume), first["modality"], first["weighting"])
    ):
        return [Located(_NOTHING, 0.0, found=False, seen=False, unsuitable=reason)] * len(slices)
    voxel_mm = (first["slice_mm"], *(first["spacing"] or (1, 1)))
    is_head = locator.facts.get("anatomy") == "brain"
    all_planes = is_head and can_cut_anew(volume.shape, voxel_mm)
    look = functools.partial(map_lesion, locator=locator, close_up=settings["close_up"], least=_PLAINLY_CLEAR)
    chance = map_volume(volume, voxel_mm, first["axes"] if is_head else "IPL", look, all_planes)
    candidates, supports = find_candidates(chance, np.multiply(voxel_mm, volume.shape) / chance.shape)
    if (threshold := settings["threshold"]) is None:
        threshold = float(locator.facts.get("threshold_3d" if all_planes else "threshold", locator.threshold))
    kept, peaks = np.zeros_like(chance), [list[list[float]]() for _ in slices]
    refused = np.zeros(chance.shape, bool)
    for number, own_marks in enumerate(marks):
        for mark in own_marks:
            refused[number, *np.multiply(mark.at[::-1], chance.shape[1:]) // volume.shape[1:]] = True
    for confidence, box, cells in candidates:
        if confidence >= threshold and not refused[box][cells].any():
            own = chance[box] * cells
            kept[box] += own / own.max() * (_WIDENING if all_planes else 1)
            for number, plane in enumerate(own, box[0].start):
                place = (
                    np.add(np.unravel_index(plane.argmax(), plane.shape), (box[1].start, box[2].start)) + 0.5
                )
                peaks[number].append(
                    [*(place * volume.shape[1:] // chance.shape[1:])[::-1].tolist(), confidence]
                )
    return [
        Located(
            plane if own else _NOTHING,
            max([float(support), *(peak[2] for peak in own)]),
            bool(own),
            seen,
            peaks=own,
        )
        for plane, support, own in zip(kept, supports.clip(0, 1), peaks, strict=True)
    ]


def _marked(locator: Locator, followed: tuple[Floats, Mask] | None, seen: bool) -> Located:
    """A slice of a volume with seeds. Its map is its mask, as the walk through the slices has settled that."""
    if followed is None or not followed[1].any():
        return Located(_NOTHING, 0.0, False, seen, peaks=[])
    lesion_map, mask = followed
    confidence, (row, column) = locator.confidence(lesion_map), divmod(int(mask.argmax()), mask.shape[1])
    return Located(mask.astype(np.float16), confidence, True, seen, peaks=[[column, row, confidence]])


def choose_by_map(
    lesion_map: Floats,
    found: bool,
    original: Image,
    seed: Point | None = None,
    flow: Mask | None = None,
    peaks: list[list[float]] | None = None,
    marks: Sequence[Mark] | None = None,
    *,
    level: Annotated[
        float, Interval(gt=0, lt=1), "The lesion map at the outline, as a share of its peak."
    ] = 0.5,
    rival: Annotated[
        float, Interval(ge=0, le=1), "Keep further regions with this share of the best one's summed map."
    ] = 0.5,
) -> Mask:
    """Outline the lesion map's best regions on the image's grid, holes filled; nothing if none was found.

    The level is a share of the map's peak, so that a faint finding has an outline too; lower it for wider
    ones. A seed overrides both the finding and the choice: the region at or nearest to it is taken, and the
    peak is then the one around the seed. Where the map stays under 0.1, there is no region even so.
    A lone seed moves the level towards an outline that has the seed in its middle.
    Further points inside are taken in, points outside are left out, and a box bounds the mask.
    """
    if seed is None and not found:
        return np.zeros(original.shape, bool)
    full, marks = on_image(lesion_map, original.shape), as_marks(marks, seed)
    if peaks:  # In a volume the lesions are chosen already, and each one's map has its peak at about 1.
        return full > level if marks else without_vessels(paint(trace(full > level), original.shape), flow)
    if marks:
        return outline_marked(full, marks, level)
    outlines = trace(full > max(float(level * full.max()), FAINTEST))
    weights = np.array([weight_of(full, outline) for outline in outlines])
    best = list(compress(outlines, weights >= rival * weights.max(initial=0)))
    return without_vessels(paint(best, original.shape), flow)
