"""Score daughters, the pedicle and the axes on wrist phantoms, and count how often they fire on real cysts.

It also compares the phantoms' greys with real images'. The methods' limits were set on seed 1: leave it out.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

import fuzzyseg
from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.data.masks import read_mask
from fuzzyseg.data.phantoms.cohorts import COUNTS, phantom
from fuzzyseg.evaluation.metrics import overlap
from fuzzyseg.stages.measure import measure

WELL_OUTLINED_DICE = 0.9


def dice(first, second):
    return overlap(first, second)["dice"]


def look(mask, image, spacing):
    measured = measure(mask, image, None, spacing, daughters=True, pedicle=True)
    return measured, {lesion["label"] for lesion in measured.lesions if lesion["kind"] == "daughter"}


def score_wrist(image, mask, reference, truth, spacing_known):
    """Yield each measure's name, hits and tries. A cyst that the mask missed still counts against recall."""
    mm = truth["spacing_mm"]
    (labels, lesions, pedicle), daughters = look(mask, image, (mm, mm) if spacing_known else None)
    rows, columns = (
        [int(value) for value in truth[f"daughters_{axis}"].split("|") if value] for axis in "yx"
    )
    hits = len(daughters & set(labels[rows, columns].tolist()))
    yield "Daughters: recall", hits, truth["daughters"]
    yield "Daughters: precision", hits, len(daughters)

    present = truth["pedicle"] == "yes"
    near = present and pedicle["seen"]
    near = (
        near and np.hypot(*np.subtract(pedicle["origin"], (truth["pedicle_x"], truth["pedicle_y"]))) * mm <= 1
    )
    yield "Pedicle: origin within 1 mm", near, present
    yield "Pedicle: reported where there is none", pedicle["seen"] and not present, not present

    outlined = dice(mask, reference) >= WELL_OUTLINED_DICE
    yield f"Well outlined (Dice at least {WELL_OUTLINED_DICE})", outlined, 1
    for axis in ("long", "short"):
        close = outlined and abs(lesions[0][f"{axis}_axis_px"] * mm / truth[f"{axis}_axis_mm"] - 1) <= 0.05
        yield f"Of those, {axis} axis within 5%", close, outlined


def wrist_scores(seed, count):
    for number in range(count):
        image, reference, truth = phantom("wrist", number, seed)
        found = fuzzyseg.segment(image, "cyst-fcm").mask
        yield "true mask", score_wrist(image, reference, reference, truth, True)
        yield "`cyst-fcm`", score_wrist(image, found, reference, truth, True)
        yield "`cyst-fcm`, no spacing", score_wrist(image, found, reference, truth, False)


def real_cases(datasets, where=None):
    for name in ("busi", "breast"):
        for entry in list_entries(samples=datasets / name / "samples.csv", where=where):
            if where or len(entry.masks) > 1:
                yield name, entry, next(read_cases(entry))


def real_cyst_scores(datasets):
    for name, _, case in real_cases(datasets, {"cyst_like": "yes"}):
        found = fuzzyseg.segment(case.image, "cyst-fcm").mask
        for source, mask in (("reference mask", case.reference), ("`cyst-fcm`", found)):
            measured, daughters = look(mask, case.image, case.spacing)
            scores = [
                ("Pedicle reported", measured.pedicle["seen"], 1),
                ("Daughter reported", bool(daughters), 1),
            ]
            yield f"{name}, {source}", scores


def several_lesion_scores(datasets):
    for name, entry, case in real_cases(datasets):
        masks = sorted((read_mask(path, case.image.shape) for path in entry.masks), key=np.sum, reverse=True)
        labels = measure(case.reference, case.image).labels
        alone = [dice(labels == np.median(labels[mask]), mask) > 0.99 for mask in masks]
        measured, daughters = look(masks[0], case.image, case.spacing)
        found = [
            any(dice(measured.labels == label, mask) >= 0.5 for label in daughters) for mask in masks[1:]
        ]
        scores = [
            ("Masks that get a row of their own from their union", sum(alone), len(alone)),
            ("Smaller lesions found as daughters of the largest", sum(found), len(found)),
            ("Daughters that are a marked lesion", sum(found), len(daughters)),
        ]
        yield name, scores


def print_greys(datasets):
    """Each figure is the median over the images with a lesion. Air is left out of the heads."""
    print("\n| Images | Mean | Deviation | 5% | 50% | 95% | Lesion's median |\n" + "|---" * 7 + "|")
    for name in ("wrist", "busi", "breast", "brain", "cheng"):
        if name in COUNTS:
            pairs = (phantom(name, number)[:2] for number in range(COUNTS[name]))
        else:
            where = None if name == "cheng" else {"cyst_like": "yes"}
            entries = list_entries(samples=datasets / name / "samples.csv", where=where)
            pairs = ((case.image, case.reference) for entry in entries for case in read_cases(entry))
        rows = []
        for image, mask in pairs:
            if mask.any():
                greys = image[image > 20] if name in ("brain", "cheng") else image
                rows.append(
                    [greys.mean(), greys.std(), *np.percentile(greys, [5, 50, 95]), np.median(image[mask])]
                )
        print(f"| {name} |", " | ".join(f"{value:.0f}" for value in np.median(rows, axis=0)), "|")


def print_table(results):
    hits, tries = Counter(), Counter()
    for column, scores in results:
        for row, hit, tried in scores:
            hits[row, column] += int(hit)
            tries[row, column] += int(tried)
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*tries, strict=True))
    print("\n| |", " | ".join(columns), "|\n|---" + "|---" * len(columns) + "|")
    for row in rows:
        counts = [(hits[row, column], tries[row, column]) for column in columns]
        cells = [f"{hit}/{tried}" + (f" ({hit / tried:.0%})" if tried else "") for hit, tried in counts]
        print(f"| {row} |", " | ".join(cells), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--datasets", type=Path, help="holds busi/, breast/ and cheng/, each with a samples.csv"
    )
    parser.add_argument("--seed", type=int, default=2028)
    parser.add_argument("--count", type=int, default=300)
    arguments = parser.parse_args()
    print_table(wrist_scores(arguments.seed, arguments.count))
    if arguments.datasets:
        print_table(real_cyst_scores(arguments.datasets))
        print_table(several_lesion_scores(arguments.datasets))
        print_greys(arguments.datasets)
