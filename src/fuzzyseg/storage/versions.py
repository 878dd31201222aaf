"""The versions that made a result. Each job notes its own, as its result may be reused after an upgrade."""

import platform
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from fuzzyseg import __version__

_LIBRARIES = (
    *("snakemake", "numpy", "numba", "scipy"),
    *("opencv-python-headless", "scikit-image", "onnxruntime", "pandas"),
)

#: By library. Where several had a part, they are joined by commas.
Versions = dict[str, str]


@cache
def library_versions() -> Versions:
    versions = {"python": platform.python_version(), "fuzzyseg": __version__}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):  # A job's conda environment holds no Snakemake.
            versions[name] = version(name)
    return versions


def merged_versions(parts: Iterable[Versions]) -> Versions:
    used: dict[str, set[str]] = {}
    for part in parts:
        for name, numbers in part.items():
            used.setdefault(name, set()).update(numbers.split(", "))
    return {name: ", ".join(sorted(numbers)) for name, numbers in used.items()}
