"""The papers' own tables, with their published figures beside ours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fuzzyseg.evaluation import statistics
from fuzzyseg.evaluation.cases import scored
from fuzzyseg.evaluation.summary import Row, caveats, groups, outcomes, rates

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


def parameters(cases: pd.DataFrame, methods: dict[str, Any]) -> pd.DataFrame:
    """Kim et al.'s Table 2: each method's clustering."""
    rows = []
    for name, group in cases.groupby("method", sort=False):
        for step in methods[name]["steps"]:
            if step["stage"] == "quantize":
                settings, readable = step["settings"], group["status"] != "unreadable"
                rows.append(
                    {"method": name, "algorithm": step["use"], "images": readable.sum()}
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
    ]
    return pd.DataFrame(rows + published if rows else [])


def extraction_figures(correct: np.ndarray, patients: np.ndarray) -> Row:
    accuracy = statistics.wilson(correct, patients)
    percent = statistics.Estimate(*(round(100 * value, 1) for value in accuracy))
    return {
        "correct": int((correct == 1).sum()),
        "incorrect": int((correct == 0).sum()),
        **percent.named("accuracy"),
    }


def correctness(cases: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Kim et al.'s Table 3, a column for each method. Lesion-free cases belong to the diagnosis table."""
    blocks = []
    for keys, block in groups(cases, [key for key in by if key != "method"]):
        columns = {}
        for method, group in block.groupby("method", sort=False):
            counted = scored(group[group["lesion"] != 0])
            figures = extraction_figures(counted["correct"].to_numpy(), counted["unit"].to_numpy())
            columns[method] = figures | {"not_judged": int(counted["correct"].isna().sum())} | caveats(group)
        for name, counts in KIM_COUNTS.items():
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
    return counts | rates(right, lesion, unit) | statistics.wilson(right, unit).named("accuracy")


def diagnosis(cases: pd.DataFrame, by: Sequence[str], correct_dice: float) -> pd.DataFrame:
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
