"""Read an experiment's scores from its shards."""

from collections.abc import Iterator

from fuzzyseg.evaluation.cases import Batch, Scores, collect
from fuzzyseg.experiment.plan.entries import read_facts, read_patients
from fuzzyseg.experiment.plan.specs import ExperimentPlan
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.shard_file import Reader


def gather_scores(results: Results, experiment: ExperimentPlan) -> Scores:
    def batches() -> Iterator[Batch]:
        for dataset, data in experiment.data.items():
            for method, node in data.scores.items():
                for shard in data.shards:
                    store = Reader(results.store(node, shard))
                    for records in store.index.pages():
                        yield Batch(dataset, method, records, store.versions)

    facts = {dataset: read_facts(results, data.facts) for dataset, data in experiment.data.items()}
    patients = {dataset: read_patients(results, data.patients) for dataset, data in experiment.data.items()}
    return collect(experiment.design, batches(), facts, patients)
