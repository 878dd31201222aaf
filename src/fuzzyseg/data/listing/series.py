"""Sort DICOM files into series, find the images of their masks, and name their patients."""

import os
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress

from pydicom import Dataset
from pydicom.uid import UID

from fuzzyseg.data.patients import lot_of, stand_in
from fuzzyseg.data.readers.dicom.frames import (
    MASK_MODALITIES,
    SLICED_MODALITIES,
    Frame,
    frame_count,
    privately,
    read_header,
)
from fuzzyseg.data.readers.dicom.images import is_mosaic
from fuzzyseg.data.readers.dicom.stacks import Slice, slice_of, sort_into_stacks, stacks_in
from fuzzyseg.data.scan import Header, check_size
from fuzzyseg.errors import InputError


def describe(paths: Sequence[str], masks: Collection[str] = ()) -> list[Header]:
    """Read each file's header. One that cannot be read stands alone, and fails when its pixels are needed."""
    headers = [Header() for _ in paths]
    series: dict[Hashable, list[Slice]] = defaultdict(list)
    images_of: dict[str, list[str]] = defaultdict(list)
    references: dict[int, list[set[str]]] = {}
    for index, path in enumerate(paths):
        with suppress(InputError), privately(path):
            dataset = read_header(path)
            if dataset.get("Modality") in MASK_MODALITIES:
                headers[index], references[index] = Header(marks=[]), _references(dataset)
            elif not _is_image(dataset):
                headers[index] = Header(skipped="a DICOM file that is no image, such as a report or an index")
            elif path not in masks:
                identity, frames = _identity(dataset), frame_count(dataset)
                patient, lot = (stand_in(identity), lot_of(identity)) if identity else ("", None)
                headers[index] = Header(patient=patient, frames=frames + is_mosaic(dataset), lot=lot)
                for keyword in ("SOPInstanceUID", "SeriesInstanceUID"):
                    images_of[str(dataset.get(keyword))].append(path)
                if frames > 1 and "PerFrameFunctionalGroupsSequence" in dataset:
                    check_size(path, dataset.Rows, dataset.Columns, frames)
                    headers[index] = headers[index]._replace(stacks=len(stacks_in(dataset)))
                elif _is_slice(dataset):
                    shared = (str(dataset.get(name)) for name in ("SeriesInstanceUID", "Rows", "Columns"))
                    turn = int(dataset.get("InstanceNumber") or 0)
                    series[os.path.dirname(path), patient, *shared].append(
                        slice_of(Frame(dataset), turn, index)
                    )
    for number, stack in enumerate((stack for own in series.values() for stack in sort_into_stacks(own)), 1):
        for rank, index in enumerate(stack):
            headers[index] = headers[index]._replace(series=number, rank=rank)
    for index, kinds in references.items():
        found = (sorted({path for uid in uids for path in images_of.get(uid, ())}) for uids in kinds)
        headers[index] = Header(marks=next(filter(None, found), []))
    return headers


def _references(mask: Dataset) -> list[set[str]]:
    """The instances that a SEG or RTSTRUCT was drawn on, and then their series."""
    series = list(mask.get("ReferencedSeriesSequence") or ())
    for space in mask.get("ReferencedFrameOfReferenceSequence") or ():
        for study in space.get("RTReferencedStudySequence") or ():
            series += study.get("RTReferencedSeriesSequence") or ()
    instances = (
        str(item.get("ReferencedSOPInstanceUID") or "")
        for one in series
        for item in one.get("ReferencedInstanceSequence") or one.get("ContourImageSequence") or ()
    )
    return [set(instances), {str(one.get("SeriesInstanceUID") or "") for one in series}]


def _identity(dataset: Dataset) -> str:
    """An id is unique only among those of its issuer. Empty where there is no id."""
    issuer, number = (str(dataset.get(name) or "").strip() for name in ("IssuerOfPatientID", "PatientID"))
    if not issuer and (qualifiers := dataset.get("IssuerOfPatientIDQualifiersSequence")):
        issuer = str(qualifiers[0].get("UniversalEntityID") or "")
    return number and f"{issuer}\n{number}"


def _is_image(dataset: Dataset) -> bool:
    if "Rows" in dataset:
        return dataset.get("Modality") != "RTDOSE"
    # An image that was cut short has no size either, and must be reported.
    kind = UID(dataset.file_meta.get("MediaStorageSOPClassUID") or "")
    return "Image" in kind.name or not (kind.keyword or (kind.is_private and "SeriesInstanceUID" in dataset))


def _is_slice(dataset: Dataset) -> bool:
    # Ultrasound stills share a series id too, but each has its own depth, gain and region.
    alone = frame_count(dataset) > 1 or dataset.get("Modality") == "US" or is_mosaic(dataset)
    placed = Frame(dataset).position is not None or dataset.get("Modality") in SLICED_MODALITIES
    return bool(dataset.get("SeriesInstanceUID")) and placed and not alone
