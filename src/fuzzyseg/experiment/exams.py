"""What a method found in a whole volume or cine loop."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fuzzyseg.stages.link import solids_in

EXAM_COLUMNS = ["kind", "slices", "detected", "lesions", "volume_ml", "slices_with_finding", "confidence"]


def solid_rows(slices: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The lesions that ``link`` numbered, each once."""
    solids = {solid["lesion"]: solid for fields in slices for solid in fields.get("solids") or ()}
    return [solids[number] for number in sorted(solids)]


def exam_row(
    slices: Sequence[Mapping[str, Any]], voxel_mm: Sequence[float] | None, is_volume: bool
) -> dict[str, Any]:
    """Its confidence is that of its surest lesion or, where it has none, of the nearest thing to one."""
    masks = [fields["mask"] for fields in slices]
    counts = list(map(np.count_nonzero, masks))
    of_lesions, of_slices = (
        [one["confidence"] for one in rows if one.get("confidence") is not None]
        for rows in (solid_rows(slices), slices)
    )
    return {
        "kind": "volume" if is_volume else "cine",
        "slices": len(masks),
        "detected": any(counts),
        "lesions": len(solids_in(masks)) if is_volume else None,
        "volume_ml": float(sum(counts) * math.prod(voxel_mm) / 1000) if voxel_mm else None,
        "slices_with_finding": int(np.count_nonzero(counts)),
        "confidence": max(of_lesions or of_slices, default=None),
    }


def in_words(exam: Mapping[str, Any]) -> str:
    if not exam["detected"]:
        return "nothing found"
    if exam["kind"] == "cine":
        return f"a finding in {exam['slices_with_finding']} of {exam['slices']} frames"
    parts = [f"{exam['lesions']} lesion{'s' * (exam['lesions'] > 1)}"]
    parts += [] if exam["volume_ml"] is None else [f"{exam['volume_ml']:.1f} ml"]
    parts += [] if exam["confidence"] is None else [f"confidence {exam['confidence']:.2f}"]
    return ", ".join(parts)
