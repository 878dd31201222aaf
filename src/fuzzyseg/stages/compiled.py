"""Compile hot loops with Numba, and cache them safely for jobs that start together."""

import atexit
import os
import shutil
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_starting = threading.Lock()


@cache
def _cache_lock(process: int) -> Any:
    """Have Numba cache outside the install, which may be read-only. So may a compute node's home."""
    import numba
    from filelock import FileLock

    folder = Path(numba.config.CACHE_DIR or user_cache_path("fuzzyseg"))
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        folder = Path(tempfile.mkdtemp(prefix="fuzzyseg-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    numba.config.CACHE_DIR = str(folder)
    return FileLock(folder / "compile.lock")


@contextmanager
def _only_whole(folder: Path, function: Callable[..., Any]) -> Iterator[None]:
    """Delete a function's cached code if it is not what was written: Numba would fail on it, or run it."""
    name = f"{Path(function.__code__.co_filename).stem}.{function.__name__}"
    record = folder / f"{name}.checksums"

    def checksums() -> bytes:
        return b"".join(
            b"%x " % zlib.crc32(path.read_bytes()) for path in sorted(folder.glob(f"{name}-*.nb?"))
        )

    written = record.read_bytes() if record.is_file() else None
    if checksums() != written:
        for path in folder.glob(f"{name}-*.nb?"):
            path.unlink()
    yield
    if (now := checksums()) != written:
        record.write_bytes(now)


def kernel(function: Function) -> Function:
    """Compile a function on first use. It may call only kernels of its own module, as Numba's cache misses
    edits elsewhere. There is no fast-math, so every processor gives the same bits."""
    return cast(Function, update_wrapper(_Waiting(function), function))


class _Waiting:
    """Stands in for a kernel until one of its module's is called, as loading Numba takes half a second."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.compiled: Any = None

    def __call__(self, *arguments: Any) -> Any:
        with _starting:
            if self.compiled is None:
                module = self.function.__globals__
                for name, value in list(module.items()):
                    if isinstance(value, _Waiting) and value.function.__globals__ is module:
                        module[name] = value.compiled = _dispatcher(value.function)
        return self.compiled(*arguments)


def _dispatcher(function: Callable[..., Any]) -> Any:
    import numba

    _cache_lock(os.getpid())
    dispatcher: Any = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    compile_unlocked = dispatcher.compile

    # Numba files its cache by processor, but two writers can give two processors' code the same file name.
    def compile_locked(signature: Any) -> Any:
        with _cache_lock(os.getpid()), _only_whole(Path(dispatcher.stats.cache_path), function):
            return compile_unlocked(signature)

    dispatcher.compile = compile_locked
    return dispatcher
