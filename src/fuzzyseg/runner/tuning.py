"""How fuzzyseg's processes are tuned: the garbage collector, the allocator and the libraries' threads."""

import atexit
import gc
import os
import sys
from functools import cache
from typing import Any

#: For a process that shares the cores with others. It takes effect on libraries that are imported later.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


@cache
def tune_process() -> None:
    """For every process of ours, before it imports NumPy."""
    # No step gains from BLAS threads, which each process would start for every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and little garbage, and the last collection is slow once Numba is loaded.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    # PyTorch loads Triton, which needs that collection, or it fills the log with a list of leaks.
    if "torch" not in sys.modules:
        gc.freeze()


def tune_job(threads: int | None = None) -> None:
    """For a process that works on images. Snakemake says in the environment how many threads a job has."""
    tune_process()
    if threads:
        os.environ["OMP_NUM_THREADS"] = str(threads)
    if "cv2" in sys.modules:
        sys.modules["cv2"].setNumThreads(int(os.environ.get("OMP_NUM_THREADS", "1")))
    if glibc := _glibc():
        # Keep freed memory: asking the system again for each array doubles the time of training.
        glibc.mallopt(_M_MMAP_MAX, 0)
        glibc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def return_freed_memory() -> None:
    """Before work on tables. Python's small objects cannot use the room that arrays have left."""
    if glibc := _glibc():
        glibc.malloc_trim(0)


def _glibc() -> Any:
    import ctypes

    return ctypes.CDLL(None) if "CS_GNU_LIBC_VERSION" in os.confstr_names else None
