"""``fuzzyseg run`` and ``fuzzyseg demo``: the Snakemake workflow, from an installed package."""

import importlib.util
from pathlib import Path

from fuzzyseg.errors import InputError
from fuzzyseg.runner import workers


def main(
    out: Path,
    cores: str | None,
    profile: str | None,
    account: str | None,
    partition: str | None,
    flags: list[str],
    config: Path | None = None,
    base: Path | None = None,
) -> int:
    if not profile:
        workers.start_early(1 if cores == "1" else 2)
    # Imported only now, as they take as long as the workers' start.
    from fuzzyseg.experiment.config.sections import read_values
    from fuzzyseg.runner.launch import HOME, run_workflow
    from fuzzyseg.storage.layout import Results

    config = config or HOME / "config" / "config.yaml"
    if profile == "slurm":
        if not importlib.util.find_spec("snakemake_executor_plugin_slurm"):
            raise InputError("--profile slurm needs the 'slurm' extra: pip install '.[slurm]' in the clone")
        profile = str(HOME / "workflow/profiles/slurm")
    # Snakemake reads it too, and would choke on what this refuses.
    if not isinstance(read_values(config), dict):
        raise InputError(f"{config}: expected 'key: value' pairs, such as datasets and experiments")
    if profile:
        flags += ["--profile", profile]
    if cores or not profile:
        flags += ["--cores", cores or "all"]
    site = {"slurm_account": account, "slurm_partition": partition}
    if given := [f"{name}={value!r}" for name, value in site.items() if value]:
        flags += ["--default-resources", *given]
    return run_workflow(config.resolve(), Results(out.resolve()), flags, base and base.resolve())
