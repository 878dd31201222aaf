"""A Snakemake executor that gives fuzzyseg's jobs to lasting workers. It only saves time: any executor will do."""

import json
import shlex
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.executors.real import RealExecutor
from snakemake_interface_executor_plugins.jobs import JobExecutorInterface
from snakemake_interface_executor_plugins.settings import CommonSettings, ExecMode

from fuzzyseg.runner import workers

common_settings = CommonSettings(
    non_local_exec=False,
    implies_no_shared_fs=False,
    job_deploy_sources=False,
    auto_deploy_default_storage_provider=False,
)


class Executor(RealExecutor):
    def __post_init__(self) -> None:
        # Snakemake decides how many jobs run at once.
        self._threads = ThreadPoolExecutor(4096)

    def run_job(self, job: JobExecutorInterface) -> None:
        submitted = SubmittedJobInfo(job)
        self.report_job_submission(submitted)
        about = json.loads(job.properties())
        module = str(about.get("params", {}).get("job"))
        # Another workflow's rules and conda environments are left to a Snakemake of their own.
        if (
            module.startswith("fuzzyseg.runner.jobs.")
            and not self.workflow.deployment_settings.deployment_method
        ):
            output, log = (str(next(iter(files))) for files in (job.output, job.log))
            work = partial(workers.run, module, output, log, job.threads, about["params"].get("talks", False))
        elif not about.get("params", {}).get("only_targets"):
            work = partial(subprocess.call, self.format_job_exec(job), shell=True)
        else:
            return self.report_job_success(submitted)
        self._threads.submit(work).add_done_callback(partial(self._report, submitted))

    def _report(self, submitted: SubmittedJobInfo, done: Future[int]) -> None:
        if error := done.exception() or done.result():
            self.report_job_error(submitted, f"The job ended with: {error}")
        else:
            self.report_job_success(submitted)

    def shutdown(self) -> None:
        self._threads.shutdown()

    cancel = shutdown

    @property
    def cores(self) -> str:
        return "all"

    def get_exec_mode(self) -> ExecMode:
        return ExecMode.SUBPROCESS

    def get_python_executable(self) -> str:
        return shlex.quote(sys.executable)

    def get_job_exec_prefix(self, job: JobExecutorInterface) -> str:
        return f"cd {shlex.quote(self.workflow.workdir_init)}"
