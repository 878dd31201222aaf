"""The views of an ultrasound picture, from its region calibration module (PS3.3 C.8.5.5)."""

from pydicom import Dataset

from fuzzyseg.stages.fields import Box, Spacing, View

_TWO_DIMENSIONAL = 1
_TISSUE_OR_FLOW = (1, 2)
_CENTIMETRES = 3


def views_of(dataset: Dataset) -> list[View]:
    """From left to right. If a region lies outside the image, which was resized, none is trusted."""
    views: list[View] = []
    for region in dataset.get("SequenceOfUltrasoundRegions") or []:
        if (
            region.get("RegionSpatialFormat") == _TWO_DIMENSIONAL
            and region.get("RegionDataType") in _TISSUE_OR_FLOW
        ):
            left, top, right, bottom = (
                region.get(f"RegionLocation{corner}") or 0 for corner in ("MinX0", "MinY0", "MaxX1", "MaxY1")
            )
            # The corners are inclusive, but some scanners write the image's width for its last column.
            if not (0 <= left < right <= dataset.Columns and 0 <= top < bottom <= dataset.Rows):
                return []
            box = left, top, min(right + 1, dataset.Columns), min(bottom + 1, dataset.Rows)
            views.append((box, _spacing(region)))
    # A colour box is a region too, and lies on its view.
    apart: list[View] = []
    for box, spacing in sorted(views, key=lambda view: -_shared(view[0], view[0])):
        if all(2 * _shared(box, other) < _shared(box, box) for other, _ in apart):
            apart.append((box, spacing))
    return sorted(apart, key=lambda view: view[0])


def _shared(one: Box, other: Box) -> int:
    """The pixels that lie in both."""
    width, height = (min(one[axis + 2], other[axis + 2]) - max(one[axis], other[axis]) for axis in (0, 1))
    return max(width, 0) * max(height, 0)


def _spacing(region: Dataset) -> Spacing | None:
    sizes = 10 * abs(region.get("PhysicalDeltaY") or 0), 10 * abs(region.get("PhysicalDeltaX") or 0)
    in_cm = region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES
    return sizes if in_cm and min(sizes) > 0 else None
