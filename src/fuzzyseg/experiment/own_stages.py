"""Find a stage that a user wrote."""

import importlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any


@cache
def load_function(target: str) -> Callable[..., Any]:
    """``target`` is ``module:function`` or ``/path/file.py:function``."""
    module, _, name = target.rpartition(":")
    if module.endswith(".py"):
        # As for a script, the file's neighbours can be imported.
        path = Path(module)
        sys.path.insert(0, str(path.parent))
        loaded = importlib.import_module(path.stem)
        if Path(loaded.__file__ or "") != path:
            raise ImportError(f"a module named '{path.stem}' is already in use; rename the file")
        return getattr(loaded, name)
    return getattr(importlib.import_module(module), name)
