"""The learned stage that stands in for the specialist's choice of cluster, and the mask that it leads to."""

import functools
import os
from collections.abc import Callable
from itertools import compress
from pathlib import Path
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from annotated_types import Interval

from fuzzyseg.errors import InputError
from fuzzyseg.stages import fingerprint
from fuzzyseg.stages.fields import Box, Floats, Image, Mask, ModelFile, Point
from fuzzyseg.stages.raster import Contour, paint, signed_distance, trace
from fuzzyseg.stages.views import close_up_box, content_box, crop, resample

FORMAT = "fuzzyseg-locator-1"
#: The side of ``lesion_map``.
GRID = 256
#: The close-up's share in the lesion map, where it reaches.
CLOSE_UP_WEIGHT = 0.6


class Located(NamedTuple):
    lesion_map: Floats
    confidence: float
    found: bool
    #: The model or its threshold was fitted on this image, so a score on it is no evidence.
    seen: bool


class Locator(NamedTuple):
    """An opened model file."""

    #: From a square view to lesion logits on a coarser grid.
    logits: Callable[[Image], Floats]
    side: int
    threshold: float
    fingerprints: fingerprint.Fingerprints
    facts: dict[str, str]


def open_locator(model: str | Path) -> Locator:
    """Open a model file, or reuse it if it is open and has not changed since."""
    try:
        status = Path(model).stat()
    except OSError as error:
        raise InputError(f"{model}: cannot read the model: {error.strerror}") from error
    return _open(str(model), status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=8)
def _open(model: str, *_version: int) -> Locator:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 1
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(Path(model).read_bytes(), options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise InputError(f"{model}: not a readable ONNX model: {error}") from error
    facts = session.get_modelmeta().custom_metadata_map
    if facts.get("format") != FORMAT:
        raise InputError(
            f"{model}: not a locator that this release can run "
            f"(its format is '{facts.get('format', 'not stated')}', not '{FORMAT}')"
        )
    try:
        threshold, known = float(facts["threshold"]), fingerprint.decode(facts["fingerprints"])
    except (KeyError, ValueError) as error:
        raise InputError(f"{model}: the model's threshold or fingerprints are damaged: {error}") from error

    def logits(view: Image) -> Floats:
        return session.run(None, {"view": view[None, None].astype(np.float32)})[0][0, 0]

    return Locator(logits, session.get_inputs()[0].shape[-1], threshold, known, facts)


def look_twice(original: Image, locator: Locator) -> tuple[Floats, float]:
    """The lesion map and the confidence, from a look at the whole scan and a mirrored one at its best spot."""
    whole = content_box(original)
    first = _sigmoid(locator.logits(resample(crop(original, whole), locator.side)))
    best = max(trace(first >= first.max() / 2), key=lambda outline: _weight(first, outline))
    corner, extent = np.reshape(cv2.boundingRect(best), (2, 2)) / len(first)
    close_up = close_up_box(corner, extent, whole)
    mirrored = cv2.flip(resample(crop(original, close_up), locator.side), 1)
    second = cv2.flip(_sigmoid(locator.logits(mirrored)), 1)

    lesion_map = np.zeros((GRID, GRID), np.float32)
    for chance, box, weight in ((first, whole, 1.0), (second, close_up, CLOSE_UP_WEIGHT)):
        part = crop(lesion_map, _on_grid(box, original.shape))
        part += weight * (cv2.resize(chance, part.shape[::-1]) - part)
    # Peaks crowd just under 1; the square root of their odds spreads them out.
    peak = min(float(lesion_map.max()), 1)
    return lesion_map, peak**0.5 / (peak**0.5 + (1 - peak) ** 0.5)


def locate(
    original: Image,
    *,
    model: ModelFile,
    threshold: Annotated[
        float | None,
        Interval(ge=0, le=1),
        "The confidence that counts as a finding; the model's own if unset.",
    ] = None,
) -> Located:
    """Map where the lesion is with a small network, and say how sure it is that there is one.

    Neither paper has this stage: Kim et al. choose the region by rule, and Vianney-Kinani et al. have a
    specialist pick the cluster. The confidence ranks images; it is not a calibrated probability. Lower the
    threshold to miss fewer lesions, or set it to 0 where every image is known to hold one.
    """
    locator = open_locator(model)
    if original.min() == original.max():
        return Located(np.zeros((GRID, GRID), np.float32), 0.0, found=False, seen=False)
    lesion_map, confidence = look_twice(original, locator)
    return Located(
        lesion_map,
        confidence,
        found=confidence >= (locator.threshold if threshold is None else threshold),
        seen=fingerprint.distance(original, locator.fingerprints) <= fingerprint.TOLERANCE,
    )


def choose_by_map(
    lesion_map: Floats,
    found: bool,
    original: Image,
    seed: Point | None = None,
    *,
    level: Annotated[
        float, Interval(gt=0, lt=1), "The lesion map at the outline, as a share of its peak."
    ] = 0.5,
    rival: Annotated[
        float, Interval(ge=0, le=1), "Keep further regions with this share of the best one's summed map."
    ] = 0.5,
) -> Mask:
    """Outline the lesion map's best regions on the image's grid, holes filled; nothing if none was found.

    The level is a share of the map's peak, so a finding always has an outline; lower it for wider ones. A seed
    overrides both the finding and the choice: the region at or nearest to it is taken, and the peak is then
    the one around the seed.
    """
    if seed is None and not found:
        return np.zeros(original.shape, bool)
    full = cv2.resize(np.asarray(lesion_map, np.float32), original.shape[::-1])
    if seed is None:
        outlines = trace(full > level * full.max())
        weights = np.array([_weight(full, outline) for outline in outlines])
        return paint(list(compress(outlines, weights >= rival * weights.max(initial=0))), original.shape)
    (column, row), reach = seed, max(original.shape) // 20
    around = crop(full, (max(column - reach, 0), max(row - reach, 0), column + reach + 1, row + reach + 1))
    outlines = trace(full > level * around.max(initial=0))
    return paint(sorted(outlines, key=lambda outline: signed_distance(outline, seed))[-1:], original.shape)


def _on_grid(box: Box, shape: tuple[int, ...]) -> Box:
    left, top, right, bottom = (
        round(edge * GRID / side) for edge, side in zip(box, shape[::-1] * 2, strict=True)
    )
    return left, top, right, bottom


def _weight(chance: Floats, outline: Contour) -> float:
    """The sum of the map inside an outline."""
    left, top, width, height = cv2.boundingRect(outline)
    inside = paint([outline - np.array((left, top), np.int32)], (height, width))
    return float(crop(chance, (left, top, left + width, top + height)).sum(where=inside))


def _sigmoid(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.clip(logits, -60, 60)))
