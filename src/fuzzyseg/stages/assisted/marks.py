"""What a person can tell a learned method: points inside and outside the lesion, and a box around it."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Point

Kind = Literal["box", "inside", "outside"]
_WORDS = {"inside": "seed", "outside": "point", "box": "box"}


class Mark(NamedTuple):
    kind: Kind
    #: A column and a row; for a box, those of its first pixel and of its last.
    at: tuple[int, ...]
    #: In a volume or a cine loop, its slice, counted from 1.
    slice: int | None = None


def mark_of(kind: Kind, numbers: Sequence[float]) -> Mark:
    """From a mark's coordinates and perhaps its slice. A box may be drawn from any corner."""
    count = 4 if kind == "box" else 2
    if len(numbers) not in (count, count + 1) or not np.isfinite(numbers).all():
        form = "X0,Y0,X1,Y1" if kind == "box" else "X,Y"
        raise InputError(f"a {'box' if kind == 'box' else 'point'} is {form}, and in a volume also its slice")
    whole = [round(number) for number in numbers]
    corners = np.sort(np.reshape(whole[:count], (-1, 2)), axis=0)
    return Mark(kind, tuple(corners.ravel().tolist()), *whole[count:])


def marks_of(**given: Any) -> tuple[Mark, ...]:
    """By kind, one mark's numbers or those of several. Boxes come first, as they tell the first look the most."""
    marks = []
    for kind in get_args(Kind):
        if (numbers := given.get(kind)) is not None and len(rows := list(numbers)):
            marks += [mark_of(kind, row) for row in (rows if np.ndim(rows[0]) else [rows])]
    return tuple(marks)


def as_marks(stored: Iterable[Sequence[Any]] | None, seed: Point | None = None) -> list[Mark]:
    """The field ``marks``, which may have been through JSON; or else the seed as the only one."""
    marks = [Mark(kind, tuple(at)) for kind, at, *_ in stored or ()]
    return marks or ([Mark("inside", tuple(seed))] if seed else [])


def marks_on(marks: Iterable[Mark], number: int) -> list[Mark]:
    """Those of one slice or frame."""
    return [mark for mark in marks if mark.slice in (None, number)]


def points_of(marks: Iterable[Mark]) -> NDArray[np.int32]:
    """Each point, and each box's two corners, as a column and a row."""
    return np.array([number for mark in marks for number in mark.at], np.int32).reshape(-1, 2)


def seed_of(marks: Sequence[Mark]) -> Point | None:
    """The first point inside, or else the middle of the box. It is all that the papers' methods get."""
    for kind in ("inside", "box"):
        if own := [mark for mark in marks if mark.kind == kind]:
            x, y = points_of(own[:1]).mean(axis=0).astype(int).tolist()
            return x, y
    return None


def check_marks(marks: Sequence[Mark], shape: Sequence[int]) -> None:
    rows, columns = shape
    for mark in marks:
        if not ((points := points_of([mark])) >= 0).all() or (points >= (columns, rows)).any():
            raise InputError(
                f"the {_WORDS[mark.kind]} {mark.at} lies outside the image of {columns} x {rows} pixels"
            )
    if both := {m.at for m in marks if m.kind == "inside"} & {m.at for m in marks if m.kind == "outside"}:
        raise InputError(f"the point {min(both)} is marked as both inside and outside the lesion")


def check_slices(marks: Sequence[Mark], slices: range, is_volume: bool, source: str) -> None:
    for mark in marks:
        if is_volume and mark.slice is None:
            raise InputError(
                f"{source}: a {_WORDS[mark.kind]} in a volume needs its slice, from 1 to {slices[-1]}: "
                "X,Y,Z, or a sheet's 'seed_z'"
            )
        if mark.slice is not None and mark.slice not in slices:
            raise InputError(
                f"{source}: the {_WORDS[mark.kind]} is on slice {mark.slice}, "
                f"but the slices are {slices[0]} to {slices[-1]}"
            )
