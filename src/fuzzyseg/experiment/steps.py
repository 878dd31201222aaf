"""One stage of one method, and how it is applied. The workflow and ``segment`` both go through here."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fuzzyseg.data.entry import Case, Entry
from fuzzyseg.experiment.fields import loaded_fields
from fuzzyseg.experiment.own_stages import load_function
from fuzzyseg.experiment.registry import ALGORITHMS
from fuzzyseg.experiment.views import by_view
from fuzzyseg.stages.assisted.marks import Mark, as_marks, check_marks
from fuzzyseg.stages.assisted.seeded import continues, grow_from, holding_seed, look_of, next_seed, onwards
from fuzzyseg.stages.fields import Point
from fuzzyseg.stages.locate import locate_in_volume
from fuzzyseg.stages.raster import count_greys

Fields = dict[str, Any]

#: The stages that may write new greys.
_REDRAWING = ("preprocess", "smooth")
_ALSO_READ = {
    "preprocess": ("image",),
    "smooth": ("image", "area"),
    "refine": ("mask",),
    "link": ("slice_mm", "mask"),
}
_SEEDED = ("seed", "original", "slice_mm")


@dataclass(frozen=True)
class Step:
    stage: str
    #: The algorithm as a config names it.
    use: str
    #: For a stage of the user's, where it is found; else empty.
    target: str
    settings: dict[str, Any]
    #: The fields that it reads among those that the method has at this point.
    reads: Sequence[str]
    writes: Sequence[str]
    #: The paths behind those settings that name a model file.
    files: dict[str, str] = field(default_factory=dict)
    #: Whether it makes or changes the mask of a method that heeds seeds. The mask must then hold its seed.
    seeded: bool = False
    #: The function itself, where it was handed over in Python.
    given: Callable[..., Any] | None = None

    @property
    def is_users(self) -> bool:
        return bool(self.target)

    @property
    def function(self) -> Callable[..., Any]:
        return self.given or (
            load_function(self.target) if self.is_users else ALGORITHMS[self.stage][self.use]
        )

    @property
    def needs(self) -> list[str]:
        """The fields that applying it takes: those that its function reads, and some more."""
        more = [
            *_ALSO_READ.get(self.stage, ()),
            *_SEEDED * self.seeded,
            *["original"] * ("histogram" in self.reads),
        ]
        return [*dict.fromkeys([*self.reads, "shape", "views", *more])]

    @property
    def provides(self) -> list[str]:
        """What it writes. New greys from a user's stage get their histogram counted for them."""
        return [*dict.fromkeys([*self.writes, *["histogram"] * (self.stage in _REDRAWING)])]


def apply(step: Step, fields: Mapping[str, Any]) -> Fields:
    """Run a step on one case, and give the fields that it writes."""
    if fields.get("views"):
        return by_view(lambda view: apply(step, view), fields)
    seed, marks = _help_for(step, fields)
    written = _call(step, {name: fields[name] for name in step.reads})
    for name in written.keys() & {"image", "area", "mask"}:
        if np.shape(written[name]) != tuple(fields["shape"]):
            raise ValueError(
                f"its {name} has the shape {np.shape(written[name])}, not {tuple(fields['shape'])}"
            )
    if "image" in written and written["image"].dtype != np.uint8:
        raise ValueError(f"its image is {written['image'].dtype}, not uint8")
    if step.stage in _REDRAWING and "histogram" not in written:
        written["histogram"] = count_greys(
            written.get("image", fields["image"]), written.get("area", fields.get("area"))
        )
    # The middle of a box need not lie in the lesion.
    if (
        seed
        and step.seeded
        and any(mark.kind == "inside" for mark in marks)
        and not written["mask"][seed[::-1]]
    ):
        # A refinement that loses the seed has gone astray.
        refined = step.stage == "refine" and fields["mask"][seed[::-1]]
        written["mask"] = (
            fields["mask"] if refined else holding_seed(written["mask"], fields["original"], seed)
        )
    return written


def _help_for(step: Step, fields: Mapping[str, Any]) -> tuple[Point | None, list[Mark]]:
    """The seed and the marks that a step gets, once they are known to lie in the image."""
    seed = fields["seed"] if "seed" in step.needs else None
    if marks := as_marks(fields["marks"] if "marks" in step.reads else None, seed):
        check_marks(marks, fields["shape"])
    return seed, marks


def takes_whole_volume(step: Step, seeds: Iterable[Point | None], slice_mm: float | None) -> bool:
    """Whether the step needs all slices at once; otherwise each can be given alone."""
    return slice_mm is not None and (
        step.stage == "link"
        or (step.seeded and step.stage == "label" and any(seeds))
        or (step.stage == "locate" and not step.is_users)
    )


def apply_together(step: Step, cases: Sequence[Mapping[str, Any]]) -> list[Fields]:
    """Run a step on flat pictures, or on the slices of one volume."""
    if takes_whole_volume(step, (case.get("seed") for case in cases), cases[0].get("slice_mm")):
        if step.stage == "locate":
            for case in cases:
                _help_for(step, case)
            given = [{name: case[name] for name in step.reads} for case in cases]
            return [one._asdict() for one in locate_in_volume(given, **(step.settings | step.files))]
        return _link(step, cases) if step.stage == "link" else _follow_seeds(step, cases)
    if step.stage == "link":
        return [{name: case.get(name) for name in step.writes} for case in cases]
    return [apply(step, case) for case in cases]


def _link(step: Step, slices: Sequence[Mapping[str, Any]]) -> list[Fields]:
    """Each field of this stage is a list with an item for each slice."""
    written = _call(step, {name: [fields[name] for fields in slices] for name in step.reads})
    return [dict(zip(written, values, strict=True)) for values in zip(*written.values(), strict=True)]


def _follow_seeds(step: Step, slices: Sequence[Mapping[str, Any]]) -> list[Fields]:
    """Label the seeded slices, and from each go both ways for as long as its lesion does. Nothing else is marked."""
    if slices[0].get("peaks") is not None:  # The locator has done so.
        return [apply(step, fields) for fields in slices]
    written = {number: apply(step, fields) for number, fields in enumerate(slices) if fields["seed"]}
    for start, first in list(written.items()):
        lesion = look_of(first["mask"], slices[start]["original"])
        for numbers in onwards(start, len(slices)):
            last = first["mask"]
            for number in numbers:
                original = slices[number]["original"]
                if slices[number]["seed"] or not (seed := next_seed(last, original, lesion)):
                    break
                own = apply(step, {**slices[number], "seed": seed, "marks": None})
                if not continues(own["mask"], last, original, lesion):
                    own["mask"] = grow_from(original, seed)
                    if not continues(own["mask"], last, original, lesion):
                        break
                last = own["mask"]
                written[number] = own | {"mask": last | written.get(number, own)["mask"]}
    nothing = {"mask": np.zeros(slices[0]["shape"], bool)}
    return [written.get(number) or apply(step, fields) | nothing for number, fields in enumerate(slices)]


def run_steps(steps: Sequence[Step], cases: Sequence[Fields]) -> None:
    """Run a whole method in memory on one picture or one volume's slices, adding to their fields."""
    for step in steps:
        for case in cases:
            if "histogram" in step.reads and "histogram" not in case:
                case["histogram"] = count_greys(case["original"])
        for case, written in zip(cases, apply_together(step, cases), strict=True):
            case.update(written)


def run_on(
    steps: Sequence[Step], entry: Entry, cases: Sequence[Case]
) -> Iterator[tuple[Sequence[Case], list[Fields]]]:
    """Run a method on a volume's slices together, or on each picture in turn. Gives those with their fields."""
    for batch in [cases] if cases[0].slice_mm else ([case] for case in cases):
        run_steps(steps, slices := [loaded_fields(case, entry) for case in batch])
        yield batch, slices


def _call(step: Step, fields: Mapping[str, Any]) -> Fields:
    result = step.function(**fields, **(step.settings | step.files))
    written = dict(zip(step.writes, result if isinstance(result, tuple) else [result], strict=True))
    if step.is_users:  # Even truth values need this: Pillow's hold the byte 255.
        written |= {name: np.asarray(written[name]) != 0 for name in written.keys() & {"mask", "area"}}
    return written
