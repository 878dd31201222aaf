"""Segment one file or series into the contents of its output files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.entry import Case, Entry
from fuzzyseg.data.png import encode_mask
from fuzzyseg.data.scan import Plane
from fuzzyseg.errors import InputError, is_the_machines
from fuzzyseg.experiment.choice import changed_preset, default_preset
from fuzzyseg.experiment.config.methods import Method, presets
from fuzzyseg.experiment.exams import exam_row, solid_rows
from fuzzyseg.experiment.measurements import lesion_rows
from fuzzyseg.experiment.steps import Fields, run_on
from fuzzyseg.report.renderings import render, render_volume


@dataclass
class Result:
    files: dict[str, bytes] = field(default_factory=dict)
    rows: list[dict[str, Any]] = field(default_factory=list)
    volumes: list[dict[str, Any]] = field(default_factory=list)
    #: One row for a volume or a cine loop, else none.
    exams: list[dict[str, Any]] = field(default_factory=list)
    #: Why its preset was chosen.
    note: str = ""
    #: What else the user should know of this input.
    remarks: list[str] = field(default_factory=list)
    problem: str = ""

    def add_files(self, name: str, files: dict[str, bytes]) -> None:
        """``files`` are named ``folder.suffix``."""
        self.files |= {file.replace(".", f"/{name}.", 1): content for file, content in files.items()}


@cache
def method_of(preset: str, stages: str) -> Method:
    """``stages`` holds the user's changes as JSON, so that each process resolves them once."""
    return changed_preset(preset, json.loads(stages))


def segment_entry(entry: Entry, preset: str | None, stages: str, plane: Plane, seg: bool) -> Result:
    result = Result()
    try:
        cases = list(read_cases(entry, plane=plane))
        result.remarks.append(cases[0].note)
        if not preset:
            preset, reason = default_preset(cases, entry.files[0])
            result.note = (
                f"Using {preset}, because {reason}: {presets()[preset]['about']}. --method chooses another."
            )
        _segment(result, entry, cases, method_of(preset, stages), plane, seg)
    except Exception as error:
        if is_the_machines(error):
            raise
        named = isinstance(error, InputError) and any(path in str(error) for path in entry.files)
        result.problem = str(error) if named else f"{entry.files[0]}: {preset} failed: {error}"
    return result


def _segment(
    result: Result, entry: Entry, cases: Sequence[Case], method: Method, plane: Plane, seg: bool
) -> None:
    first, outcomes = cases[0], list[Fields]()
    is_volume = first.slice_mm is not None
    method.check_takes(entry.marks)
    seeded = bool(entry.marks) and method.takes("seed")
    for batch, slices in run_on(method.steps, entry, cases):
        for case, fields in zip(batch, slices, strict=True):
            _add_case(result, case.name, fields, method, assisted=seeded and any(one.marks for one in batch))
            outcomes.append(
                {name: fields.get(name) for name in ("mask", "confidence", "solids", "unsuitable")}
            )
    refusals = [fields["unsuitable"] for fields in outcomes if fields["unsuitable"]]
    result.remarks += [f"unsuitable: {reason}" for reason in refusals[:1]]
    voxel_mm = (first.slice_mm, *first.spacing) if first.slice_mm and first.spacing else None
    exam = exam_row(outcomes, voxel_mm, is_volume) if len(cases) > 1 else {}
    # A loop in which some frames were not answered is not clear.
    unanswered = bool(refusals) and not exam.get("detected")
    if exam:
        shown = (
            {"kind": exam["kind"], "slices": len(cases)} | _refusal(refusals[0])
            if unanswered
            else exam | {"status": "ok"}
        )
        result.exams = [{"case": entry.case, "method": method.name, "assisted": seeded, **shown}]
    if unanswered:
        return
    if is_volume:
        result.volumes = [{"case": entry.case, **solid} for solid in solid_rows(slices)]
        result.add_files(entry.case, render_volume(entry, plane, slices, exam))
    if seg:
        from fuzzyseg.data.volumes import seg_file

        files = seg_file(entry, [fields["mask"] for fields in outcomes], method.name, seeded)
        result.add_files(entry.case, {f"masks.{suffix}": content for suffix, content in files.items()})
        result.remarks += ["no SEG was written, as the input is not DICOM"] * (not files)


def _refusal(reason: str) -> dict[str, Any]:
    return {"status": "unsuitable", "message": reason}


def _add_case(result: Result, name: str, fields: Fields, method: Method, assisted: bool) -> None:
    shared = {"case": name, "method": method.name, "assisted": assisted}
    if reason := fields.get("unsuitable"):  # An empty mask would pass for a clear scan.
        result.rows.append(shared | _refusal(reason))
        return
    result.add_files(name, {"masks.png": encode_mask(fields["mask"]), **render(fields, method.overlay)})
    shared |= {"detected": bool(fields["mask"].any()), "confidence": fields.get("confidence"), "status": "ok"}
    result.rows += [shared | row for row in lesion_rows(fields) or [{}]]
