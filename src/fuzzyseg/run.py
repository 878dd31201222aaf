"""The start and the end of a workflow run: take the results folder, plan, and say how it went."""

import json
import shutil
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from fuzzyseg.data.atomic import PARTIAL
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.config import read_config
from fuzzyseg.experiment.outputs import intact, take_notices
from fuzzyseg.experiment.plan import Plan, make_plan
from fuzzyseg.experiment.registry import ALGORITHMS
from fuzzyseg.experiment.upgrade import set_earlier_models_apart
from fuzzyseg.experiment.work import DIGEST, Work

_PRINTED = (
    "dataset",
    "method",
    "cases",
    "dice",
    "correct",
    "sensitivity",
    "specificity",
    "fom",
    "recall",
    "f",
)
_PRINTED_CAVEATS = (
    "failed",
    "missing",
    "unreadable",
    "seen",
    "set_aside",
    "awaiting",
    "assisted",
    "synthetic",
)


@dataclass(frozen=True)
class Run:
    work: Work
    plan: Plan
    #: Held until the process ends. The system frees it then, however the process ends.
    lock: BaseFileLock

    @property
    def stamps(self) -> list[tuple[str, str, str]]:
        """The rule, name and key of each visible result."""
        return [(rule, name, key) for rule, keys in vars(self.plan).items() for name, key in keys.items()]

    def close(self) -> int:
        """Print the summary and where the results are. The status is 1 if a file could not be read."""
        unreadable: dict[str, None] = {}
        for name, key in self.plan.tables.items():
            if not self.work.stamp("tables", name, key).exists():
                return 0  # a dry run, or another target
            digest = json.loads((self.work.results / name / DIGEST).read_bytes())
            print(f"\n{name}\n{_aligned(digest['tables']['summary'])}")
            answers = digest["tables"]["answers"]
            for row in answers["rows"]:
                print(f"{row[0]}: {row[answers['header'].index('answer')]}")
            if digest["failed"]:
                print(
                    f"{digest['failed']} results failed or are missing, and count as wrong; cases.csv has all:"
                )
                print(*(f"  {failure}" for failure in digest["first_failures"]), sep="\n")
            unreadable |= dict.fromkeys(digest["unreadable"])
        for folder in (*self.plan.tables, "models", ""):
            for notice in take_notices(self.work.results / folder):
                print(notice)
        report = "; open report.html there" if self.plan.report else ""
        print(f"\nThe results are in {self.work.results}{report}", flush=True)
        if unreadable:
            print(
                f"\nUnreadable, and left out for every method ({len(unreadable)}):",
                *unreadable,
                sep="\n",
                file=sys.stderr,
            )
        return 1 if unreadable else 0


@cache
def start(config_path: Path, results: Path) -> Run:
    """``fuzzyseg run`` and then the Snakefile both ask, in one process, and get the same run."""
    config, work = read_config(config_path), Work(results)
    lock = _take(work)
    for partial in work.root.glob(f"stages/*/{PARTIAL}*"):
        partial.unlink(missing_ok=True)
    _forget_passing_failures(work)
    run = Run(work, make_plan(config, work), lock)
    for rule, name, key in run.stamps:
        folder = {"models": results / "models", "report": results, "packs": results}.get(rule, results / name)
        if (stamp := work.stamp(rule, name, key)).exists() and rule != "tidy" and not intact(folder, rule):
            stamp.unlink()
    return run


def _forget_passing_failures(work: Work) -> None:
    rules = [*ALGORITHMS, "score", "overlay"]
    for request in list(work.root.glob("retry/[a-z]*")):
        stage, shard = request.name.split("-")
        for rule in ("tables", "masks", "report", "packs"):
            shutil.rmtree(work.root / "done" / rule, ignore_errors=True)
        for rule in rules[rules.index(stage) :]:
            for path in work.root.glob(f"stages/{rule}/*-{shard}.shard"):
                path.unlink()
        request.unlink()


def clean(results: Path) -> int:
    """Delete the intermediate files, and give their size in bytes. Results and trained models stay."""
    work = Work(results)
    if not (work.root / "lock").exists() and not (work.root / "done").exists():
        raise InputError(f"{results}: this folder holds no results of a workflow run")
    with _take(work):
        size = sum(path.stat().st_size for path in work.root.glob("stages/*/*"))
        set_earlier_models_apart(work)
        for folder in (
            *(work.root / name for name in ("stages", "specs", "headers")),
            results / ".snakemake/log",
        ):
            shutil.rmtree(folder, ignore_errors=True)
        for log in results.glob("logs/*/**/*.log"):
            log.unlink()
    return size


def _take(work: Work) -> BaseFileLock:
    lock = FileLock(work.root / "lock", thread_local=False)
    try:
        work.root.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"{work.results}: another run is using this folder; wait for it, or choose another"
        ) from None
    except OSError as error:
        raise InputError(f"{work.results}: cannot write here: {error.strerror}") from None
    return lock


def _aligned(table: dict) -> str:
    columns = list(zip(table["header"], *table["rows"], strict=True))
    columns = [column for column in columns if column[0] in _PRINTED + _PRINTED_CAVEATS]
    columns = [column for column in columns if set(column[1:]) - {"undefined", "0"} or column[0] == "cases"]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))
