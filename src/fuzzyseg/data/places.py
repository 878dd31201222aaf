"""Keep folders' names out of what gets passed around: they can tell of their owner or of a patient."""

import os
import re
from collections.abc import Iterable
from typing import Any

_ABSOLUTE = re.compile(r"(?:~?/|[A-Za-z]:[\\/]|\\\\)(?:[^\\/]+[\\/]+)+(?=[^\\/])")
#: Python's errors quote a path, which may then hold spaces.
_FOLDERS_IN_TEXT = re.compile(r"""(?<=['"])/[^'"\n]*/(?=[^'"\n]*['"])|(?<![\w./…])/(?:[^\s/]+/)+""")


def message_without_places(message: str, paths: Iterable[str] = ()) -> str:
    """Leave only the last name of each path in a message. ``paths`` are those that it is known to speak of."""
    for folder in sorted({os.path.dirname(path) for path in paths} - {"", os.sep}, key=len, reverse=True):
        message = message.replace(folder + os.sep, "")
    return _FOLDERS_IN_TEXT.sub("", message)


def without_places(value: Any) -> Any:
    """Shorten each value that is an absolute path, however deep it lies in lists and mappings."""
    if isinstance(value, dict):
        return {key: without_places(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(without_places, value))
    if isinstance(value, str) and (folders := _ABSOLUTE.match(value)):
        return f"…/{value[folders.end() :]}"
    return value
