"""Take a results folder for one run, or clean it."""

import math
import shutil
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from fuzzyseg.errors import InputError
from fuzzyseg.experiment.plan.upgrade import set_earlier_models_apart
from fuzzyseg.storage.atomic import PARTIAL
from fuzzyseg.storage.layout import Results

#: Held until released or until the process ends. The system frees them then, however it ends.
_held: dict[Path, BaseFileLock] = {}


def take(results: Results) -> None:
    if (folder := results.path.resolve()) in _held:
        return  # Snakemake reads a module's Snakefile once for each `use rule`.
    lock = FileLock(Results(folder).hidden / "lock", thread_local=False)
    try:
        results.hidden.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"{folder}: another run is using this folder; wait for it, or choose another"
        ) from None
    except OSError as error:
        raise InputError(f"{folder}: cannot write here: {error.strerror}") from None
    _held[folder] = lock
    for partial in results.hidden.glob(f"stages/*/{PARTIAL}*"):
        partial.unlink(missing_ok=True)


def release(results: Results) -> None:
    if lock := _held.pop(results.path.resolve(), None):
        lock.release()


def remove_leftovers(results: Results, before: float) -> None:
    """Delete Snakemake's and Slurm's earlier logs, which quote those of failed jobs, and what release 0.1.0 cached."""
    for path in (*results.path.glob(".snakemake/log/*"), *results.path.glob("logs/slurm/**/*.log")):
        if path.stat().st_mtime < before:
            path.unlink()
    for folder in ("headers", "done"):
        shutil.rmtree(results.hidden / folder, ignore_errors=True)


def clean(results: Results) -> int:
    """Delete the intermediate files and logs, and give their size in bytes. Results and trained models stay."""
    if not any((results.hidden / name).exists() for name in ("lock", "specs")):
        raise InputError(f"{results.path}: this folder holds no results of a workflow run")
    take(results)
    try:
        size = sum(path.stat().st_size for path in results.hidden.glob("stages/*/*"))
        set_earlier_models_apart(results)
        remove_leftovers(results, before=math.inf)
        for name in ("stages", "specs"):
            shutil.rmtree(results.hidden / name, ignore_errors=True)
        for log in results.path.glob("logs/*/*.log"):
            log.unlink()
    finally:
        release(results)
    return size
