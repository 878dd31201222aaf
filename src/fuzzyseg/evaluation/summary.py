"""One row of figures for each dataset and method."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fuzzyseg.evaluation import statistics
from fuzzyseg.evaluation.cases import EDGE_MEASURES, scored

Row = dict[str, Any]


def groups(cases: pd.DataFrame, by: Sequence[str]) -> Iterator[tuple[Row, pd.DataFrame]]:
    for values, group in cases.groupby(list(by), sort=False, dropna=False):
        yield dict(zip(by, values, strict=True)), group


def caveats(cases: pd.DataFrame) -> Row:
    """What every table says of the cases behind a figure."""
    status = cases["status"]
    counts = {name: int((status == name).sum()) for name in ("failed", "missing", "unreadable")}
    shares = {name: cases[name].mean() for name in ("assisted", "synthetic")}
    words = {name: "yes" if share == 1 else "partly" if share > 0 else "no" for name, share in shares.items()}
    seen = cases["seen"] == 1
    counts |= {
        "seen": int(seen.sum()),
        "set_aside": int((~cases["counted"] & ~seen).sum()) - counts["unreadable"],
    }
    return counts | words


def outcomes(cases: pd.DataFrame) -> pd.Series:
    """Whether each labelled case was diagnosed rightly. A failure is wrong, with or without a lesion."""
    return (cases["detected"] == cases["lesion"]).astype(float).where(cases["lesion"].notna())


def rates(right: pd.Series, lesion: pd.Series, unit: pd.Series) -> Row:
    parts = {"sensitivity": lesion == 1, "specificity": lesion == 0}
    return {
        name: value
        for rate, chosen in parts.items()
        for name, value in statistics.mean(right[chosen], unit[chosen]).named(rate).items()
    }


def summarise(cases: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(
        [keys | _figures(scored(group)) | caveats(group) for keys, group in groups(cases, by)]
    )


def _figures(cases: pd.DataFrame) -> Row:
    unit = cases["unit"]
    row: Row = {
        "cases": len(cases),
        "patients": unit.nunique(),
        "with_lesion": int((cases["lesion"] == 1).sum()),
    }
    row["unlabelled"] = int(cases["lesion"].isna().sum())
    if "edge_density" in cases and cases["edge_density"].notna().any():
        for measure in filter(cases.__contains__, EDGE_MEASURES):
            row |= statistics.mean(cases[measure], unit).named(measure)
        return row | {"edge_density": cases["edge_density"].mean(), "seconds": cases["seconds"].median()}

    units = cases["hd95_unit"].dropna().unique()
    row |= statistics.mean(cases["dice"], unit).named("dice") | {"iou": cases["iou"].mean()}
    # Millimetres and pixels have no common mean.
    distance = statistics.mean(cases["hd95"], unit, (0, cases["diagonal"].max()))
    row |= (distance if len(units) == 1 else statistics.Estimate()).named("hd95")
    row["hd95_unit"] = "mixed" if len(units) > 1 else next(iter(units), None)
    row |= statistics.mean(cases["credit"].where(cases["lesion"] != 0), unit).named("correct")
    row["awaiting"] = int((cases["awaiting"] & (cases["lesion"] != 0)).sum())
    row |= rates(outcomes(cases), cases["lesion"], unit)
    rated = rated_cases(cases)
    row |= statistics.auc(rated["confidence"], rated["lesion"], rated["unit"]).named("auc")
    return row | {"clusters": cases.get("clusters", pd.Series()).mean(), "seconds": cases["seconds"].median()}


def rated_cases(cases: pd.DataFrame) -> pd.DataFrame:
    """The labelled cases of a method that gives a confidence. A failure gets the most misleading one."""
    labelled = cases[cases["lesion"].notna() & cases["confidence"].notna().any()]
    worst = pd.Series(np.where(labelled["lesion"] == 1, -np.inf, np.inf), labelled.index)
    return labelled.assign(confidence=labelled["confidence"].fillna(worst))


def size_agreement(cases: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Bland and Altman's bias and limits of agreement, found minus reference, where both have a lesion."""
    rows = []
    for keys, group in groups(cases, by):
        for size, pairs in size_pairs(scored(group)).items():
            differences = pairs[size] - pairs[f"reference_{size}"]
            # The rare error to allow for is one as large as a lesion.
            worst = max(pairs[f"reference_{size}"].mean(), differences.abs().max())
            bias, spread = (
                statistics.mean(differences, pairs["unit"], (-worst, worst)),
                1.96 * differences.std(),
            )
            limits = {"lower_limit": bias.value - spread, "upper_limit": bias.value + spread}
            rows.append(
                keys | {"size": size, "cases": len(pairs)} | bias.named("bias") | limits | caveats(group)
            )
    return pd.DataFrame(rows)


def size_pairs(cases: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each size, the cases that have it twice: in millimetres if all of them do, else in pixels."""
    if not {"area_px", "reference_area_px"} <= set(cases.columns):
        return {}
    pairs = cases[cases["sized"]]
    names = ["area_mm2", "long_axis_mm", "short_axis_mm"]
    if pairs["area_mm2"].isna().any():
        names = ["area_px", "long_axis_px", "short_axis_px"]
    return dict.fromkeys(names, pairs) if len(pairs) else {}
