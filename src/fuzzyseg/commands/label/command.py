"""From the command's arguments to an open window, or to masks that readers have accepted."""

import importlib.util
import os
import shlex
import sys
from pathlib import Path

from fuzzyseg.commands.label.folder import LabelFolder
from fuzzyseg.commands.label.session import Session, choose_method
from fuzzyseg.data.listing.datasets import entries_from_paths, list_entries
from fuzzyseg.data.listing.skipped import Skipped
from fuzzyseg.errors import InputError


def main(
    scans: Path, out: Path, method: str | None, model: Path | None, verdicts: list[Path] | None, results: Path
) -> int:
    if not verdicts:
        _check_for_a_window()
    skipped = Skipped()
    if scans.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        entries = list_entries(samples=scans, skipped=skipped)
    elif verdicts and scans.is_dir():  # As the run that was judged has listed it.
        entries = list_entries(folder=scans.absolute(), skipped=skipped)
    else:
        entries = entries_from_paths([scans], skipped=skipped)
    if skipped:
        print(skipped.summary())
    folder = LabelFolder(out, chosen := choose_method(entries, method, model))
    if verdicts:
        from fuzzyseg.commands.label.reviewed import take_reviewed

        print(take_reviewed(folder, entries, verdicts, results))
    else:
        session = Session(entries, chosen, folder)
        from fuzzyseg.commands.label.widget import show

        show(session)
    if count := len(folder.rows):
        config = shlex.quote(str(folder.config))
        print(f"Labelled: {count}, in {out}. To train on them and compare: fuzzyseg run {config}")
    return 0


def _check_for_a_window() -> None:
    otherwise = "Masks that were judged correct on the review page need no window: see --verdicts."
    toolkits = any(map(importlib.util.find_spec, ("PySide6", "PyQt6", "PyQt5")))
    if not (importlib.util.find_spec("napari") and toolkits):
        raise InputError(
            f'labelling needs napari: run pip install ".[label]" in your clone of fuzzyseg. {otherwise}'
        )
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError(
            f"labelling needs a screen: run it on a desktop, or connect with ssh -X. {otherwise}"
        )
