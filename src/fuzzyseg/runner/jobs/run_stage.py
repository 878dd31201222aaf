"""The job that runs one stage on one shard."""

from contextlib import closing

from fuzzyseg.experiment.attempts import Attempts
from fuzzyseg.experiment.isolation import Crash, Isolated
from fuzzyseg.experiment.plan.nodes import Stage
from fuzzyseg.experiment.plan.specs import Shard
from fuzzyseg.experiment.steps import takes_whole_volume
from fuzzyseg.runner.jobs import on_shard
from fuzzyseg.runner.tuning import tune_job
from fuzzyseg.storage.atomic import PARTIAL
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.shard_file import writing


def run_stage(results: Results, node: Stage, shard: Shard) -> None:
    """A stage that fails on a case, or crashes, fails that case alone. A lack of memory or disk fails the job."""
    here, path = Attempts(results, node, shard.key), results.store(node, shard)
    inputs, step = here.inputs, node.step
    # Our own stages run in this process, unless that has already ended one try at this job.
    tried = path.with_name(f"{PARTIAL}tried-{path.name}")
    isolated = step.is_users or tried.exists()
    with writing(path) as store, closing(Isolated(Attempts(results, node, shard.key), tune_job)) as elsewhere:
        tried.touch()
        for entry in inputs.entries():
            seeds = (inputs.loaded.index[case].get("seed") for case in entry)
            whole = takes_whole_volume(step, seeds, inputs.loaded.index[entry[0]].get("slice_mm"))
            for cases in [entry] if whole else ([case] for case in entry):
                try:
                    records = elsewhere(cases) if isolated else here(cases)
                except Crash as crash:
                    records = here.failed(cases, crash, passing=True)
                for record in records:
                    store.add(record)
    tried.unlink()


if __name__ == "__main__":
    on_shard(run_stage)
