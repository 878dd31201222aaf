"""Run Snakemake in this process, so that it cannot outlive the lock on the results."""

import importlib.util
import json
import logging
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from snakemake.cli import args_to_api, parse_args
from snakemake.logging import logger
from tqdm import tqdm

from fuzzyseg.experiment.plan.specs import PLAN
from fuzzyseg.experiment.registry import PACKAGE
from fuzzyseg.runner import workers
from fuzzyseg.runner.closing import print_outcome
from fuzzyseg.runner.configuration import PATHVARS
from fuzzyseg.runner.results_folder import release, take
from fuzzyseg.storage.layout import Results

#: A wheel holds the workflow inside the package; an editable install finds it in the clone.
HOME = PACKAGE if (PACKAGE / "workflow").is_dir() else PACKAGE.parents[1]
#: The kinds of Snakemake's log events that speak of each job.
_CHATTER = ("workflow_started", "job_info", "group_info", "job_started", "job_finished", "resources_info")


def run_workflow(config: Path, results: Results, flags: list[str], base: Path | None = None) -> int:
    """Give the status. ``flags`` are Snakemake's, and come first so that none of ours swallows a target."""
    ours = [
        "--snakefile",
        str(HOME / "workflow/Snakefile"),
        "--directory",
        str(results.path),
        "--configfile",
        str(config),
    ]
    folders = {"results": ".", **({"base": str(base)} if base else {})}
    take(results)
    try:
        parser, args = parse_args([*flags, *ours, "--no-hooks"])
        args.config = [*(args.config or ()), f"{PATHVARS}={json.dumps(folders)}"]
        if args.executor in (None, "local"):
            # The timers of the limit on submissions multiply with the jobs, and keep the process alive for a second.
            args.max_jobs_per_timespan = None
        looking = (
            args.dryrun
            or args.touch
            or args.report
            or args.summary
            or args.lint
            or args.dag
            or args.rulegraph
        )
        deployed = args.software_deployment_method or args.use_conda
        if not (args.executor or looking or deployed) and importlib.util.find_spec(
            "snakemake_executor_plugin_fuzzyseg"
        ):
            args.executor = "fuzzyseg"
        elif not looking:
            workers.close()
        with chdir(Path.cwd()), _progress(brief=not (looking or args.verbose or args.printshellcmds)):
            if not args_to_api(args, parser):
                print(
                    f"The run stopped; the jobs' logs are in {results.path / 'logs'}. The same command resumes it.",
                    file=sys.stderr,
                )
                return 1
        return 0 if looking else print_outcome(results, results.spec(PLAN))
    except SystemExit as stop:
        return int(stop.code or 0)
    finally:
        release(results)


@contextmanager
def _progress(brief: bool) -> Iterator[None]:
    """Show a bar in place of a paragraph for each job. Snakemake's own --quiet would hide the jobs' errors too."""
    running = False
    with tqdm(unit="job", disable=None, delay=1, leave=False) as bar:

        def shown(record: logging.LogRecord) -> bool:
            nonlocal running
            event = vars(record).get("event")
            running |= event == "run_info"
            if event == "progress" and not bar.disable:
                bar.total = vars(record)["total"]
                bar.update(vars(record)["done"] - bar.n)
                return False
            remark = running and event is None and record.levelno < logging.WARNING
            return not (brief and (remark or event in _CHATTER))

        logger.addFilter(shown)
        try:
            yield
        finally:
            logger.removeFilter(shown)
