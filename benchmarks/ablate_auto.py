"""What the papers' stages add behind the learned locator, on patients that its models never saw.

    python benchmarks/ablate_auto.py DATASETS cyst --work build/locator

The work folder holds the fold models that validate_locator.py trained.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from validate_locator import FOLDS, STUDIES, fit_threshold, predict, read

from fuzzyseg.evaluation import statistics
from fuzzyseg.evaluation.metrics import overlap
from fuzzyseg.stages.fcm import fcm
from fuzzyseg.stages.level_set import level_set
from fuzzyseg.stages.locate import choose_by_map, locate
from fuzzyseg.stages.raster import count_greys, depth_inside, dilate, paint, trace
from fuzzyseg.stages.spline import smooth_outline


def variants(image, lesion_map, mask):
    """FCM clusters the lesion's neighbourhood; a cluster belongs to the lesion as far as it lies in the mask."""
    near = dilate(mask, max(image.shape) // 40)
    around, inside = count_greys(image, near), count_greys(image, mask)
    memberships = fcm(around, clusters=4).memberships
    shares = memberships @ inside / np.maximum(memberships @ around, 1)
    membership = shares @ memberships
    snapped = [paint([part], mask.shape) for part in trace((membership > 0.5)[image] & near)]
    return {
        "the learned map alone": mask,
        "the FCM region that overlaps it most": max(
            snapped, key=lambda part: (part & mask).sum(), default=mask
        ),
        "spline": smooth_outline(mask),
        "level set, driven by the map": level_set(image, mask, None, lesion_map),
        "level set, driven by FCM": level_set(image, mask, membership),
        "level set, driven by both": level_set(image, mask, membership, lesion_map),
        "the same, 20 steps": level_set(image, mask, membership, lesion_map, iterations=20),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path)
    parser.add_argument("model", choices=STUDIES)
    parser.add_argument("--work", type=Path, required=True)
    arguments = parser.parse_args()
    study = STUDIES[arguments.model]
    cases = read(arguments.datasets, (*study.training, study.other))

    def model_of(case):
        return arguments.work / f"{arguments.model}-fold{case.fold}.onnx"

    cases = predict(cases, model_of)
    thresholds = {fold: fit_threshold(cases[cases.fold != fold], study) for fold in range(FOLDS)}
    cases = cases[cases.lesion & (cases.type != "malignant")]
    rows = []
    for case in cases.itertuples():
        lesion_map = case.lesion_map.astype(np.float32)
        mask = choose_by_map(lesion_map, case.confidence >= thresholds[case.fold], case.image)
        found = variants(case.image, lesion_map, mask)
        seed = np.unravel_index(depth_inside(case.reference).argmax(), case.image.shape)[::-1]
        pointed = locate(case.image, seed, model=str(model_of(case))).lesion_map
        found["the map, assisted by a seed"] = choose_by_map(pointed, True, case.image, seed)
        rows.append({name: overlap(one, case.reference)["dice"] for name, one in found.items()})
    scores, patients = pd.DataFrame(rows), cases.dataset + cases.patient
    for name, dice in scores.items():
        gain = statistics.difference(dice, scores.iloc[:, 0], patients, yes_or_no=False).estimate()
        print(f"| {name} | {dice.mean():.3f} | {gain.value:+.4f} ({gain.low:+.4f} to {gain.high:+.4f}) |")
