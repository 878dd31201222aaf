"""The job that draws a shard's overlays, label images and outlines."""

from fuzzyseg.experiment.inputs import Inputs
from fuzzyseg.experiment.plan.nodes import Overlay
from fuzzyseg.experiment.plan.specs import Shard
from fuzzyseg.report.renderings import render
from fuzzyseg.runner.jobs import on_shard
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.shard_file import writing


def render_shard(results: Results, node: Overlay, shard: Shard) -> None:
    inputs = Inputs(results, node, shard)
    with writing(results.store(node, shard)) as store:
        for case, loaded in enumerate(inputs.loaded.index):
            fields = {} if inputs.fault(case) else inputs.fields(case)
            files = render(fields, node.style) if fields and not fields.get("unsuitable") else {}
            store.add({"case": loaded["case"], **files})


if __name__ == "__main__":
    on_shard(render_shard)
