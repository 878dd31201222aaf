"""Run a local workflow's jobs in processes that stay, so that each imports its libraries once.

Starting a process for every job would take about a sixth of a large run and a third of a small one.
"""

import atexit
import gc
import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from fuzzyseg import jobs

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
#: There are as many as jobs have run at once. Each ends when its input does, and so with this process.
_idle: list[subprocess.Popen[bytes]] = []


def start_early() -> None:
    """Have a worker load Numba now, on a core that planning leaves idle."""
    _idle.insert(0, _start("early"))


def run(arguments: Sequence[str], log: str) -> int:
    """Do what ``python -m fuzzyseg.jobs ARGUMENTS >LOG 2>&1`` does, and give its status."""
    try:
        worker = _idle.pop()
    except IndexError:
        worker = _start()
    assert worker.stdin and worker.stdout
    with suppress(BrokenPipeError):
        worker.stdin.write(json.dumps([os.getcwd(), log, *arguments]).encode() + b"\n")
    if not worker.stdout.read(1):
        worker.communicate()
        return worker.returncode or 1
    _idle.append(worker)
    return 0


@atexit.register
def close() -> None:
    with ExitStack() as waiting:
        while _idle:
            worker = waiting.enter_context(_idle.pop())
            assert worker.stdin
            worker.stdin.close()


def _start(*arguments: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        env=jobs.REUSE_MEMORY | os.environ | _ONE_THREAD,
    )


def _serve(early: bool) -> int:
    """Answer each job that succeeds with one byte. After a failure nothing is trusted, and the worker ends."""
    # An idle worker would add a traceback to a finished job's log.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    answers = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    jobs.set_up()
    if early:
        from fuzzyseg.stages.compiled import warm_up

        warm_up()
    for line in sys.stdin:
        folder, log, *arguments = json.loads(line)
        os.chdir(folder)
        with open(log, "wb") as file:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(file.fileno(), stream.fileno())
        if status := jobs.main(*arguments):
            return status
        sys.stdout.flush()
        os.write(answers, b".")
    return 0


if __name__ == "__main__":
    ending = _serve(early="early" in sys.argv)
    gc.freeze()  # Spares the last collection, which is slow once Numba is loaded.
    sys.exit(ending)
