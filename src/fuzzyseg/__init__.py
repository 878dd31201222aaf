"""Fuzzy segmentation of medical images. ``fuzzyseg.segment(array, "cyst-auto")`` is the way in."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fuzzyseg.api import Segmentation, segment

__version__ = "0.1.0"
__all__ = ["Segmentation", "segment"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that --help and every job start quickly.
    if name in __all__:
        from fuzzyseg import api

        return getattr(api, name)
    raise AttributeError(f"module 'fuzzyseg' has no attribute '{name}'")
