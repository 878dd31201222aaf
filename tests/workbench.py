"""Small studies to run, through the command line: in a process of its own or, quicker, in this one."""

import io
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import yaml
from scipy import ndimage

from fuzzyseg.cli import main

ROOT = Path(__file__).parents[1]
FUZZYSEG = [sys.executable, "-m", "fuzzyseg"]


def scan(number=0, shape=(96, 128)):
    """A dark ellipse in speckled tissue, and its mask."""
    rng = np.random.default_rng(number)
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    x, y, width = rng.uniform(50, 78), rng.uniform(30, 44), rng.uniform(14, 22)
    mask = ((columns - x) / width) ** 2 + ((rows - y) / 12) ** 2 < 1
    return (np.where(mask, 12, 130) * rng.uniform(0.7, 1.3, shape)).astype(np.uint8), mask


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, pixels * np.uint8(255) if pixels.dtype == bool else pixels)[1])


def study(folder, count=4, methods=("cyst-fcm",), experiment=None, dataset=None, **sections):
    """Scans c0, c1, ... with masks, unless they are there already, and a config of one experiment, `e`."""
    if not (folder / "scans").exists():
        for number in range(count):
            image, mask = scan(number)
            save(folder / "scans" / f"c{number}.png", image)
            save(folder / "scans" / f"c{number}_mask.png", mask)
    config = {
        "datasets": {"d": dataset or {"folder": "scans"}},
        "experiments": {"e": {"datasets": ["d"], "methods": list(methods), **(experiment or {})}},
    }
    if isinstance(methods, dict):
        config["methods"] = methods
    (folder / "study.yaml").write_text(yaml.safe_dump(config | sections, sort_keys=False))
    return folder / "study.yaml"


def command(*arguments, **options):
    return subprocess.run(
        [*FUZZYSEG, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )


def snakemake(folder, *arguments, snakefile=ROOT / "Snakefile", status=0):
    """Plain Snakemake. Gives all that it printed."""
    done = subprocess.run(
        [sys.executable, "-m", "snakemake", *map(str, arguments), "--snakefile", snakefile, "--cores", "2"],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def run(config, *flags, status=0, **options):
    """`fuzzyseg run` into `results` beside the config. Gives all that it printed.

    With options for the process it gets one; else it shares this one, and so the workers of earlier runs.
    """
    arguments = ["run", config, "--out", config.parent / "results", *flags]
    if options:
        done = command(*arguments, **options)
        ended, printed = done.returncode, done.stdout + done.stderr
    else:
        # A browser's event loop may be running in this thread, and Snakemake needs its own.
        with redirect_stdout(text := io.StringIO()), redirect_stderr(text), ThreadPoolExecutor(1) as thread:
            ended, printed = thread.submit(main, list(map(str, arguments))).result(), text.getvalue()
    assert ended == status and "Traceback" not in printed, printed
    return printed


@contextmanager
def jobs_in(results):
    """Counts by rule the jobs that run meanwhile, from their logs. Tidying up is left out."""
    ran, before = Counter(), {log: log.stat().st_ctime_ns for log in results.glob("logs/*/*.log")}
    yield ran
    ran.update(
        log.parent.name for log in results.glob("logs/*/*.log") if log.stat().st_ctime_ns != before.get(log)
    )
    del ran["tidy"]


def run_here(config, out=None, pages=False, status=0):
    """Run a config, with the pages only if asked, and count its jobs by rule."""
    with jobs_in(out := out or config.parent / "results") as ran:
        run(config, "--out", out, *([] if pages else ["--omit-from", "pictures"]), status=status)
    return ran


def table(folder, name, experiment="e"):
    results = folder if (folder / experiment).exists() else folder / "results"
    return pd.read_csv(results / experiment / f"{name}.csv", dtype={"case": str})


def outcome(results):
    """Every mask and table of a results folder, times aside."""
    found = {str(path.relative_to(results)): path.read_bytes() for path in results.glob("*/masks/*/*/*.png")}
    for path in results.glob("*/*.csv"):
        frame = pd.read_csv(path, dtype=str)
        found[str(path.relative_to(results))] = frame.loc[
            :, ~frame.columns.str.startswith("seconds")
        ].to_csv()
    assert found
    return found


def nearness(found, truth, tolerance=2):
    """Whether two edge maps lie along each other, however their lines are drawn: pixels need not pair off."""
    precision, recall = (
        np.mean(ndimage.distance_transform_edt(~to)[start] <= tolerance)
        for start, to in ((found, truth), (truth, found))
    )
    return {"precision": precision, "recall": recall, "f": 2 * precision * recall / (precision + recall)}


def everything_in(folder):
    """The names and contents of all files, as a zip of the folder would hold them."""
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return b"\n".join(bytes(path.relative_to(folder)) + path.read_bytes() for path in paths)
