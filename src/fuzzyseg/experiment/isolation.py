"""Run a function in other processes, so that a crash costs one item and not the rest."""

import multiprocessing
import os
import signal
import sys
from bisect import insort
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any


class Crash(Exception):
    """The process ended while it worked on an item."""


class Isolated[Item, Result]:
    """Calls ``function`` in a process that is started anew after each crash. Exceptions come through as they are.

    A ``copy`` of this process starts at once, but is safe only if no library has started threads here.
    """

    def __init__(
        self,
        function: Callable[[Item], Result],
        prepare: Callable[[], None] | None = None,
        copy: bool = False,
    ) -> None:
        self._arguments = function, prepare, copy and sys.platform == "linux"
        self._process: Any = None

    def __call__(self, item: Item) -> Result:
        self.send(item)
        return self.receive()

    def send(self, item: Item) -> None:
        if self._process is None:
            context: Any = multiprocessing.get_context("fork" if self._arguments[2] else "spawn")
            self.pipe, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs, *self._arguments))
            self._process.start()
            theirs.close()
        with suppress(ConnectionError):  # It has crashed, as `receive` will say.
            self.pipe.send(item)

    def receive(self) -> Result:
        try:
            failed, result = self.pipe.recv()
        except EOFError, ConnectionError:
            if (status := self.close()) == -signal.SIGKILL:
                raise OSError("a process was killed, perhaps for lack of memory; try fewer --cores") from None
            cause = signal.strsignal(-status) if status < 0 else f"status {status}"
            raise Crash(f"the process crashed ({cause})") from None
        if failed:
            raise result
        return result

    def close(self) -> int:
        if (process := self._process) is None:
            return 0
        self._process = None
        self.pipe.close()
        process.join()
        return process.exitcode


def map_in[Item, Result](
    processes: Sequence[Isolated[Item, Result]], items: Sequence[Item], small: bool = False
) -> Iterator[Result | Crash]:
    """Give each item's result in order, with few of them waiting.

    Where the items are so ``small`` that a pipe holds them, a process gets its next before it asks.
    """
    waiting, ready = deque(range(len(items))), dict[int, Result | Crash]()
    held = {process: deque[int]() for process in processes}

    def hand_out(before: int) -> None:
        while waiting and waiting[0] < before:
            process = min(processes, key=lambda one: len(held[one]))
            # The last items go to whoever is free first.
            if len(held[process]) > (small and len(waiting) > 2 * len(processes)):
                return
            held[process].append(number := waiting.popleft())
            process.send(items[number])

    def collect(process: Isolated[Item, Result]) -> None:
        number = held[process].popleft()
        try:
            ready[number] = process.receive()
        except Crash as crash:
            ready[number] = crash
            while held[process]:
                insort(waiting, held[process].pop())

    try:
        for wanted in range(len(items)):
            hand_out(limit := wanted + 4 * len(processes))
            while wanted not in ready:
                busy: dict[Any, Isolated[Item, Result]] = {one.pipe: one for one in processes if held[one]}
                for pipe in wait(busy):
                    collect(busy[pipe])
                hand_out(limit)
            yield ready.pop(wanted)
    finally:
        for process in processes:
            process.close()


def _serve(
    pipe: Connection, function: Callable[[Any], Any], prepare: Callable[[], None] | None, copied: bool
) -> None:
    """Ends when the pipe does, and so with its parent."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if copied:  # It must not hold its parent's locks and pipes open.
        os.closerange(3, pipe.fileno())
        os.closerange(pipe.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
    if prepare:
        prepare()
    with suppress(EOFError, ConnectionError):
        while True:
            item = pipe.recv()
            try:
                answer = False, function(item)
            except Exception as error:
                answer = True, error
            pipe.send(answer)
