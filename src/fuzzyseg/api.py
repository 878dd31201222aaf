"""Segment an array from Python, with the same stages as the workflow."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fuzzyseg.data.entry import Case, Entry
from fuzzyseg.data.grey import checked_picture
from fuzzyseg.data.prepare import prepare
from fuzzyseg.data.scan import Scan
from fuzzyseg.errors import InputError, suggest
from fuzzyseg.experiment.config.methods import Context, Method, presets, resolve
from fuzzyseg.experiment.fields import loaded_fields
from fuzzyseg.experiment.measurements import lesion_rows
from fuzzyseg.experiment.steps import Fields, run_steps
from fuzzyseg.report.renderings import overlay_of
from fuzzyseg.stages.fields import Mask, Point, Spacing


@dataclass(frozen=True)
class Segmentation:
    """What a method found. As an array, it is the mask."""

    #: Every field that the stages wrote, such as ``area``, ``centres``, ``confidence`` and ``labels``.
    fields: Fields
    method: Method

    @property
    def mask(self) -> Mask:
        """On the input's grid; an edge map for the edge presets."""
        return self.fields["mask"]

    @property
    def measurements(self) -> list[dict[str, Any]]:
        """The rows of ``measurements.csv``, the main lesion first."""
        return lesion_rows(self.fields)

    @property
    def unsuitable(self) -> str:
        """Why the picture was not answered, in which case its empty mask says nothing; else empty."""
        return self.fields.get("unsuitable", "")

    def overlay(self) -> NDArray[np.uint8]:
        """An RGB picture."""
        return overlay_of(self.fields, self.method.overlay)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        return np.array(self.mask, dtype, copy=copy)


def segment(
    image: ArrayLike,
    method: str = "cyst-auto",
    *,
    spacing: float | Spacing | None = None,
    seed: Point | None = None,
    **stages: Any,
) -> Segmentation:
    """Segment one grey, RGB or RGBA picture of any number type with a preset.

    ``spacing`` is the pixel size in mm: one number, or that between rows and that between columns. ``seed`` is
    the column and row of a point in the lesion, and makes the result an assisted one. Further keywords change
    the preset's stages as a config does: ``quantize={"clusters": 4}``, ``refine=None``.
    """
    chosen = changed_preset(method, stages) if stages else _preset(method)
    point = None if seed is None else (round(seed[0]), round(seed[1]))
    prepare(scan := Scan(checked_picture(image)[None]))
    flow, colour_box = scan.colours.get(0, (None, None))
    case = Case(
        "image",
        scan.values[0],
        spacing=checked_spacing(spacing),
        seed=point,
        fingerprint=scan.fingerprints.get(0),
        flow=flow,
        colour_box=colour_box,
    )
    fields = loaded_fields(case, Entry("image", ("image",)))
    run_steps(chosen.steps, [fields])
    return Segmentation(fields, chosen)


def changed_preset(name: str, stages: Mapping[str, Any]) -> Method:
    if name not in presets():
        raise InputError(f"unknown method '{name}'; {suggest(name, presets())}")
    return resolve(name, {"preset": name, **stages}, Context(Path.cwd()), name)


def checked_spacing(spacing: ArrayLike | None) -> Spacing | None:
    if spacing is None:
        return None
    sizes = np.ravel(spacing).astype(float)
    if sizes.size not in (1, 2) or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise InputError(f"the spacing {spacing!r} is not one or two sizes above 0, in mm")
    return float(sizes[0]), float(sizes[-1])


@cache
def _preset(name: str) -> Method:
    return changed_preset(name, {})
