"""List the labels of a mask file, whatever its format."""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fuzzyseg.data.masks.foreground import foreground, label_numbers, picture_foreground
from fuzzyseg.data.placing import Canvas, Segment
from fuzzyseg.data.readers.drawings.label_studio import BRUSH_FILE
from fuzzyseg.data.readers.formats import VOLUME_KINDS, kind_of, read_scan, split_name
from fuzzyseg.data.readers.legends import read_legend
from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Mask

_Placer = Callable[[Canvas, Mask], Mask]


def segments_of(path: str, image: str, *, by_label: bool) -> list[Segment]:
    """Unless ``by_label``, a mask of numbers or colours gives all of its foreground as one segment."""
    kind = kind_of(path)
    if kind == "drawings":
        from fuzzyseg.data.readers.drawings import documents

        return documents.read_segments(path, image)
    if kind in VOLUME_KINDS:
        return _of_volume(path, kind, by_label)
    if kind == "dicom" and (segments := _of_dicom(path)) is not None:
        return segments
    scan = read_scan([path], stack=None)

    def place(canvas: Canvas, mask: Mask) -> Mask:
        return canvas.place(mask, scan.grid) if scan.grid and canvas.scan.grid else mask

    if scan.mask is not None:
        return [Segment(1, "", partial(place, mask=scan.mask))]
    if by_label and not (brush := BRUSH_FILE.fullmatch(split_name(path)[0])):
        legend = read_legend(os.path.dirname(path))
        return _by_number(label_numbers(path, scan, legend.colours), legend.labels, place)
    name = (brush[2] or brush[3]) if by_label and brush else ""
    return [Segment(None, name, partial(place, mask=picture_foreground(path, scan)))]


def _of_dicom(path: str) -> list[Segment] | None:
    from fuzzyseg.data.readers.dicom import frames

    header = frames.read_header(path)
    with frames.privately(path):
        if header.get("Modality") == "SEG":
            from fuzzyseg.data.readers.dicom.seg import read_segments
        elif header.get("Modality") == "RTSTRUCT":
            from fuzzyseg.data.readers.dicom.rtstruct import read_segments  # type: ignore[assignment]
        else:
            return None
        return read_segments(path, header)


def _of_volume(path: str, kind: str, by_label: bool) -> list[Segment]:
    if kind == "nifti":
        from fuzzyseg.data.readers import nifti

        values, stored = nifti.read_labels(path)
        layers, fields = values[None], dict[str, str]()
    else:
        from fuzzyseg.data.readers import itk

        layers, stored, fields = itk.read_labels(path)

    def place(canvas: Canvas, mask: Mask) -> Mask:
        return canvas.place(mask, stored.grid)

    def draw(layer: int, number: int, canvas: Canvas) -> Mask:
        return place(canvas, layers[layer] == number)

    # 3D Slicer keeps segments that overlap in several layers. Before 4.11, each had its own and no number.
    numbers = sorted(int(named[1]) for key in fields if (named := re.fullmatch(r"Segment(\d+)_Name", key)))
    segments = []
    for n in numbers:
        layer, value = (
            int(fields.get(f"Segment{n}_Layer", min(n, len(layers) - 1))),
            fields.get(f"Segment{n}_LabelValue"),
        )
        if not 0 <= layer < len(layers):
            raise InputError(f"{path}: a segment lies in a layer that the file does not have")
        stored_as = int(value or layers[layer].max() or 1)
        segments.append(
            Segment(int(value or n + 1), fields[f"Segment{n}_Name"], partial(draw, layer, stored_as))
        )
    if segments:
        return segments
    if len(layers) > 1:
        raise InputError(f"{path}: holds {len(layers)} volumes, but a mask is one volume of labels")
    if by_label:
        return _by_number(layers[0], read_legend(os.path.dirname(path)).labels, place)
    return [Segment(None, "", partial(place, mask=foreground(path, layers[0], blurred=False)))]


def _by_number(values: NDArray, names: Sequence[tuple[int, str]], place: _Placer) -> list[Segment]:
    """A float is the label nearest to it, but only those that are nearly whole show that a label is there."""
    present = np.unique(values[values != 0])
    if values.dtype.kind == "f":
        values, present = np.rint(values), np.rint(present[np.abs(present - np.rint(present)) < 0.01])
    numbers = sorted({0, *map(int, present), *(number for number, _ in names)})
    labels = [*names, *((number, "") for number in numbers if number not in dict(names))]

    def draw(number: int, canvas: Canvas) -> Mask:
        return place(canvas, values == number)

    # The background comes last: it is drawn only if it is asked for.
    return [
        Segment(number, name, partial(draw, number))
        for number, name in sorted(labels, key=lambda one: not one[0])
    ]
