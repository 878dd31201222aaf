"""What the tools' files have in common."""

import base64
import io
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fuzzyseg.data.readers import pictures
from fuzzyseg.data.scan import Scan
from fuzzyseg.stages.fields import Mask

#: Rows and columns.
type Size = tuple[int, int]


class Shape(NamedTuple):
    name: str
    paint: Callable[[Size], Mask]
    number: int | None = None


class Drawing(NamedTuple):
    """The shapes on one picture, which may be none."""

    #: The picture's name or path, as the tool knew it.
    image: str
    size: Size | None
    shapes: list[Shape]
    #: Label Studio's number for the picture.
    task: int | None = None


def no_outline(size: Size) -> NoReturn:
    """Paints a line or a point."""
    raise ValueError("it has lines or points, but no outline")


def decoded(path: str, text: str) -> Scan:
    """A picture in Base64."""
    content = base64.b64decode(text)
    if not (scan := pictures.read(path, io.BytesIO(content), content[:32])):
        raise ValueError("its picture is not PNG, JPEG or BMP")
    return scan


def stated_size(height: Any, width: Any) -> Size | None:
    return (int(height), int(width)) if height and width else None


def near(points: ArrayLike, size: Size) -> NDArray:
    """Filling takes time by an outline's length, so a stray point must not lie far off."""
    if not np.isfinite(numbers := np.asarray(points, float)).all():
        raise ValueError("an outline has a point that is not a number")
    return numbers.clip(-max(size), 2 * max(size))


def fill(outlines: Iterable[ArrayLike], size: Size) -> Mask:
    """Fill polygons of x and y as COCO does, where 0 is the first pixel's outer side."""
    from pycocotools import mask as coco

    points = [near(outline, size).ravel().tolist() for outline in outlines]
    if not (points := [outline for outline in points if len(outline) >= 6]):
        return np.zeros(size, bool)
    return np.ascontiguousarray(coco.decode(coco.merge(coco.frPyObjects(points, *size))), bool)


def oval(half_width: float, half_height: float) -> NDArray:
    """An outline around 0, as complex numbers."""
    angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    return half_width * np.cos(angles) + 1j * half_height * np.sin(angles)


def oblong(width: float, height: float) -> NDArray:
    """An outline from 0, as complex numbers."""
    return np.array([0, width, width + 1j * height, 1j * height])


def turned(outline: NDArray, degrees: float, pivot: complex) -> NDArray:
    """Turn an outline clockwise around 0, and move that point to ``pivot``. Gives rows of x and y."""
    points = outline * np.exp(1j * np.radians(degrees)) + pivot
    return np.column_stack([points.real, points.imag])


def pasted(patch: Mask, left: int, top: int, size: Size) -> Mask:
    mask = np.zeros(size, bool)
    patch = patch[max(-top, 0) :, max(-left, 0) :]
    part = mask[max(top, 0) :, max(left, 0) :][: patch.shape[0], : patch.shape[1]]
    part[:] = patch[: part.shape[0], : part.shape[1]]
    return mask


def from_runs(lengths: ArrayLike, size: Size) -> Mask:
    """Runs of background and of foreground by turns, row by row."""
    lengths = np.asarray(lengths, np.int64)
    if lengths.sum() != size[0] * size[1]:
        raise ValueError("its run lengths do not fill the mask")
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(size)
