"""What every Snakemake job runs: ``python -m fuzzyseg.jobs RESULTS RULE ARGUMENT...``

Starting is much of a job's cost, so each imports only its own part.
"""

import gc
import os
import shutil
import sys
from importlib import import_module

from fuzzyseg.errors import InputError
from fuzzyseg.experiment.work import Work

#: Lets glibc reuse a job's freed memory. Asking the system again for each array doubles the time of training.
REUSE_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**32)}
#: The rules that work on one node and one shard. All others of that kind are stages.
_SHARD_JOBS = {
    "load": ("fuzzyseg.experiment.load", "load_shard"),
    "predictions": ("fuzzyseg.experiment.predictions", "import_predictions"),
    "score": ("fuzzyseg.evaluation.score", "score_shard"),
    "overlay": ("fuzzyseg.report.renderings", "render_shard"),
    "pictures": ("fuzzyseg.report.pictures", "picture_shard"),
}
#: The rules that write visible results, and leave a stamp.
_PUBLISHERS = {
    "tables": ("fuzzyseg.evaluation.publish", "publish_experiment"),
    "masks": ("fuzzyseg.experiment.masks", "publish_masks"),
    "report": ("fuzzyseg.report.build", "build_report"),
    "packs": ("fuzzyseg.report.packs", "publish_packs"),
    "tidy": ("fuzzyseg.experiment.tidy", "tidy"),
}


def run(work: Work, rule: str, *arguments: str) -> None:
    if rule == "phantoms":
        from fuzzyseg.data.phantoms.cohorts import write_cohort

        write_cohort(folder=work.sheet(f"{rule}/{arguments[0]}").parent, **work.spec(arguments[0]))
    elif rule == "download":
        from fuzzyseg.data.downloads import download

        download(folder=work.sheet(f"{rule}/{arguments[0]}").parent, **work.spec(arguments[0]))
    elif rule == "train":
        from fuzzyseg.experiment.train import train_model

        train_model(work, *arguments)
    elif rule in (*_PUBLISHERS, "models"):
        name, key = arguments
        stamp = work.stamp(rule, name, key)
        # The results are about to stop being what an earlier stamp says.
        shutil.rmtree(stamp.parent, ignore_errors=True)
        if rule == "models":
            from fuzzyseg.experiment.train import publish_model

            publish_model(work, name, key)
        else:
            module, function = _PUBLISHERS[rule]
            getattr(import_module(module), function)(work, key)
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.touch()
    else:
        key, shard = arguments
        module, function = _SHARD_JOBS.get(rule, ("fuzzyseg.experiment.job", "run_stage"))
        getattr(import_module(module), function)(work, f"{rule}/{key}", shard)


def set_up() -> None:
    """Call this before any library is imported."""
    # OpenCV reads its own variable; Snakemake sets the other libraries' to the job's threads.
    os.environ["OPENCV_FOR_THREADS_NUM"] = os.environ.get("OMP_NUM_THREADS", "1")
    # Imports make many objects and little garbage.
    gc.set_threshold(100_000)


def main(results: str, rule: str, *arguments: str) -> int:
    try:
        run(Work(results), rule, *arguments)
    except (InputError, OSError) as error:
        print(f"fuzzyseg: {rule} stopped: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    set_up()
    status = main(*sys.argv[1:])
    gc.freeze()  # Spares the last collection, which is slow once Numba is loaded.
    sys.exit(status)
