"""Take the masks that readers judged correct on the review page as labels."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fuzzyseg.commands.label.folder import LabelFolder
from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.masks import read_mask
from fuzzyseg.errors import InputError
from fuzzyseg.evaluation.metrics import mask_id
from fuzzyseg.experiment.config.reviews import names_entry, read_verdicts
from fuzzyseg.experiment.config.sections import proposer
from fuzzyseg.report.published import RunResults


def take_reviewed(folder: LabelFolder, entries: Sequence[Entry], files: Sequence[Path], results: Path) -> str:
    """The majority decides, and of a case's correct masks the best agreed on is taken. Labels that exist stay."""
    verdicts = pd.DataFrame(read_verdicts(files)).drop_duplicates(["reader", "dataset", "case", "mask_id"])
    shares = (
        verdicts.groupby(["case", "mask_id"])["correct"].mean().sort_values(ascending=False, kind="stable")
    )
    by_case, made = {entry.case: entry for entry in entries}, _masks_in(results)
    taken, lapsed = 0, 0
    if not any(names_entry(case, by_case) for case in verdicts["case"]):
        raise InputError(
            f"{files[0]}: none of its cases is among the scans; the first is '{verdicts['case'][0]}'"
        )
    for case, identity in shares[shares > 0.5].index:
        if not names_entry(case, by_case):
            continue
        stem, _, number = case.rpartition("_")
        entry = by_case.get(case) or _frame_of(by_case[stem], case, int(number))
        if folder.row_of(entry):
            continue
        shape = next(read_cases(entry)).image.shape
        for path, source in made.get((case, identity), ()):
            # The file may have been edited since it was judged.
            if path.is_file() and mask_id(mask := read_mask(path, shape, None)) == identity:
                folder.accept(entry, np.array([mask]), source)
                taken += 1
                break
        else:
            lapsed += 1
    return f"Masks taken: {taken}." + f" Judged correct, but no longer in {results}: {lapsed}." * bool(lapsed)


def _frame_of(entry: Entry, case: str, frame: int) -> Entry:
    """The frames of one file are one patient's."""
    return replace(entry, case=case, frame=frame, patient=entry.patient or entry.case)


def _masks_in(results: Path) -> dict[tuple[str, str], list[tuple[Path, str]]]:
    """By case and hash: each mask's file, and the model or else the method that made it."""
    if not (experiments := RunResults(results)):
        raise InputError(
            f"{results}: this folder holds no experiment's results; name the right one with --results"
        )
    made: dict[tuple[str, str], list[tuple[Path, str]]] = {}
    for experiment in experiments.values():
        methods = json.loads((experiment.folder / "provenance.json").read_bytes())["methods"]
        for row in experiment.cases.dropna(subset="mask_id").itertuples():
            if "edges" not in (stages := methods[row.method]):
                path = experiment.folder / f"masks/{row.dataset}/{row.method}/{row.case}.png"
                source = proposer(stages.get("locate", {}).get("model", row.method))
                made.setdefault((row.case, row.mask_id), []).append((path, source))
    return made
