"""``snakemake --executor fuzzyseg``: run jobs on this machine, fuzzyseg's in workers that stay."""

from fuzzyseg.runner.executor import Executor, common_settings

__all__ = ["Executor", "common_settings"]
