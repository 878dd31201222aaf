"""Fit the locators' thresholds, print the model card's figures, and finish the models that are shipped.

    fuzzyseg run config/models.yaml --out build/trained
    python benchmarks/validate_locator.py data build/trained/models --out build/shipped

DATA holds the sets of data/README.md. The first half of the kept-back patients sets the thresholds, and so a
shipped model gets their fingerprints. Only the second half is scored. A half has too few normal breast scans to
settle a threshold, so the ultrasound model, which is trained on them all, ships with that of both halves.
"""

import argparse
import shutil
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd
from held_out import CHENG_FIELD_MM, entries, heads, in_thick_slices, lesions_in, pictures, run, with_tumour
from matplotlib.cbook import get_sample_data
from matplotlib.image import imread
from scipy.special import expit, logit
from skimage import data as samples

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.grey import to_image
from fuzzyseg.data.patients import half_of
from fuzzyseg.evaluation import statistics
from fuzzyseg.evaluation.metrics import overlap
from fuzzyseg.stages.learned import fingerprint
from fuzzyseg.stages.learned.kinds import kind_of_scan, objection
from fuzzyseg.stages.learned.locator import open_locator
from fuzzyseg.stages.raster import depth_inside
from fuzzyseg.training.kinds.pictures import imitated
from fuzzyseg.training.locator import USUAL_THRESHOLD_3D
from fuzzyseg.training.locator.export import amend_model
from fuzzyseg.training.locator.heads import Heads

ULTRASOUND, BRAIN = ("busi", "breast", "muscle", "mmotu"), ("cheng", "cheng-more", "brain-normal")
HEADS = ("heads", "heads-clinical")
#: The shares of missed lesions and of false alarms that weigh the same.
ALLOWED = {"cyst": (0.044, 0.15), "brain": (0.03, 0.05), "exam": (0.1, 0.03)}
#: The normal pituitary gland of the kept-back clinical heads reaches 0.5, so those heads are no test of this one.
SHIPPED_3D = 0.6
ECHOES = "BUSI (Al-Dhabyani et al. 2020), BrEaST (Pawłowska et al. 2024, CC BY 4.0) and Cronin et al. 2020"
CREDITS = {
    "cyst": f"{ECHOES}; DINOv2 (Oquab et al. 2023, Apache 2.0)",
    "outliner": f"{ECHOES}; SAM 2.1 (Ravi et al. 2024, Apache 2.0)",
    "brain": "Cheng et al. 2015 (CC BY 4.0), IXI (CC BY-SA 3.0) and Lesjak et al. 2016 (CC BY)",
}
USE = "Research only; not a medical device."


def fit_threshold(scored, allowed):
    """The confidence at which misses and false alarms are the same multiple of what is allowed."""
    candidates = np.linspace(0.01, 0.99, 99)

    def share_below(confidences):
        # A soft step, or single cases would decide the threshold.
        return expit(
            (logit(candidates)[:, None] - logit(confidences.clip(1e-3, 0.999).to_numpy())) / 0.25
        ).mean(axis=1)

    misses = share_below(scored.confidence[scored.lesion]) / allowed[0]
    alarms = (1 - share_below(scored.confidence[~scored.lesion])) / allowed[1]
    return round(float(candidates[np.maximum(misses, alarms).argmin()]), 2)


def first_half(cases):
    return cases[cases.half == "first"]


def predict(cases, preset, model, alter=lambda case: case, **locate):
    """Each picture's confidence, and its Dice as if the lesion had been found."""
    rows = []
    for case in map(alter, cases.case):
        (fields,) = run(preset, [case], model=str(model), threshold=0, **locate)
        rows.append((fields["confidence"], overlap(fields["mask"], case.reference)["dice"]))
    return cases.join(pd.DataFrame(rows, cases.index, ["confidence", "outline"]))


def clicked(case):
    return replace(case, seed=np.unravel_index(depth_inside(case.reference).argmax(), case.image.shape)[::-1])


def clicked_carelessly(case):
    depth = depth_inside(case.reference)
    points = np.argwhere(depth >= depth.max() / 2)
    return replace(case, seed=tuple(np.random.default_rng(len(points)).choice(points)[::-1]))


def at_2_mm(case):
    size = (round(CHENG_FIELD_MM / 2),) * 2
    image, mask = (
        cv2.resize(layer, size, interpolation=cv2.INTER_AREA) for layer in (case.image, case.reference * 1.0)
    )
    return replace(case, image=image, reference=mask > 0.5)


def report(title, groups):
    """Print a table of groups of scored cases, and give it as a sentence."""
    print(
        f"\n| {title} | Cases | Flagged | Correct | Dice | Dice at threshold 0 |\n|---|---|---|---|---|---|"
    )
    for name, group in groups.items():
        cells = [name, len(group), f"{group.found.sum()} ({group.found.mean():.0%})", "", "", ""]
        if group.lesion.all():
            dice = group.dice if "dice" in group else group.outline * group.found
            mean = "{:.2f} ({:.2f} to {:.2f})".format(*statistics.mean(dice, group.patient)).replace(
                " (nan to nan)", ""
            )
            cells[3:] = (
                f"{(dice >= 0.5).sum()} ({(dice >= 0.5).mean():.0%})",
                mean,
                f"{group.outline.mean():.2f}" if "outline" in group else "",
            )
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    return "; ".join(f"{name}: {group.found.sum()} of {len(group)} flagged" for name, group in groups.items())


def judged(scored, threshold):
    return scored[scored.half == "second"].assign(found=lambda rows: rows.confidence >= threshold)


def ultrasound(data, models):
    cases, model = pictures(data, *ULTRASOUND), models / "cyst-part.onnx"
    scored = predict(cases, "cyst-auto", model)
    fitting = scored[scored.dataset.isin(["busi", "breast"]) & (scored.type != "malignant")]
    threshold = fit_threshold(first_half(fitting), ALLOWED["cyst"])
    print({"the first half's threshold": threshold})
    scored, cases = judged(scored, threshold), cases[cases.half == "second"]
    breast = scored.dataset.isin(["busi", "breast"])
    cysts, benign = scored.cyst_like == "yes", scored.type == "benign"
    unseen = (scored.dataset == "breast") & scored.lesion
    groups = {"Cyst-like": cysts, "… MMOTU": cysts & ~breast, "Benign": benign, "… BrEaST": benign & unseen}
    groups |= {"Malignant": scored.type == "malignant", "All of BrEaST's lesions": unseen}
    groups |= {"Normal breast": breast & ~scored.lesion, "Healthy muscle": scored.dataset == "muscle"}
    groups = {name: scored[rows] for name, rows in groups.items()}
    whole = predict(cases[cases.dataset == "mmotu"], "cyst-auto", models / "cyst.onnx")
    # A finding in the wrong place is no loss.
    threshold = fit_threshold(fitting[~fitting.lesion | (fitting.outline >= 0.5)], ALLOWED["cyst"])
    passed = fitting.assign(found=fitting.confidence >= threshold)
    groups["Both halves, at the shipped threshold: benign breast"] = passed[passed.lesion]
    groups["… normal breast"] = passed[~passed.lesion]
    whole = whole.assign(found=whole.confidence >= threshold)
    groups |= {"The shipped model: MMOTU": whole, "… cyst-like": whole[whole.cyst_like == "yes"]}
    return {"threshold": threshold, "validation": report("Ultrasound", groups), "made_for": "ultrasound"}, []


def exams(data, model):
    """Each kept-back head as it is, with a tumour, stripped with a glioma, and the first two in 6 mm slices.

    The tumours' patients take turns. A head that is scored gets two tumours of each kind.
    """
    slices, rng, rows = pictures(data, "cheng"), np.random.default_rng(0), []
    slices = slices[[case.reference.mean() > 0.005 for case in slices.case]]
    donors = {
        (half, kind): cycle([own.case for _, own in part.groupby("patient")])
        for half, all_kinds in slices.groupby("half")
        for kind, part in (("tumour", all_kinds), ("stripped", all_kinds[all_kinds.type == "glioma"]))
    }
    for name in HEADS:
        for entry, head in heads(data, name):
            half, versions = half_of(entry.lot), [("healthy", head.greys, head.brain & False, head.voxel_mm)]
            for kind in ("tumour", "stripped") * (2 if half == "second" else 1):
                greys, truth = with_tumour(
                    head, next(donors[half, kind]).sample(random_state=rng).item(), rng
                )
                versions.append((kind, greys * (head.brain | (kind == "tumour")), truth, head.voxel_mm))
            count = round(6 / head.voxel_mm[0])
            versions += [
                (
                    f"{kind}, thick",
                    in_thick_slices(greys, count).astype(np.uint8),
                    in_thick_slices(truth, count) > 0.5,
                    voxel_mm * (count, 1, 1),
                )
                for kind, greys, truth, voxel_mm in versions
                if kind != "stripped"
            ]
            for kind, greys, truth, voxel_mm in versions:
                labels, confidences = lesions_in(greys, voxel_mm.tolist(), str(model))
                rows.append(
                    {"dataset": name, "patient": entry.patient, "half": half, "kind": kind}
                    | {"lesion": not kind.startswith("healthy"), "confidence": confidences.max(initial=0)}
                    | {"result": (labels, confidences, truth)}
                )
    return pd.DataFrame(rows)


def dice_from(result, threshold):
    labels, confidences, truth = result
    return overlap(np.r_[False, confidences >= threshold][labels], truth)["dice"]


def brain(data, models):
    cases, model = pictures(data, *BRAIN), models / "brain.onnx"
    scored = predict(cases, "brain-auto", model)
    facts = {"made_for": "t1"}
    facts["threshold"] = threshold = fit_threshold(first_half(scored), ALLOWED["brain"])
    scored, tumours = judged(scored, threshold), cases[cases.lesion & (cases.half == "second")]
    groups = {"Tumours": scored[scored.lesion]} | {
        f"… {kind}": part for kind, part in scored[scored.lesion].groupby("type")
    }
    groups["Tumour-free, other sites"] = scored[~scored.lesion]
    groups["Tumours reduced to 2 mm"] = judged(predict(tumours, "brain-auto", model, at_2_mm), threshold)
    facts["validation"] = report("Brain slices", groups)

    volumes = exams(data, model)
    # Healthy heads of the training site are easier than others, so the threshold has a floor.
    threshold = max(fit_threshold(first_half(volumes), ALLOWED["exam"]), USUAL_THRESHOLD_3D)
    facts["threshold_3d"] = max(threshold, SHIPPED_3D)
    for least in dict.fromkeys((threshold, facts["threshold_3d"])):
        own = judged(volumes, least)
        own["dice"] = [dice_from(result, least) for result in own.result]
        groups = dict(list(own.groupby("kind")))
        groups["healthy and enhanced, of these"] = own[~own.lesion & (own.dataset == "heads-clinical")]
        facts["validation"] += f"; at {least}: " + report(f"Heads at {least}; synthetic tumours", groups)
    fitted_on = (
        entry
        for name in HEADS
        for entry in entries(data, name)
        if half_of(entry.lot) == "first" or name == "heads-clinical"
    )
    cuts = (case.image for entry in fitted_on for case in read_cases(entry))
    return facts, [*(case.image for case in first_half(cases).case), *filter(fingerprint.is_telling, cuts)]


def one_click(data, models):
    cases = pictures(data, *ULTRASOUND, *BRAIN)
    cases = cases[cases.lesion & (cases.half == "second")]
    with TemporaryDirectory() as folder:
        # Only a locator that says so is helped by the outliner.
        amend_model(models / "cyst-part.onnx", cyst := Path(folder, "cyst.onnx"), {"made_for": "ultrasound"})
        helped = ("cyst-auto", cyst, str(models / "outliner-part.onnx"))
        breast, tumours = cases[cases.dataset == "breast"], cases[cases.dataset.isin(BRAIN)]
        rows = {
            "BrEaST's lesions": (breast, *helped),
            "… without the outliner": (breast, "cyst-auto", cyst, None),
            "Benign": (cases[cases.type == "benign"], *helped),
            "Brain tumours": (tumours, "brain-auto", models / "brain.onnx", None),
        }
        for click in (clicked, clicked_carelessly):
            groups = {
                name: predict(own, preset, model, click, outliner=outliner).assign(found=True)
                for name, (own, preset, model, outliner) in rows.items()
            }
            report(f"Assisted: {click.__name__}", groups)


def kinds(data, models):
    model, rng = str(models / "kinds.onnx"), np.random.default_rng(0)
    echoes = pictures(data, *ULTRASOUND)
    # This model has seen four fifths of BrEaST.
    echoes = echoes[(echoes.dataset != "breast") | (echoes.fifth == 5)]
    scans = {
        "Ultrasound": ("ultrasound", [[case.image] for case in echoes.case]),
        "T1 slices": ("t1", [[case.image] for case in pictures(data, *BRAIN).case]),
        "T1 heads": (
            "t1",
            [[case.image for case in read_cases(entry)] for name in HEADS for entry in entries(data, name)],
        ),
    }
    scans |= {
        "Ultrasound, to brain-auto": ("t1", scans["Ultrasound"][1]),
        "T1 slices, to cyst-auto": ("ultrasound", scans["T1 slices"][1]),
    }
    # Neither the model nor its rule was fitted on these.
    portrait = imread(get_sample_data("grace_hopper.jpg", asfileobj=False))
    others = ("chelsea", "coffee", "rocket", "grass", "cell", "colorwheel")
    photographs = [to_image(photo) for photo in (portrait, *(getattr(samples, name)() for name in others))]
    for expected in ("ultrasound", "t1"):
        scans[f"Photographs, for {expected}"] = expected, [[photograph] for photograph in photographs]
    cutter = Heads([head for _, head in heads(data, "heads")], rng, 320)
    for kind in ("t2", "flair", "ct"):
        scans[f"{kind.upper()}, synthetic"] = (
            "t1",
            [[imitated(rng, cutter.cut(True), kind).image] for _ in range(100)],
        )
    print("\n| By pixels alone | Cases | Turned away |\n|---|---|---|")
    for name, (expected, own) in scans.items():
        print(
            f"| {name} | {len(own)} | {sum(bool(objection(expected, kind_of_scan(model, one))) for one in own)} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path, help="the folder of the trained models")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the finished ones")
    parser.add_argument("--only", choices=["cyst", "brain", "outliner", "kinds"])
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name, study in (("cyst", ultrasound), ("brain", brain)):
        if arguments.only in (None, name):
            facts, fitted_on = study(arguments.data, arguments.models)
            trained = arguments.models / f"{name}.onnx"
            known = np.concatenate(
                [open_locator(trained).fingerprints, *map(fingerprint.fingerprint, fitted_on)]
            )
            print({fact: value for fact, value in facts.items() if fact.startswith("threshold")})
            facts |= {"fingerprints": fingerprint.encode(known), "credit": CREDITS[name], "use": USE}
            amend_model(
                trained, arguments.out / trained.name, {fact: str(value) for fact, value in facts.items()}
            )
    if arguments.only in (None, "outliner"):
        one_click(arguments.data, arguments.models)
        facts = {"credit": CREDITS["outliner"], "use": USE}
        amend_model(arguments.models / "outliner.onnx", arguments.out / "outliner.onnx", facts)
    if arguments.only in (None, "kinds"):
        kinds(arguments.data, arguments.models)
        shutil.copy(arguments.models / "kinds.onnx", arguments.out)
