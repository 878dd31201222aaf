"""Every algorithm, by stage and name. Validation, the reference, the CLI and the DAG all follow from this."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from fuzzyseg.stages import (
    art2,
    baselines,
    cyst,
    fcm,
    level_set,
    link,
    locate,
    measure,
    plain,
    preprocess,
    spline,
    stretch,
    tumour,
)
from fuzzyseg.stages.edges import auto, classical, gnf
from fuzzyseg.training import edge_network, kinds, locator, outliner
from fuzzyseg.training import gnf as gnf_training

#: In the order in which they run. The first algorithm of a stage is its default.
ALGORITHMS: dict[str, dict[str, Callable[..., Any]]] = {
    "preprocess": {"enhance": preprocess.enhance},
    "stretch": {
        "trapezoid": stretch.trapezoid,
        "triangle": stretch.triangle,
    },
    "smooth": {"spline": spline.smooth_image},
    "quantize": {
        "fcm": fcm.fcm,
        "art2": art2.art2,
        "pcm": fcm.pcm,
        "otsu": baselines.otsu,
        "multi-otsu": baselines.multi_otsu,
        "even-bands": plain.even_bands,
    },
    "locate": {"network": locate.locate},
    "label": {
        "upper-centre": cyst.upper_centre,
        "prominent": tumour.prominent_region,
        "located": locate.choose_by_map,
        "whole-cluster": plain.whole_cluster,
    },
    "refine": {
        "level-set": level_set.level_set,
        "spline": spline.smooth_outline,
        "chan-vese": baselines.chan_vese,
    },
    "edges": {
        "gnf": gnf.gnf,
        "auto": auto.gnf_auto,
        "sobel": classical.sobel,
        "zero-crossing": classical.zero_crossing,
        "canny": classical.canny,
        "ratio": classical.ratio,
    },
    "link": {"overlap": link.link},
    "measure": {"sizes": measure.measure},
}

#: The field that a stage writes when its function returns a bare array.
MAIN_FIELD = {
    "preprocess": "image",
    "stretch": "table",
    "smooth": "image",
    "quantize": "classes",
    "locate": "lesion_map",
    "label": "mask",
    "refine": "mask",
    "edges": "mask",
    "link": "mask",
    "measure": "labels",
}

#: Only a method that heeds colour flow gets these.
DOPPLER_FIELDS = ("flow", "colour_box")
#: What loading gives to every stage. The reference mask is not among them.
LOADED_FIELDS = (
    "image",
    "original",
    "histogram",
    "spacing",
    "slice_mm",
    "axes",
    "aspect",
    "views",
    *DOPPLER_FIELDS,
    "region",
    "modality",
    "weighting",
    "fingerprint",
    "seed",
    "marks",
    "cluster",
)
#: The fields in which a person helps a method.
ASSISTING_FIELDS = ("seed", "marks", "cluster")


class Trainer(NamedTuple):
    train: Callable[..., None]
    #: The algorithm that takes its models.
    serves: str
    suffix: str


TRAINERS = {
    "locator": Trainer(locator.train, "network", ".onnx"),
    "gnf": Trainer(gnf_training.train, "gnf", ".json"),
    "edge-network": Trainer(edge_network.train, "auto", ".onnx"),
    "kinds": Trainer(kinds.train, "", ".onnx"),
    "outliner": Trainer(outliner.train, "", ".onnx"),
}

PACKAGE = Path(__file__).parents[1]


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted((PACKAGE / "models").iterdir())}
