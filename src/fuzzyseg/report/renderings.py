"""A case's overlay, label image and outlines, as the bytes of their files."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzyseg.data.entry import Entry
from fuzzyseg.data.png import encode_png
from fuzzyseg.data.scan import Plane
from fuzzyseg.experiment.exams import in_words
from fuzzyseg.report.overlay import draw_overlay
from fuzzyseg.report.overview import draw_overview
from fuzzyseg.stages.link import numbered, solids_in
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
    files = {"overlays.png": encode_png(overlay_of(fields, style))}
    if fields.get("labels") is not None:
        files["labels.png"] = encode_png(fields["labels"])
        kinds = {lesion["label"]: lesion["kind"] for lesion in fields.get("lesions") or ()}
        polygons = [
            {"label": label, "kind": kind, "outline": region.outline().tolist()}
            for label, kind in kinds.items()
            for region in regions(fields["labels"] == label)
        ]
        outlines = {"format": 1, "lesions": polygons, "pedicle": fields.get("pedicle")}
        files["outlines.json"] = json.dumps(outlines).encode()
    return files


def render_volume(
    entry: Entry, plane: Plane, slices: Sequence[Mapping[str, Any]], exam: Mapping[str, Any]
) -> dict[str, bytes]:
    """A volume's masks, label volume and overview, under ``folder.suffix``."""
    from fuzzyseg.data.volumes import volume_masks

    masks, labels = [fields["mask"] for fields in slices], _numbers(slices)
    files = {f"masks.{suffix}": content for suffix, content in volume_masks(entry, masks, plane).items()}
    files["labels.nii.gz"] = volume_masks(entry, labels, plane, only_nifti=True)["nii.gz"]
    return files | {"overviews.png": encode_png(overview_of(slices, exam, labels))}


def _numbers(slices: Sequence[Mapping[str, Any]]) -> NDArray:
    masks = [fields["mask"] for fields in slices]
    return numbered(solids_in(masks), (len(masks), *masks[0].shape))


def overview_of(
    slices: Sequence[Mapping[str, Any]], exam: Mapping[str, Any], labels: NDArray | None = None
) -> NDArray[np.uint8]:
    first, greys = slices[0], np.array([fields["original"] for fields in slices])
    voxel_mm, caption = (
        (first["slice_mm"], *(first["spacing"] or (1, 1))),
        f"{in_words(exam)}. For research only.",
    )
    return draw_overview(
        greys, _numbers(slices) if labels is None else labels, voxel_mm, first["axes"], caption
    )
