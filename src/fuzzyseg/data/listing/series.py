"""Sort DICOM files into series, and name their patients."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydicom import Dataset
from pydicom.uid import UID

from fuzzyseg.data.patients import lot_of, stand_in
from fuzzyseg.data.readers import dicom
from fuzzyseg.data.scan import Header
from fuzzyseg.errors import InputError


class _Slice(NamedTuple):
    instance: int
    file: int
    #: Millimetres along the normal.
    depth: float | None


def describe(paths: Sequence[str]) -> list[Header]:
    """Read each file's header. One that cannot be read stands alone, and fails when its pixels are needed."""
    headers = [Header() for _ in paths]
    stacks: dict[Hashable, list[_Slice]] = defaultdict(list)
    directions: dict[Hashable, list[np.ndarray]] = defaultdict(list)
    for index, path in enumerate(paths):
        try:
            with dicom.privately(path):
                dataset = dicom.read_header(path)
                if not _is_image(dataset):
                    headers[index] = Header(is_image=False)
                    continue
                identity = _identity(dataset)
                patient, lot = (stand_in(identity), lot_of(identity)) if identity else ("", None)
                headers[index] = Header(patient=patient, frames=dicom.frame_count(dataset), lot=lot)
                if place := _place(dataset, directions):
                    stack, depth = place
                    instance = int(dataset.get("InstanceNumber") or 0)
                    stacks[Path(path).parent, patient, stack].append(_Slice(instance, index, depth))
        except InputError:
            continue
    for number, volume in enumerate((volume for stack in stacks.values() for volume in _volumes(stack)), 1):
        for rank, item in enumerate(volume):
            headers[item.file] = headers[item.file]._replace(series=number, rank=rank)
    return headers


def _identity(dataset: Dataset) -> str:
    """An id is unique only among those of its issuer. Empty where there is no id."""
    issuer, number = (str(dataset.get(name) or "").strip() for name in ("IssuerOfPatientID", "PatientID"))
    if not issuer and (qualifiers := dataset.get("IssuerOfPatientIDQualifiersSequence")):
        issuer = str(qualifiers[0].get("UniversalEntityID") or "")
    return number and f"{issuer}\n{number}"


def _is_image(dataset: Dataset) -> bool:
    if "Rows" in dataset:
        return dataset.get("Modality") not in ("SEG", "RTDOSE")
    # An image that was cut short has no size either, and must be reported.
    kind = UID(dataset.file_meta.get("MediaStorageSOPClassUID") or "")
    return "Image" in kind.name or not (kind.keyword or (kind.is_private and "SeriesInstanceUID" in dataset))


def _place(
    dataset: Dataset, directions: dict[Hashable, list[np.ndarray]]
) -> tuple[Hashable, float | None] | None:
    """What a slice shares with the others of its stack, and its depth there. None if it stands alone."""
    # Ultrasound stills share a series id too, but each has its own depth, gain and region.
    if (
        not dataset.get("SeriesInstanceUID")
        or dicom.frame_count(dataset) > 1
        or dataset.get("Modality") == "US"
    ):
        return None
    shared = tuple(str(dataset.get(name)) for name in ("SeriesInstanceUID", "Rows", "Columns", "EchoNumbers"))
    origin, axes = dicom.position(dataset), dicom.orientation(dataset)
    if origin is None:
        return (shared, None) if dataset.get("Modality") in dicom.SLICED_MODALITIES else None
    if axes is None:
        return (shared, "axial"), float(origin[2])
    # Scanners round each slice's direction anew, so it is matched with a tolerance.
    known = directions[shared]
    direction = next((i for i, other in enumerate(known) if np.abs(other - axes).max() < 1e-3), len(known))
    if direction == len(known):
        known.append(axes)
    return (shared, direction), round(float(origin @ np.cross(axes[:3], axes[3:])), 3)


def _volumes(stack: list[_Slice]) -> list[list[_Slice]]:
    """Order slices by depth. Where a depth comes again, as in a dynamic study, a further volume begins."""
    visits: Counter[float | None] = Counter()
    volumes: dict[int, list[_Slice]] = defaultdict(list)
    for item in sorted(stack):
        volumes[visits[item.depth]].append(item)
        visits[item.depth] += item.depth is not None
    return [sorted(volume, key=lambda item: item.depth or 0) for volume in volumes.values()]
