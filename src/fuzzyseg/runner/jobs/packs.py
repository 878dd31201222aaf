"""The job that writes the packs: files beside the pages, each with the pictures or masks of a few cases."""

from functools import cache

from fuzzyseg.experiment.plan.specs import Plan
from fuzzyseg.report.packs import other_review_pages, pack_size, packs_of, packs_shown
from fuzzyseg.runner.jobs import on_publication
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.ledger import publishing
from fuzzyseg.storage.shard_file import Reader


def publish_packs(results: Results, plan: Plan, name: str) -> None:
    size_for = cache(lambda load, shard: pack_size(Reader(results.store(load, shard))))
    with publishing(results.path, "packs") as outputs:
        for page in other_review_pages(results.path, plan.experiments):
            outputs.keep(packs_shown(results.path / page, outputs.before))
        for node, shard in plan.publications["packs", name].stores:
            for file, content in packs_of(
                Reader(results.store(node, shard)), f"{node.key}-{shard}", size_for(node.load, shard)
            ):
                outputs.write(file, content)


if __name__ == "__main__":
    on_publication(publish_packs)
