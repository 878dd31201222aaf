"""What readers see in the place of the tables' and columns' names."""

#: In the order of the report.
TITLES = {
    "answers": "Answers",
    "summary": "Summary",
    "summary-pooled": "All datasets together",
    "ranking": "Ranking",
    "outlines": "Outlines",
    "lesions": "Lesion by lesion",
    "clicks": "Simulated clicks",
    "selection": "Settings chosen in sweeps",
    "correctness": "Correct extractions",
    "diagnosis": "Diagnosis by image or volume",
    "diagnosis-patients": "Diagnosis by patient",
    "comparisons": "Paired comparisons",
    "readers": "Readers",
    "seen": "Patients seen in training",
    "sizes": "Agreement of sizes",
    "parameters": "Clustering parameters",
}
_HEADINGS = {
    **{name: name.upper() for name in ("auc", "hd95", "assd", "tp", "fp", "fn", "tn")},
    "with_lesion": "With a lesion",
    "dice_median": "Median Dice",
    "iou": "IoU",
    "hd95_median": "Median HD95",
    "assd_median": "Median ASSD",
    "surface_dice": "Surface Dice",
    "surface_dice_median": "Median surface Dice",
    "hd95_unit": "Unit of distances",
    "fom": "Figure of merit",
    "p": "p",
    "p_holm": "Adjusted p",
    "tp_on_lesion": "TP on the lesion",
    "tp_outlined": "TP well outlined",
    "false_per_case": "False lesions per case",
    "runner_up": "Runner-up",
    "supported": "Lead supported",
    "seen": "Seen in training",
    "proposed": "References from its own proposals",
    "awaiting": "Awaiting a verdict",
    "cross_validated": "Cross-validated score",
    "weight": "Weight m",
    "clusters_found": "Mean clusters found",
    "lapsed": "Lapsed verdicts",
    "kappa": "Cohen's kappa",
    "area_mm2": "Area, square mm",
    "volume_ml": "Volume, ml",
    **{
        f"{size}_px": f"{size.replace('_', ' ').capitalize()}, pixels"
        for size in ("area", "long_axis", "short_axis")
    },
    **{f"{size}_axis_mm": f"{size.capitalize()} axis, mm" for size in ("long", "short")},
}


def heading_of(name: str) -> str:
    words = name.removeprefix("by_").replace("_", " ")
    return _HEADINGS.get(name) or words[:1].upper() + words[1:]


def title_of(table: str) -> str:
    kind, _, split = table.partition("-by-")
    return TITLES.get(kind, kind) + (f", by {split.replace('_', ' ')}" if split else "")
