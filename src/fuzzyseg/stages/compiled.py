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
from types import FunctionType
from typing import Any, cast

import numpy as np
from platformdirs import user_cache_path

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
def _only_whole(folder: Path, module: str) -> Iterator[None]:
    """Delete a module's cached code if it is not what was written: Numba would fail on it, or run it."""
    record, pattern = folder / f"{module}.checksums", f"{module}.*.nb?"

    def checksums() -> bytes:
        return b"".join(b"%x " % zlib.crc32(path.read_bytes()) for path in sorted(folder.glob(pattern)))

    written = record.read_bytes() if record.is_file() else None
    if checksums() != written:
        for path in folder.glob(pattern):
            path.unlink()
    try:
        yield
    finally:
        if (now := checksums()) != written:
            record.write_bytes(now)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function on first use. It may call only kernels of its own module, as Numba's cache misses
    edits elsewhere. There is no fast-math, so every processor gives the same bits."""
    return cast(Function, update_wrapper(_Kernel(function), function))


class _Kernel:
    """It loads Numba only when it is called, as that takes half a second."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.compiled: Any = None
        self._ready: set[object] = set()

    def __call__(self, *arguments: Any) -> Any:
        kinds = tuple(map(_kind_of, arguments))
        if kinds in self._ready:
            return self.compiled(*arguments)
        # Numba files its cache by processor, but two writers can give two processors' code the same file name.
        with _starting, _cache_lock(os.getpid()):
            if self.compiled is None:
                _hand_to_numba(self.function.__globals__)
            with _only_whole(
                Path(self.compiled.stats.cache_path), Path(self.function.__code__.co_filename).stem
            ):
                result = self.compiled(*arguments)
        self._ready.add(kinds)
        return result


def _kind_of(argument: object) -> object:
    """Numba compiles once for each of these. Its own `typeof` takes longer than most kernels."""
    if not isinstance(argument, np.ndarray):
        return type(argument)
    flags = argument.flags
    return argument.dtype, argument.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable


def _hand_to_numba(module: dict[str, Any]) -> None:
    """Compiled code sees a copy of its module, in which the kernels are Numba's own objects."""
    import numba

    seen = dict(module)
    for name, value in module.items():
        if isinstance(value, _Kernel) and value.function.__globals__ is module:
            copy = FunctionType(value.function.__code__, seen)
            seen[name] = value.compiled = numba.njit(cache=True, nogil=True, error_model="numpy")(copy)
