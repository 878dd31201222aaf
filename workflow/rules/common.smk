import os
from functools import partial

from fuzzyseg.dag import SHARD_RULES
from fuzzyseg.jobs import REUSE_MEMORY

PYTHON = sys.executable
RESULTS = str(work.results)

os.environ.update(REUSE_MEMORY | os.environ)


wildcard_constraints:
    key=r"[\w.-]+",
    shard=r"[0-9a-f]{16}",
    name=r"[^/]+",


def unchanging(inputs, when=lambda wildcards: True):
    """Keys in the files' names say when to rerun, so the files' times must not."""
    return lambda wildcards: list(map(ancient if when(wildcards) else str, inputs(wildcards)))


def job(*names):
    """The command of every rule. Its arguments are the named wildcards."""
    arguments = " ".join("{wildcards." + name + ":q}" for name in names)
    return "{PYTHON:q} -P -m fuzzyseg.jobs {RESULTS:q} {rule} " + arguments + " >{log:q} 2>&1"


def log_of(name):
    return str(work.results / "logs" / f"{name}.log")
