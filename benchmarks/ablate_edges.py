"""Show what each part of ``edges-gnf`` and ``edges-auto`` adds: python benchmarks/ablate_edges.py"""

import tempfile
from functools import partial
from pathlib import Path

import cv2
from edge_scenes import CONDITIONS
from tune_edges import (
    DETECTORS,
    MODELS,
    SCORING_SCENES,
    SCORING_SEED,
    mean_score,
    print_row,
    scenes,
    train_gnf,
)

from fuzzyseg.stages.edges.auto import edge_ridges
from fuzzyseg.stages.edges.gnf import gnf
from fuzzyseg.stages.edges.thinning import thin_edges


def blurred(image):
    return cv2.normalize(cv2.GaussianBlur(image, (0, 0), 2), None, 0, 255, cv2.NORM_MINMAX)


def ridges(image):
    return cv2.convertScaleAbs(edge_ridges(image, str(MODELS / "edges.onnx")), alpha=255)


def behind(prepare, model):
    """The paper's detector, trained again on prepared images."""
    train_gnf(model, prepare)
    return lambda image: gnf(prepare(image), model=str(model))


def auto_then_thinning(image):
    heights = ridges(image)
    return thin_edges(DETECTORS["auto"](image), heights * (heights > 50))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    scoring = [scenes(condition, SCORING_SEED, SCORING_SCENES) for condition in CONDITIONS]
    with tempfile.TemporaryDirectory() as folder:
        variants = {
            "gnf without thinning": partial(DETECTORS["gnf"], thin=False),
            "gnf": DETECTORS["gnf"],
            "blur, then gnf": behind(blurred, Path(folder) / "blur.json"),
            "network, then gnf": behind(ridges, Path(folder) / "network.json"),
            "auto without hysteresis": partial(DETECTORS["auto"], threshold=0.3, hysteresis=1),
            "auto": DETECTORS["auto"],
            "auto, then thinning": auto_then_thinning,
        }
        print_row("f", *CONDITIONS)
        for name, detector in variants.items():
            print_row(name, *(mean_score(detector, cases) for cases in scoring))
