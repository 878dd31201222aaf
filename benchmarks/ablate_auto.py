"""What the papers' stages add behind the learned locator, on patients that its models never saw.

    python benchmarks/ablate_auto.py data build/trained/models

The models are those of config/models.yaml. Every lesion counts as found, so only the outlines are compared.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from held_out import pictures, run

from fuzzyseg.evaluation import statistics
from fuzzyseg.evaluation.metrics import overlap
from fuzzyseg.stages.fcm import fcm
from fuzzyseg.stages.level_set import level_set
from fuzzyseg.stages.raster import count_greys, dilate, paint, trace
from fuzzyseg.stages.spline import smooth_outline

STUDIES = {"cyst-auto": ("cyst-part.onnx", "busi", "breast", "mmotu"), "brain-auto": ("brain.onnx", "cheng")}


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
    data, models = map(Path, sys.argv[1:])
    for preset, (model, *names) in STUDIES.items():
        cases, rows = pictures(data, *names), []
        cases = cases[cases.lesion & (cases.type != "malignant")]
        for case in cases.case:
            (fields,) = run(preset, [case], model=str(models / model), threshold=0)
            found = variants(case.image, fields["lesion_map"], fields["mask"])
            rows.append({name: overlap(one, case.reference)["dice"] for name, one in found.items()})
        scores = pd.DataFrame(rows)
        print(f"\n| {preset}, {len(cases)} images | Dice | Gain |\n|---|---|---|")
        for name, dice in scores.items():
            gain = statistics.difference(dice, scores.iloc[:, 0], cases.patient, yes_or_no=False).estimate()
            print(f"| {name} | {dice.mean():.3f} | {gain.value:+.4f} ({gain.low:+.4f} to {gain.high:+.4f}) |")
