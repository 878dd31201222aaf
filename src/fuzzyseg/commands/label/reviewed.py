"""Take the masks that readers judged correct on the review page as labels."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fuzzyseg.commands.label.folder import LabelFolder
from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.checksums import checksums
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.masks import read_mask
from fuzzyseg.data.readers.formats import VOLUME_KINDS, kind_of
from fuzzyseg.errors import InputError
from fuzzyseg.evaluation.metrics import mask_id
from fuzzyseg.experiment.config.reviews import names_entry, read_verdicts
from fuzzyseg.experiment.config.sections import proposer
from fuzzyseg.report.published import RunResults


class _Made(NamedTuple):
    """A mask in the results."""

    dataset: str
    case: str
    mask_id: str
    path: Path
    #: The model, or else the method, that made it.
    source: str
    #: Whether it was made for the scan of that name here. Many folders have a 001.png.
    is_ours: bool


def take_reviewed(folder: LabelFolder, entries: Sequence[Entry], files: Sequence[Path], results: Path) -> str:
    """The majority decides, and of a case's correct masks the best agreed on is taken. Labels that exist stay."""
    by_case, verdicts = {entry.case: entry for entry in entries}, pd.DataFrame(read_verdicts(files))
    if not (named := verdicts["case"].map(lambda case: names_entry(case, by_case))).any():
        raise InputError(
            f"{files[0]}: none of its cases is among the scans; the first is '{verdicts['case'][0]}'"
        )
    verdicts = verdicts[named].drop_duplicates(["reader", "dataset", "case", "mask_id"])
    made: dict[tuple[str, str], list[_Made]] = {}
    ours, theirs = set[tuple[str, str]](), set[tuple[str, str]]()
    judged = {case: _entry_of(case, by_case) for case in verdicts["case"].unique()}
    for one in _masks_in(results, judged):
        (ours if one.is_ours else theirs).add((one.dataset, one.case))
        if one.is_ours:
            made.setdefault((one.case, one.mask_id), []).append(one)
    foreign = pd.MultiIndex.from_frame(verdicts[["dataset", "case"]]).isin(theirs - ours)
    shares = verdicts[~foreign].groupby(["case", "mask_id"])["correct"].mean()
    taken, lapsed = 0, 0
    for case, identity in shares[shares > 0.5].sort_values(ascending=False, kind="stable").index:
        if folder.row_of(entry := judged[case]):
            continue
        shape = next(read_cases(entry)).image.shape
        for one in made.get((case, identity), ()):
            # The file may have been edited since it was judged.
            if one.path.is_file() and mask_id(mask := read_mask(one.path, shape, None)) == identity:
                folder.accept(entry, np.array([mask]), one.source)
                taken += 1
                break
        else:
            lapsed += 1
    return (
        f"Masks taken: {taken}."
        + f" Judged correct, but no longer in {results}: {lapsed}." * bool(lapsed)
        + f" Verdicts on other pictures of the same name: {foreign.sum()}." * bool(foreign.any())
    )


def _entry_of(case: str, by_case: Mapping[str, Entry]) -> Entry:
    """The frames of one file are one patient's."""
    if case in by_case:
        return by_case[case]
    stem, _, frame = case.rpartition("_")
    whole = by_case[stem]
    # Results number such a file's slices by position. A sheet does so only if it names the stack.
    stack = whole.stack or (1 if _has_placed_frames(whole.files[0]) else None)
    return replace(whole, case=case, frame=int(frame), stack=stack, patient=whole.patient or stem)


@cache
def _has_placed_frames(path: str) -> bool:
    if kind_of(path) != "dicom":
        return False
    from fuzzyseg.data.readers.dicom.frames import read_header

    return "PerFrameFunctionalGroupsSequence" in read_header(path)


def _masks_in(results: Path, judged: Mapping[str, Entry]) -> Iterator[_Made]:
    if not (experiments := RunResults(results)):
        raise InputError(
            f"{results}: this folder holds no experiment's results; name the right one with --results"
        )
    # A run's checksum takes in the reference masks, if it had any. A volume's slices share one.
    sources = {(entry.files, entry.masks): entry for entry in judged.values()}
    sums = {
        paths: {checksums(one)[0] for one in (entry, replace(entry, masks=()))}
        for paths, entry in sources.items()
    }
    for experiment in experiments.values():
        made_with = json.loads((experiment.folder / "provenance.json").read_bytes())
        inputs = experiment.inputs.set_index(["dataset", "case"])["sha256"].to_dict()
        for row in experiment.cases.dropna(subset="mask_id").itertuples():
            if row.case in judged and "edges" not in (stages := made_with["methods"][row.method]):
                path = experiment.folder / f"masks/{row.dataset}/{row.method}/{row.case}.png"
                source = proposer(stages.get("locate", {}).get("model", row.method))
                read = inputs.get((row.dataset, row.case)) or inputs[row.dataset, row.case.rpartition("_")[0]]
                entry, plane = judged[row.case], made_with["datasets"][row.dataset]["plane"]
                # The sheet of labels numbers a volume file's axial slices.
                cut_otherwise = plane != "axial" and entry.frame and kind_of(entry.files[0]) in VOLUME_KINDS
                is_ours = read in sums[entry.files, entry.masks] and not cut_otherwise
                yield _Made(row.dataset, row.case, row.mask_id, path, source, is_ours)
