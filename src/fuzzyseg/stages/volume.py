from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from annotated_types import Interval

from fuzzyseg.stages.fields import Mask, Spacing
from fuzzyseg.stages.link import link


class LinkedSlices(NamedTuple):
    mask: list[Mask]
    solids: list[list[dict[str, Any]]]


def link_slices(
    mask: Sequence[Mask],
    spacing: Sequence[Spacing | None],
    slice_mm: Sequence[float],
    *,
    min_slices: Annotated[int, Interval(ge=1, le=100), "The fewest slices that a lesion must span."] = 2,
) -> LinkedSlices:
    """Join findings that overlap in neighbouring slices, and drop lesions that span too few."""
    linked = link(mask, spacing[0], slice_mm[0], min_slices=min_slices)
    return LinkedSlices(
        linked.masks,
        [[{**linked.lesions[n - 1], "point": [x, y]} for x, y, n in found] for found in linked.findings],
    )
