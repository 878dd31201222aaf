"""What the networks' trainers share."""

import importlib.util
import time
from collections.abc import Iterator

from numpy.random import Generator

from fuzzyseg.errors import InputError


def require(*packages: str) -> None:
    """Refuse to train without these packages of the training extra."""
    if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
        raise InputError(
            f'training needs {", ".join(missing)}: run pip install ".[train]" in your clone of fuzzyseg'
        )


def progress(count: int, doing: str) -> Iterator[int]:
    """Count up, and print a line after each tenth of a long task. Lines, unlike a bar, can share a terminal."""
    started = said = time.monotonic()
    for done in range(1, count + 1):
        yield done - 1
        if 10 * done % count < 10 and done < count and (now := time.monotonic()) > said + 4:
            left, said = (now - started) * (count - done) / done, now
            rest = f"{left / 60:.0f} min" if left > 100 else f"{left:.0f} s"
            print(f"{doing}: {done / count:.0%}, about {rest} left", flush=True)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()
