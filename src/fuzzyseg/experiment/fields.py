"""The fields that every method starts from."""

from typing import Any

from fuzzyseg.data.entry import Case, Entry
from fuzzyseg.stages.fields import Image
from fuzzyseg.stages.raster import count_greys

#: Fields that follow from the loaded image, and so are stored only where a stage has changed them.
DERIVED = ("image", "original", "histogram")


def loaded_fields(case: Case, entry: Entry) -> dict[str, Any]:
    """The histogram is left for the first step that reads it: most methods count their own, inside an area."""
    return read_fields(case, entry) | {"original": case.image}


def derived(name: str, image: Image) -> Any:
    return count_greys(image) if name == "histogram" else image


def read_fields(case: Case, entry: Entry) -> dict[str, Any]:
    """What the stages may know of a case."""
    return {
        "image": case.image,
        "shape": case.image.shape,
        "spacing": case.spacing,
        "slice_mm": case.slice_mm,
        "axes": case.axes,
        "aspect": case.aspect,
        "views": case.views,
        "flow": case.flow,
        "colour_box": case.colour_box,
        "region": case.region,
        "modality": case.modality,
        "weighting": case.weighting,
        "fingerprint": case.fingerprint,
        "seed": case.seed,
        "marks": case.marks,
        "cluster": entry.cluster,
    }
