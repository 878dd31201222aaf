"""What labelling does, without its window: the order of the scans, and the work on one."""

import json
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from fuzzyseg.api.exam import Exam
from fuzzyseg.api.segmentation import segment_marked
from fuzzyseg.commands.label.folder import LabelFolder
from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.sources import PROPOSED_BY
from fuzzyseg.data.scan import stamps
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.choice import changed_preset, default_preset
from fuzzyseg.experiment.config.methods import Method
from fuzzyseg.stages.assisted.marks import Mark
from fuzzyseg.stages.fields import Mask
from fuzzyseg.stages.learned.locator import open_locator
from fuzzyseg.storage.atomic import replacing
from fuzzyseg.storage.cache import content_hash, remembered

_CLEARED = "cleared_"


def choose_method(entries: Sequence[Entry], preset: str | None, model: Path | None) -> Method:
    """One model makes all proposals, as one is trained from them. It answers any picture: the organ may be new."""
    if model and not preset:
        preset = "brain-auto" if open_locator(model).facts.get("anatomy") == "brain" else "cyst-auto"
    votes = Counter[str]()
    for entry in () if preset else islice(entries, 5):
        with suppress(InputError):
            votes[default_preset(list(read_cases(entry)), entry.files[0])[0]] += 1
    locate = {"any_picture": True, **({"model": str(model.absolute())} if model else {})}
    preset = preset or max(votes, key=votes.__getitem__, default="cyst-auto")
    return changed_preset(preset, {"preprocess": None, "locate": locate, "measure": None})


def _exam_of(entry: Entry) -> Exam:
    """Without any mask or help from its sheet. Of a cine loop, the middle frame is labelled."""
    entry = replace(entry, masks=(), lesion=None, seed=None, seed_z=None, marks=())
    cases = list(read_cases(entry))
    if len(cases) > 1 and not cases[0].slice_mm:
        middle = len(cases) // 2
        entry, cases = replace(entry, case=cases[middle].name, frame=middle + 1), [cases[middle]]
    return Exam(entry, cases)


def _survey(entry: Entry, method: Method) -> tuple[float, str, int | None]:
    """How certain the proposal is, from 0 to 1; and the case and the frame that stand for the entry."""
    found = segment_marked(exam := _exam_of(entry), method, ())
    confidence, lesion_map = found.confidence or 0, found.fields["lesion_map"]
    certainty = max(1 - 2 * confidence, 0)
    if found.fields["mask"].any():  # The outline is certain as far as another level would not move it.
        wide, narrow = (np.count_nonzero(lesion_map >= share * lesion_map.max()) for share in (0.35, 0.65))
        certainty = confidence * narrow / wide
    return certainty, exam.entry.case, exam.entry.frame


class Work:
    """One scan. ``mask`` is a stack of slices, which a brush may change in place."""

    def __init__(self, entry: Entry, method: Method, folder: LabelFolder) -> None:
        self.exam, self._method, self._folder = _exam_of(entry), method, folder
        self.entry, self.marks = self.exam.entry, list[Mark]()
        self._draft, row = folder.draft(entry), folder.row_of(entry)
        self.mask = np.zeros(self.exam.slices.shape, np.uint8)
        #: The model's last answer: where the mask differs from it, it was painted.
        self._answer = self.mask.astype(bool)
        self.proposed_by = row.get(PROPOSED_BY, "") if row else ""
        #: The work that was last cleared away, as a draft holds it.
        self._cleared: dict[str, Any] = {}
        if (saved := folder.saved_mask(entry)) is not None:
            self.mask[:] = self._answer = saved
        self._accepted = row and self._state()[0]
        if not ((folder.newer_draft(entry) and self._resume()) or row):
            self._ask([])
        self._kept = self._state()

    @property
    def is_accepted(self) -> bool:
        """Whether the folder holds the mask as it was last kept."""
        return self._kept[0] == self._accepted

    @property
    def can_restore(self) -> bool:
        return bool(self._cleared) and not (self.marks or self.mask.any())

    def _state(self) -> tuple[object, ...]:
        return content_hash(self.mask.tobytes()), *self.marks

    def _ask(self, marks: list[Mark], clicked: Mark | None = None) -> None:
        """What was painted or erased stays, except the stroke that was ``clicked`` on."""
        found = segment_marked(self.exam, self._method, tuple(marks))
        answer = np.array([fields["mask"] for fields in found.slices])
        painted = self.mask.astype(bool) != self._answer
        if clicked and painted[place := ((clicked.slice or 1) - 1, *clicked.at[::-1])]:
            against = painted[place[0]] & (self.mask[place[0]].astype(bool) != answer[place])
            strokes = cv2.connectedComponents(against.view(np.uint8))[1]
            painted[place[0]] &= ~(against & (strokes == strokes[place[1:]]))
        np.copyto(self.mask, answer, where=~painted)
        self.marks, self._answer = marks, answer
        self.proposed_by = self._folder.proposer if answer.any() else self.proposed_by

    def mark(self, mark: Mark) -> None:
        """A new box takes the place of the slice's last one, and a point that of one in the same place."""
        others = [
            m
            for m in self.marks
            if m.slice != mark.slice or (m.at != mark.at and {m.kind, mark.kind} != {"box"})
        ]
        self._ask([*others, mark], None if mark.kind == "box" else mark)

    def undo(self) -> None:
        """Take back the last click or, where nothing is marked, the clearing."""
        if self.marks:
            self._ask(self.marks[:-1])
        elif self.can_restore:
            self._restore(self._cleared)

    def clear(self) -> None:
        """Start from nothing, so that the mask owes nothing to the model."""
        if self.mask.any():
            self._cleared = self._packed()
        self.mask[:], self._answer, self.marks, self.proposed_by = 0, self._answer & False, [], ""

    def accept(self, lesion: bool = True) -> None:
        if lesion and not self.mask.any():
            raise InputError("The mask is empty. Click the lesion, or choose 'No lesion'.")
        if not lesion:
            self.clear()
        self._folder.accept(self.entry, self.mask.astype(bool), self.proposed_by)
        self._accepted, self._kept = self._state()[0], ()
        self.keep()

    def keep(self) -> None:
        """Save the work as it stands, for the next visit, if it has changed."""
        if (state := self._state()) == self._kept:
            return
        cleared = {_CLEARED + name: part for name, part in self._cleared.items()}
        with replacing(self._draft) as unfinished:
            np.savez_compressed(unfinished, **self._packed(), **cleared, open=state[0] != self._accepted)
        self._kept = state

    def _packed(self) -> dict[str, Any]:
        masks: list[Mask] = [self.mask.astype(bool), self._answer]
        notes = json.dumps([self.marks, self.proposed_by, self.mask.shape])
        return {"masks": np.packbits(masks), "notes": np.array(notes)}

    def _restore(self, packed: Mapping[str, Any]) -> bool:
        marks, proposed_by, shape = json.loads(packed["notes"].item())
        if tuple(shape) != self.mask.shape:
            return False
        self.mask[:], answer = np.unpackbits(packed["masks"], count=2 * self.mask.size).reshape(2, *shape)
        self._answer, self.proposed_by = answer.astype(bool), proposed_by
        self.marks = [Mark(kind, tuple(at), number) for kind, at, number in marks]
        return True

    def _resume(self) -> bool:
        with np.load(self._draft) as draft:
            self._cleared = {
                name.removeprefix(_CLEARED): draft[name] for name in draft if name.startswith(_CLEARED)
            }
            return self._restore(draft)


def _is_done(entry: Entry, folder: LabelFolder) -> bool:
    """A scan that was changed after it was accepted is open again."""
    if not folder.row_of(entry):
        return False
    if not (path := folder.newer_draft(entry)):
        return True
    with np.load(path) as draft:
        return not draft.get("open", False)


class Session:
    """The scans in their order: first those that are done, then the others from the least certain on."""

    def __init__(self, entries: Sequence[Entry], method: Method, folder: LabelFolder) -> None:
        self.method, self.folder = method, folder
        model, ranked = next(step.files["model"] for step in method.steps if step.stage == "locate"), []
        for entry in tqdm(entries, "looking at the scans", unit="scan", delay=1, leave=False, disable=None):
            try:
                owner, version = (
                    (entry.files[0], entry.frame, entry.stack),
                    (entry.case, stamps([model, *entry.files])),
                )
                certainty, case, frame = remembered(
                    "certainty", owner, version, partial(_survey, entry, method)
                )
            except InputError as error:
                print(f"Left out: {error}", file=sys.stderr)
                continue
            entry = replace(entry, case=case, frame=frame)
            ranked.append((-1 if _is_done(entry, folder) else certainty, entry))
        if not ranked:
            raise InputError("none of the scans can be read")
        ranked.sort(key=lambda pair: pair[0])
        self.entries, self.done = [entry for _, entry in ranked], [rank < 0 for rank, _ in ranked]
        self._open(self._next_open(0))

    def _open(self, position: int) -> None:
        self.work, self.position = Work(self.entries[position], self.method, self.folder), position

    def keep(self) -> None:
        self.work.keep()
        self.done[self.position] = self.work.is_accepted

    def go(self, position: int) -> None:
        self.keep()
        self._open(min(max(position, 0), len(self.entries) - 1))

    def accept(self, lesion: bool = True) -> None:
        self.work.accept(lesion)
        self.keep()
        self._open(self._next_open(self.position))

    def _next_open(self, start: int) -> int:
        order = (number % len(self.done) for number in range(start, start + len(self.done)))
        return next((number for number in order if not self.done[number]), start)
