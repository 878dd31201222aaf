"""The job that writes an experiment's masks and overlays as files, while another makes its tables."""

from fuzzyseg.experiment.outputs import publishing
from fuzzyseg.experiment.store import Reader
from fuzzyseg.experiment.work import Work


def publish_masks(work: Work, key: str) -> None:
    """A record's fields with names of the form ``folder.suffix`` are the case's files."""
    spec = work.spec(key)
    with publishing(work.results / spec["name"], "masks") as outputs:
        for dataset, data in spec["datasets"].items():
            for method, node in (*data["scores"].items(), *data["overlays"].items()):
                for shard in data["shards"]:
                    store = Reader(work.store(node, shard))
                    for case, record in enumerate(store.index):
                        for field in filter(lambda field: "." in field, record):
                            name = field.replace(".", f"/{dataset}/{method}/{record['case']}.")
                            outputs.write(name, store.get(case, field))
