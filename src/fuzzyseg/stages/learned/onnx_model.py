"""Open a trained network with ONNX Runtime."""

import ctypes
import os
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

import cv2

from fuzzyseg.errors import InputError

#: The networks are small, and more threads than this would mostly wait for each other.
MOST_THREADS = 4

_sessions = WeakSet[Any]()


def _abandon_sessions() -> None:
    """A copied process lacks the sessions' threads, which may have held a lock. Running or closing one could hang."""
    for session in _sessions:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))
    _open.cache_clear()


os.register_at_fork(after_in_child=_abandon_sessions)


def open_session(model: str | Path, *formats: str) -> Any:
    """Open a model file (of one of these formats, if any are given), or reuse its session if it has not changed."""
    try:
        status = Path(model).stat()
    except OSError as error:
        raise InputError(f"{model}: cannot read the model: {error.strerror}") from error
    threads = os.environ.get("OMP_NUM_THREADS", "")
    count = int(threads) if threads.isdecimal() else min(cv2.getNumberOfCPUs(), MOST_THREADS)
    return _open(str(model), formats, count, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


@lru_cache(maxsize=8)
def _open(model: str, formats: tuple[str, ...], threads: int, *_version: int) -> Any:
    # Otherwise ONNX Runtime reports its use to Microsoft. The call is for a program that has imported it already.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Or one network's idle threads would keep the cores from the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(Path(model).read_bytes(), options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise InputError(f"{model}: not a readable ONNX model: {error}") from error
    _sessions.add(session)
    stated = session.get_modelmeta().custom_metadata_map.get("format", "not stated")
    if formats and stated not in formats:
        raise InputError(
            f"{model}: this stage runs models of format '{' or '.join(formats)}', and this one's is '{stated}'"
        )
    return session
