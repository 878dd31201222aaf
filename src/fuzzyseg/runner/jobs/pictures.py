"""The job that turns a shard's images and references into what the pages show."""

import json
from typing import Any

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
            image, reference, flow = (
                inputs.loaded.get(case, name) for name in ("image", "reference", "flow")
            )
            item: dict[str, Any] = inputs.fault(case) or picture_item(image, reference, flow, node.edges) | {
                "checksum": loaded["checksum"],
                # The views of a split screen may have scales of their own.
                "spacing": None if loaded["views"] else inputs.loaded.get(case, "spacing"),
                "aspect": loaded["aspect"],
            }
            store.add({"json": json.dumps(item, separators=(",", ":")).encode()})


if __name__ == "__main__":
    on_shard(picture_shard)
