"""Every algorithm, by stage and name. Validation, the reference, the CLI and the DAG all follow from this."""

from pathlib import Path
from typing import NamedTuple

#: In the order in which they run. The first algorithm of a stage is its default.
ALGORITHMS: dict[str, dict[str, str]] = {
    "preprocess": {"enhance": "fuzzyseg.stages.preprocess:enhance"},
    "stretch": {
        "trapezoid": "fuzzyseg.stages.stretch:trapezoid",
        "triangle": "fuzzyseg.stages.stretch:triangle",
    },
    "quantize": {
        "fcm": "fuzzyseg.stages.fcm:fcm",
        "art2": "fuzzyseg.stages.art2:art2",
        "pcm": "fuzzyseg.stages.fcm:pcm",
        "otsu": "fuzzyseg.stages.baselines:otsu",
        "multi-otsu": "fuzzyseg.stages.baselines:multi_otsu",
        "even-bands": "fuzzyseg.stages.plain:even_bands",
    },
    "locate": {"network": "fuzzyseg.stages.locate:locate"},
    "label": {
        "upper-centre": "fuzzyseg.stages.cyst:upper_centre",
        "prominent": "fuzzyseg.stages.tumour:prominent_region",
        "located": "fuzzyseg.stages.locate:choose_by_map",
        "whole-cluster": "fuzzyseg.stages.plain:whole_cluster",
    },
    "refine": {
        "level-set": "fuzzyseg.stages.level_set:level_set",
        "spline": "fuzzyseg.stages.spline:smooth_outline",
        "chan-vese": "fuzzyseg.stages.baselines:chan_vese",
    },
    "edges": {
        "gnf": "fuzzyseg.stages.edges.gnf:gnf",
        "auto": "fuzzyseg.stages.edges.auto:gnf_auto",
        "sobel": "fuzzyseg.stages.edges.classical:sobel",
        "zero-crossing": "fuzzyseg.stages.edges.classical:zero_crossing",
        "canny": "fuzzyseg.stages.edges.classical:canny",
        "ratio": "fuzzyseg.stages.edges.classical:ratio",
    },
    "link": {"overlap": "fuzzyseg.stages.link:link"},
    "measure": {"sizes": "fuzzyseg.stages.measure:measure"},
}

#: The field that a stage writes when its function returns a bare array.
MAIN_FIELD = {
    "preprocess": "image",
    "stretch": "table",
    "quantize": "classes",
    "locate": "lesion_map",
    "label": "mask",
    "refine": "mask",
    "edges": "mask",
    "link": "mask",
    "measure": "labels",
}

#: What loading gives to every stage. The reference mask is not among them.
LOADED_FIELDS = (
    "image",
    "original",
    "histogram",
    "spacing",
    "slice_mm",
    "region",
    "modality",
    "fingerprint",
    "seed",
    "cluster",
)
#: The fields in which a person helps a method.
ASSISTING_FIELDS = ("seed", "cluster")


class Trainer(NamedTuple):
    target: str
    #: The algorithm that takes its models.
    serves: str
    suffix: str


TRAINERS = {
    "locator": Trainer("fuzzyseg.training.locator:train", "network", ".onnx"),
    "gnf": Trainer("fuzzyseg.training.gnf:train", "gnf", ".json"),
    "edge-network": Trainer("fuzzyseg.training.edge_network:train", "auto", ".onnx"),
}

PACKAGE = Path(__file__).parents[1]


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted((PACKAGE / "models").iterdir())}
