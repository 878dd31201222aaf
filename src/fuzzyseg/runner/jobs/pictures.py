"""The job that turns a shard's images and references into what the pages show."""

import json

from fuzzyseg.experiment.inputs import Inputs
from fuzzyseg.experiment.plan.nodes import Pictures
from fuzzyseg.experiment.plan.specs import Shard
from fuzzyseg.report.pictures import picture_item
from fuzzyseg.runner.jobs import on_shard
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.shard_file import writing


def picture_shard(results: Results, node: Pictures, shard: Shard) -> None:
    inputs = Inputs(results, node, shard)
    with writing(results.store(node, shard)) as store:
        for case, loaded in enumerate(inputs.loaded.index):
            if fault := inputs.fault(case):
                store.add({"json": json.dumps(fault).encode()})
                continue
            image, reference, flow, spacing = (
                inputs.loaded.get(case, name) for name in ("image", "reference", "flow", "spacing")
            )
            # The views of a split screen may have scales of their own.
            facts = {"spacing": None if loaded["views"] else spacing}
            facts |= {name: loaded[name] for name in ("checksum", "aspect")}
            store.add({"json": picture_item(image, reference, flow, node.edges, **facts)})


if __name__ == "__main__":
    on_shard(picture_shard)
