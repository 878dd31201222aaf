"""Find the config that a Snakemake run means."""

import difflib
from pathlib import Path
from typing import Any

from snakemake.utils import update_config

from fuzzyseg.errors import InputError
from fuzzyseg.experiment.config.sections import Config, Sections, check_config, read_values
from fuzzyseg.experiment.config.settings import declared

#: Snakemake's own key. Its `results` says where they go, and our `base` where the config's paths start.
PATHVARS = "pathvars"


def results_folder(config: dict[str, Any]) -> Path:
    return Path((config.get(PATHVARS) or {}).get("results", "results"))


def read_configuration(workflow: Any, config: dict[str, Any], home: Path) -> Config:
    """``home`` holds our Snakefile. Under any other, we are a module and take the config that we are given."""
    if Path(workflow.basedir).resolve() not in (home.resolve(), home.resolve().parent):
        # The other workflow may have keys of its own, but one that is nearly ours is a typo.
        ours = {
            key: value
            for key, value in config.items()
            if difflib.get_close_matches(str(key), declared(Sections), cutoff=0.8)
        }
        return check_config(ours, Path("the module's config"), Path.cwd())
    # There is no `configfile:` directive, which would merge a user's config into the demo's.
    demos = [folder / "config/config.yaml" for folder in (Path.cwd(), home.parent)]
    path, *others = workflow.config_settings.configfiles or [next(demo for demo in demos if demo.is_file())]
    if others:
        raise InputError("give one config file: configs are not merged")
    # Snakemake's reading of it would let a repeated key pass, and take 010 for 8.
    path = Path(path).absolute()
    if isinstance(values := read_values(path), dict):
        update_config(values, dict(workflow.config_settings.config))
        values.pop(PATHVARS, None)
    return check_config(values, path, Path((config.get(PATHVARS) or {}).get("base", path.parent)))
