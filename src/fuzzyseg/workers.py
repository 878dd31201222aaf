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
from contextlib import suppress

from fuzzyseg import jobs

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class Workers:
    """There are as many as jobs have run at once. Each ends when its input does, and so with this process."""

    def __init__(self) -> None:
        self._idle: list[subprocess.Popen[bytes]] = []
        atexit.register(self.close)

    def run(self, arguments: Sequence[str], log: str) -> int:
        """Do what ``python -m fuzzyseg.jobs ARGUMENTS >LOG 2>&1`` does, and give its status."""
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                env=os.environ | _ONE_THREAD,
            )
        assert worker.stdin and worker.stdout
        with suppress(BrokenPipeError):
            worker.stdin.write(json.dumps([log, *arguments]).encode() + b"\n")
        if not worker.stdout.read(1):
            worker.communicate()
            return worker.returncode or 1
        self._idle.append(worker)
        return 0

    def close(self) -> None:
        while self._idle:
            self._idle.pop().communicate()


def _serve() -> int:
    """Answer each job that succeeds with one byte. After a failure nothing is trusted, and the worker ends."""
    answers = os.dup(sys.stdout.fileno())
    for line in sys.stdin:
        log, *arguments = json.loads(line)
        with open(log, "wb") as file:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(file.fileno(), stream.fileno())
        if status := jobs.main(*arguments):
            return status
        sys.stdout.flush()
        os.write(answers, b".")
    return 0


if __name__ == "__main__":
    signal.signal(
        signal.SIGINT, signal.SIG_DFL
    )  # An idle worker would add a traceback to a finished job's log.
    ending = _serve()
    gc.freeze()  # Spares the last collection, which is slow once Numba is loaded.
    sys.exit(ending)
