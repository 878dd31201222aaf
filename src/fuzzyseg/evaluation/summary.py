"""One row of figures for each dataset and method."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fuzzyseg.evaluation import clicks, statistics
from fuzzyseg.evaluation.cases import EDGE_MEASURES, UNANSWERED, scored
from fuzzyseg.evaluation.metrics import SURFACE_MEASURES

Row = dict[str, Any]

_LESION_COUNTS = ["reference_lesions", "true_lesions", "false_lesions"]


def groups(cases: pd.DataFrame, by: Sequence[str]) -> Iterator[tuple[Row, pd.DataFrame]]:
    for values, group in cases.groupby(list(by), sort=False, dropna=False):
        yield dict(zip(by, values, strict=True)), group


def caveats(cases: pd.DataFrame) -> Row:
    """What every table says of the cases behind a figure."""
    status = cases["status"]
    counts = {name: int((status == name).sum()) for name in (*UNANSWERED, "unreadable")}
    shares = {name: cases[name].mean() for name in ("assisted", "synthetic")}
    words = {name: "yes" if share == 1 else "partly" if share > 0 else "no" for name, share in shares.items()}
    seen = cases["seen"] == 1
    counts |= {
        "seen": int(seen.sum()),
        "set_aside": int((~cases["counted"] & ~seen).sum()) - counts["unreadable"],
    }
    proposed = {"proposed": int(scored(cases)["proposed"].sum())} if "proposed" in cases else {}
    return counts | proposed | words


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
    row |= statistics.mean(cases["dice"], unit).named("dice") | {"dice_median": cases["dice"].median()}
    row["iou"] = cases["iou"].mean()
    # Millimetres and pixels have no common mean.
    outlines = cases.reindex(columns=list(SURFACE_MEASURES))
    for name in SURFACE_MEASURES:
        values = outlines[name] if len(units) == 1 else outlines[name] * np.nan
        highest = 1 if name == "surface_dice" else cases["diagonal"].max()
        row |= statistics.mean(values, unit, (0, highest)).named(name) | {f"{name}_median": values.median()}
    row["hd95_unit"] = "mixed" if len(units) > 1 else next(iter(units), None)
    row |= statistics.mean(cases["credit"].where(cases["lesion"] != 0), unit).named("correct")
    row["awaiting"] = int((cases["awaiting"] & (cases["lesion"] != 0)).sum())
    row |= rates(outcomes(cases), cases["lesion"], unit)
    rated = rated_cases(cases)
    row |= statistics.auc(rated["confidence"], rated["lesion"], rated["unit"]).named("auc")
    return row | {"clusters": cases.get("clusters", pd.Series()).mean(), "seconds": cases["seconds"].median()}


def lesion_figures(cases: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Lesion by lesion: the shares of the true ones that were found and of the found ones that are true."""
    rows = []
    for keys, group in groups(cases.reindex(columns=cases.columns.union(_LESION_COUNTS, sort=False)), by):
        if len(known := scored(group).dropna(subset=_LESION_COUNTS)):
            present, true, false = (known[name].to_numpy(int) for name in _LESION_COUNTS)
            row = keys | {
                "cases": len(known),
                "lesions": present.sum(),
                "found": true.sum(),
                "false": false.sum(),
            }
            patients = known["unit"].to_numpy()
            for name, others in (("sensitivity", present - true), ("precision", false)):
                hits, owners = (
                    np.repeat([1.0, 0.0], [true.sum(), others.sum()]),
                    np.r_[patients.repeat(true), patients.repeat(others)],
                )
                row |= statistics.mean(hits, owners).named(f"lesion_{name}")
            # A case that was not answered has no false lesions only for that reason.
            answered = np.where(known["status"] == "ok", false, np.nan)
            row |= statistics.mean(answered, patients, (0, false.max() + 1)).named("false_per_case")
            rows.append(row | caveats(group))
    return pd.DataFrame(rows)


def by_clicks(cases: pd.DataFrame, by: Sequence[str], correct_dice: float) -> pd.DataFrame:
    """Dice against the number of simulated clicks, for the methods that take any."""
    rows = []
    for keys, group in groups(cases, by):
        known = scored(group).dropna(subset="dice")
        tried = known.filter(regex=rf"^{clicks.COLUMN}\d+$").dropna(axis=1, how="all").fillna(0)
        for count in range(len(tried.columns)):
            dice = tried[f"{clicks.COLUMN}{count}"]
            row = (
                keys
                | {"clicks": count, "cases": len(dice)}
                | statistics.mean(dice, known["unit"]).named("dice")
            )
            row |= statistics.mean(dice >= correct_dice, known["unit"]).named("correct")
            said = {name: value for name, value in caveats(group).items() if name not in UNANSWERED}
            rows.append(row | said | {"assisted": "yes" if count else "no"})
    return pd.DataFrame(rows)


def froc(cases: pd.DataFrame, findings: pd.DataFrame) -> pd.DataFrame:
    """Lesion sensitivity against false lesions for each case, as the least confidence that counts falls."""
    keys, parts = ["dataset", "method", "case"], []
    if "reference_lesions" not in cases:
        return pd.DataFrame()
    for shared, known in groups(scored(cases).dropna(subset="reference_lesions"), keys[:2]):
        own = findings.merge(known[keys]).dropna(subset="confidence")
        if len(own) and (lesions := known["reference_lesions"].sum()):
            steps = own.groupby("confidence")["true"].agg(["sum", "size"])[::-1].cumsum()
            curve = {"false_per_case": (steps["size"] - steps["sum"]) / (known["status"] == "ok").sum()}
            parts.append(
                pd.DataFrame(
                    shared
                    | {"confidence": steps.index}
                    | curve
                    | {"lesion_sensitivity": steps["sum"] / lesions}
                )
            )
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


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
    sized, found = cases[cases["sized"]], {}
    if "reference_ml" in sized and len(volumes := sized[sized["reference_ml"] > 0]):
        found["volume_ml"] = volumes.assign(reference_volume_ml=volumes["reference_ml"])
    if "reference_area_px" in sized and len(pairs := sized.dropna(subset="reference_area_px")):
        names = ["area_mm2", "long_axis_mm", "short_axis_mm"]
        if pairs["area_mm2"].isna().any():
            names = ["area_px", "long_axis_px", "short_axis_px"]
        found |= dict.fromkeys(names, pairs)
    return found
