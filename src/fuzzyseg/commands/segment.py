"""``fuzzyseg segment``: files in; masks, overlays and measurements out. It needs no Snakemake."""

import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import yaml

from fuzzyseg.api import changed_preset, checked_spacing
from fuzzyseg.commands.segment_entry import Result, segment_entry
from fuzzyseg.commands.segment_folder import SegmentFolder
from fuzzyseg.data.datasets import entries_from_paths
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.scan import Plane
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.outputs import publishing
from fuzzyseg.stages.fields import Point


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
    sizes = checked_spacing(spacing)
    entries = [replace(entry, seed=seed, spacing=sizes) for entry in entries_from_paths(inputs)]
    if seed and len(entries) != 1:
        raise InputError(f"--seed is a point in one image, but {len(entries)} were given")

    problems, notes = [], {""}
    with publishing(out, "segmented", keep_others=True) as outputs:
        folder = SegmentFolder(outputs, entries)
        results = _in_parallel(
            lambda entry: segment_entry(entry, method, method_of, plane), folder.entries, cores
        )
        try:
            for entry, result in zip(folder.entries, results, strict=True):
                if result.note not in notes:
                    notes.add(result.note)
                    print(result.note)
                if result.problem:
                    problems.append(result.problem)
                else:
                    folder.add(entry, result)
        finally:
            folder.write_tables()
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


def _in_parallel(
    function: Callable[[Entry], Result], entries: list[Entry], cores: int | None
) -> Iterator[Result]:
    """In order, with few results waiting. The libraries release Python's lock, so threads do."""
    # Unlike the system's count, OpenCV's heeds what a cluster or a container allows.
    cores = max(cores or cv2.getNumberOfCPUs(), 1)
    cv2.setNumThreads(cores if len(entries) < 2 else 1)
    if len(entries) < 2:
        yield from map(function, entries)
        return
    from collections import deque
    from concurrent.futures import Future, ThreadPoolExecutor

    from tqdm import tqdm

    waiting: deque[Future[Result]] = deque()
    # Threads share the filter of warnings: one leaving a DICOM file would let another's quote its header.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(cores) as pool:
        for entry in tqdm(entries, unit="file", disable=None, delay=1, leave=False):
            waiting.append(pool.submit(function, entry))
            if len(waiting) > 2 * cores:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
