"""Open a trained network with ONNX Runtime."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from fuzzyseg.errors import InputError


def open_session(model: str | Path, *formats: str) -> Any:
    """Open a model file (of one of these formats, if any are given), or reuse its session if it has not changed."""
    try:
        status = Path(model).stat()
    except OSError as error:
        raise InputError(f"{model}: cannot read the model: {error.strerror}") from error
    return _open(str(model), formats, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


@lru_cache(maxsize=8)
def _open(model: str, formats: tuple[str, ...], *_version: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 1
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(Path(model).read_bytes(), options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise InputError(f"{model}: not a readable ONNX model: {error}") from error
    stated = session.get_modelmeta().custom_metadata_map.get("format", "not stated")
    if formats and stated not in formats:
        raise InputError(
            f"{model}: this stage runs models of format '{' or '.join(formats)}', and this one's is '{stated}'"
        )
    return session
