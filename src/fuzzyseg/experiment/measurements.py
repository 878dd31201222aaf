"""A case's lesions as rows of ``measurements.csv``."""

from collections.abc import Mapping
from typing import Any

SIZES = [f"{size}_{unit}" for size in ("long_axis", "short_axis", "depth") for unit in ("px", "mm")]
LESION_COLUMNS = ["label", "kind", "area_px", "area_mm2", *SIZES, "centroid_x", "centroid_y", "mean_grey"]


def lesion_rows(fields: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The main lesion comes first, and its row also describes the pedicle, if that was sought."""
    rows = []
    for number, lesion in enumerate(fields.get("lesions") or ()):
        rows.append(row := {name: lesion.get(name) for name in LESION_COLUMNS})
        row |= {name: lesion[name] for name in ("view", "flow") if lesion.get(name) is not None}
        if pedicle := lesion.get("pedicle") if number else fields.get("pedicle"):
            row["pedicle_seen"] = pedicle["seen"]
            for end in ("origin", "end"):
                row[f"pedicle_{end}_x"], row[f"pedicle_{end}_y"] = pedicle[end] or (None, None)
            row |= {f"pedicle_{name}": pedicle[name] for name in ("length_px", "length_mm", "confidence")}
    return rows
