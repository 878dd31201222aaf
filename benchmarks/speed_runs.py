"""Whole commands and workflow runs, on two cores."""

import os
import shutil
import signal
import subprocess
import sys
import time
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import cv2
import kornia_rs
import nibabel
import numpy as np
import yaml
from nibabel.processing import resample_to_output
from speed_stages import SIDES, real_cases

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


def decode_as_we_do(path):
    kornia_rs.io.decode_image_png_u8(Path(path).read_bytes(), (SIDE, SIDE), "mono")


def decoding_seconds(folder, decoder=decode, masks=True):
    paths = [str(path) for path in folder.iterdir() if masks or not path.stem.endswith("_mask")]
    with get_context("fork").Pool(2) as pool:
        started = time.perf_counter()
        pool.map(decoder, paths, 50)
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


def heads(data, scratch):
    """Healthy heads are enlarged to 1 mm, and get a bright ball, so that there is a lesion to outline."""
    yield "`brain-auto` on two cores", "seconds", "largest process, MB"
    (scratch / "one").mkdir()
    sources = sorted((data / "heads").rglob("*.nii*"))
    fine = resample_to_output(nibabel.load(sources[0]), 1, order=1)
    voxels = np.asarray(fine.dataobj)
    away = np.linalg.norm(np.indices(voxels.shape).T - np.multiply(voxels.shape, (0.6, 0.5, 0.7)), axis=-1).T
    nibabel.Nifti1Image(
        np.where(away < 16, 0.8 * voxels.max(), voxels).astype("i2"), fine.affine
    ).to_filename(path := scratch / "one/head.nii.gz")
    runs = [timed("segment", path, "--out", scratch / "found") for _ in range(3)]
    yield f"`segment`, a head of {'×'.join(map(str, voxels.shape))} voxels of 1 mm", *sorted(runs)[1]
    yield "the workflow, that head", *fresh_run(scratch / "one", "brain-auto")
    # Both sets copy the same heads, as one that the model has not seen also loads the check of its kind.
    for count in (20, 200):
        (folder := scratch / f"heads-{count}").mkdir()
        for number in range(count):
            shutil.copy(sources[number % 20 * len(sources) // 20], folder / f"{number}.nii.gz")
        yield f"the workflow, {count} heads of 2 mm", *fresh_run(folder, "brain-auto")


def sizes(data, scratch):
    """`segment` reads no mask, so it is set beside decoding the images alone."""
    yield (
        "`cyst-fcm`",
        "`segment`, 1 image, s",
        "images",
        "`segment`, s",
        "× decoding",
        "workflow, s",
        "× decoding",
    )
    for side, count in zip(SIDES, (5000, 2000, 200), strict=True):
        folder = cohort(data, scratch, count, side)
        options = ("--method", "cyst-fcm", "--out", scratch / f"found-{side}")
        one = sorted(timed("segment", folder / "0.png", *options)[0] for _ in range(4))[1]
        rounds = []
        for _ in range(ROUNDS):
            shutil.rmtree(options[-1])
            os.sync()
            many, images = timed("segment", folder, *options)[0], decoding_seconds(folder, masks=False)
            whole = fresh_run(folder, "cyst-fcm")[0]
            rounds.append((many, many / images, whole, whole / decoding_seconds(folder)))
        yield f"{side}²", one, f"{count:,}", *map(median, zip(*rounds, strict=True))


def workflow(data, scratch):
    yield "`cyst-fcm` on 5,000 images and masks of 512×512", "seconds", "ratio", "its range"
    fresh_run(cohort(data, scratch, 4), "cyst-fcm")  # fills the cache of compiled code
    folder = cohort(data, scratch, 5000)
    tasks = {
        "decoding": lambda: decoding_seconds(folder),
        "our decoder": lambda: decoding_seconds(folder, decode_as_we_do),
        "run": lambda: fresh_run(folder, "cyst-fcm")[0],
        "rerun": lambda: timed("run", folder.with_suffix(".yaml"), "--out", scratch / "results")[0],
    }
    rounds = [{name: task() for name, task in tasks.items()} for _ in range(ROUNDS)]

    def row(title, name, base=None, words=""):
        seconds = median(times[name] for times in rounds)
        if not base:
            return title, seconds, "", ""
        ratios = [times[name] / times[base] for times in rounds]
        return title, seconds, f"{median(ratios):.2f}× {words}", f"{min(ratios):.2f} to {max(ratios):.2f}"

    yield row("two processes that only decode (OpenCV)", "decoding")
    yield row("the same with kornia-rs, which fuzzyseg uses", "our decoder")
    yield row("the workflow, with masks, scores and report", "run", "decoding", "decoding")
    yield row("a rerun with nothing to do", "rerun")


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
    """With the `slurm` extra and under `tests/with-slurm.sh`, also the time until Slurm has the first submission."""
    has_slurm = (
        shutil.which("sinfo") and not subprocess.run(["sinfo"], capture_output=True, check=False).returncode
    )
    yield "a sweep of 1,000 points on two images", "dry run, s", "until Slurm has a submission, s"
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
        dry = timed("run", path, "--out", scratch / name, "--dry-run", "--quiet")[0]
        yield (
            name,
            dry,
            until_submitted(path, scratch / f"{name}-slurm".replace(" ", "-")) if has_slurm else "",
        )


def until_submitted(config, out):
    """The run is then interrupted, which cancels what it submitted."""

    def submitted():
        return set(
            subprocess.check_output(["squeue", "--me", "--noheader", "--states", "all", "-o", "%i"]).split()
        )

    earlier, started = submitted(), time.perf_counter()
    command = [
        FUZZYSEG,
        "run",
        config,
        "--out",
        out,
        "--profile",
        "slurm",
        "--slurm-status-command",
        "squeue",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while not submitted() - earlier:
            if run.poll() is not None:
                sys.exit("the run ended before it submitted anything")
            time.sleep(0.2)
        seconds = time.perf_counter() - started
        run.send_signal(signal.SIGINT)
    return seconds
