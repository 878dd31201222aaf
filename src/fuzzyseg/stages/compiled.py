"""Compile hot loops with Numba, and cache them safely for jobs that start together."""

import atexit
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])


def _cache_folder() -> Path:
    """Choose a folder outside the install, which may be read-only. So may a compute node's home."""
    folder = Path(numba.config.CACHE_DIR or user_cache_path("fuzzyseg"))
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        folder = Path(tempfile.mkdtemp(prefix="fuzzyseg-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


numba.config.CACHE_DIR = str(_cache_folder())
_lock = FileLock(Path(numba.config.CACHE_DIR) / "compile.lock")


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
    dispatcher: Any = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    compile_unlocked = dispatcher.compile

    # Numba files its cache by processor, but two writers can give two processors' code the same file name.
    def compile_locked(signature: Any) -> Any:
        with _lock, _only_whole(Path(dispatcher.stats.cache_path), function):
            return compile_unlocked(signature)

    dispatcher.compile = compile_locked
    return cast(Function, dispatcher)


@kernel
def warm_up() -> None:
    """Nothing, but the first call of any kernel makes Numba load the rest of itself."""
