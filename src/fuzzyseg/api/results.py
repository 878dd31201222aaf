"""Run the workflow from Python, and read what it wrote."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
import numpy as np
import yaml

from fuzzyseg.errors import InputError
from fuzzyseg.report.published import RunResults
from fuzzyseg.storage.atomic import HIDDEN, write_text
from fuzzyseg.storage.cache import content_hash


def run(
    config: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] = "results",
    *,
    cores: int | None = None,
    flags: Sequence[str] = (),
    quiet: bool = False,
) -> RunResults:
    """Do what ``fuzzyseg run`` does with a config file, or with a dict whose paths start from the working directory.

    A stage in a dict may be a plain function. ``flags`` go to the command, and so on to Snakemake. A mistake in the
    config or the data raises ``InputError``, and a run that stops raises ``RuntimeError``.

    >>> import fuzzyseg
    >>> results = fuzzyseg.run(
    ...     {
    ...         "datasets": {"wrists": {"phantoms": "wrist", "count": 6}},
    ...         "experiments": {"cysts": {"datasets": ["wrists"], "methods": ["cyst-fcm", "cyst-art2"]}},
    ...     },
    ...     quiet=True,
    ... )
    >>> results["cysts"].summary[["method", "cases"]]
          method  cases
    0   cyst-fcm      6
    1  cyst-art2      6
    """
    command = [sys.executable, "-P", "-m", "fuzzyseg", "run", "--out", os.fspath(out)]
    command += ["--cores", str(cores)] if cores else []
    said: list[str] = []
    with TemporaryDirectory() as folder:
        if isinstance(config, Mapping):
            values = yaml.safe_dump(_plain(config, Path(out).absolute()), sort_keys=False)
            write_text(path := Path(folder, "config.yaml"), values)
            command += ["--base", "."]
        else:
            path = Path(config)
        # Snakemake wants an event loop of its own, which a notebook has taken.
        with subprocess.Popen(
            [*command, str(path.absolute()), *flags],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        ) as process:
            for line in process.stdout or ():
                said.append(line.replace(str(Path(folder, "config.yaml").resolve()), "the config"))
                print("" if quiet else said[-1], end="", flush=True)
    if process.returncode == 2:
        raise InputError("".join(said).strip())
    # The status is 1 also where only some files were unreadable, which the tables count.
    if process.returncode and not any(line.startswith("The results are in") for line in said):
        raise RuntimeError("".join(said[-20:]).strip())
    return RunResults(Path(out))


def _plain(value: Any, results: Path) -> Any:
    """In the types that YAML holds. A function becomes a file from which the jobs can load it."""
    if isinstance(value, Mapping):
        return {key: _plain(part, results) for key, part in value.items()}
    if isinstance(value, list | tuple | range | np.ndarray):
        return [_plain(part, results) for part in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if not callable(value):
        return value.item() if isinstance(value, np.generic) else value
    module, name = sys.modules.get(value.__module__), getattr(value, "__name__", "")
    if (
        value.__module__ != "__main__"
        and (file := getattr(module, "__file__", None))
        and vars(module).get(name) is value
    ):
        return f"{value.__module__ if '.' in value.__module__ else file}:{name}"
    name, packed = name if name.isidentifier() else "stage", cloudpickle.dumps(value)
    path = results / HIDDEN / "functions" / f"function_{content_hash(packed)}.py"
    write_text(path, f"import pickle as _pickle\n\n{name} = _pickle.loads({packed!r})\n")
    return f"{path}:{name}"


def load_results(folder: str | os.PathLike[str] = "results") -> RunResults:
    """The experiments of a results folder, by name. Each has its tables as attributes, and they are DataFrames.

    >>> import fuzzyseg
    >>> cysts = fuzzyseg.load_results("results")["cysts"]
    >>> len(cysts.cases), "correctness" in cysts.tables
    (12, True)
    >>> fuzzyseg.charts.scores(cysts).savefig("scores.pdf")
    """
    if not (results := RunResults(Path(folder))):
        raise InputError(f"{folder}: this folder holds no experiment's results")
    return results
