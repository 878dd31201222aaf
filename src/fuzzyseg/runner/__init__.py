"""The only part that knows Snakemake: what the Snakefile asks, and the jobs that its rules run."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
#: A wheel holds the workflow inside the package; an editable install finds it in the clone.
HOME = _PACKAGE if (_PACKAGE / "workflow").is_dir() else _PACKAGE.parents[1]
