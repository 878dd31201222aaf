"""The job that scores one method on one shard. Of the stages, it alone sees the reference masks."""

import hashlib
import json
from functools import cache, partial
from typing import Any

import numpy as np

from fuzzyseg.data.entry import Entry
from fuzzyseg.data.places import message_without_places
from fuzzyseg.data.png import encode_mask
from fuzzyseg.errors import InputError
from fuzzyseg.evaluation.edge_metrics import score_edge_map
from fuzzyseg.evaluation.metrics import diagonal, hd95, overlap
from fuzzyseg.experiment.inputs import Inputs
from fuzzyseg.experiment.measurements import lesion_rows
from fuzzyseg.experiment.plan.entries import shard_entries
from fuzzyseg.experiment.plan.nodes import Score
from fuzzyseg.experiment.plan.specs import Shard
from fuzzyseg.runner.jobs import on_shard
from fuzzyseg.stages.raster import polygons
from fuzzyseg.stages.regions import SIZES
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.shard_file import writing

Row = dict[str, Any]


def score_shard(results: Results, node: Score, shard: Shard) -> None:
    """A record holds a case's row, lesions, and mask as PNG and as JSON; a volume's first also its row and files."""
    inputs = Inputs(results, node, shard)
    index, entries = inputs.loaded.index, cache(partial(shard_entries, results, shard))
    with writing(
        results.store(node, shard), [reader.versions for reader in inputs.readers.values()]
    ) as store:
        for number, cases in enumerate(inputs.entries()):
            helped = {
                case for case in cases if any(index[case].get(name) is not None for name in node.assisting)
            }
            is_volume = index[cases[0]].get("slice_mm") is not None
            whole: dict[str, Any] = {} if node.edges else _score_volume(inputs, cases)
            if is_volume or node.seg:
                whole |= _entry_files(node, inputs, entries()[number], cases, bool(helped))
            for case in cases:
                # A seed on one slice decides the whole volume.
                assisted = bool(helped) if is_volume else case in helped
                record = _score_case(node, inputs, case, len(cases) == 1, assisted) | whole
                if "note" in whole:
                    record["row"]["message"] = whole["note"]
                store.add(record)
                whole = {}


def _entry_files(
    node: Score, inputs: Inputs, entry: Entry, cases: list[int], assisted: bool
) -> dict[str, Any]:
    """The masks of all of an entry's cases in one file, under ``entry.suffix``."""
    from fuzzyseg.data.volumes import seg_file, volume_masks

    if any(map(inputs.fault, cases)):
        return {}
    masks = [inputs.readers[node.sources["mask"]].get(case, "mask") for case in cases]
    files = (
        volume_masks(entry, masks, node.load.reading.plane) if inputs.loaded.get(cases[0], "slice_mm") else {}
    )
    record: dict[str, Any] = {}
    try:
        files |= seg_file(entry, masks, node.seg, assisted) if node.seg else {}
    except InputError as error:
        record["note"] = message_without_places(str(error), entry.files)
    return record | {f"entry.{suffix}": content for suffix, content in files.items()}


def _found(inputs: Inputs, case: int) -> dict[str, Any]:
    """The method's fields. A method that failed has found nothing."""
    return (
        {"mask": np.zeros(inputs.loaded.get(case, "shape"), bool)}
        if inputs.fault(case)
        else inputs.fields(case)
    )


def _score_case(node: Score, inputs: Inputs, case: int, alone: bool, assisted: bool) -> dict[str, Any]:
    loaded = inputs.loaded.index[case]
    row = {"case": loaded["case"], "entry": loaded["entry"], "status": "ok"} | (inputs.fault(case) or {})
    if row["status"] == "unreadable":
        return {"row": row}
    fields, reference = _found(inputs, case), inputs.loaded.get(case, "reference")
    mask, spacing = fields["mask"], inputs.loaded.get(case, "spacing")
    records = [inputs.readers[earlier].index[case] for earlier in node.chain]
    # That a volume holds a lesion says nothing of any one slice.
    row["lesion"] = bool(reference.any()) if reference is not None else loaded["lesion"] if alone else None
    if row["lesion"] is None and loaded["lesion"]:
        row["volume_lesion"] = True
    row["assisted"] = assisted
    row["modality"] = loaded["modality"]
    row["seen"] = any(record.get("seen") for record in records)
    if notes := [record["note"] for record in (loaded, *records) if record.get("note")]:
        row.setdefault("message", "; ".join(dict.fromkeys(notes)))
    for earlier, record in zip(node.chain, records, strict=True):
        row[f"seconds_{earlier.rule}"] = record.get("seconds", 0.0)

    if edges := node.edges:
        row |= score_edge_map(mask, reference, fields.get("area"), *edges)
    elif reference is not None:
        row |= overlap(mask, reference) | {
            "hd95": hd95(mask, reference, spacing),
            "hd95_unit": "mm" if spacing else "px",
            "diagonal": diagonal(mask.shape, spacing),
        }
        row |= {
            f"reference_{name}": value for name, value in zip(SIZES, loaded["reference_sizes"], strict=True)
        }
        if not row["lesion"]:
            row |= dict.fromkeys(("dice", "iou", "hd95_unit"))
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
    row["mask_id"] = (
        "m" + hashlib.sha256(repr(mask.shape).encode() + np.packbits(mask).tobytes()).hexdigest()[:16]
    )
    record = {"row": row, "lesions": lesions, "case": row["case"], "masks.png": encode_mask(mask)}
    return record if edges else record | {"json": json.dumps(polygons(mask), separators=(",", ":")).encode()}


def _score_volume(inputs: Inputs, cases: list[int]) -> dict[str, Row]:
    first = inputs.loaded.index[cases[0]]
    if first.get("slice_mm") is None:
        return {}
    in_plane = inputs.loaded.get(cases[0], "spacing")
    spacing = in_plane and (first["slice_mm"], *in_plane)
    slices = [_found(inputs, case) for case in cases]
    found = np.stack([fields["mask"] for fields in slices])
    row = {
        "case": first["entry"],
        # Without it, a method that failed would pass for one that found nothing.
        "status": next((fault["status"] for fault in map(inputs.fault, cases) if fault), "ok"),
        "slices": len(cases),
        "lesion": first["lesion"],
        "detected": bool(found.any()),
    }
    if any(fields.get("solids") is not None for fields in slices):
        row["lesions"] = len({solid["lesion"] for fields in slices for solid in fields.get("solids") or ()})
    row["volume_ml"] = spacing and np.count_nonzero(found) * np.prod(spacing) / 1000
    if first["reference"] is not None:
        reference = np.stack([inputs.loaded.get(case, "reference") for case in cases])
        row["lesion"] = bool(reference.any())
        row["reference_ml"] = spacing and np.count_nonzero(reference) * np.prod(spacing) / 1000
        if row["lesion"]:
            row["dice_3d"], row["hd95_3d"] = (
                overlap(found, reference)["dice"],
                hd95(found, reference, spacing),
            )
            row["hd95_unit"] = "mm" if spacing else "px"
    return {"volume": row}


if __name__ == "__main__":
    on_shard(score_shard)
