"""Segment one exam in memory."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fuzzyseg.api.exam import Exam, read
from fuzzyseg.experiment.choice import changed_preset, default_preset
from fuzzyseg.experiment.config.methods import Method
from fuzzyseg.experiment.exams import exam_row, in_words, solid_rows
from fuzzyseg.experiment.measurements import lesion_rows
from fuzzyseg.experiment.steps import Fields, run_on
from fuzzyseg.report.renderings import overlay_of, overview_of
from fuzzyseg.stages.assisted.marks import Mark, check_slices, marks_of, marks_on, seed_of
from fuzzyseg.stages.fields import Mask


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation:
    """What a method found. As an array, it is the mask."""

    exam: Exam
    method: Method
    #: The fields of each slice or frame.
    slices: list[Fields]

    @property
    def mask(self) -> Mask:
        """With the axes of the input; an edge map for the edge presets."""
        return self.exam.arranged([fields["mask"] for fields in self.slices])

    @property
    def fields(self) -> Fields:
        """All that the stages wrote, such as ``centres`` or ``labels``; in a volume, on its main slice."""
        return max(self.slices, key=lambda fields: np.count_nonzero(fields["mask"]))

    @property
    def measurements(self) -> list[dict[str, Any]]:
        """A row for each lesion, the main one first: as in ``measurements.csv`` or, for a volume, ``volumes.csv``."""
        if self.exam.kind == "volume":
            return solid_rows(self.slices)
        frames = [
            {"frame": number} if len(self.slices) > 1 else {} for number in range(1, len(self.slices) + 1)
        ]
        return [
            frame | row for frame, one in zip(frames, self.slices, strict=True) for row in lesion_rows(one)
        ]

    @property
    def confidence(self) -> float | None:
        """The method's score for "there is a lesion", if it gives one."""
        return self._row["confidence"]

    @property
    def assisted(self) -> bool:
        """Whether the method used a person's points or box."""
        return any(fields.get("marks") for fields in self.slices) and self.method.takes("seed")

    @property
    def unsuitable(self) -> str:
        """Why the picture was not answered, in which case its empty mask says nothing; else empty."""
        return max(fields.get("unsuitable", "") for fields in self.slices)

    def overlay(self) -> NDArray[np.uint8]:
        """An RGB picture of the finding; for a volume, its overview."""
        if self.exam.kind == "volume":
            return overview_of(self.slices, self._row)
        return overlay_of(self.fields, self.method.overlay)

    @property
    def _row(self) -> dict[str, Any]:
        first, is_volume = self.exam.cases[0], self.exam.kind == "volume"
        return exam_row(
            self.slices,
            (first.slice_mm, *first.spacing) if first.slice_mm and first.spacing else None,
            is_volume,
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        return np.asarray(self.mask, dtype)

    def __repr__(self) -> str:
        found = (
            f"{np.count_nonzero(self.mask):,} pixels found"
            if self.exam.kind == "picture"
            else in_words(self._row)
        )
        said = f"unsuitable: {self.unsuitable}" if self.unsuitable else found
        return f"<{self.method.name}{', assisted' * self.assisted}: {said}>"

    def _repr_html_(self) -> str:
        from fuzzyseg.report.notebook import finding_html

        return finding_html(repr(self)[1:-1], self.overlay(), self.measurements)


def segment(
    image: Any,
    method: str | None = None,
    *,
    spacing: ArrayLike | None = None,
    seed: ArrayLike | None = None,
    outside: ArrayLike | None = None,
    box: ArrayLike | None = None,
    **stages: Any,
) -> Segmentation:
    """Segment an exam, or whatever ``read`` takes, with a preset; by default, the learned one that suits it.

    ``seed`` is the column and row of a point in the lesion, ``outside`` those of a point that is not lesion, and
    ``box`` those of two corners around it. Each may be a list of several, and in a volume each ends with its slice,
    from 1. They make the result an assisted one. Further keywords change the preset's stages as a config does. A stage
    may be a plain function, whose parameters name the fields that it reads.

    >>> import fuzzyseg, numpy
    >>> rows, columns = numpy.ogrid[:200, :300]
    >>> cyst = numpy.hypot(rows - 70, columns - 150) < 30
    >>> scan = numpy.where(cyst, 10, 140) * numpy.random.default_rng(0).uniform(0.6, 1.4, cyst.shape)
    >>> found = fuzzyseg.segment(scan, "cyst-fcm", spacing=0.1, quantize={"clusters": 4})
    >>> round(found.measurements[0]["long_axis_mm"])
    6
    >>> fuzzyseg.segment(scan, "cyst-fcm", refine=lambda mask: mask & (columns < 150)).mask[70, [140, 160]]
    array([ True, False])
    """
    exam = read(image, spacing=spacing)
    chosen = changed_preset(method or default_preset(exam.cases, exam.path)[0], stages)
    return segment_marked(exam, chosen, marks_of(inside=seed, outside=outside, box=box))


def segment_marked(exam: Exam, method: Method, marks: tuple[Mark, ...]) -> Segmentation:
    cases = exam.cases
    if marks:
        method.check_takes(marks)
        check_slices(marks, range(1, len(cases) + 1), exam.kind == "volume", exam.entry.files[0])
        each = (marks_on(marks, number) for number in range(1, len(cases) + 1))
        cases = [
            replace(case, seed=seed_of(own), marks=own or None) for case, own in zip(cases, each, strict=True)
        ]
    return Segmentation(
        exam, method, [one for _, slices in run_on(method.steps, exam.entry, cases) for one in slices]
    )
