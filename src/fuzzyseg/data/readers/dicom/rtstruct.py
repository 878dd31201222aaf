"""Read radiotherapy structure sets (PS3.3 C.8.8.6), whose outlines are points in the patient."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from skimage.draw import polygon

from fuzzyseg.data.geometry import LPS_TO_RAS
from fuzzyseg.data.placing import TOLERANCE, Canvas, Segment
from fuzzyseg.data.readers.dicom.frames import privately
from fuzzyseg.errors import InputError
from fuzzyseg.stages.fields import Mask

_CLOSED = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")
_MOST_POINTS = 10_000_000


def read_segments(path: str, dataset: Dataset) -> list[Segment]:
    outlines = {
        item.ReferencedROINumber: [
            one for one in item.get("ContourSequence") or () if one.ContourGeometricType in _CLOSED
        ]
        for item in dataset.ROIContourSequence
    }
    if sum(one.get("NumberOfContourPoints") or 0 for own in outlines.values() for one in own) > _MOST_POINTS:
        raise InputError(f"{path}: its outlines are past the limit of {_MOST_POINTS:,} points")
    observations = dataset.get("RTROIObservationsSequence") or ()
    bodies = {
        item.ReferencedROINumber for item in observations if item.get("RTROIInterpretedType") == "EXTERNAL"
    }
    kinds = {
        one.ContourGeometricType
        for item in dataset.ROIContourSequence
        if item.ReferencedROINumber not in bodies
        for one in item.get("ContourSequence") or ()
    }
    if kinds - {"POINT"} and kinds.isdisjoint(_CLOSED):
        raise InputError(f"{path}: it has open lines, but no closed outline")
    return [
        Segment(
            int(roi.ROINumber),
            str(roi.get("ROIName") or ""),
            partial(_draw, outlines.get(roi.ROINumber, [])),
            "body" if roi.ROINumber in bodies else "lesion",
        )
        for roi in dataset.StructureSetROISequence
    ]


def _draw(outlines: list[Dataset], canvas: Canvas) -> Mask:
    """A voxel belongs if its centre does. An outline within another is a hole."""
    if not (grid := canvas.scan.grid) or not canvas.scan.located:
        raise InputError(
            f"{canvas.path}: its outlines lie in the patient, but its image states no place there"
        )
    mask, depths, gap = np.zeros(canvas.shape, bool), grid.origins @ grid.normal, grid.thickness or 1
    planes: dict[float, list[NDArray]] = {}
    for outline in outlines:
        with privately(canvas.path):
            points = np.array(outline.ContourData, float).reshape(-1, 3) * LPS_TO_RAS
        if np.ptp(own := points @ grid.normal) > gap / 2:
            raise InputError(
                f"{canvas.path}: its outlines cut across the slices of its image, which has {grid}"
            )
        planes.setdefault(
            next((d for d in planes if abs(d - own.mean()) < 0.05 * gap), own.mean()), []
        ).append(points)
    if not planes:
        return mask
    drawn = np.array(list(planes))
    away, reach = np.abs(depths[:, None] - drawn), TOLERANCE * gap
    if (
        grid.is_volume
        and ((drawn > depths.min()) & (drawn < depths.max()) & (away.min(axis=0) > reach)).any()
    ):
        if not canvas.resample:
            raise InputError(
                f"{canvas.path}: its outlines lie between the slices of its image, which has {grid}; "
                "if both are right, set the dataset's 'resample_masks'"
            )
        reach = max(np.diff(np.sort(drawn)).min() if len(drawn) > 1 else 0, gap) / 2
    for frame in np.flatnonzero(away.min(axis=1) <= reach):
        for points in planes[drawn[away[frame].argmin()]]:
            columns, rows = grid.in_plane(points - grid.origins[frame]).round(2).T
            mask[frame][polygon(rows, columns, canvas.shape[1:])] ^= True
    if not mask.any() and len(mask) > 1:
        raise InputError(f"{canvas.path}: all that it marks lies outside its image, which has {grid}")
    return mask
