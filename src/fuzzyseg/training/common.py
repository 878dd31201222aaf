"""What the networks' trainers share."""

import importlib.util

from numpy.random import Generator

from fuzzyseg.errors import InputError


def require(*packages: str) -> None:
    """Refuse to train without these packages of the training extra."""
    if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
        raise InputError(
            f'training needs {", ".join(missing)}: run pip install ".[train]" in your clone of fuzzyseg'
        )


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()
