"""One stage of one method, and how it is applied. The workflow and ``segment`` both go through here."""

import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fuzzyseg.stages.raster import count_greys

Fields = dict[str, Any]


@dataclass(frozen=True)
class Step:
    stage: str
    #: The algorithm as a config names it.
    use: str
    #: ``module:function`` or ``/path/file.py:function``.
    target: str
    settings: dict[str, Any]
    #: The fields that it reads among those that the method has at this point.
    reads: Sequence[str]
    writes: Sequence[str]
    #: The paths behind those settings that name a model file.
    files: dict[str, str] = field(default_factory=dict)

    @property
    def provides(self) -> list[str]:
        """What it writes. New greys from a user's ``preprocess`` get their histogram counted for them."""
        return [*dict.fromkeys([*self.writes, *["histogram"] * (self.stage == "preprocess")])]


@cache
def load_function(target: str) -> Callable[..., Any]:
    module, _, name = target.rpartition(":")
    if module.endswith(".py"):
        # As for a script, the file's neighbours can be imported.
        path = Path(module)
        sys.path.insert(0, str(path.parent))
        loaded = importlib.import_module(path.stem)
        if Path(loaded.__file__ or "") != path:
            raise ImportError(f"a module named '{path.stem}' is already in use; rename the file")
        return getattr(loaded, name)
    return getattr(importlib.import_module(module), name)


def apply(step: Step, fields: Mapping[str, Any]) -> Fields:
    """Run a step on one case, and give the fields that it writes."""
    written = _call(step, {name: fields[name] for name in step.reads})
    if "mask" in written:
        written["mask"] = np.asarray(written["mask"]).astype(bool, copy=False)
    for name in written.keys() & {"image", "area", "mask"}:
        if np.shape(written[name]) != tuple(fields["shape"]):
            raise ValueError(
                f"its {name} has the shape {np.shape(written[name])}, not {tuple(fields['shape'])}"
            )
    if "image" in written and written["image"].dtype != np.uint8:
        raise ValueError(f"its image is {written['image'].dtype}, not uint8")
    if step.stage == "preprocess" and "histogram" not in written:
        written["histogram"] = count_greys(written.get("image", fields["image"]), written.get("area"))
    return written


def apply_to_volume(step: Step, slices: Sequence[Mapping[str, Any]]) -> list[Fields]:
    """Run ``link``, whose fields are lists with an item for each slice. Flat pictures pass through."""
    if slices[0]["slice_mm"] is None:
        return [{name: fields.get(name) for name in step.writes} for fields in slices]
    written = _call(step, {name: [fields[name] for fields in slices] for name in step.reads})
    return [dict(zip(written, values, strict=True)) for values in zip(*written.values(), strict=True)]


def run_steps(steps: Sequence[Step], cases: Sequence[Fields]) -> None:
    """Run a whole method in memory on one picture or one volume's slices, adding to their fields."""
    for step in steps:
        for case in cases:
            if "histogram" in step.reads and "histogram" not in case:
                case["histogram"] = count_greys(case["original"])
        results = (
            apply_to_volume(step, cases) if step.stage == "link" else [apply(step, case) for case in cases]
        )
        for case, written in zip(cases, results, strict=True):
            case.update(written)


def _call(step: Step, fields: Mapping[str, Any]) -> Fields:
    result = load_function(step.target)(**fields, **(step.settings | step.files))
    return dict(zip(step.writes, result if isinstance(result, tuple) else [result], strict=True))
