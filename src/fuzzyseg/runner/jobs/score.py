"""The job that scores one method on one shard. Of the stages, it alone sees the reference masks."""

import json
import math
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from fuzzyseg.data.entry import Entry
from fuzzyseg.data.places import message_without_places
from fuzzyseg.data.png import encode_mask
from fuzzyseg.errors import InputError
from fuzzyseg.evaluation.edge_metrics import score_edge_map
from fuzzyseg.evaluation.metrics import compare, diagonal, mask_id
from fuzzyseg.experiment.exams import exam_row, solid_rows
from fuzzyseg.experiment.inputs import Inputs
from fuzzyseg.experiment.measurements import lesion_rows
from fuzzyseg.experiment.plan.entries import shard_entries
from fuzzyseg.experiment.plan.nodes import Score
from fuzzyseg.experiment.plan.specs import Shard
from fuzzyseg.runner.jobs import on_shard
from fuzzyseg.runner.jobs.simulated_clicks import scores_by_click
from fuzzyseg.stages.fields import Mask
from fuzzyseg.stages.raster import polygons
from fuzzyseg.stages.regions import SIZES
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.shard_file import writing

Row = dict[str, Any]


def score_shard(results: Results, node: Score, shard: Shard) -> None:
    """A record holds a case's row, lesions, and mask as PNG and as JSON; an exam's first also its row and files."""
    inputs = Inputs(results, node, shard)
    index, entries = inputs.loaded.index, cache(partial(shard_entries, results, shard))
    clicked = dict(scores_by_click(results, node, inputs)) if node.clicks else {}
    with writing(
        results.store(node, shard), [reader.versions for reader in inputs.readers.values()]
    ) as store:
        for number, cases in enumerate(inputs.entries()):
            helped = {
                case for case in cases if any(index[case].get(name) is not None for name in node.assisting)
            }
            is_volume = index[cases[0]].get("slice_mm") is not None
            whole: dict[str, Any] = {}
            if len(cases) > 1 or (node.seg and not inputs.fault(cases[0])):
                whole = _whole_entry(node, inputs, entries()[number], cases, bool(helped))
            for case in cases:
                # A seed on one slice decides the whole volume.
                assisted = bool(helped) if is_volume else case in helped
                record = _score_case(node, inputs, case, len(cases) == 1, assisted) | whole
                if "note" in whole:
                    record["row"]["message"] = whole["note"]
                record.get("exam" if is_volume else "row", {}).update(clicked.get(case, {}))
                store.add(record)
                whole = {}


def _found(inputs: Inputs, case: int) -> dict[str, Any]:
    """The method's fields, with the case's ``fault`` or None. A method that gave no answer has found nothing."""
    if not (fault := inputs.fault(case)):
        if not (fields := inputs.fields(case)).get("unsuitable"):
            return fields | {"fault": None}
        fault = {"status": "unsuitable", "message": fields["unsuitable"]}
    return {"mask": np.zeros(inputs.loaded.get(case, "shape") or 0, bool), "fault": fault}


def _against(
    mask: Mask,
    reference: Mask,
    spacing: Sequence[float] | None,
    tolerance: float,
    confidences: Sequence[float | None],
) -> tuple[Row, list[Row]]:
    """The scores of a picture or a volume, and whether each of its lesions is a true one."""
    row, matched = compare(mask, reference, spacing, tolerance)
    row["diagonal"] = diagonal(mask.shape, spacing)
    if not row["reference_lesions"]:
        row["hd95_unit"] = None
    # A picture has one confidence for all of its lesions.
    each = (
        confidences
        if len(confidences) == len(matched)
        else [confidences[0] if confidences else None] * len(matched)
    )
    return row, [
        {"confidence": confidence, "true": true} for confidence, true in zip(each, matched, strict=True)
    ]


def _score_case(node: Score, inputs: Inputs, case: int, alone: bool, assisted: bool) -> dict[str, Any]:
    loaded, fields = inputs.loaded.index[case], _found(inputs, case)
    row = {"case": loaded["case"], "entry": loaded["entry"], "status": "ok"} | (fields["fault"] or {})
    if row["status"] == "unreadable":
        return {"row": row}
    mask, (reference, spacing) = (
        fields["mask"],
        (inputs.loaded.get(case, name) for name in ("reference", "spacing")),
    )
    records = [inputs.readers[earlier].index[case] for earlier in node.chain]
    # That a volume holds a lesion says nothing of any one slice.
    row["lesion"] = bool(reference.any()) if reference is not None else loaded["lesion"] if alone else None
    if row["lesion"] is None and loaded["lesion"]:
        row["volume_lesion"] = True
    row["assisted"] = assisted
    row["modality"], row["files_sha256"] = loaded["modality"], loaded["checksum"]
    row["seen"] = any(record.get("seen") for record in records)
    if notes := [record["note"] for record in (loaded, *records) if record.get("note")]:
        row.setdefault("message", "; ".join(dict.fromkeys(notes)))
    for earlier, record in zip(node.chain, records, strict=True):
        row[f"seconds_{earlier.rule}"] = record.get("seconds", 0.0)

    findings: list[Row] = []
    if edges := node.edges:
        row |= score_edge_map(mask, reference, fields.get("area"), *edges)
    elif reference is not None:
        scores, findings = _against(mask, reference, spacing, node.tolerance, [fields.get("confidence")])
        row |= scores
        row |= {
            f"reference_{name}": value for name, value in zip(SIZES, loaded["reference_sizes"], strict=True)
        }
    if row["status"] != "ok":
        return {"row": row}

    lesions = lesion_rows(fields)
    if not edges:
        row |= {"detected": bool(mask.any()), "confidence": fields.get("confidence"), "lesions": len(lesions)}
        row |= {
            name: value
            for name, value in (lesions[0] if lesions else {}).items()
            if name not in ("label", "kind")
        }
    if fields.get("centres") is not None:
        row["clusters"] = len(fields["centres"])
    row["mask_id"] = mask_id(mask)
    record = {"row": row, "lesions": lesions, "case": row["case"], "masks.png": encode_mask(mask)}
    record["findings"] = [] if loaded["slice_mm"] else findings
    return record if edges else record | {"json": json.dumps(polygons(mask), separators=(",", ":")).encode()}


def _whole_entry(
    node: Score, inputs: Inputs, entry: Entry, cases: list[int], assisted: bool
) -> dict[str, Any]:
    """An exam's row, and its files under ``entry/folder.suffix``."""
    first, slices = inputs.loaded.index[cases[0]], [_found(inputs, case) for case in cases]
    in_plane, is_volume = inputs.loaded.get(cases[0], "spacing"), first["slice_mm"] is not None
    spacing = (first["slice_mm"], *in_plane) if is_volume and in_plane else None
    fault = next(filter(None, (fields["fault"] for fields in slices)), None)
    exam = {"case": first["entry"], "status": "ok", "lesion": first["lesion"]} | exam_row(
        slices, spacing, is_volume
    )
    if fault:  # Without this, a method that gave no answer would pass for one that found nothing.
        exam |= fault | dict.fromkeys(("detected", "lesions", "volume_ml", "slices_with_finding"))
    record: dict[str, Any] = {"exam": exam} if len(cases) > 1 and not node.edges else {}
    if record and first["reference"] is not None:
        reference = np.stack([inputs.loaded.get(case, "reference") for case in cases])
        exam["lesion"] = bool(reference.any())
        if is_volume:
            mask, confidences = (
                np.stack([one["mask"] for one in slices]),
                [one.get("confidence") for one in solid_rows(slices)],
            )
            scores, record["exam_findings"] = _against(mask, reference, spacing, node.tolerance, confidences)
            exam |= scores | {
                "reference_ml": spacing and np.count_nonzero(reference) * math.prod(spacing) / 1000
            }
    if fault:
        return record
    files = {}
    if is_volume:
        from fuzzyseg.report.renderings import render_volume

        for case, fields in zip(cases, slices, strict=True):
            fields |= {"original": inputs.loaded.get(case, "image"), "spacing": in_plane}
            fields |= {name: first[name] for name in ("slice_mm", "axes")}
        files = render_volume(entry, node.load.reading.plane, slices, exam)
    if node.seg:
        from fuzzyseg.data.volumes import seg_file

        try:
            seg = seg_file(entry, [fields["mask"] for fields in slices], node.seg, assisted)
            files |= {f"masks.{suffix}": content for suffix, content in seg.items()}
        except InputError as error:
            record["note"] = message_without_places(str(error), entry.files)
    return record | {f"entry/{name}": content for name, content in files.items()}


if __name__ == "__main__":
    on_shard(score_shard)
