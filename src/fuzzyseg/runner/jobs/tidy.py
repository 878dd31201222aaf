"""The job that removes what earlier runs left of files and columns that are gone from the inputs."""

import json
import re

from fuzzyseg.experiment.plan.specs import Plan
from fuzzyseg.runner.jobs import on_publication
from fuzzyseg.runner.results_folder import remove_leftovers
from fuzzyseg.storage.layout import DIGEST, Results

_SHARD = re.compile(r"[0-9a-f]{16}-([0-9a-f]{16})")


def tidy(results: Results, plan: Plan, name: str) -> None:
    """Files of other settings stay for reuse, and so do those of another config's experiments."""
    live, planned = set(plan.shards), results.request("tidy", name).stat().st_mtime
    for path in results.path.glob(f"*/{DIGEST}"):
        if path.parents[1].name not in plan.experiments:
            live.update(json.loads(path.read_bytes()).get("shards", ()))
    for path in (*results.hidden.glob("stages/*/*.shard"), *results.path.glob("logs/*/*.log")):
        if (found := _SHARD.fullmatch(path.stem)) and found[1] not in live:
            path.unlink(missing_ok=True)
    remove_leftovers(results, before=planned)


if __name__ == "__main__":
    on_publication(tidy)
