"""Spread work over cores."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from typing import TypeVar

from fuzzyseg.experiment.isolation import Crash, Isolated
from fuzzyseg.runner.tuning import tune_job

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Threads start at once, but on small pictures they wait for Python's lock. Processes take most of a second to start.
MOST_FOR_THREADS = 500


def map_on_cores(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    cores: int,
    crashed: Callable[[Item, str], Result],
    isolated: bool,
) -> Iterator[Result]:
    """In order, with few results waiting. ``crashed`` gives the result of an item that ended its process."""
    tune_job(1)
    isolated |= len(items) > MOST_FOR_THREADS and cores > 1
    waiting: deque[Future[Result]] = deque()
    # Threads share the filter of warnings: one leaving a DICOM file would let another's quote its header.
    with warnings.catch_warnings(action="ignore"), ExitStack() as stack:
        idle = [stack.enter_context(closing(Isolated(function, partial(tune_job, 1)))) for _ in range(cores)]

        def elsewhere(item: Item) -> Result:
            process = idle.pop()
            try:
                return process(item)
            except Crash as crash:
                return crashed(item, str(crash))
            finally:
                idle.append(process)

        pool = stack.enter_context(ThreadPoolExecutor(cores))
        for item in items:
            waiting.append(pool.submit(elsewhere if isolated else function, item))
            if len(waiting) > 2 * cores:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
