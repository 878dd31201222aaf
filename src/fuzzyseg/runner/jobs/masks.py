"""The job that writes an experiment's masks and overlays as files, while another makes its tables."""

from fuzzyseg.experiment.plan.specs import Plan
from fuzzyseg.runner.jobs import on_publication
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.ledger import publishing
from fuzzyseg.storage.shard_file import Reader


def publish_masks(results: Results, plan: Plan, experiment: str) -> None:
    """A record's fields with names of the form ``folder.suffix`` are its case's files; after ``entry/``, its exam's."""
    with publishing(results.path / experiment, "masks") as outputs:
        for dataset, data in plan.experiments[experiment].data.items():
            for method, node in (*data.scores.items(), *data.overlays.items()):
                for shard in data.shards:
                    store = Reader(results.store(node, shard))
                    for case, record in enumerate(store.index):
                        for field in filter(lambda field: "." in field, record):
                            folder, _, suffix = field.removeprefix("entry/").partition(".")
                            name = record["row"]["entry"] if field.startswith("entry/") else record["case"]
                            outputs.write(
                                f"{folder}/{dataset}/{method}/{name}.{suffix}", store.get(case, field)
                            )


if __name__ == "__main__":
    on_publication(publish_masks)
