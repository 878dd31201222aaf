"""Segment one file or series into the contents of its output files."""

import json
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from fuzzyseg.api import changed_preset
from fuzzyseg.commands.choice import default_preset
from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.png import encode_mask
from fuzzyseg.data.scan import Plane
from fuzzyseg.errors import InputError, is_the_machines
from fuzzyseg.experiment.config.methods import Method, presets
from fuzzyseg.experiment.fields import loaded_fields
from fuzzyseg.experiment.measurements import lesion_rows
from fuzzyseg.experiment.steps import Fields, run_steps
from fuzzyseg.report.renderings import render


@dataclass
class Result:
    files: dict[str, bytes] = field(default_factory=dict)
    rows: list[dict[str, Any]] = field(default_factory=list)
    volumes: list[dict[str, Any]] = field(default_factory=list)
    #: Why its preset was chosen.
    note: str = ""
    #: What else the user should know of this input.
    remarks: list[str] = field(default_factory=list)
    problem: str = ""


@cache
def method_of(preset: str, stages: str) -> Method:
    """``stages`` holds the user's changes as JSON, so that each process resolves them once."""
    return changed_preset(preset, json.loads(stages))


def segment_entry(entry: Entry, preset: str | None, stages: str, plane: Plane, seg: bool) -> Result:
    result = Result()
    try:
        cases = list(read_cases(entry, plane=plane))
        if not preset:
            preset, reason = default_preset(cases[0], entry.files[0])
            result.note = (
                f"Using {preset}, because {reason}: {presets()[preset]['about']}. --method chooses another."
            )
        method = method_of(preset, stages)
        is_volume, masks = cases[0].slice_mm is not None, []
        seeded = bool(entry.seed) and any("seed" in step.reads for step in method.steps)
        for batch in [cases] if is_volume else ([case] for case in cases):
            slices = [loaded_fields(case, entry) for case in batch]
            run_steps(method.steps, slices)
            masks += [fields["mask"] for fields in slices if is_volume or seg]
            for case, fields in zip(batch, slices, strict=True):
                _add_case(
                    result, case.name, fields, method, assisted=seeded and any(one.seed for one in batch)
                )
        result.remarks.append(cases[0].note)
        if is_volume:
            solids = {solid["lesion"]: solid for fields in slices for solid in fields.get("solids") or ()}
            result.volumes = [{"case": entry.case, **solids[number]} for number in sorted(solids)]
        if masks:
            from fuzzyseg.data.volumes import seg_file, volume_masks

            files = volume_masks(entry, masks, plane) if is_volume else {}
            files |= seg_file(entry, masks, method.name, seeded) if seg else {}
            result.files |= {f"masks/{entry.case}.{suffix}": content for suffix, content in files.items()}
            if seg and "seg.dcm" not in files:
                result.remarks.append("no SEG was written, as the input is not DICOM")
    except Exception as error:
        if is_the_machines(error):
            raise
        named = isinstance(error, InputError) and any(path in str(error) for path in entry.files)
        result.problem = str(error) if named else f"{entry.files[0]}: {preset} failed: {error}"
    return result


def _add_case(result: Result, name: str, fields: Fields, method: Method, assisted: bool) -> None:
    for file, content in {"masks.png": encode_mask(fields["mask"]), **render(fields, method.overlay)}.items():
        result.files[file.replace(".", f"/{name}.")] = content
    shared = {
        "case": name,
        "method": method.name,
        "detected": bool(fields["mask"].any()),
        "assisted": assisted,
    }
    shared |= {"confidence": fields.get("confidence")}
    result.rows += [shared | row for row in lesion_rows(fields) or [{}]]
