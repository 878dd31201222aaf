"""The job that removes what earlier runs left of files and columns that are gone from the inputs."""

import json
import re
import shutil

from fuzzyseg.experiment.work import DIGEST, Work

#: The key of a shard or a result, in a file's name.
_LAST_KEY = re.compile(r"[0-9a-f]{16}(?!.*[0-9a-f]{16})")


def tidy(work: Work, key: str) -> None:
    """Files of other settings stay for reuse, and so do those of another config's experiments."""
    spec, planned = work.spec(key), (work.root / "specs" / f"{key}.json").stat().st_mtime
    live = {key, *(found[0] for name in spec["keys"] if (found := _LAST_KEY.search(name)))}
    for path in work.results.glob(f"*/{DIGEST}"):
        if path.parents[1].name not in spec["experiments"]:
            live.update(json.loads(path.read_bytes()).get("shards", ()))
    logs = [path for path in work.results.glob("logs/*/*.log") if path.parent.name != "slurm"]
    for path in (*work.root.glob("stages/*/[0-9a-f]*"), *logs):
        if (found := _LAST_KEY.search(path.name)) and found[0] not in live:
            path.unlink(missing_ok=True)
    # These quote the logs of failed jobs.
    for path in (*work.results.glob(".snakemake/log/*"), *work.results.glob("logs/slurm/**/*.log")):
        if path.stat().st_mtime < planned:
            path.unlink()
    shutil.rmtree(work.root / "headers", ignore_errors=True)
