"""The learned stage that stands in for the specialist's choice of cluster, and the mask that it leads to."""

import functools
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import cv2
import numpy as np
from annotated_types import Interval

from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Box, Floats, Image, Mask, ModelFile, Point, Spacing
from fuzzyseg.stages.flow import without_colour, without_vessels
from fuzzyseg.stages.learned.exam import can_cut_anew, find_candidates, map_volume
from fuzzyseg.stages.learned.fingerprint import Fingerprints, decode, is_known, is_telling
from fuzzyseg.stages.learned.hints import Hints
from fuzzyseg.stages.learned.kinds import kind_of_scan, objection
from fuzzyseg.stages.learned.onnx_model import open_session
from fuzzyseg.stages.learned.views import close_up_box, content_box, crop, resample
from fuzzyseg.stages.raster import Contour, paint, signed_distance, trace

#: The first takes no hints.
FORMATS = ("fuzzyseg-locator-1", "fuzzyseg-locator-2")
#: The side of ``lesion_map``.
GRID = 256
#: The close-up's share in the lesion map, where it reaches.
CLOSE_UP_WEIGHT = 0.6
#: The network is too sure of itself. Dividing its logits lets each look keep a say where the two differ.
TEMPERATURE = 3
#: No outline is drawn below this: the map of healthy tissue lies just under it.
FAINTEST = 0.1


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


class Locator(NamedTuple):
    """An opened model file."""

    #: From a square view to lesion logits on a coarser grid.
    logits: Callable[..., Floats]
    side: int
    threshold: float
    fingerprints: Fingerprints
    facts: dict[str, str]


def open_locator(model: str | Path) -> Locator:
    """Open a model file, or reuse it if it is open and has not changed since."""
    return _describe(open_session(model, *FORMATS), str(model))


@functools.lru_cache(maxsize=8)
def _describe(session: Any, model: str) -> Locator:
    facts = session.get_modelmeta().custom_metadata_map
    try:
        threshold, known = float(facts["threshold"]), decode(facts["fingerprints"])
    except (KeyError, ValueError) as error:
        raise InputError(f"{model}: the model's threshold or fingerprints are damaged: {error}") from error

    def logits(view: Image, hints: Hints | None = None) -> Floats:
        inputs = {"view": view[None, None].astype(np.float32)}
        if facts["format"] != FORMATS[0]:
            inputs["hints"] = (hints or Hints()).maps(len(view))[None]
        return session.run(None, inputs)[0][0, 0]

    return Locator(logits, session.get_inputs()[0].shape[-1], threshold, known, facts)


def map_lesion(original: Image, locator: Locator, close_up: bool = True, seed: Point | None = None) -> Floats:
    """Look at the whole scan, then closely and in a mirror at its strongest region or the seed; blend the two."""
    lesion_map = np.zeros((GRID, GRID), np.float32)

    def blend(chance: Floats, box: Box, weight: float) -> None:
        part = crop(lesion_map, on_grid(box, original.shape, lesion_map.shape))
        part += weight * (cv2.resize(chance, part.shape[::-1]) - part)

    def look(box: Box, mirrored: bool) -> Floats:
        view, step = resample(crop(original, box), locator.side), -1 if mirrored else 1
        clicks = [] if seed is None else [(np.subtract(seed, box[:2]) + 0.5) / np.subtract(box[2:], box[:2])]
        hints = Hints([(1 - x if mirrored else x, y) for x, y in clicks])
        return np.ascontiguousarray(_chance(locator.logits(view[:, ::step], hints))[:, ::step])

    whole = content_box(original)
    first = look(whole, mirrored=False)
    blend(first, whole, 1)
    if close_up:
        outlines = trace(first >= first.max() / 2)
        if seed is not None:
            place = np.subtract(seed, whole[:2]) * len(first) // np.subtract(whole[2:], whole[:2])
            point = place.clip(0, len(first) - 1)
            under = [outline for outline in outlines if signed_distance(outline, tuple(point)) >= 0]
            outlines = under or [point[None].astype(np.int32)]
        best = max(outlines, key=lambda outline: _weight(first, outline))
        corner, extent = np.reshape(cv2.boundingRect(best), (2, 2)) / len(first)
        box = close_up_box(corner, extent, whole)
        blend(look(box, mirrored=True), box, CLOSE_UP_WEIGHT)
    return lesion_map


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
    *,
    model: ModelFile,
    threshold: Annotated[
        float | None, Interval(ge=0, le=1), "The confidence that makes a finding; if unset, the model's own."
    ] = None,
    close_up: Annotated[bool, "Take a second, closer look: better outlines in twice the time."] = True,
    kinds: Annotated[
        str | None, "The model that tells the kinds of pictures apart, for a shipped locator."
    ] = None,
    any_picture: Annotated[
        bool, "Answer also for a picture of another kind than the model is made for."
    ] = False,
) -> Located:
    """Map where the lesion is with a small network, and say how sure it is that there is one.

    Neither paper has this stage: Kim et al. choose the region by rule, and Vianney-Kinani et al. have a
    specialist pick the cluster. The confidence is the map's peak: it ranks images, and is not a calibrated
    probability. Lower the threshold to miss fewer lesions, or set it to 0 where every image holds one.
    A volume without a seed is decided as a whole, by ``locate_in_volume``.
    """
    locator = open_locator(model)
    if original.min() == original.max():
        return Located(np.zeros((GRID, GRID), np.float32), 0.0, found=False, seen=False)
    seen = is_known(original, fingerprint, locator.fingerprints)
    if not (any_picture or seed or seen) and (
        reason := _objection(locator, kinds, [original], modality, weighting)
    ):
        return Located(np.zeros((1, 1), np.float32), 0.0, found=False, seen=False, unsuitable=reason)
    lesion_map = map_lesion(without_colour(original, flow, colour_box), locator, close_up, seed)
    confidence = min(float(lesion_map.max()), 1.0)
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

    The map is kept only around the lesions that pass the model's threshold for volumes.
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
    seen, nothing = any(known), np.zeros((1, 1), np.float32)
    if not (settings["any_picture"] or seen) and (
        reason := _objection(locator, settings["kinds"], list(volume), first["modality"], first["weighting"])
    ):
        return [Located(nothing, 0.0, found=False, seen=False, unsuitable=reason)] * len(slices)
    voxel_mm = (first["slice_mm"], *(first["spacing"] or (1, 1)))
    is_head = locator.facts.get("anatomy") == "brain"
    all_planes = is_head and can_cut_anew(volume.shape, voxel_mm)
    look = functools.partial(map_lesion, locator=locator, close_up=settings["close_up"])
    chance = map_volume(volume, voxel_mm, first["axes"] if is_head else "IPL", look, all_planes)
    candidates, supports = find_candidates(chance, np.multiply(voxel_mm, volume.shape) / chance.shape)
    if (threshold := settings["threshold"]) is None:
        threshold = float(locator.facts.get("threshold_3d" if all_planes else "threshold", locator.threshold))
    kept, peaks = np.zeros_like(chance), [list[list[float]]() for _ in slices]
    for confidence, box, cells in candidates:
        if confidence >= threshold:
            own = chance[box] * cells
            kept[box] += own / own.max()
            for number, plane in enumerate(own, box[0].start):
                place = (
                    np.add(np.unravel_index(plane.argmax(), plane.shape), (box[1].start, box[2].start)) + 0.5
                )
                peaks[number].append(
                    [*(place * volume.shape[1:] // chance.shape[1:])[::-1].tolist(), confidence]
                )
    return [
        Located(
            plane if own else nothing,
            max([float(support), *(peak[2] for peak in own)]),
            bool(own),
            seen,
            peaks=own,
        )
        for plane, support, own in zip(kept, supports.clip(0, 1), peaks, strict=True)
    ]


def choose_by_map(
    lesion_map: Floats,
    found: bool,
    original: Image,
    seed: Point | None = None,
    flow: Mask | None = None,
    peaks: list[list[float]] | None = None,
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
    """
    if seed is None and not found:
        return np.zeros(original.shape, bool)
    full = cv2.resize(np.asarray(lesion_map, np.float32), original.shape[::-1])
    if peaks:  # In a volume the lesions are chosen already, and each one's map has its peak at 1.
        return without_vessels(paint(trace(full > level), original.shape), flow)
    if seed is None:
        outlines = trace(full > max(level * full.max(), FAINTEST))
        weights = np.array([_weight(full, outline) for outline in outlines])
        best = list(compress(outlines, weights >= rival * weights.max(initial=0)))
        return without_vessels(paint(best, original.shape), flow)
    (column, row), reach = seed, max(original.shape) // 20
    around = crop(full, (max(column - reach, 0), max(row - reach, 0), column + reach + 1, row + reach + 1))
    outlines = trace(full > max(level * around.max(initial=0), FAINTEST))
    return paint(sorted(outlines, key=lambda outline: signed_distance(outline, seed))[-1:], original.shape)


def on_grid(box: Box, shape: tuple[int, ...], grid: tuple[int, ...]) -> Box:
    """Carry a box from an image to a map over it."""
    sides = zip(box, grid[::-1] * 2, shape[::-1] * 2, strict=True)
    left, top, right, bottom = (round(edge * count / side) for edge, count, side in sides)
    return left, top, right, bottom


def _weight(chance: Floats, outline: Contour) -> float:
    """The sum of the map inside an outline."""
    left, top, width, height = cv2.boundingRect(outline)
    inside = paint([outline - np.array((left, top), np.int32)], (height, width))
    return float(crop(chance, (left, top, left + width, top + height)).sum(where=inside))


def _chance(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.clip(logits / TEMPERATURE, -30, 30)))
