"""Tune every edge detector alike, and score it on other scenes.

python benchmarks/tune_edges.py tune           # settings for each condition, and one for them all
python benchmarks/tune_edges.py train-gnf      # choose the training settings, and write gnf.json
python benchmarks/tune_edges.py score          # the defaults
python benchmarks/tune_edges.py real a.csv ... # boundary recall at equal density on sample sheets
"""

import argparse
import itertools
from functools import partial
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
from edge_scenes import CONDITIONS, scene
from scipy import optimize

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.evaluation.edge_metrics import edge_scores
from fuzzyseg.stages.area import scanned_area
from fuzzyseg.stages.edges import classical
from fuzzyseg.stages.edges.auto import gnf_auto
from fuzzyseg.stages.edges.common import outline
from fuzzyseg.stages.edges.gnf import gnf
from fuzzyseg.training import gnf as gnf_training
from fuzzyseg.training.example import Example

TUNING_SEED, TUNING_SCENES = 1000, 12
SCORING_SEED, SCORING_SCENES = 2000, 60
MODELS = files("fuzzyseg") / "models"

DETECTORS = {
    "sobel": classical.sobel,
    "zero-crossing": classical.zero_crossing,
    "canny": classical.canny,
    "ratio": classical.ratio,
    "gnf": partial(gnf, model=str(MODELS / "gnf.json")),
    "auto": lambda *fields, **settings: gnf_auto(*fields, model=str(MODELS / "edges.onnx"), **settings).mask,
}
SMOOTHED = {"sigma": (1, 2, 3.5, 5.5), "threshold": (12, 20, 32, 50)}
#: The search starts from the best point of each grid.
GRIDS = {
    "sobel": SMOOTHED,
    "zero-crossing": SMOOTHED,
    "canny": SMOOTHED | {"hysteresis": (0.6,)},
    "ratio": {
        "radius": (2, 5, 8, 12),
        "threshold": (0.05, 0.09, 0.15, 0.25),
        "sigma": (1.5, 3.5),
        "offset": (20, 120),
        "hysteresis": (0.6,),
    },
    "gnf": {"threshold": (0.25, 0.5, 1, 2)},
    "auto": {"threshold": (0.35,), "hysteresis": (0.5,)},
}
LIMITS = {"hysteresis": 1, "offset": 255, "radius": 50}


def scenes(condition, seed, count):
    return [scene(condition, seed, index) for index in range(count)]


def mean_score(detector, cases, measure="f"):
    return np.mean([edge_scores(detector(image), truth)[measure] for image, truth in cases])


def tune(name, cases):
    """The settings with the best mean F: a grid, then Nelder and Mead's search over their logarithms."""
    grid = GRIDS[name]

    def settings(logs):
        values = {key: min(x, LIMITS.get(key, x)) for key, x in zip(grid, np.exp(logs), strict=True)}
        return {key: max(round(x), 1) if key == "radius" else float(f"{x:.2g}") for key, x in values.items()}

    def error(logs):
        return 1 - mean_score(partial(DETECTORS[name], **settings(logs)), cases)

    start = min(np.log(list(itertools.product(*grid.values()))), key=error)
    options = {"initial_simplex": start + 0.3 * np.eye(len(grid) + 1, len(grid)), "maxfev": 18 * len(grid)}
    return settings(optimize.minimize(error, start, method="Nelder-Mead", options=options).x)


def print_row(*cells):
    print("|", " | ".join(f"{c:.4f}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def tuning_mixture():
    return [case for condition in CONDITIONS for case in scenes(condition, TUNING_SEED, 4)]


def train_gnf(out, prepare=lambda image: image):
    """Train on clean and speckled scenes, and keep the model whose two open settings score best."""
    images = [image for condition in CONDITIONS[:2] for image, _ in scenes(condition, TUNING_SEED, 16)]
    examples = [Example(prepare(image), None, "") for image in images]
    cases = [(prepare(image), truth) for image, truth in tuning_mixture()]

    def fit(shares):
        gnf_training.train(examples, out, edge_share=shares[0], pattern_share=shares[1])
        return mean_score(partial(gnf, model=str(out)), cases)

    best = max(itertools.product((0.01, 0.02, 0.04, 0.08), (0.2, 0.3, 0.45, 0.6)), key=fit)
    print_row("edge_share, pattern_share", best, fit(best))


def tune_all(names):
    tuning = {condition: scenes(condition, TUNING_SEED, TUNING_SCENES) for condition in CONDITIONS}
    for name in names:
        print_row("all", name, tune(name, tuning_mixture()))
    for condition, cases in tuning.items():
        scoring = scenes(condition, SCORING_SEED, SCORING_SCENES)
        for name in names:
            settings = tune(name, cases)
            print_row(condition, name, settings, mean_score(partial(DETECTORS[name], **settings), scoring))


def score_defaults(names):
    scoring = [scenes(condition, SCORING_SEED, SCORING_SCENES) for condition in CONDITIONS]
    for measure in "f", "fom":
        print_row(measure, *CONDITIONS)
        for name in names:
            print_row(name, *(mean_score(DETECTORS[name], cases, measure) for cases in scoring))


def score_real(names, sheets, density):
    # The scenes ask for more blur than real scans need, so Canny is also run with less.
    detectors = {name: DETECTORS[name] for name in names}
    detectors |= {f"canny, sigma {s}": partial(classical.canny, sigma=s, hysteresis=0.6) for s in (2, 3, 4)}
    for sheet in sheets:
        cases = (case for entry in list_entries(samples=sheet) for case in read_cases(entry))
        results = []
        for case in cases:
            if case.reference is not None and case.reference.any():
                area, truth = scanned_area(case.image, case.region), outline(case.reference)
                found = [detect(case.image, area, density=density) for detect in detectors.values()]
                results.append([(edge_scores(e, truth)["recall"], e.sum() / area.sum()) for e in found])
        for name, (recall, reached) in zip(detectors, np.mean(results, axis=0), strict=True):
            print_row(sheet.parent.name, len(results), name, recall, f"density {reached:.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=["tune", "train-gnf", "score", "real"])
    parser.add_argument("sheets", nargs="*", type=Path)
    parser.add_argument("--detectors", nargs="+", choices=DETECTORS, default=list(DETECTORS))
    parser.add_argument("--density", type=float, default=0.03)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    if arguments.job == "tune":
        tune_all(arguments.detectors)
    elif arguments.job == "train-gnf":
        train_gnf(MODELS / "gnf.json")
    elif arguments.job == "score":
        score_defaults(arguments.detectors)
    else:
        score_real(arguments.detectors, arguments.sheets, arguments.density)
