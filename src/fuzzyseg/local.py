"""Two changes to how Snakemake runs jobs on one machine. It has no settings for them; ``--no-hooks`` undoes both."""

from collections.abc import Callable
from functools import partial
from typing import Any

from snakemake.exceptions import WorkflowError

from fuzzyseg import workers
from fuzzyseg.experiment.work import Work


def speed_up(workflow: Any, work: Work) -> None:
    # The timers of the limit on submissions multiply with the jobs, and keep the process alive for a second.
    workflow.scheduler.job_rate_limiter = None

    def run_job(rule: str, in_shell: Callable[..., None], *job: Any, **options: Any) -> None:
        _, _, _, wildcards, threads, _, log, *_ = job
        if threads != 1:
            in_shell(*job, **options)
        elif status := workers.run([str(work.results), rule, *wildcards], log[0]):
            raise WorkflowError(f"The job ended with status {status}.")

    for rule in workflow.rules:
        if rule.is_shell and rule.name != "train":
            rule.run_func = partial(run_job, rule.name, rule.run_func)
