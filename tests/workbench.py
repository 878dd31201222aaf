"""Small studies to run, through the command line or, quicker, with the same jobs in this process."""

import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pandas as pd
import yaml
from scipy import ndimage

from fuzzyseg import jobs
from fuzzyseg.dag import Dag
from fuzzyseg.run import start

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


def run_here(config, out=None, pages=False):
    """Run the jobs that Snakemake would, those of the pages only if asked, and count them by rule."""
    out = out or config.parent / "results"
    run, dag, ran = start.__wrapped__(config, out), Dag(str(out)), Counter()

    def make(path):
        if (path := Path(path)).exists():
            return
        if path.name == "samples.csv":
            rule, arguments, inputs = path.parents[1].name, [path.parent.name], []
        elif path.parent.name == "trained":
            rule, arguments, inputs = "train", [path.name], dag.train_inputs(SimpleNamespace(key=path.name))
        elif path.suffix == ".shard":
            rule, arguments = path.parent.name, path.stem.split("-")
            inputs = dag.node_inputs(rule, SimpleNamespace(key=arguments[0], shard=arguments[1]))
        else:
            rule, *arguments = path.parts[-3:]
            key = SimpleNamespace(key=path.name)
            inputs = [dag.work.model(path.name)] if rule == "models" else getattr(dag, f"{rule}_inputs")(key)
        for needed in inputs:
            make(needed)
        jobs.run(dag.work, rule, *arguments)
        if rule != "tidy":
            ran[rule] += 1

    try:
        for stamp in run.stamps:
            if pages or stamp[0] not in ("report", "packs"):
                make(dag.work.stamp(*stamp))
    finally:
        run.lock.release()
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


def run(config, *flags, status=0, **options):
    """`fuzzyseg run` in the config's folder. Gives all that it printed."""
    done = command("run", config, *flags, cwd=config.parent, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


def everything_in(folder):
    """The names and contents of all files, as a zip of the folder would hold them."""
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return b"\n".join(bytes(path.relative_to(folder)) + path.read_bytes() for path in paths)
