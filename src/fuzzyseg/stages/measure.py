"""Measure each lesion and, when asked, look beside a cyst for daughters and a pedicle."""

from typing import Annotated, Any, NamedTuple

import cv2
import numpy as np
from annotated_types import Interval
from numpy.typing import NDArray

from fuzzyseg.stages.fields import Floats, Image, Mask, Spacing
from fuzzyseg.stages.flow import FULL, SOME, flow_share, without_colour
from fuzzyseg.stages.raster import mean_grey
from fuzzyseg.stages.regions import Region, region_sizes, regions

LAST_LABEL = 255


class Measured(NamedTuple):
    """The fields that `measure` writes."""

    #: 1 is the main lesion; further lesions and then daughters follow. Those past 255 share that label.
    labels: NDArray[np.uint8]
    #: One record for each lesion, in the order of the labels. Points are x and y in pixels.
    lesions: list[dict[str, Any]]
    #: None where it was not asked for.
    pedicle: dict[str, Any] | None


def measure(
    mask: Mask,
    original: Image,
    area: Mask | None = None,
    spacing: Spacing | None = None,
    aspect: float = 1.0,
    flow: Mask | None = None,
    colour_box: Mask | None = None,
    *,
    daughters: Annotated[bool, "Look for daughter cysts beside the main cyst."] = False,
    pedicle: Annotated[bool, "Trace the pedicle from the main cyst towards the joint."] = False,
    daughter_gap_mm: Annotated[
        float, Interval(gt=0, le=10), "The widest gap between the cyst and a daughter."
    ] = 3.5,
    min_pedicle_mm: Annotated[float, Interval(gt=0, le=10), "The shortest tract that is a pedicle."] = 2.5,
    min_confidence: Annotated[
        float, Interval(gt=0, le=1), "The confidence below which no pedicle is seen."
    ] = 0.6,
) -> Measured:
    """Label and measure the regions of a mask. The largest is the main lesion.

    The long axis is the longest chord, and the short axis the longest chord at right angles to it. Depth
    runs from the top of the scanned area to the top of the lesion. Values in mm are None without a spacing.

    Kim et al. (2021) name daughter cysts and the pedicle as their purpose but give no method for them: the
    ones here are our own, and are validated on phantoms only. With either, the cyst's label and sizes leave
    out a daughter, pedicle or spur of shadow that the mask had joined to it. Without a spacing, the settings
    in mm take the cyst to be 9 mm across. Raise `min_confidence` if shadows are traced, and lower
    `daughter_gap_mm` if vessels are labelled.
    """
    found = regions(mask)
    pockets: list[Region] = []
    path, confidence = None, 0.0
    if found and (daughters or pedicle):
        from fuzzyseg.stages.anatomy.daughters import find_daughters
        from fuzzyseg.stages.anatomy.surroundings import surroundings

        around = surroundings(found[0], without_colour(original, flow, colour_box), area, spacing)
        if around:
            # Daughters are always sought, as a path through one would pass for a pedicle.
            fluid_pockets = find_daughters(around, daughter_gap_mm)
            apart = np.zeros_like(fluid_pockets)
            if daughters:
                pockets = around.to_regions(fluid_pockets)
                pockets = [
                    pocket for pocket in pockets if flow is None or flow_share(pocket, flow) < FULL / 2
                ]
                apart |= fluid_pockets
            if pedicle:
                from fuzzyseg.stages.anatomy.pedicle import trace_pedicle

                tract = trace_pedicle(around, fluid_pockets, min_pedicle_mm, min_confidence)
                if tract:
                    path, confidence = around.to_points(tract.path), tract.confidence
                    apart |= tract.pixels
            found[0] = around.without(found[0], apart)

    labels, kinds = _label(mask.shape, found, pockets)
    top = 0 if area is None else int(area.argmax()) // area.shape[1]
    lesions = [
        {"label": min(number, LAST_LABEL), "kind": kind, **_describe(region, original, top, spacing, aspect)}
        | {
            "flow": None
            if flow is None and colour_box is None
            else flow is not None and flow_share(region, flow) >= SOME
        }
        for number, (region, kind) in enumerate(kinds, start=1)
    ]
    return Measured(labels, lesions, _describe_pedicle(path, confidence, spacing) if pedicle else None)


def _label(
    shape: tuple[int, ...], found: list[Region], pockets: list[Region]
) -> tuple[NDArray[np.uint8], list[tuple[Region, str]]]:
    """Number the regions. A daughter that is already a region of the mask keeps that outline."""
    kinds = [(region, "further" if number else "main") for number, region in enumerate(found)]
    labels = np.zeros(shape, np.uint8)
    for number, region in enumerate(found, start=1):
        labels[region.box][region.pixels] = min(number, LAST_LABEL)
    for pocket in pockets:
        under = labels[pocket.box][pocket.pixels]
        if not under.any():
            kinds.append((pocket, "daughter"))
            labels[pocket.box][pocket.pixels] = min(len(kinds), LAST_LABEL)
        elif (held := under[(under > 1) & (under < LAST_LABEL)]).size:
            index = int(np.bincount(held).argmax()) - 1
            kinds[index] = (kinds[index][0], "daughter")
    return labels, kinds


def _describe(
    region: Region, original: Image, top: int, spacing: Spacing | None, aspect: float
) -> dict[str, Any]:
    rows, columns = region.box
    moments = cv2.moments(pixels := region.pixels.view(np.uint8))
    depth = max(rows.start - top, 0)
    return {
        **region_sizes(region, spacing, aspect),
        "depth_px": depth,
        "depth_mm": depth * spacing[0] if spacing else None,
        "centroid_x": columns.start + moments["m10"] / moments["m00"],
        "centroid_y": rows.start + moments["m01"] / moments["m00"],
        "mean_grey": mean_grey(original[region.box], pixels),
    }


def _describe_pedicle(path: Floats | None, confidence: float, spacing: Spacing | None) -> dict[str, Any]:
    if path is None:
        return {
            "seen": False,
            **dict.fromkeys(("origin", "end", "length_px", "length_mm", "confidence")),
            "path": [],
        }
    steps = np.diff(path, axis=0)
    points = path.round(1).tolist()
    return {
        "seen": True,
        "origin": points[0],
        "end": points[-1],
        "length_px": float(np.hypot(*steps.T).sum()),
        "length_mm": float(np.hypot(*(steps * spacing[::-1]).T).sum()) if spacing else None,
        "confidence": confidence,
        "path": points,
    }
