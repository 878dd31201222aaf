"""Turn a preset and a user's changes into a checked list of steps."""

import inspect
import itertools
import math
import os
import re
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from fuzzyseg.data.places import without_places
from fuzzyseg.errors import InputError, suggest
from fuzzyseg.experiment.config.settings import (
    Problems,
    as_mapping,
    checked,
    completed,
    parameters,
    returned_fields,
)
from fuzzyseg.experiment.own_stages import load_function
from fuzzyseg.experiment.registry import (
    ALGORITHMS,
    ASSISTING_FIELDS,
    DOPPLER_FIELDS,
    LOADED_FIELDS,
    MAIN_FIELD,
    PACKAGE,
    shipped_models,
)
from fuzzyseg.experiment.steps import Step
from fuzzyseg.stages.assisted.marks import Mark

MOST_SWEEP_POINTS = 1000
_IN_PYTHON = "python"
_KEYS = ("preset", *ALGORITHMS, "sweep", "assisted", "doppler", "predictions")


@dataclass(frozen=True)
class Method:
    name: str
    steps: tuple[Step, ...]
    preset: str | None = None
    #: How its overlays are drawn: fill, contour or edges.
    overlay: str = "contour"
    #: The folder of another tool's masks, which then stand in for the steps up to the mask.
    predictions: Path | None = None
    #: For a point of a sweep: the sweep's name, and the settings that differ between its points.
    sweep: str | None = None
    point: dict[str, Any] = field(default_factory=dict)

    @property
    def finds_edges(self) -> bool:
        return any(step.stage == "edges" for step in self.steps)

    def takes(self, field: str) -> bool:
        return any(field in step.reads for step in self.steps)

    def check_takes(self, marks: Sequence[Mark]) -> None:
        """Refuse help that was given to this very method, and that it would overlook in part."""
        slices = [mark.slice for mark in marks if mark.kind == "inside"]
        if not self.takes("marks") and len(set(slices)) < len(marks):
            raise InputError(
                f"{self.name} takes one seed in a picture; further points and boxes need a learned preset"
            )


@dataclass(frozen=True)
class Context:
    """What names in a method can refer to."""

    #: The folder that paths are relative to.
    base: Path
    #: The models that the config trains.
    models: Collection[str] = ()


@cache
def presets() -> dict[str, dict[str, Any]]:
    return yaml.safe_load((PACKAGE / "experiment/presets.yaml").read_bytes())


def expand(name: str, given: object, context: Context) -> list[Method]:
    """The methods behind one entry of ``methods``: itself, or each point of its sweep."""
    where = f"methods.{name}"
    entry = {"preset": given} if isinstance(given, str) else as_mapping(given, where)
    if name in presets() and "predictions" not in entry:
        entry.setdefault("preset", name)
    grid = as_mapping(entry.pop("sweep", None), f"{where}.sweep")
    if not grid:
        return [resolve(name, entry, context, where)]
    for key, values in grid.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"{where}.sweep.{key}: expected a list of values, not {values!r}")
        if (stage := key.partition(".")[0]) not in ALGORITHMS:
            raise InputError(f"{where}.sweep.{key}: unknown stage; {suggest(stage, ALGORITHMS)}")
    if (count := math.prod(map(len, grid.values()))) > MOST_SWEEP_POINTS:
        raise InputError(f"{where}.sweep: {count} points; the limit is {MOST_SWEEP_POINTS}")

    methods = []
    for values in itertools.product(*grid.values()):
        point, changed = dict(zip(grid, values, strict=True)), dict(entry)
        # Whole stages first, so that single settings apply to them.
        for key in sorted(point, key=lambda key: "." in key):
            stage, _, setting = key.partition(".")
            current = _as_stage(changed.get(stage, {}), f"{where}.{stage}")
            if not setting:
                changed[stage] = point[key]
            elif current is not None:
                changed[stage] = current | {setting: point[key]}
        label = ",".join(f"{key}={_spelt(value)}" for key, value in point.items())
        methods.append(replace(resolve(f"{name}[{label}]", changed, context, where), sweep=name, point=point))
    if len({method.name.lower() for method in methods}) < count:
        raise InputError(f"{where}.sweep: a value is listed twice")
    if max(len(method.name.encode()) for method in methods) > 240:
        raise InputError(f"{where}.sweep: its points' names are too long for folders; sweep fewer settings")
    return methods


def resolve(name: str, entry: Mapping[str, Any], context: Context, where: str) -> Method:
    problems = Problems(
        f"{where}.{key}: unknown key; {suggest(key, _KEYS)}" for key in entry if key not in _KEYS
    )
    preset_name = entry.get("preset")
    if preset_name is not None and str(preset_name) not in presets():
        problems.append(f"{where}.preset: unknown preset '{preset_name}'; {suggest(preset_name, presets())}")
    preset, available = presets().get(str(preset_name), {}), set(LOADED_FIELDS)
    for key, usual, fields in ("assisted", True, ASSISTING_FIELDS), ("doppler", False, DOPPLER_FIELDS):
        if not isinstance(wanted := entry.get(key, preset.get(key, usual)), bool):
            problems.append(f"{where}.{key}: {wanted!r} is not valid; expected yes or no")
        available.difference_update(() if wanted else fields)
    problems.raise_any()

    folder = None
    if "predictions" in entry:
        folder = context.base / Path(str(entry["predictions"])).expanduser()
        if not folder.is_dir():
            raise InputError(f"{where}.predictions: {folder} is not a folder")
        if clashing := entry.keys() & {"preset", "locate", "label", "edges"}:
            raise InputError(f"{where}: 'predictions' gives the masks, so '{min(clashing)}' cannot")
        preset_name, preset = None, {"measure": {}}
        available.add("mask")

    chosen, steps = _chosen_stages(entry, preset, context, where), []
    for stage in (stage for stage in ALGORITHMS if stage in chosen):
        use, target, function = _function(stage, *chosen[stage], context, f"{where}.{stage}")
        writes = returned_fields(function) or (MAIN_FIELD[stage],)
        with problems:
            settings = _settings(function, stage, use, *chosen[stage], f"{where}.{stage}")
            reads = _reads(function, available, f"{where}.{stage}: '{use}'")
            files = model_files(settings, context, f"{where}.{stage}")
            given = function if target == _IN_PYTHON else None
            steps.append(Step(stage, use, target, settings, reads, writes, files, given=given))
        available.update(writes)
    if "mask" not in available:
        problems.append(f"{where}: no stage makes a mask; give a 'preset', a 'label' or an 'edges' stage")
    problems.raise_any()
    if any("seed" in step.reads for step in steps if step.use != "overlap"):
        steps = [
            replace(step, seeded=step.stage in ("label", "refine") and "mask" in step.writes)
            for step in steps
        ]
    else:
        # A method that takes no seed gets no help from one.
        steps = [replace(step, reads=tuple(name for name in step.reads if name != "seed")) for step in steps]
    overlay = "edges" if "edges" in chosen else preset.get("overlay", "contour")
    return Method(name, tuple(steps), preset_name, overlay, folder)


def _chosen_stages(
    entry: Mapping[str, Any], preset: Mapping[str, Any], context: Context, where: str
) -> dict[str, tuple[dict[str, Any], dict[str, Any]]]:
    """For each stage that the method has: what the preset says of it, and what the user changed."""
    problems = Problems()
    chosen: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {}
    for stage in ALGORITHMS:
        with problems:
            changes = _as_stage(entry[stage], f"{where}.{stage}") if stage in entry else {}
            if changes is not None and (stage in entry or stage in preset):
                chosen[stage] = preset.get(stage, {}), changes
    problems.raise_any()
    # A stand-in takes the place of a stage that was left out only if something needs its fields.
    for stage, stand_in in reversed(preset.get("without", {}).items()):
        later = [_function(s, *chosen[s], context, f"{where}.{s}")[2] for s in chosen]
        needed = {"mask", *(p.name for function in later for p in _fields(function) if p.default is p.empty)}
        if stage not in chosen and MAIN_FIELD[stage] in needed:
            chosen[stage] = stand_in, {}
    return chosen


def model_files(settings: Mapping[str, Any], context: Context, where: str) -> dict[str, str]:
    """The paths of the settings that name a model file. A model that the config trains has none yet."""
    files = {}
    for key in settings.keys() & {"model", "start", "kinds", "outliner"}:
        name = settings[key]
        if name is None or (key == "model" and name in context.models):
            continue
        path = shipped_models().get(name) or context.base / Path(str(name)).expanduser()
        if not path.is_file():
            known = [*shipped_models(), *context.models]
            raise InputError(f"{where}.{key}: '{name}' is neither a model nor a file; {suggest(name, known)}")
        files[key] = str(path)
    return files


def _as_stage(given: object, where: str) -> dict[str, Any] | None:
    """A stage's entry as a mapping, or None where it is left out."""
    if given is None or given is False or given == "none":
        return None
    entry = (
        {"use": given}
        if isinstance(given, str) or callable(given)
        else {}
        if given is True
        else as_mapping(given, where)
    )
    return None if entry.get("use", "") in (None, False, "none") else entry


def _function(
    stage: str, preset: Mapping[str, Any], changes: Mapping[str, Any], context: Context, where: str
) -> tuple[str, str, Callable[..., Any]]:
    if callable(function := changes.get("use")):
        return f"{_IN_PYTHON}:{getattr(function, '__name__', 'function')}", _IN_PYTHON, function
    use = str(changes.get("use") or _default_use(stage, preset))
    if use in ALGORITHMS[stage]:
        return use, "", ALGORITHMS[stage][use]
    module, colon, name = use.rpartition(":")
    if not colon:
        raise InputError(
            f"{where}.use: unknown algorithm '{use}'; {suggest(use, [*ALGORITHMS[stage], 'none'])}"
        )
    target = f"{(context.base / module).resolve()}:{name}" if module.endswith(".py") else use
    try:
        return use, target, load_function(target)
    except Exception as error:
        raise InputError(f"{where}.use: cannot load '{use}': {type(error).__name__}: {error}") from None


def _default_use(stage: str, preset: Mapping[str, Any]) -> str:
    return preset.get("use") or next(iter(ALGORITHMS[stage]))


def _settings(
    function: Callable[..., Any],
    stage: str,
    use: str,
    preset: Mapping[str, Any],
    changes: Mapping[str, Any],
    where: str,
) -> dict[str, Any]:
    """The preset's settings hold for as long as its algorithm does."""
    kept, changed = ({k: v for k, v in part.items() if k != "use"} for part in (preset, changes))
    if use != _default_use(stage, preset):
        # Another algorithm needs its own model, which its own preset names.
        homes = [other[stage] for other in presets().values() if other.get(stage, {}).get("use") == use]
        kept = {"model": homes[0]["model"]} if homes and "model" in homes[0] else {}
    return completed(function, kept | checked(function, changed, where, ("use",)), where)


def _fields(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return [p for p in parameters(function) if p.kind is p.POSITIONAL_OR_KEYWORD]


def _reads(function: Callable[..., Any], available: Collection[str], who: str) -> tuple[str, ...]:
    for parameter in _fields(function):
        if parameter.name == "reference":
            raise InputError(f"{who} reads the reference mask, which only scoring and training may see")
        if parameter.name not in available and parameter.default is parameter.empty:
            raise InputError(
                f"{who} reads '{parameter.name}', which no earlier stage writes "
                f"(there are: {', '.join(sorted(available))})"
            )
    return tuple(parameter.name for parameter in _fields(function) if parameter.name in available)


def _spelt(value: object) -> str:
    """A setting as part of a folder's name."""
    text = "none" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    if (short := str(without_places(value))) != str(value) and "…/" in short:
        # Files of one name in several folders must stay apart.
        text = f"{short}-{zlib.crc32(os.fsencode(text)):08x}"
    return re.sub(r"[^\w.+-]+", "_", text).strip("_")
