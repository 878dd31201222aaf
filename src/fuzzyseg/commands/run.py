"""``fuzzyseg run`` and ``fuzzyseg demo``: the Snakemake workflow, from an installed package."""

import importlib.util
import logging
import os
import sys
from pathlib import Path

from tqdm import tqdm

from fuzzyseg import workers
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.registry import PACKAGE
from fuzzyseg.run import start

#: A wheel holds the workflow inside the package; an editable install finds it in the clone.
HOME = PACKAGE if (PACKAGE / "workflow").is_dir() else PACKAGE.parents[1]
_PROFILES = HOME / "workflow" / "profiles"
#: Snakemake's flags that run nothing, and those that ask for its word on every job.
_LOOKING_FLAGS = {"-n", "--dry-run", "--dryrun", "--rulegraph", "--dag", "--filegraph", "--summary", "--lint"}
_DETAIL_FLAGS = {*_LOOKING_FLAGS, "--verbose", "-p", "--printshellcmds"}
_CHATTER = ("workflow_started", "job_info", "group_info", "job_started", "job_finished", "resources_info")


def main(
    out: Path,
    cores: str | None,
    profile: str | None,
    account: str | None,
    partition: str | None,
    flags: list[str],
    config: Path = HOME / "config" / "config.yaml",
) -> int:
    if profile == "slurm":
        if not importlib.util.find_spec("snakemake_executor_plugin_slurm"):
            raise InputError("--profile slurm needs the 'slurm' extra: pip install '.[slurm]' in the clone")
        profile = str(_PROFILES / "slurm")
    config, out = config.resolve(), out.resolve()
    looking = bool(_LOOKING_FLAGS & set(flags))
    if spare_core := not (looking or profile or cores == "1"):
        workers.start_early()
    run = start(config, out)
    if spare_core and not all(run.work.stamp(*stamp).exists() for stamp in run.stamps):
        workers.start_early()

    # The user's flags come first, so that a list of ours cannot swallow a target of theirs.
    arguments = [*flags, "--snakefile", str(HOME / "workflow" / "Snakefile"), "--directory", str(out)]
    arguments += ["--configfile", str(config), "--config", "fuzzyseg_cli=True"]
    if profile:
        arguments += ["--profile", profile]
    if cores or not profile:
        arguments += ["--cores", cores or "all"]
    if site := [
        f"slurm_{name}={value!r}" for name, value in (("account", account), ("partition", partition)) if value
    ]:
        arguments += ["--default-resources", *site]

    if status := _snakemake(arguments, brief=not _DETAIL_FLAGS & set(flags)):
        print(
            f"The run stopped; the jobs' logs are in {out / 'logs'}. The same command resumes it.",
            file=sys.stderr,
        )
        return status
    return 0 if looking else run.close()


def _snakemake(arguments: list[str], brief: bool) -> int:
    """Run it in this process, so that it cannot outlive the lock."""
    from snakemake import cli

    logger, here = logging.getLogger("snakemake.logging"), Path.cwd()
    with tqdm(unit="job", disable=None, delay=1, leave=False) as bar:

        def as_bar(record: logging.LogRecord) -> bool:
            # Snakemake's own --quiet would hide the jobs' errors too.
            event = getattr(record, "event", None)
            if brief and (event in _CHATTER or str(record.msg).startswith("Select jobs")):
                return False
            if bar.disable or event != "progress":
                return True
            bar.total = record.__dict__["total"]
            bar.update(record.__dict__["done"] - bar.n)
            return False

        logger.addFilter(as_bar)
        try:
            cli.main(arguments)
        except SystemExit as stop:
            return int(stop.code or 0)
        finally:
            logger.removeFilter(as_bar)
            os.chdir(here)
    return 0
