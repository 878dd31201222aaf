"""Spread work over cores."""

import gc
import multiprocessing
import os
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import TypeVar

import cv2

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Threads start at once, but on small pictures they wait for Python's lock. Processes take most of a second to start.
MOST_FOR_THREADS = 500


def map_on_cores(function: Callable[[Item], Result], items: Sequence[Item], cores: int) -> Iterator[Result]:
    """In order, with few results waiting."""
    cv2.setNumThreads(1)
    pool: Executor
    if len(items) <= MOST_FOR_THREADS or cores == 1:
        pool = ThreadPoolExecutor(cores)
    else:
        # A forked process would inherit the lock on the output folder.
        pool = ProcessPoolExecutor(cores, multiprocessing.get_context("spawn"), _start_worker)
    waiting: deque[Future[Result]] = deque()
    # Threads share the filter of warnings: one leaving a DICOM file would let another's quote its header.
    with warnings.catch_warnings(action="ignore"), pool:
        try:
            for item in items:
                waiting.append(pool.submit(function, item))
                if len(waiting) > 2 * cores:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        except BrokenExecutor:
            raise OSError(
                "a worker process was killed, perhaps for lack of memory; try fewer --cores"
            ) from None


def _start_worker() -> None:
    cv2.setNumThreads(1)
    gc.set_threshold(100_000)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
