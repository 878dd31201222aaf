"""Stand in for a reader's clicks: write the innermost point of each reference mask as a `seeds` file.

Usage: python benchmarks/seed_points.py SHEET OUT. Runs that use the file are labelled assisted.
"""

import csv
import sys
from pathlib import Path

import numpy as np

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.listing.cells import as_text
from fuzzyseg.data.listing.datasets import list_entries
from fuzzyseg.stages.raster import depth_inside

if __name__ == "__main__":
    sheet, out = map(Path, sys.argv[1:])
    with out.open("x", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["case", "seed_x", "seed_y"])
        for entry in list_entries(samples=sheet.absolute()):
            for case in read_cases(entry):
                if case.reference is not None and case.reference.any():
                    row, column = np.unravel_index(depth_inside(case.reference).argmax(), case.image.shape)
                    writer.writerow([as_text(case.name), column, row])
