"""A method outside any config: a changed preset, or the one that suits a scan."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from fuzzyseg.data.entry import Case
from fuzzyseg.data.readers.formats import VOLUME_KINDS, kind_of
from fuzzyseg.errors import InputError, suggest
from fuzzyseg.experiment.config.methods import Context, Method, presets, resolve
from fuzzyseg.experiment.registry import shipped_models
from fuzzyseg.stages.learned.kinds import DOUBT, kind_of_scan


def changed_preset(name: str, stages: Mapping[str, Any]) -> Method:
    if name not in presets():
        raise InputError(f"unknown method '{name}'; {suggest(name, presets())}")
    return resolve(name, {"preset": name, **stages}, Context(Path.cwd()), name) if stages else _plain(name)


@cache
def _plain(name: str) -> Method:
    return resolve(name, {"preset": name}, Context(Path.cwd()), name)


def default_preset(cases: Sequence[Case], path: str) -> tuple[str, str]:
    """The preset for one file's or series' cases, and the reason. A scan that suits neither is turned away by it."""
    first = cases[0]
    if first.modality not in ("", "OT"):
        return (
            "cyst-auto" if first.modality == "US" else "brain-auto",
            f"the DICOM modality is {first.modality}",
        )
    kind = kind_of_scan(
        str(shipped_models()["kinds"]), [case.image for case in cases], weighting=first.weighting
    )
    ultrasound, head = kind.get("ultrasound", 0), 1 - kind.get("ultrasound", 0) - kind.get("photograph", 0)
    # Volume files mostly hold MRI, so there the pixels must speak clearly against it.
    if head >= (
        DOUBT
        if first.slice_mm or (path and kind_of(path) in (*VOLUME_KINDS, "mat"))
        else max(ultrasound, DOUBT)
    ):
        return "brain-auto", "it looks like a scan of the head"
    return "cyst-auto", "it looks like no scan of the head"
