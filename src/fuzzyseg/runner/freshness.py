"""Make the files' times say what their keys do, as Snakemake goes by times.

So nothing depends on what Snakemake remembers in `.snakemake/`, or on the times that a copy of the folder got.
"""

import os
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path

from fuzzyseg.experiment.plan.nodes import Node, Stage
from fuzzyseg.experiment.plan.specs import Plan, Shard
from fuzzyseg.experiment.registry import ALGORITHMS
from fuzzyseg.storage.atomic import write_text
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.ledger import intact, own_files, secure

#: What every experiment has, and so the rule `tables` declares.
TABLES = (
    *(f"{table}.{suffix}" for table in ("summary", "answers") for suffix in ("csv", "md", "tex")),
    *("cases.csv", "inputs.csv", "provenance.json", "methods.md", "methods.tex"),
)


def is_published(results: Results, plan: Plan, rule: str, name: str) -> bool:
    stamp = results.stamp(rule, name)
    return stamp.is_file() and stamp.read_text() == plan.publications[rule, name].key


def other_inputs(results: Results, node: Node, shard: Shard) -> list[Path]:
    """What a job reads besides the files of earlier nodes."""
    if isinstance(node, Stage) and node.model:
        return [results.model(key) for key in (*node.model.folds, node.model.whole)]
    return [results.sheet(shard.made)] if shard.made and node is node.load else []


def settle_times(results: Results, plan: Plan) -> None:
    _forget_passing_failures(results)

    @cache
    def settled(node: Node, shard: str) -> int:
        """A file that exists under its key is right, so it must be no older than what it was made from."""
        times = [settled(earlier, shard) for earlier in node.upstream]
        times += [_no_older(path, 0) for path in other_inputs(results, node, plan.shards[shard])]
        return _no_older(results.store(node, shard), max(times, default=0))

    for (rule, name), publication in plan.publications.items():
        times = [settled(node, shard.key) for node, shard in publication.stores]
        times += [_no_older(results.stamp(*earlier), 0) for earlier in publication.after]
        times += [_no_older(results.model(publication.key), 0)] * (rule == "models")
        folder, outputs = _declared(results, rule, name)
        stamp, request = results.stamp(rule, name), results.request(rule, name)
        # Snakemake deletes the outputs of a job that fails.
        whole = secure(folder, rule, outputs) and (rule == "tidy" or intact(folder, rule))
        if whole and is_published(results, plan, rule, name):
            if not request.exists():
                write_text(request, "")
            os.utime(request, ns=(0, 0))
            for path in (stamp, *(folder / output for output in outputs)):
                _no_older(path, max(times, default=0))
        else:
            # With new content, as Snakemake overlooks a newer file whose checksum it knows.
            write_text(request, os.urandom(8).hex())
            if stamp.exists() or any((folder / output).exists() for output in outputs):
                write_text(stamp, stamp.read_text() if whole and stamp.exists() else "")
                os.utime(stamp, (1, 1))


def _declared(results: Results, rule: str, name: str) -> tuple[Path, list[str]]:
    """A publication's folder, and those of its files that are outputs of a rule."""
    if rule == "tables":
        folder = results.path / name
        return folder, [*{*TABLES, *(file for file in own_files(folder, rule) if "/" not in file)}]
    folder = results.path / {"masks": name, "models": "models"}.get(rule, "")
    return folder, {"models": [name], "report": ["report.html"]}.get(rule, [])


def _no_older(path: Path, time: int) -> int:
    """Give the later of this time and the file's own, which then is the file's."""
    with suppress(FileNotFoundError):
        if (own := path.stat().st_mtime_ns) >= time:
            return own
        os.utime(path, ns=(time, time))
    return time


def _forget_passing_failures(results: Results) -> None:
    rules = [*ALGORITHMS, "score", "overlay"]
    for request in list(results.hidden.glob("retry/[a-z]*")):
        stage, shard = request.name.split("-")
        shutil.rmtree(results.hidden / "published", ignore_errors=True)
        for rule in rules[rules.index(stage) :]:
            for path in results.hidden.glob(f"stages/{rule}/*-{shard}.shard"):
                path.unlink()
        request.unlink()
