"""The files in which tools name the labels of their masks, and the sequences of their images."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fuzzyseg.data.scan import reading

LEGENDS = ("label_names.txt", "class_names.txt", "labelmap.txt", "dataset.json")


class Legend(NamedTuple):
    #: A name may stand for several numbers, as nnU-Net's regions do.
    labels: list[tuple[int, str]]
    #: The number of each RGB colour.
    colours: dict[tuple[int, ...], int]


def legend_file(folder: str, names: tuple[str, ...] = LEGENDS) -> str | None:
    """It lies beside the masks, or beside their folder."""
    places = (os.path.join(place, name) for place in (folder, os.path.dirname(folder)) for name in names)
    return next(filter(os.path.isfile, places), None)


def read_legend(folder: str) -> Legend:
    if not (path := legend_file(folder)):
        return Legend([], {})
    with reading(path, "a list of labels"):
        if path.endswith(".json"):
            return Legend(list(_numbered(json.loads(Path(path).read_bytes()).get("labels", {}))), {})
        lines = [line.strip() for line in Path(path).read_text(encoding="utf-8-sig").splitlines()]
        lines = [line for line in lines if line and not line.startswith("#")]
        if not path.endswith("labelmap.txt"):
            return Legend(list(enumerate(lines)), {})
        # CVAT's lines are name:R,G,B:parts:actions.
        rows = [line.split(":") for line in lines]
        colours = {tuple(map(int, row[1].split(","))): number for number, row in enumerate(rows) if row[1]}
        return Legend([(number, row[0]) for number, row in enumerate(rows)], colours)


def _numbered(labels: dict) -> Iterator[tuple[int, str]]:
    """The Decathlon maps numbers to names, and nnU-Net names to one number or several."""
    for key, value in labels.items():
        if key.isdecimal() and isinstance(value, str):
            yield int(key), value
        else:
            yield from ((int(number), key) for number in (value if isinstance(value, list) else [value]))


def sequence_names(folder: str) -> list[str]:
    """From the dataset.json of the Decathlon or nnU-Net, in the order of the channels."""
    if not (path := legend_file(folder, ("dataset.json",))):
        return []
    with reading(path, "JSON"):
        document = json.loads(Path(path).read_bytes())
        names = isinstance(document, dict) and (document.get("channel_names") or document.get("modality"))
        return [str(names[key]) for key in sorted(names, key=int)] if isinstance(names, dict) else []
