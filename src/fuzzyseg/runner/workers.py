"""Run jobs in processes that stay, so that each imports its libraries once.

Starting a process for every job would take about a quarter of a large run and half of a small one.
"""

import atexit
import json
import os
import runpy
import select
import signal
import subprocess
import sys
from collections import deque
from contextlib import ExitStack, suppress
from importlib import import_module

from fuzzyseg.runner.tuning import ONE_THREAD, tune_process

#: There are as many as jobs have run at once. Each ends when its input does, and so with this process.
_idle: deque[subprocess.Popen[bytes]] = deque()
#: The first worker imports these ahead, keeps the left of the queue, and takes any job that finds it idle.
_AHEAD = tuple(f"fuzzyseg.runner.jobs.{job}" for job in ("load", "run_stage", "tables", "report"))
#: These run beside the jobs that others wait for, so they leave that worker alone if there is another.
_ASIDE = ("tidy", "pictures", "packs", "masks")


def start_early(count: int) -> None:
    """Have up to two workers import the libraries while Snakemake is loaded and plans."""
    if not _idle:
        _idle.extend(_start(*modules) for modules in [(*_AHEAD, "scipy.special"), _AHEAD[:1]][:count])


def _start(*to_import: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", __name__, *to_import]
    return subprocess.Popen(
        command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | ONE_THREAD
    )


def run(module: str, argument: str, log: str, threads: int = 1, talks: bool = False) -> int:
    """Do what ``python -m MODULE ARGUMENT >LOG 2>&1`` does, and give its status. If it ``talks``, it may print."""
    os.makedirs(os.path.dirname(log), exist_ok=True)
    limits = dict.fromkeys(ONE_THREAD, str(threads))
    if talks:  # That is a training, and PyTorch fixes its threads when it is imported.
        with open(log, "wb") as file:
            command = [sys.executable, "-P", "-m", module, argument]
            return subprocess.call(command, stderr=file, env=os.environ | limits)
    try:
        worker = _idle.pop() if module.endswith(_ASIDE) else _idle.popleft()
    except IndexError:
        worker = _start()
    assert worker.stdin and worker.stdout
    with suppress(BrokenPipeError):
        worker.stdin.write(json.dumps([os.getcwd(), log, limits, module, argument]).encode() + b"\n")
    if not worker.stdout.read(1):
        worker.communicate()
        return worker.returncode or 1
    (_idle.appendleft if _AHEAD[-1] in str(worker.args) else _idle.append)(worker)
    return 0


@atexit.register
def close() -> None:
    with ExitStack() as waiting:
        while _idle:
            worker = waiting.enter_context(_idle.pop())
            assert worker.stdin
            worker.stdin.close()


def _serve() -> None:
    """Answer each job that succeeds with one byte. After a failure nothing is trusted, and the worker ends."""
    # An idle worker would add a traceback to a finished job's log.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    answers = os.dup(sys.stdout.fileno())
    tune_process()
    import fuzzyseg.runner.jobs  # noqa: F401

    for module in sys.argv[1:]:
        if not select.select([sys.stdin], [], [], 0)[0]:
            (runpy.run_module if module in _AHEAD else import_module)(module)
    for line in sys.stdin:
        folder, log, limits, *sys.argv = json.loads(line)
        os.chdir(folder)
        os.environ.update(limits)
        with open(log, "wb") as file:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(file.fileno(), stream.fileno())
        runpy.run_module(sys.argv[0], run_name="__main__")
        sys.stdout.flush()
        os.write(answers, b".")


if __name__ == "__main__":
    _serve()
