"""What the rules ask: the targets of a config, and each job's inputs, settings and needs."""

import shlex
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
from snakemake.settings.types import DeploymentMethod

from fuzzyseg.errors import InputError
from fuzzyseg.experiment.plan.keys import digest
from fuzzyseg.experiment.plan.nodes import Node, Stage
from fuzzyseg.experiment.plan.planner import make_plan
from fuzzyseg.experiment.plan.specs import PLAN, Plan, Shard
from fuzzyseg.experiment.registry import PACKAGE
from fuzzyseg.runner import resources
from fuzzyseg.runner.closing import print_outcome
from fuzzyseg.runner.configuration import read_configuration, results_folder
from fuzzyseg.runner.freshness import other_inputs, settle_times
from fuzzyseg.runner.results_folder import take
from fuzzyseg.storage.layout import Results


class Pipeline:
    """Each method that takes ``wildcards`` is an input, params or resources function of the rules."""

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self._workflow, self._config = workflow, config
        #: The folder as the rules name it. A module's `prefix` is put before it by Snakemake.
        self.named = self.results = Results(results_folder(config))

    def start(self, home: Path, load_output: str) -> None:
        """Plan the run; a user's mistake ends it here. Cluster jobs read the Snakefile again, and the saved plan."""
        self.results = Results(Path(load_output).parents[3])
        if not self._workflow.is_main_process:
            return
        try:
            config = read_configuration(self._workflow, self._config, home)
            take(self.results)
            self.plan = make_plan(config, self.results)
            settle_times(self.results, self.plan)
        except InputError as error:
            print(error, file=sys.stderr)
            sys.exit(2)

    @cached_property
    def plan(self) -> Plan:
        return self.results.spec(PLAN)

    def close(self) -> None:
        if status := print_outcome(self.results, self.plan):
            sys.exit(status)

    @cached_property
    def python(self) -> str:
        """The command that starts a job's Python."""
        if DeploymentMethod.CONDA not in self._workflow.deployment_settings.deployment_method:
            return f"{shlex.quote(sys.executable)} -P"
        # The environment holds the libraries. It gets this fuzzyseg, and nothing that is installed beside it.
        link = user_cache_path("fuzzyseg") / "code" / digest(PACKAGE) / "fuzzyseg"
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(PACKAGE)
        path = shlex.quote(str(link.parent)) + '"${PYTHONPATH:+:$PYTHONPATH}"'
        return f'PYTHONPATH={path} "$CONDA_PREFIX/bin/python" -P'

    def targets(self) -> list[str]:
        return [str(self.named.stamp(*publication)) for publication in self.plan.publications]

    def _job(self, wildcards: Any) -> tuple[Node, Shard]:
        return self.plan.nodes[wildcards.key], self.plan.shards[wildcards.shard]

    def inputs(self, wildcards: Any) -> list[str]:
        """The files of the nodes that wrote the fields which a job reads."""
        node, shard = self._job(wildcards)
        earlier = [self.named.store(source, shard) for source in node.upstream]
        return list(map(str, earlier + other_inputs(self.named, node, shard)))

    def algorithm(self, wildcards: Any) -> dict[str, Any]:
        node = self.plan.nodes[wildcards.key]
        assert isinstance(node, Stage)
        return {"use": node.step.use, **node.step.settings}

    def priority(self, wildcards: Any) -> int:
        return resources.priority(*self._job(wildcards))

    def network_threads(self, wildcards: Any) -> int:
        return resources.network_threads(self.plan)

    def group(self, wildcards: Any) -> str:
        return self.plan.groups[wildcards.key]

    def memory_mb(self, wildcards: Any, attempt: int) -> int:
        return resources.memory_mb(self.plan.shards[wildcards.shard], attempt)

    def minutes(self, wildcards: Any, attempt: int) -> int:
        return resources.minutes(*self._job(wildcards), self.group(wildcards), attempt)

    def training_data(self, wildcards: Any) -> list[str]:
        if self.results.model(wildcards.model).exists():
            return []  # Loading its data again must not train it again.
        data = self.plan.trainings[wildcards.model].data
        return [str(self.named.store(part.load, shard)) for part in data for shard in part.shards]

    def training_memory_mb(self, wildcards: Any, attempt: int) -> int:
        return resources.training_memory_mb(self.plan.trainings[wildcards.model], attempt)

    def made_from(self, rule: str, name: str) -> list[str]:
        """The inputs of a rule that writes visible results."""
        if (rule, name) not in self.plan.publications:
            raise InputError(f"the config has no '{name}'")
        key, stores, after = self.plan.publications[rule, name]
        paths = [self.named.request(rule, name), *(self.named.store(*store) for store in stores)]
        paths += [self.named.stamp(*earlier) for earlier in after] + [self.named.model(key)] * (
            rule == "models"
        )
        return list(map(str, paths))
