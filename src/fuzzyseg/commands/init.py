"""``fuzzyseg init``: a sample sheet and a config for a folder, to run as they are or to edit."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.data.listing.sheets import write_sheet
from fuzzyseg.data.listing.skipped import Skipped
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.choice import changed_preset, default_preset
from fuzzyseg.storage.atomic import write_text

_RIVALS = {"cyst-auto": ["cyst-fcm", "cyst-art2"], "brain-auto": ["brain-fcm"]}
_CONFIG = """\
# Run this file with `fuzzyseg run`. Paths are relative to it. `fuzzyseg methods` lists every key and preset.
datasets:
  scans:
    samples: samples.csv
    # where: {{folder: benign}}        # keep only these rows of the sheet

# methods:                           # presets need no entry here
#   changed:
#     preset: {first}
#     refine: {{use: level-set, iterations: 60}}
#     sweep: {{refine.iterations: [20, 60, 110]}}

experiments:
  first-look:
    datasets: [scans]
    # {reason}
    # Ultrasound: cyst-auto, cyst-fcm, cyst-art2, cyst-pcm. Brain MRI: brain-auto, brain-fcm.
    methods: [{methods}]
    overlays: true                   # a picture of every result, beside its mask
    # split_by: [folder]             # the tables again for each value of a column
"""


def main(folder: Path, out: Path, methods: list[str] | None) -> int:
    sheet, config = out / "samples.csv", out / "config.yaml"
    if taken := [path for path in (sheet, config) if os.path.lexists(path)]:
        raise InputError(
            *(f"{path}: exists, and is left as it is; choose another folder with --out" for path in taken)
        )
    for method in methods or ():
        changed_preset(method, {})
    entries = list_entries(folder=folder.absolute(), skipped=(skipped := Skipped()))
    methods, reason = (methods, "Chosen with --method.") if methods else _guess_methods(entries)
    write_sheet(entries, sheet.absolute())
    write_text(
        config, _CONFIG.format(first=methods[0], methods=", ".join(dict.fromkeys(methods)), reason=reason)
    )
    masked = sum(bool(entry.masks) for entry in entries)
    print(
        f"Found {len(entries)} images or series, {masked} with mask files. Methods: {', '.join(methods)}. {reason}"
    )
    if skipped:
        print(skipped.summary())
    print(f"Wrote {sheet} and {config}; next: fuzzyseg run {shlex.quote(str(config))}")
    return 0


def _guess_methods(entries: list[Entry]) -> tuple[list[str], str]:
    for entry in entries[:20]:
        with suppress(InputError):
            preset, reason = default_preset(list(read_cases(entry)), entry.files[0])
            return [preset, *_RIVALS[preset]], f"Chosen because {reason}."
    raise InputError(
        f"{entries[0].files[0]}: neither this file nor those after it can be read; name a preset with --method"
    )
