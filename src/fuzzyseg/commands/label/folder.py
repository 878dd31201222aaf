"""The folder of accepted masks, with the sheet and the config that train on them."""

import itertools
import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.cells import read_table
from fuzzyseg.data.listing.naming import fold
from fuzzyseg.data.listing.sheets import cells_of, write_rows
from fuzzyseg.data.listing.sources import MARK_COLUMNS, PROPOSED_BY
from fuzzyseg.data.png import encode_mask
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.config.methods import Method
from fuzzyseg.experiment.config.sections import proposer
from fuzzyseg.experiment.plan.keys import digest
from fuzzyseg.stages.fields import Mask
from fuzzyseg.stages.learned.locator import open_locator
from fuzzyseg.storage.atomic import HIDDEN, write_text
from fuzzyseg.storage.ledger import publishing

_LEDGER = "labelled"
_CONFIG = """\
# Run this file with `fuzzyseg run`. It is yours to edit: `fuzzyseg label` does not write it again.
datasets:
  labelled: {{samples: samples.csv}}

models:
  mine:                  # it lands in results/models/mine.onnx
    use: locator
    anatomy: {anatomy}
    start: {start}
    datasets: [labelled]
    folds: 3             # for the comparison: each patient is scored by a model that never saw them

methods:
  before: {{preset: {preset}, locate: {{model: {start}, any_picture: true}}}}
  after: {{preset: {preset}, locate: {{model: mine}}}}

experiments:
  adapting:
    datasets: [labelled]
    methods: [before, after]
"""


class LabelFolder:
    """The sheet is the record of what is done. It is read again before each change, so edits to it stay."""

    def __init__(self, root: Path, method: Method) -> None:
        self.root, self.sheet, self.config = root.absolute(), root / "samples.csv", root / "config.yaml"
        (self._locate,), self._preset = (
            (step for step in method.steps if step.stage == "locate"),
            method.preset,
        )
        #: What the sheet calls the model that makes the proposals.
        self.proposer = proposer(self._locate.settings["model"])
        if not (root / HIDDEN / _LEDGER).exists() and (
            taken := [p for p in (self.sheet, self.config) if p.exists()]
        ):
            raise InputError(f"{taken[0]}: exists, and is left as it is; choose another folder with --out")
        self._read()

    def _read(self) -> None:
        rows = read_table(self.sheet, ["image"]) if self.sheet.exists() else []
        self.rows: list[dict[str, str]] = list(rows)
        self._by_source = {_source(row): row for row in self.rows}

    def row_of(self, entry: Entry) -> dict[str, str] | None:
        return self._by_source.get(_source(cells_of(entry, str(self.root))))

    def saved_mask(self, entry: Entry) -> Mask | None:
        """The accepted mask as a stack of slices, if there is one."""
        if not ((row := self.row_of(entry)) and row.get("mask") and (self.root / row["mask"]).is_file()):
            return None
        masked = replace(entry, masks=(str(self.root / row["mask"]),), lesion=None)
        return np.array([case.reference for case in read_cases(masked)])

    def draft(self, entry: Entry) -> Path:
        """Where the work on a scan is kept, accepted or not."""
        return self.root / HIDDEN / "drafts" / f"{digest(_source(cells_of(entry, str(self.root))))}.npz"

    def newer_draft(self, entry: Entry) -> Path | None:
        """The draft, unless the accepted mask has been edited elsewhere since."""
        draft, saved = self.draft(entry), self.root / (self.row_of(entry) or {}).get("mask", "")
        outdated = not draft.exists() or (saved.is_file() and saved.stat().st_mtime > draft.stat().st_mtime)
        return None if outdated else draft

    def accept(self, entry: Entry, mask: Mask, proposed_by: str) -> None:
        """Save a stack of slices; an empty one means "no lesion". The sheet changes last, and so never runs ahead."""
        with publishing(self.root, _LEDGER, keep_others=True) as outputs:
            self._read()
            if (row := self.row_of(entry)) is None:
                self.rows.append(row := self._new_row(entry))
            name, earlier = "", row.get("mask")
            if mask.any():
                suffix, content = _encoded(entry, mask)
                outputs.write(name := f"masks/{row.get('case') or entry.case}.{suffix}", content)
            row |= {"mask": name, "lesion": "yes" if name else "no", PROPOSED_BY: proposed_by if name else ""}
            write_rows(self.rows, self.sheet)
            if earlier != name and earlier in outputs.before:
                outputs.remove(earlier)
            if not self.config.exists():
                write_text(self.config, self._config_text())
            self._read()

    def _new_row(self, entry: Entry) -> dict[str, str]:
        taken = {fold(row.get("case", "")) for row in self.rows}
        names = itertools.chain([entry.case], (f"{entry.case}-{number}" for number in itertools.count(2)))
        cells = cells_of(
            replace(entry, case=next(name for name in names if fold(name) not in taken)), str(self.root)
        )
        # A person's help would make the comparison an assisted one.
        return cells | dict.fromkeys(("seed_x", "seed_y", "seed_z", "cluster", *MARK_COLUMNS.values()), "")

    def _config_text(self) -> str:
        model, path = self._locate.settings["model"], self._locate.files["model"]
        start = model if model == proposer(model) else json.dumps(os.path.relpath(path, self.root))
        return _CONFIG.format(anatomy=open_locator(path).facts["anatomy"], start=start, preset=self._preset)


def _source(cells: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(cells.get(name, "") for name in ("image", "frame", "dicom_stack"))


def _encoded(entry: Entry, mask: Mask) -> tuple[str, bytes]:
    if len(mask) == 1:
        return "png", encode_mask(mask[0])
    from fuzzyseg.data.volumes import volume_masks

    # The last is in the input's own format, which holds its grid as it is.
    return volume_masks(entry, mask).popitem()
