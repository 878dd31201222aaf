"""A case's overlay, label image and outlines, as the bytes of their files."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzyseg.data.png import encode_colour, encode_flat
from fuzzyseg.report.overlay import draw_overlay
from fuzzyseg.stages.regions import regions


def overlay_of(fields: Mapping[str, Any], style: Any) -> NDArray[np.uint8]:
    return draw_overlay(
        fields["original"],
        fields["mask"],
        style=style,
        labels=fields.get("labels"),
        lesions=fields.get("lesions") or (),
        pedicle=fields.get("pedicle"),
        spacing=fields["spacing"],
        flow=fields.get("flow") if style == "fill" else None,
    )


def render(fields: Mapping[str, Any], style: str) -> dict[str, bytes]:
    """Each file's content, under ``folder.suffix``."""
    files = {"overlays.png": encode_colour(overlay_of(fields, style))}
    if fields.get("labels") is not None:
        files["labels.png"] = encode_flat(fields["labels"])
        kinds = {lesion["label"]: lesion["kind"] for lesion in fields.get("lesions") or ()}
        polygons = [
            {"label": label, "kind": kind, "outline": region.outline().tolist()}
            for label, kind in kinds.items()
            for region in regions(fields["labels"] == label)
        ]
        outlines = {"format": 1, "lesions": polygons, "pedicle": fields.get("pedicle")}
        files["outlines.json"] = json.dumps(outlines).encode()
    return files
