"""A case's lesions as rows of ``measurements.csv``."""

from collections.abc import Mapping
from typing import Any

SIZES = [f"{size}_{unit}" for size in ("long_axis", "short_axis", "depth") for unit in ("px", "mm")]
LESION_COLUMNS = ["label", "kind", "area_px", "area_mm2", *SIZES, "centroid_x", "centroid_y", "mean_grey"]


def lesion_rows(fields: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The main lesion comes first, and its row also describes the pedicle, if that was sought."""
    rows = [{name: lesion.get(name) for name in LESION_COLUMNS} for lesion in fields.get("lesions") or ()]
    if rows and (pedicle := fields.get("pedicle")):
        rows[0]["pedicle_seen"] = pedicle["seen"]
        for end in ("origin", "end"):
            rows[0][f"pedicle_{end}_x"], rows[0][f"pedicle_{end}_y"] = pedicle[end] or (None, None)
        rows[0] |= {f"pedicle_{name}": pedicle[name] for name in ("length_px", "length_mm", "confidence")}
    return rows
