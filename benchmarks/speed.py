"""Time every stage, reader and preset beside its fastest peer, and print Markdown tables.

Usage: python benchmarks/speed.py DATA [PART...]
DATA holds mmotu, busi and cheng (see data/README.md); only patients that nothing was tuned on are used.
"""

import os
import sys
import tempfile
from pathlib import Path

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
os.environ["ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"] = "1"

import speed_runs
import speed_stages

PARTS = {
    "stages": speed_stages.stages,
    "measures": speed_stages.measures,
    "clicks": speed_stages.clicks,
    "readers": speed_stages.readers,
    "presets": speed_stages.presets,
    "commands": speed_runs.commands,
    "heads": speed_runs.heads,
    "sizes": speed_runs.sizes,
    "workflow": speed_runs.workflow,
    "sweeps": speed_runs.sweeps,
    "scale": speed_runs.scale,
}

if __name__ == "__main__":
    for name in sys.argv[2:] or PARTS:
        print(f"\n## {name}\n")
        with tempfile.TemporaryDirectory() as scratch:
            for number, row in enumerate(PARTS[name](Path(sys.argv[1]).absolute(), Path(scratch))):
                print(
                    f"| {' | '.join(f'{cell:.3g}' if isinstance(cell, float) else str(cell) for cell in row)} |"
                )
                print("|" + "---|" * len(row) + "\n" if number == 0 else "", end="", flush=True)
