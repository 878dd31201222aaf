"""What the rules run: ``python -m fuzzyseg.runner.jobs.<job> OUTPUT``.

The output's path says which results folder, which node and which shard are meant; the rest is in the saved plan.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from fuzzyseg.errors import InputError
from fuzzyseg.experiment.plan.specs import PLAN, Plan, Shard
from fuzzyseg.runner.tuning import return_freed_memory, tune_job
from fuzzyseg.storage.atomic import write_text
from fuzzyseg.storage.layout import Results


@contextmanager
def started(depth: int) -> Iterator[tuple[Results, Path]]:
    """Give the folder that lies so far above the output, and the output. A user's mistake gets no traceback."""
    tune_job()
    output = Path(sys.argv[1])
    try:
        yield Results(output.parents[depth]), output
    except (InputError, OSError) as error:
        sys.exit(f"fuzzyseg: {output.parent.name} stopped: {error}")


def read_plan(results: Results) -> Plan:
    status = (results.hidden / "specs" / PLAN).stat()
    return _plan_at(results.path.absolute(), status.st_ino, status.st_ctime_ns)


@lru_cache(maxsize=1)
def _plan_at(folder: Path, *version: int) -> Plan:
    """A worker reads a run's plan once."""
    return Results(folder).spec(PLAN)


def on_shard(job: Callable[[Results, Any, Shard], None]) -> None:
    """Run a job that applies one node to one shard."""
    with started(3) as (results, output):
        plan, (node, shard) = read_plan(results), output.stem.split("-")
        job(results, plan.nodes[node], plan.shards[shard])


def on_publication(job: Callable[[Results, Plan, str], None]) -> None:
    """Run a job that writes the visible results of one name, and then note their key in its stamp."""
    with started(3) as (results, stamp):
        return_freed_memory()
        plan = read_plan(results)
        # The results are about to stop being what the stamp says.
        stamp.unlink(missing_ok=True)
        job(results, plan, stamp.name)
        write_text(stamp, plan.publications[stamp.parent.name, stamp.name].key)
