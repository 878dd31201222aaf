"""``fuzzyseg segment``: files in; masks, overlays and measurements out. It needs no Snakemake."""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from fuzzyseg.api import changed_preset, checked_spacing
from fuzzyseg.commands.choice import default_preset
from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.cells import csv_text
from fuzzyseg.data.datasets import entries_from_paths
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.png import encode_mask
from fuzzyseg.data.scan import Plane
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.keys import digest
from fuzzyseg.experiment.loaded import loaded_fields
from fuzzyseg.experiment.measurements import LESION_COLUMNS, lesion_rows
from fuzzyseg.experiment.methods import Method, presets
from fuzzyseg.experiment.outputs import Outputs, own_files, publishing
from fuzzyseg.experiment.steps import Fields, run_steps
from fuzzyseg.experiment.work import HIDDEN
from fuzzyseg.report.renderings import render
from fuzzyseg.stages.fields import Point

#: Apart from a workflow's, which may share the folder.
_LEDGER = "segmented"
#: For each input ever segmented into the folder: its name, files and rows.
_MEMORY = f"{HIDDEN}/segmented.json"
_COLUMNS = ["case", "method", "detected", *LESION_COLUMNS, "confidence", "assisted"]
_VOLUME_COLUMNS = ["case", "lesion", "volume_ml", "voxels", "first_slice", "last_slice"]


@dataclass
class _Result:
    files: dict[str, bytes] = field(default_factory=dict)
    rows: list[dict[str, Any]] = field(default_factory=list)
    volumes: list[dict[str, Any]] = field(default_factory=list)
    note: str = ""
    problem: str = ""


def main(
    inputs: list[Path],
    method: str | None,
    out: Path,
    seed: Point | None,
    spacing: float | None,
    plane: Plane,
    daughters: bool,
    pedicle: bool,
    changes: list[str],
    cores: int | None,
) -> int:
    changes = changes + [
        f"measure.{name}=yes" for name, on in (("daughters", daughters), ("pedicle", pedicle)) if on
    ]
    stages = _parse_changes(changes)
    method_of = cache(lambda preset: changed_preset(preset, stages))
    if method:
        method_of(method)
    ours = {os.path.abspath(out / name) for name in own_files(out, _LEDGER)}
    entries = [entry for entry in entries_from_paths(inputs) if entry.files[0] not in ours]
    if seed and len(entries) != 1:
        raise InputError(f"--seed is a point in one image, but {len(entries)} were given")

    problems, notes = [], set()
    with publishing(out, _LEDGER, keep_others=True) as outputs:
        outputs.claim("measurements.csv")
        memory = json.loads((out / _MEMORY).read_bytes())["inputs"] if (out / _MEMORY).exists() else {}
        named = _named(entries, memory, out)
        given = [replace(entry, seed=seed, spacing=checked_spacing(spacing)) for entry in named.values()]
        results = _in_parallel(lambda entry: _segment(entry, method, method_of, plane), given, cores)
        try:
            for (source, entry), result in zip(named.items(), results, strict=True):
                if result.note and result.note not in notes:
                    notes.add(result.note)
                    print(result.note)
                if result.problem:
                    problems.append(result.problem)
                    continue
                for name in set(memory.get(source, {}).get("files", ())) - result.files.keys():
                    if name in outputs.before:
                        outputs.remove(name)
                memory[source] = {
                    "case": entry.case,
                    "files": list(result.files),
                    "rows": result.rows,
                    "volumes": result.volumes,
                }
                for name, content in result.files.items():
                    outputs.write(name, content)
        finally:
            _write_tables(outputs, memory)
    print(f"Segmented {len(entries) - len(problems)} of {len(entries)}; the results are in {out}", flush=True)
    if problems:
        print(f"Left out ({len(problems)}):", *problems, sep="\n", file=sys.stderr)
    return 1 if problems else 0


def _parse_changes(changes: list[str]) -> dict[str, Any]:
    stages: dict[str, Any] = {}
    for change in changes:
        key, equals, text = change.partition("=")
        stage, _, setting = key.partition(".")
        try:
            value = yaml.safe_load(text)
        except yaml.YAMLError:
            equals = ""
        if not equals:
            raise InputError(f"--set {change}: expected STAGE.KEY=VALUE or STAGE=ALGORITHM")
        stages[stage] = stages.get(stage, {}) | (
            value if isinstance(value, dict) and not setting else {setting or "use": value}
        )
    return stages


def _named(entries: list[Entry], memory: dict[str, Any], out: Path) -> dict[str, Entry]:
    """Name each input so that it keeps its earlier name, and takes none from another of the same stem."""
    taken = {
        name.lower()
        for past in memory.values()
        for name in (past["case"], *(row["case"] for row in past["rows"]))
    }
    stems = {name.rpartition("_")[0] for name in taken}
    reserved = {entry.case.lower() for entry in entries}
    named = {}
    for entry in entries:
        source = digest(os.path.relpath(entry.files[0], out))
        name, number = entry.case, 1
        while source not in memory and (
            name.lower() in taken
            or (name.lower() in stems and f"{name.lower()}_1" in taken)
            or (number > 1 and name.lower() in reserved)
        ):
            number += 1
            name = f"{entry.case}-{number}"
        named[source] = replace(entry, case=memory[source]["case"] if source in memory else name)
        reserved.add(name.lower())
    return named


def _segment(entry: Entry, preset: str | None, method_of: Callable[[str], Method], plane: Plane) -> _Result:
    result = _Result()
    try:
        cases = list(read_cases(entry, plane=plane))
        if not preset:
            preset, reason = default_preset(cases[0], entry.files[0])
            result.note = (
                f"Using {preset}, because {reason}: {presets()[preset]['about']}. --method chooses another."
            )
        method = method_of(preset)
        is_volume = cases[0].slice_mm is not None
        for batch in [cases] if is_volume else ([case] for case in cases):
            slices = [loaded_fields(case, entry) for case in batch]
            run_steps(method.steps, slices)
            for case, fields in zip(batch, slices, strict=True):
                _add_case(result, case.name, fields, method)
        if is_volume:
            _add_volume(result, entry, slices, plane)
    except InputError as error:
        result.problem = str(error)
    return result


def _add_case(result: _Result, name: str, fields: Fields, method: Method) -> None:
    for file, content in {"masks.png": encode_mask(fields["mask"]), **render(fields, method.overlay)}.items():
        result.files[file.replace(".", f"/{name}.")] = content
    assisted = fields["seed"] is not None and any("seed" in step.reads for step in method.steps)
    shared = {
        "case": name,
        "method": method.name,
        "detected": bool(fields["mask"].any()),
        "assisted": assisted,
    }
    shared |= {"confidence": fields.get("confidence")}
    result.rows += [shared | row for row in lesion_rows(fields) or [{}]]


def _add_volume(result: _Result, entry: Entry, slices: list[Fields], plane: Plane) -> None:
    from fuzzyseg.data.volumes import write_volume_mask

    with tempfile.TemporaryDirectory() as folder:
        write_volume_mask(
            entry, [fields["mask"] for fields in slices], path := Path(folder, "mask.nii.gz"), plane=plane
        )
        result.files[f"masks/{entry.case}.nii.gz"] = path.read_bytes()
    solids = {solid["lesion"]: solid for fields in slices for solid in fields.get("solids") or ()}
    result.volumes = [{"case": entry.case, **solids[number]} for number in sorted(solids)]


def _in_parallel(
    function: Callable[[Entry], _Result], entries: list[Entry], cores: int | None
) -> Iterator[_Result]:
    """In order, with few results waiting. The libraries release Python's lock, so threads do."""
    if len(entries) < 2:
        yield from map(function, entries)
        return
    from collections import deque
    from concurrent.futures import Future, ThreadPoolExecutor

    import cv2
    from tqdm import tqdm

    cv2.setNumThreads(1)
    cores = max(cores or os.cpu_count() or 1, 1)
    waiting: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(cores) as pool:
        for entry in tqdm(entries, unit="file", disable=None, delay=1, leave=False):
            waiting.append(pool.submit(function, entry))
            if len(waiting) > cores:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _write_tables(outputs: Outputs, memory: dict[str, Any]) -> None:
    inputs = sorted(memory.values(), key=lambda past: past["case"])
    outputs.write(_MEMORY, json.dumps({"format": 1, "inputs": memory}))
    rows = [row for past in inputs for row in past["rows"]]
    outputs.write(
        "measurements.csv",
        _csv(rows, list(dict.fromkeys([*_COLUMNS, *(name for row in rows for name in row)]))),
    )
    if (volumes := [row for past in inputs for row in past["volumes"]]) or "volumes.csv" in outputs.before:
        outputs.write("volumes.csv", _csv(volumes, _VOLUME_COLUMNS))


def _csv(rows: list[dict[str, Any]], columns: list[str]) -> str:
    return csv_text({name: [row.get(name) for row in rows] for name in columns})
