"""An image with its geometry, from a file, another library or an array."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fuzzyseg.data.cases import cases_in, read_cases
from fuzzyseg.data.entry import Case, Entry
from fuzzyseg.data.geometry import Grid, checked_spacing
from fuzzyseg.data.grey import checked_array
from fuzzyseg.data.png import encode_png
from fuzzyseg.data.prepare import prepare
from fuzzyseg.data.readers.formats import kind_of
from fuzzyseg.data.scan import Plane, Scan, check_size
from fuzzyseg.errors import InputError

#: What messages call an image that came as an array.
ARRAY = "the array"


@dataclass(frozen=True, eq=False, repr=False)
class Exam:
    """A picture, a volume or a cine loop. As an array, it is its ``pixels``.

    Its arrays, and the masks that are found in it, have the axes that the format's usual library gives: those of
    nibabel for NIfTI, those of SimpleITK for NRRD and MetaImage, and else slices, rows and columns.
    """

    entry: Entry
    cases: Sequence[Case]
    plane: Plane = "axial"
    #: Holds the file that an image of another library was written to.
    folder: TemporaryDirectory | None = None

    @property
    def pixels(self) -> NDArray[np.uint8]:
        """The greys from 0 to 255 that the methods see."""
        return self.arranged(self.slices)

    @property
    def slices(self) -> NDArray[np.uint8]:
        """The same as upright pictures: slices, rows and columns. Seeds are points in these."""
        return np.array([case.image for case in self.cases])

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """Millimetres along each axis of ``pixels``, if they are known; for a cine loop, along those of a frame."""
        first = self.cases[0]
        if not first.spacing:
            return None
        sizes = (first.slice_mm or 0, *first.spacing)
        if self._stored:
            sizes = tuple(np.take(sizes[::-1], self._stored.turn(self.plane)[:, 0].astype(int)).tolist())
            sizes = sizes if self._kind == "nifti" else sizes[::-1]
        return tuple(filter(None, sizes))

    @property
    def kind(self) -> str:
        """``picture``, ``volume`` or ``cine``."""
        return "volume" if self.cases[0].slice_mm else "cine" if len(self.cases) > 1 else "picture"

    @property
    def path(self) -> str:
        """Its first file; empty for an array."""
        return "" if self.entry.files == (ARRAY,) else self.entry.files[0]

    @cached_property
    def _kind(self) -> str:
        return self.path and kind_of(self.path)

    @cached_property
    def _stored(self) -> Any:
        if self._kind == "nifti":
            from fuzzyseg.data.readers import nifti

            return nifti.read_geometry(self.path)
        if self._kind in ("nrrd", "metaimage"):
            from fuzzyseg.data.readers import itk

            return itk.read_geometry(self.path)
        return None

    def arranged(self, slices: ArrayLike) -> NDArray:
        """Give an array for each slice the axes of ``pixels``."""
        stack = np.asarray(slices)
        if not self._stored:
            return stack if len(stack) > 1 else stack[0]
        stack = self._stored.as_stored(stack, self.plane)
        if len(self.cases) == 1:
            stack = stack.squeeze(int(self._stored.turn(self.plane)[:, 0].argmax()))
        return stack if self._kind == "nifti" else stack.T

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        return np.asarray(self.pixels, dtype)

    def __repr__(self) -> str:
        sizes = f", {' x '.join(f'{size:.3g}' for size in self.spacing)} mm" if self.spacing else ""
        return f"<{self.kind} '{self.entry.case}': {' x '.join(map(str, self.pixels.shape))}{sizes}>"

    def _repr_png_(self) -> bytes:
        return encode_png(self.cases[len(self.cases) // 2].image)


def read(
    image: Any,
    *,
    spacing: ArrayLike | None = None,
    plane: Plane = "axial",
    sequence: int | str | None = None,
) -> Exam:
    """Read a file, a folder with one DICOM series, a nibabel or SimpleITK image, or an array.

    An array is a picture (rows, columns, and up to four colours) or a volume of axial slices that runs from the feet to
    the head. ``spacing`` is in mm, and follows an array's axes; for a file, it replaces the size of the pixels in a
    slice. ``plane`` says how a volume file is sliced, and ``sequence`` picks one of several.

    >>> import fuzzyseg, numpy
    >>> fuzzyseg.read(numpy.zeros((20, 64, 48)), spacing=(3, 1, 1))
    <volume 'image': 20 x 64 x 48, 3 x 1 x 1 mm>
    """
    if isinstance(image, Exam):
        return image if spacing is None else _with_spacing(image, spacing)
    path, folder = file_of(image)
    if not path:
        return _of_array(image, spacing)
    from fuzzyseg.data.listing.datasets import entries_from_paths

    entries = entries_from_paths([path], sequence)
    if len(entries) > 1:
        raise InputError(f"{path}: holds {len(entries)} images or series; name one, or use fuzzyseg.run")
    entry = replace(entries[0], spacing=checked_spacing(spacing))
    return Exam(entry, list(read_cases(entry, plane=plane)), plane, folder)


def _with_spacing(exam: Exam, spacing: ArrayLike) -> Exam:
    if exam.path:
        entry = replace(exam.entry, spacing=checked_spacing(spacing))
        return replace(exam, entry=entry, cases=list(read_cases(entry, plane=exam.plane)))
    return _of_array(exam.pixels, spacing)


def file_of(image: Any) -> tuple[Path | None, TemporaryDirectory | None]:
    """An image of another library is written to a private file, so that it is read just as a file of it would be."""
    if isinstance(image, str | os.PathLike):
        return Path(image), None
    # Whoever holds such an image has imported its library.
    if (nibabel := sys.modules.get("nibabel")) and isinstance(image, nibabel.spatialimages.SpatialImage):
        folder = TemporaryDirectory()
        nibabel.save(nibabel.Nifti2Image.from_image(image), path := Path(folder.name, "image.nii"))
        return path, folder
    if (sitk := sys.modules.get("SimpleITK")) and isinstance(image, sitk.Image):
        folder = TemporaryDirectory()
        sitk.WriteImage(image, path := Path(folder.name, "image.nrrd"))
        return path, folder
    return None, None


def _of_array(array: ArrayLike, spacing: ArrayLike | None) -> Exam:
    values = checked_array(array, stack=True)
    if values.ndim == 2 or values.shape[2] <= 4:
        scan = Scan(values[None], spacing=checked_spacing(spacing))
    else:
        sizes = checked_spacing(spacing, 3)
        depth, down, across = sizes or (1, 1, 1)
        grid = Grid.of_affine(np.diag([-across, -down, depth, 1]), values.shape)
        scan = Scan(values, spacing=sizes and sizes[1:], grid=grid, sliced=True)
    frames, rows, columns = scan.values.shape[:3]
    check_size(ARRAY, rows, columns, frames)
    prepare(scan)
    entry = Entry("image", (ARRAY,))
    return Exam(entry, list(cases_in(entry, scan)))
