"""Run a function in another process, so that a crash costs one item and not the rest."""

import multiprocessing
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Crash(Exception):
    """The process ended while it worked on an item."""


class Isolated(Generic[Item, Result]):
    """Calls ``function`` in a process that is started anew after each crash. Exceptions come through as they are."""

    def __init__(self, function: Callable[[Item], Result], prepare: Callable[[], None] | None = None) -> None:
        self._arguments = function, prepare
        self._child: tuple[BaseProcess, Connection] | None = None

    def __call__(self, item: Item) -> Result:
        if self._child is None:
            # A forked process would inherit the locks on the output folder.
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            self._child = context.Process(target=_serve, args=(theirs, *self._arguments)), ours
            self._child[0].start()
            theirs.close()
        process, pipe = self._child
        try:
            pipe.send(item)
            failed, result = pipe.recv()
        except (EOFError, ConnectionError):
            self.close()
            status = process.exitcode or 0
            if status == -signal.SIGKILL:
                raise OSError("a process was killed, perhaps for lack of memory; try fewer --cores") from None
            cause = signal.strsignal(-status) if status < 0 else f"status {status}"
            raise Crash(f"the process crashed ({cause})") from None
        if failed:
            raise result
        return result

    def close(self) -> None:
        if self._child:
            (process, pipe), self._child = self._child, None
            pipe.close()
            process.join()


def _serve(pipe: Connection, function: Callable[[Any], Any], prepare: Callable[[], None] | None) -> None:
    """Ends when the pipe does, and so with its parent."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if prepare:
        prepare()
    while True:
        try:
            item = pipe.recv()
        except EOFError:
            return
        try:
            answer = False, function(item)
        except Exception as error:
            answer = True, error
        pipe.send(answer)
