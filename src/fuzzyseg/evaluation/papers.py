"""The papers' own tables, with their published figures beside ours."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from fuzzyseg.data.places import without_places
from fuzzyseg.evaluation import statistics
from fuzzyseg.evaluation.cases import POOLED, scored
from fuzzyseg.evaluation.summary import Row, caveats, groups, outcomes, rates
from fuzzyseg.experiment.config.methods import Method
from fuzzyseg.experiment.config.sections import Design

PUBLISHED = "published, private data"
#: Kim et al. 2021, Table 3: correct and incorrect.
KIM_COUNTS = {"FCM": (86, 4), "ART2": (80, 10)}
#: Kim et al. 2021, Table 2.
KIM_PARAMETERS: dict[str, Row] = {
    "FCM": {"clusters": 10, "weight": 2},
    "ART2": {"clusters": 16, "vigilance": 0.1},
}
#: Vianney-Kinani et al. 2014, Table 1.
VIANNEY_KINANI_COUNTS = {"tp": 32, "fn": 1, "fp": 2, "tn": 40}


_TASKS = {
    **dict.fromkeys(("wrist", "breast", "US", "cyst", "upper-centre"), "cyst"),
    **dict.fromkeys(("brain", "cheng", "MR", "prominent"), "brain"),
}


def tasks_of(cases: pd.DataFrame, design: Design) -> dict[str, str]:
    """Whether each dataset is one of ``cyst`` or of ``brain`` scans, as far as its source, its files or else the
    methods say. A paper's figures stand only beside its own task."""

    def agreed(signs: Iterable[object]) -> str:
        tasks = {_TASKS.get(str(sign), "") for sign in signs} - {""}
        return tasks.pop() if len(tasks) == 1 else ""

    methods = design.methods.values()
    by_methods = agreed((method.preset or "").partition("-")[0] for method in methods) or agreed(
        sign for method in methods for step in method.steps for sign in (step.use, step.settings.get("model"))
    )
    tasks = {}
    for name, data in design.datasets.items():
        source = data.phantoms or data.download
        modalities = set(cases.loc[cases["dataset"] == name, "modality"].dropna()) - {"", "OT"}
        tasks[name] = agreed([source]) if source else agreed(modalities) if modalities else by_methods
        # MRI of a knee is no brain scan.
        if by_methods and tasks[name] != by_methods:
            tasks[name] = ""
    return tasks | {POOLED: agreed(tasks.values()) if all(tasks.values()) else ""}


def parameters(cases: pd.DataFrame, methods: dict[str, Method], tasks: dict[str, str]) -> pd.DataFrame:
    """Kim et al.'s Table 2: each method's clustering."""
    rows = []
    for name, group in cases.groupby("method", sort=False):
        for step in methods[name].steps:
            if step.stage == "quantize":
                settings, readable = step.settings, group["status"] != "unreadable"
                rows.append(
                    {"method": name, "algorithm": without_places(step.use), "images": readable.sum()}
                    | {"clusters": settings.get("clusters"), "weight": settings.get("m")}
                    | {"vigilance": settings.get("vigilance"), "unreadable": (~readable).sum()}
                    | {"clusters_found": group.get("clusters", pd.Series()).mean()}
                )
    published = [
        {
            "method": f"Kim et al. {name} ({PUBLISHED})",
            "algorithm": name.lower(),
            "images": sum(KIM_COUNTS[name]),
        }
        | settings
        for name, settings in KIM_PARAMETERS.items()
        if "cyst" in tasks.values()
    ]
    return pd.DataFrame(rows + published if rows else [])


def extraction_figures(correct: np.ndarray, patients: np.ndarray) -> Row:
    accuracy = statistics.mean(correct, patients)
    percent = statistics.Estimate(*(round(100 * value, 1) for value in accuracy))
    return {
        "correct": int((correct == 1).sum()),
        "incorrect": int((correct == 0).sum()),
        **percent.named("accuracy"),
    }


def correctness(cases: pd.DataFrame, by: Sequence[str], tasks: dict[str, str]) -> pd.DataFrame:
    """Kim et al.'s Table 3, a column for each method. Lesion-free cases belong to the diagnosis table."""
    blocks = []
    for keys, block in groups(cases, [key for key in by if key != "method"]):
        columns = {}
        for method, group in block.groupby("method", sort=False):
            counted = scored(group[group["lesion"] != 0])
            figures = extraction_figures(counted["credit"].to_numpy(), counted["unit"].to_numpy())
            awaiting = int(counted["awaiting"].sum())
            figures["incorrect"] -= awaiting
            unjudged = {"not_judged": int(counted["credit"].isna().sum()) + awaiting, "awaiting": awaiting}
            columns[method] = figures | unjudged | caveats(group)
        for name, counts in KIM_COUNTS.items() if tasks[keys["dataset"]] == "cyst" else ():
            correct = np.repeat([1.0, 0.0], counts)
            columns[f"Kim et al. {name} ({PUBLISHED})"] = extraction_figures(correct, np.arange(len(correct)))
        measures = next(iter(columns.values()))
        blocks += [
            keys | {"measure": measure} | {name: column.get(measure) for name, column in columns.items()}
            for measure in measures
        ]
    return pd.DataFrame(blocks, dtype=object)


def diagnosis_figures(right: pd.Series, lesion: pd.Series, unit: pd.Series) -> Row:
    kinds = {"tp": (1, 1), "fp": (0, 0), "fn": (0, 1), "tn": (1, 0)}
    counts = {name: int(((right == kind[0]) & (lesion == kind[1])).sum()) for name, kind in kinds.items()}
    return counts | rates(right, lesion, unit) | statistics.mean(right, unit).named("accuracy")


def diagnosis(
    cases: pd.DataFrame, by: Sequence[str], correct_dice: float, tasks: dict[str, str]
) -> pd.DataFrame:
    """Vianney-Kinani et al.'s Table 1, by image, and how many of the true positives lie on the lesion."""
    rows = []
    for keys, group in groups(cases, by):
        counted = scored(group)
        found = counted[(counted["detected"] == 1) & counted["dice"].notna()]
        placed = {
            "tp_on_lesion": (found["dice"] > 0).sum(),
            "tp_outlined": (found["dice"] >= correct_dice).sum(),
        }
        figures = diagnosis_figures(outcomes(counted), counted["lesion"], counted["unit"])
        rows.append(keys | figures | (placed if counted["dice"].notna().any() else {}) | caveats(group))
    if any(tasks[row["dataset"]] != "brain" for row in rows):
        return pd.DataFrame(rows)
    counts = [VIANNEY_KINANI_COUNTS[name] for name in ("tp", "fn", "fp", "tn")]
    right, lesion = (pd.Series(np.repeat(values, counts)) for values in ([1.0, 0, 0, 1], [1.0, 1, 0, 0]))
    published = {"dataset": PUBLISHED, "method": "Vianney-Kinani et al."}
    return pd.DataFrame([*rows, published | diagnosis_figures(right, lesion, right.index.to_series())])


def diagnosis_by_patient(cases: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """A patient has a lesion if any image has one, and is flagged if any image is."""
    rows = []
    for keys, group in groups(cases, by):
        counted = scored(group)
        lesion = counted["lesion"].fillna(counted.get("volume_lesion", np.nan))
        patients = counted.assign(lesion=lesion, unknown=lesion.isna(), failed=counted["status"] != "ok")
        patients = patients.groupby("unit")[["lesion", "detected", "unknown", "failed"]].max()
        # Only a patient whose every image is labelled can be called lesion-free.
        patients["lesion"] = patients["lesion"].mask(patients["unknown"] & (patients["lesion"] == 0))
        right = outcomes(patients).mask(patients["failed"] & (patients["lesion"] == 0), 0.0)
        rows.append(
            keys | diagnosis_figures(right, patients["lesion"], patients.index.to_series()) | caveats(group)
        )
    return pd.DataFrame(rows)
