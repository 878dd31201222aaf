"""The job that writes an experiment's masks and overlays as files, while another makes its tables."""

from fuzzyseg.experiment.plan.specs import Plan
from fuzzyseg.runner.jobs import on_publication
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.ledger import publishing
from fuzzyseg.storage.shard_file import Reader


def publish_masks(results: Results, plan: Plan, experiment: str) -> None:
    """A record's fields with names of the form ``folder.suffix`` are the case's files."""
    with publishing(results.path / experiment, "masks") as outputs:
        for dataset, data in plan.experiments[experiment].data.items():
            for method, node in (*data.scores.items(), *data.overlays.items()):
                for shard in data.shards:
                    store = Reader(results.store(node, shard))
                    for case, record in enumerate(store.index):
                        for field in filter(lambda field: "." in field, record):
                            name = field.replace(".", f"/{dataset}/{method}/{record['case']}.")
                            outputs.write(name, store.get(case, field))


if __name__ == "__main__":
    on_publication(publish_masks)
