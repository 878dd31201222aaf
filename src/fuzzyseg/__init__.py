"""Fuzzy segmentation of medical images: ``read``, ``segment``, ``score``, ``run`` and ``load_results``."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fuzzyseg.api.exam import Exam, read
    from fuzzyseg.api.results import load_results, run
    from fuzzyseg.api.scoring import score
    from fuzzyseg.api.segmentation import Segmentation, segment
    from fuzzyseg.report import charts

__version__ = "0.1.0"
__all__ = ["Exam", "Segmentation", "charts", "load_results", "read", "run", "score", "segment"]
_HOMES = {
    **dict.fromkeys(("Exam", "read"), "api.exam"),
    **dict.fromkeys(("Segmentation", "segment"), "api.segmentation"),
    **dict.fromkeys(("load_results", "run"), "api.results"),
    "score": "api.scoring",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that --help and every job start quickly.
    from importlib import import_module

    if name == "charts":
        return import_module("fuzzyseg.report.charts")
    if name in _HOMES:
        return getattr(import_module(f"fuzzyseg.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'fuzzyseg' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
