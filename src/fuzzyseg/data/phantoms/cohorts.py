"""Write cohorts of phantoms as images, masks and a sample sheet."""

import csv
import io
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from fuzzyseg.data.phantoms.brain import brain_slice
from fuzzyseg.data.phantoms.scenes import edge_scene
from fuzzyseg.data.phantoms.shapes import Phantom
from fuzzyseg.data.phantoms.wrist import wrist_scan
from fuzzyseg.errors import InputError
from fuzzyseg.storage.atomic import write_text

Kind = Literal["wrist", "brain", "edges", "edges-correlated"]

#: The wrist and brain cohorts are as large as the papers'.
COUNTS: dict[Kind, int] = {"wrist": 90, "brain": 75, "edges": 12, "edges-correlated": 12}
TUMOURS = 33


def phantom(kind: Kind, number: int, seed: int = 0) -> Phantom:
    """Draw one case of a cohort. It is the same however large the cohort is."""
    rng = np.random.default_rng([seed, number])
    if kind == "wrist":
        return wrist_scan(rng)
    if kind == "brain":
        # Tumours are spread evenly, from the first slice on, so that any count keeps their share.
        if number * TUMOURS % COUNTS["brain"] >= TUMOURS:
            return brain_slice(rng, "none")
        return brain_slice(rng, "ring" if rng.random() < 0.4 else "solid")
    image, edges = edge_scene(rng, speckle="none" if kind == "edges" else "correlated")
    return Phantom(image, edges, {})


def write_cohort(kind: Kind, folder: Path, *, count: int | None = None, seed: int = 0) -> Path:
    """Write a cohort and return its sample sheet, which appears only when every image is there."""
    if count is not None and count < 1:
        raise InputError(f"a cohort of {kind} phantoms needs a count of at least 1, not {count}")
    # An earlier sheet would describe images that are being replaced.
    sheet = folder / "samples.csv"
    sheet.unlink(missing_ok=True)
    rows = []
    for number in range(count or COUNTS[kind]):
        image, mask, truth = phantom(kind, number, seed)
        case = f"synthetic-{kind}-{number:03d}"
        files = {"image": f"images/{case}.png", "mask": f"masks/{case}.png"}
        for name, pixels in zip(files.values(), (image, mask * np.uint8(255)), strict=True):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(cv2.imencode(".png", pixels)[1])
        rows.append(
            {"case": case, **files, "patient": case, "lesion": "yes" if mask.any() else "no", **truth}
        )

    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(column for row in rows for column in row)))
    writer.writeheader()
    writer.writerows(rows)
    write_text(sheet, text.getvalue())
    return sheet
