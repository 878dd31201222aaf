"""Cross-validate the locators, print the model card's figures, and build the shipped models.

    python benchmarks/validate_locator.py DATASETS cyst --work build/locator

DATASETS holds the folders busi, breast, mmotu, cheng and brain-normal, each with a samples.csv. Models that
the work folder already holds are not trained again. The last one, trained on every patient, is written there
as cyst.onnx or brain.onnx, with the threshold that the out-of-fold confidences give.
"""

import argparse
import zlib
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from multiprocessing import get_context
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np
import pandas as pd
from scipy.special import expit, logit

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.evaluation import statistics
from fuzzyseg.stages.learned import fingerprint
from fuzzyseg.stages.locate import choose_by_map, locate
from fuzzyseg.training.example import Example
from fuzzyseg.training.locator import train

FOLDS = 5


class Study(NamedTuple):
    anatomy: Literal["ultrasound", "brain"]
    training: tuple[str, ...]
    #: Never trained on. Its lesion-free scans may set the threshold.
    other: str
    #: The shares of missed lesions and of false alarms to aim for. Malignant breast lesions do not count.
    allowed: tuple[float, float]
    credit: str


STUDIES = {
    "cyst": Study(
        "ultrasound",
        ("busi", "breast"),
        "mmotu",
        (0.044, 0.15),
        "BUSI (Al-Dhabyani et al. 2020) and BrEaST (Pawłowska et al. 2024, CC BY 4.0)",
    ),
    "brain": Study("brain", ("cheng",), "brain-normal", (0.03, 0.05), "Cheng et al. 2015 (CC BY 4.0)"),
}


def read(folder, names):
    rows = [
        {**entry.columns, "dataset": name, "case": case.name, "patient": entry.patient}
        | {"image": case.image, "reference": case.reference}
        for name in names
        for entry in list_entries(samples=folder / name / "samples.csv")
        for case in read_cases(entry)
    ]
    return with_folds(pd.DataFrame(rows))


def with_folds(cases):
    """Deal the patients of each dataset and type round the folds, in the order of a hash."""
    patients = cases.groupby(["dataset", "patient"], as_index=False)["type"].min()
    patients["hash"] = [zlib.crc32(patient.encode()) for patient in patients.patient]
    patients = patients.sort_values(["dataset", "type", "hash"], ignore_index=True)
    patients["fold"] = patients.index % FOLDS
    cases = cases.merge(patients[["dataset", "patient", "fold"]])
    return cases.assign(lesion=[reference.any() for reference in cases.reference])


def training_sets(cases, study):
    """The cases of each model to train, by its name."""
    usable = cases[cases.dataset.isin(study.training)].sort_values(["dataset", "case"])
    sets = {f"fold{fold}": usable[usable.fold != fold] for fold in range(FOLDS)} | {"all": usable}
    if len(study.training) > 1:
        sets |= {f"only-{name}": usable[usable.dataset == name] for name in study.training}
    return sets


def train_model(cases, study, out):
    if not out.exists():
        examples = [Example(case.image, case.reference, case.patient) for case in cases.itertuples()]
        train(examples, out, anatomy=study.anatomy)


def predict(cases, model_of, alter=lambda image: image, close_up=True):
    """Each case's lesion map, confidence and Dice, the last as if the lesion had been found."""
    rows = []
    for case in cases.itertuples():
        located = locate(alter(case.image), model=str(model_of(case)), close_up=close_up)
        mask = choose_by_map(located.lesion_map, True, case.image)
        overlap = 2 * np.sum(mask & case.reference) / max(mask.sum() + case.reference.sum(), 1)
        rows.append((located.lesion_map.astype(np.float16), located.confidence, overlap))
    return cases.join(pd.DataFrame(rows, cases.index, ["lesion_map", "confidence", "outline"]))


def fit_threshold(scored, study):
    """The confidence at which misses and false alarms are the same multiple of what is allowed."""
    lesions = scored.confidence[
        scored.lesion & scored.dataset.isin(study.training) & (scored.type != "malignant")
    ]
    healthy = scored.confidence[~scored.lesion]
    candidates = np.linspace(0.01, 0.99, 99)

    def share_below(confidences):
        # A soft step, or single cases would decide the threshold.
        return expit((logit(candidates)[:, None] - logit(confidences.to_numpy())) / 0.25).mean(axis=1)

    misses, alarms = share_below(lesions) / study.allowed[0], (1 - share_below(healthy)) / study.allowed[1]
    return round(float(candidates[np.maximum(misses, alarms).argmin()]), 2)


def summarise(title, scored, thresholds):
    """Print each group's figures. A lesion that is not found scores a Dice of 0."""
    scored = scored.assign(found=scored.confidence >= scored.fold.map(thresholds))
    scored = scored.assign(dice=scored.outline * scored.found)
    groups = {}
    pooled = [("pooled", scored)] if scored.dataset[scored.lesion].nunique() > 1 else []
    for name, part in [*scored.groupby("dataset"), *pooled]:
        groups |= {(name, kind): group for kind, group in part.groupby("type")}
        groups[name, "any lesion"] = part[part.lesion]
        if "cyst_like" in part:
            groups[name, "cyst-like"] = part[part.cyst_like == "yes"]
    table = {
        key: {"n": len(group), "found": group.found.sum(), "correct": (group.dice >= 0.5).sum()}
        | {
            "Dice": group.dice.mean(),
            "95% interval": interval(group),
            "Dice, threshold 0": group.outline.mean(),
        }
        for key, group in groups.items()
        if len(group)
    }
    ranked = (
        scored.confidence[scored.lesion].to_numpy()[:, None] > scored.confidence[~scored.lesion].to_numpy()
    )
    print(f"\n{title}; area under the ROC curve {ranked.mean():.3f}")
    print(pd.DataFrame.from_dict(table, orient="index").round(3).to_string(), flush=True)
    return table


def interval(group):
    """Of the mean Dice, as in the workflow's tables."""
    return "{:.2f} to {:.2f}".format(*statistics.mean(group.dice, group.dataset + group.patient)[1:])


def halved_jpeg(image):
    small = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.imdecode(cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 60))[1], cv2.IMREAD_GRAYSCALE)


def check_fingerprints(cases):
    copies = {
        "half size, JPEG quality 60": halved_jpeg,
        "224 by 224": lambda image: cv2.resize(image, (224, 224)),
        "gamma 0.7": lambda image: np.uint8(255 * (image / 255) ** 0.7),
        "transposed": cv2.transpose,
    }
    known = np.concatenate([fingerprint.fingerprint(image) for image in cases.image])
    distances = {
        name: [fingerprint.distance(copy(image), known[[row]]) for row, image in enumerate(cases.image)]
        for name, copy in copies.items()
    }
    distances["nearest other patient"] = [
        fingerprint.distance(case.image, known[cases.patient != case.patient]) for case in cases.itertuples()
    ]
    table = pd.DataFrame(distances)
    matched = (table <= fingerprint.TOLERANCE).sum().rename("matched")
    print(f"\nFingerprints of {len(cases)} images: the share of differing bits")
    print(table.agg(["min", "median", "max"]).T.join(matched).round(3))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("datasets", type=Path)
    parser.add_argument("model", choices=STUDIES)
    parser.add_argument("--work", type=Path, required=True, help="the folder for models and out-of-fold maps")
    parser.add_argument("--jobs", type=int, default=1, help="trainings at a time")
    arguments = parser.parse_args()
    study, work = STUDIES[arguments.model], arguments.work
    work.mkdir(parents=True, exist_ok=True)
    cases = read(arguments.datasets, (*study.training, study.other))
    sets = training_sets(cases, study)
    models = {name: work / f"{arguments.model}-{name}.onnx" for name in sets}
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn")) as pool:
        list(pool.map(train_model, sets.values(), repeat(study), models.values()))

    def fold_model(case):
        return models[f"fold{case.fold}"]

    scored = predict(cases, fold_model)
    thresholds = {fold: fit_threshold(scored[scored.fold != fold], study) for fold in range(FOLDS)}
    table = summarise(f"Out of fold, at thresholds {thresholds}", scored, thresholds)
    for fixed in (0.3, 0.5, 0.85):
        flagged = (scored.confidence >= fixed).groupby(scored.lesion).mean()
        print(f"At {fixed}: sensitivity {flagged[True]:.3f}, specificity {1 - flagged[False]:.3f}")
    for name, part in scored.assign(threshold=scored.fold.map(thresholds)).groupby("dataset"):
        columns = ("case", "fold", "lesion_map", "confidence", "threshold")
        np.savez_compressed(work / f"{name}.npz", **{column: part[column].tolist() for column in columns})
    summarise("The same, at half size as JPEG", predict(cases, fold_model, halved_jpeg), thresholds)
    summarise("The same, without the close-up", predict(cases, fold_model, close_up=False), thresholds)
    for name in study.training if len(study.training) > 1 else ():
        rest = predict(cases[cases.dataset != name], lambda _, name=name: models[f"only-{name}"])
        summarise(f"Trained on {name} alone", rest, thresholds)
    check_fingerprints(cases)

    from fuzzyseg.training.locator.export import amend_model

    fitted = cases[cases.dataset.isin(study.training) | ~cases.lesion]
    known = np.concatenate([fingerprint.fingerprint(image) for image in fitted.image])
    # No model was trained on the other set, so there the last model's own confidences can set its threshold.
    own = predict(cases[cases.dataset == study.other], lambda _: models["all"])
    facts = {
        "threshold": str(fit_threshold(pd.concat([scored.drop(own.index), own]), study)),
        "fingerprints": fingerprint.encode(known),
        "credit": study.credit,
        "validation": "; ".join(
            f"{dataset} {kind}: {row['found']} of {row['n']} flagged, mean Dice {row['Dice']:.2f}"
            for (dataset, kind), row in table.items()
            if dataset != "pooled"
        ),
        "use": "Research only; not a medical device.",
    }
    amend_model(models["all"], work / f"{arguments.model}.onnx", facts)
    print(f"\nWrote {arguments.model}.onnx with a threshold of {facts['threshold']}")


if __name__ == "__main__":
    main()
