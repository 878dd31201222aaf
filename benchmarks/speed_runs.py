"""Whole commands and workflow runs, on two cores."""

import os
import shutil
import subprocess
import sys
import time
from multiprocessing import Pool
from pathlib import Path
from statistics import median

import cv2
import yaml
from medpy.metric import binary
from speed_stages import SIDES, milliseconds, peer_cyst, real_cases

from fuzzyseg.experiment.config.methods import presets

FUZZYSEG = Path(sys.executable).with_name("fuzzyseg")
SIDE = 512
#: A whole run is timed this often, in turn with what it is compared with, as the machine's speed drifts.
ROUNDS = 3


def timed(*arguments, cores=2):
    """Seconds, and the peak memory in MB of the largest process. The command is held to that many cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    # A process inherits its parent's peak, so a small one stands between.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=2); "
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-S", "-c", measure, FUZZYSEG, *map(str, arguments)],
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - started, int(done.stdout) / 1024


def cohort(data, scratch, count, side=SIDE, names=("mmotu", "busi")):
    """Hard links to a few hundred real scans and masks, as PNG. Each link is decoded and processed anew."""
    originals = scratch / f"originals-{side}-{names[0]}"
    if not originals.exists():
        originals.mkdir()
        cases = (case for name in names for case in real_cases(data, name, side, 999))
        for number, (image, mask) in enumerate(cases):
            cv2.imwrite(str(originals / f"{number}.png"), image)
            cv2.imwrite(str(originals / f"{number}_mask.png"), mask.view("u1") * 255)
    folder, distinct = scratch / f"scans-{count}-{side}-{names[0]}", len(list(originals.iterdir())) // 2
    folder.mkdir()
    for number in range(count):
        for ending in (".png", "_mask.png"):
            os.link(originals / f"{number % distinct}{ending}", folder / f"{number}{ending}")
    return folder


def config(folder, method):
    path = folder.with_suffix(".yaml")
    experiment = {"datasets": ["d"], "methods": ["m"]}
    path.write_text(
        yaml.safe_dump(
            {
                "datasets": {"d": {"folder": folder.name}},
                "methods": {"m": method},
                "experiments": {"e": experiment},
            }
        )
    )
    return path


def fresh_run(folder, method, cores=2):
    shutil.rmtree(folder.parent / "results", ignore_errors=True)
    os.sync()
    return timed(
        "run", config(folder, method), "--out", folder.parent / "results", "--cores", cores, cores=cores
    )


def decode(path):
    cv2.imread(path, cv2.IMREAD_UNCHANGED)


def decoding_seconds(folder, processes=2):
    paths = [str(path) for path in folder.iterdir()]
    with Pool(processes) as pool:
        started = time.perf_counter()
        pool.map(decode, paths, 50)
        return time.perf_counter() - started


def commands(data, scratch):
    yield "seconds", "`segment`, 1 image", "`segment`, 200 images", "workflow, 200 images"
    # A learned preset skips the wrong kind of picture.
    ultrasound, brain = (cohort(data, scratch, 200, names=[name]) for name in ("mmotu", "cheng"))
    yield "`--help`", min(timed("--help")[0] for _ in range(3)), "", ""
    yield "two processes that only decode", "", "", decoding_seconds(ultrasound)
    for preset in presets():
        folder = brain if preset.startswith("brain") else ultrasound
        options = ("--method", preset, "--out", scratch / preset)
        one = sorted(timed("segment", folder / "0.png", *options)[0] for _ in range(4))[1]
        yield f"`{preset}`", one, timed("segment", folder, *options)[0], fresh_run(folder, preset)[0]


def sizes(data, scratch):
    yield "`cyst-fcm`, seconds", "`segment`, 1 image", "images", "decoding them", "`segment`", "workflow"
    for side, count in zip(SIDES, (5000, 1000, 200), strict=True):
        folder = cohort(data, scratch, count, side)
        options = ("--method", "cyst-fcm", "--out", scratch / f"found-{side}")
        one = sorted(timed("segment", folder / "0.png", *options)[0] for _ in range(4))[1]
        many = (
            decoding_seconds(folder),
            timed("segment", folder, *options)[0],
            fresh_run(folder, "cyst-fcm")[0],
        )
        yield f"{side}²", one, f"{count:,}", *many


def workflow(data, scratch):
    yield "`cyst-fcm` on 5,000 images and masks of 512×512", "seconds", "ratio", "its range"
    fresh_run(cohort(data, scratch, 4), "cyst-fcm")  # fills the cache of compiled code
    folder = cohort(data, scratch, 5000)
    sweep = {"preset": "cyst-fcm", "sweep": {"refine.knots": list(range(8, 56, 4))}}
    tasks = {
        "decoding": lambda: decoding_seconds(folder),
        "decoding alone": lambda: decoding_seconds(folder, 1),
        "run alone": lambda: fresh_run(folder, "cyst-fcm", cores=1)[0],
        "run": lambda: fresh_run(folder, "cyst-fcm")[0],
        "rerun": lambda: timed("run", folder.with_suffix(".yaml"), "--out", scratch / "results")[0],
        "sweep": lambda: fresh_run(folder, sweep)[0],
    }
    rounds = [{name: task() for name, task in tasks.items()} for _ in range(ROUNDS)]

    def row(title, name, base=None, words=""):
        seconds = median(times[name] for times in rounds)
        if not base:
            return title, seconds, "", ""
        ratios = [times[name] / times[base] for times in rounds]
        return title, seconds, f"{median(ratios):.2f}× {words}", f"{min(ratios):.2f} to {max(ratios):.2f}"

    yield row("two processes that only decode (OpenCV)", "decoding")
    yield row("the workflow, with masks, scores and report", "run", "decoding", "decoding")
    yield row("a rerun with nothing to do", "rerun")
    yield row("one process that only decodes", "decoding alone", "decoding", "two processes")
    yield row("the workflow on one core", "run alone", "run", "two cores")
    yield row("a 12-point sweep of `refine`", "sweep", "run", "one run")
    whole = median(times["run"] for times in rounds)

    def script(number):
        image, mask = (cv2.imread(str(folder / f"{number}{ending}.png"), 0) for ending in ("", "_mask"))
        found = peer_cyst(image)
        return binary.dc(found, mask), binary.hd95(found, mask)

    each = sum(milliseconds(lambda number=number: script(number)) for number in range(0, 80, 20)) / 4000
    yield (
        "a script on scikit-fuzzy and scikit-image, from 4 images, halved for two cores",
        round(2500 * each),
        f"{2500 * each / whole:.0f}× the workflow",
        "",
    )


def scale(data, scratch):
    yield (
        "images",
        "planning, s",
        "run, s",
        "ms an image",
        "largest process, MB",
        "intermediate files over decoded images",
    )
    for count in (1, 100, 10_000, 100_000):
        folder = cohort(data, scratch, count)
        planning = timed(
            "run", config(folder, "cyst-fcm"), "--out", scratch / f"plan-{count}", "--dry-run", "--quiet"
        )[0]
        seconds, memory = fresh_run(folder, "cyst-fcm")
        stored = sum(path.stat().st_size for path in (scratch / "results" / ".fuzzyseg").rglob("*"))
        yield (
            f"{count:,}",
            planning,
            seconds,
            f"{1000 * seconds / count:,.2f}",
            round(memory),
            stored / (count * SIDE**2),
        )


def sweeps(data, scratch):
    yield "a sweep of 1,000 points on two images", "planning, s"
    folder, ten = cohort(data, scratch, 2), list(range(4, 14))
    grids = {
        "of the last stage": {"measure.min_confidence": [step / 1000 for step in range(1, 1001)]},
        "of an early stage": {"quantize.m": [1.5 + step / 1000 for step in range(1000)]},
        "of three settings": {
            "refine.knots": ten,
            "quantize.clusters": ten,
            "quantize.m": [n / 3 for n in ten],
        },
    }
    for name, grid in grids.items():
        path = config(folder, {"preset": "cyst-fcm", "sweep": grid})
        yield name, timed("run", path, "--out", scratch / name, "--dry-run", "--quiet")[0]
