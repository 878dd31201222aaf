"""From the command's arguments to its output folder."""

import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import yaml

from fuzzyseg.commands.segment.entry import Result, method_of, segment_entry
from fuzzyseg.commands.segment.folder import SegmentFolder
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.geometry import checked_spacing
from fuzzyseg.data.listing.datasets import entries_from_paths
from fuzzyseg.data.listing.skipped import Skipped, first_few
from fuzzyseg.data.scan import Plane
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.config.yaml_file import load_yaml
from fuzzyseg.experiment.exams import in_words
from fuzzyseg.experiment.isolation import Crash, Isolated, map_in
from fuzzyseg.runner.tuning import tune_job
from fuzzyseg.stages.assisted.marks import marks_of
from fuzzyseg.stages.learned.onnx_model import MOST_THREADS
from fuzzyseg.storage.ledger import publishing, take_notices


def main(
    inputs: list[Path],
    method: str | None,
    out: Path,
    seed: list[tuple[int, ...]],
    outside: list[tuple[int, ...]],
    box: list[tuple[int, ...]],
    spacing: float | None,
    plane: Plane,
    sequence: str | None,
    write: list[str],
    daughters: bool,
    pedicle: bool,
    changes: list[str],
    cores: int | None,
) -> int:
    changes = changes + [
        f"measure.{name}=yes" for name, on in (("daughters", daughters), ("pedicle", pedicle)) if on
    ]
    changed = _parse_changes(changes)
    stages = json.dumps(changed, default=str)
    if method:
        method_of(method, stages)
    sizes = checked_spacing(spacing)
    marks = marks_of(inside=seed, outside=outside, box=box)
    wanted = int(sequence) if sequence and re.fullmatch(r"[1-9]\d*", sequence) else sequence
    listed = entries_from_paths(inputs, wanted, skipped := Skipped())
    entries = [replace(entry, marks=marks, spacing=sizes) for entry in listed]
    if marks and len(entries) != 1:
        raise InputError(f"--seed, --outside and --box mark one image, but {len(entries)} were given")

    problems, notes, remarks = [], {""}, dict[str, list[str]]()
    pictures, unsuitable = Counter[bool](), 0
    with publishing(out, "segmented", keep_others=True) as outputs:
        folder = SegmentFolder(outputs, entries)
        function = partial(segment_entry, preset=method, stages=stages, plane=plane, seg="seg" in write)
        own = any(":" in str(change.get("use")) for change in changed.values())
        results = _results(function, folder.entries, cores, own)
        try:
            for entry, result in zip(folder.entries, results, strict=True):
                if isinstance(result, Crash):
                    result = Result(problem=f"{entry.files[0]}: {result}")
                if result.note not in notes:
                    notes.add(result.note)
                    print(result.note)
                for remark in filter(None, result.remarks):
                    remarks.setdefault(remark, []).append(entry.case)
                if result.problem:
                    problems.append(result.problem)
                else:
                    folder.add(entry, result)
                    answered = [row for row in result.exams or result.rows[:1] if row["status"] == "ok"]
                    if answered and result.exams:
                        print(f"{entry.case}: {in_words(answered[0])}")
                    pictures.update(row["detected"] for row in answered if not result.exams)
                    unsuitable += not answered
        finally:
            folder.write_tables()
    if pictures:
        print(f"Pictures with a finding: {pictures[True]} of {pictures.total()}")
    said = [f"{first_few(cases)}: {remark}" for remark, cases in remarks.items()]
    for notice in filter(None, (*said, skipped.summary(), *take_notices(out))):
        print(notice)
    print(
        f"Segmented {len(entries) - len(problems) - unsuitable} of {len(entries)}; the results are in {out}",
        flush=True,
    )
    if problems:
        print(f"Left out ({len(problems)}):", *problems, sep="\n", file=sys.stderr)
    return 1 if problems else 0


def _parse_changes(changes: list[str]) -> dict[str, Any]:
    stages: dict[str, Any] = {}
    for change in changes:
        key, equals, text = change.partition("=")
        stage, _, setting = key.partition(".")
        try:
            value = load_yaml(text)
        except yaml.YAMLError:
            equals = ""
        if not equals:
            raise InputError(f"--set {change}: expected STAGE.KEY=VALUE or STAGE=ALGORITHM")
        stages[stage] = stages.get(stage, {}) | (
            value if isinstance(value, dict) and not setting else {setting or "use": value}
        )
    return stages


def _results(
    function: Callable[[Entry], Result], entries: list[Entry], cores: int | None, own_stage: bool
) -> Iterable[Result | Crash]:
    # Unlike the system's count, OpenCV's heeds what a cluster or a container allows.
    cores = max(cores or cv2.getNumberOfCPUs(), 1)
    tune_job(1)
    prepare = partial(tune_job, min(max(cores // len(entries), 1), MOST_THREADS))
    processes = [Isolated(function, prepare, copy=not own_stage) for _ in range(cores)]
    results = map_in(
        processes, entries, small=all(len(entry.files + entry.sequence_files) < 9 for entry in entries)
    )
    if len(entries) == 1:
        return results
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # A process with a second thread must not be copied.
    return tqdm(results, total=len(entries), unit="file", disable=None, delay=1, leave=False)
