"""The job that puts a trained model where users find it."""

from fuzzyseg.experiment.plan.specs import Plan
from fuzzyseg.runner.jobs import on_publication
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.ledger import publishing


def publish_model(results: Results, plan: Plan, name: str) -> None:
    with publishing(results.path / "models", "models", keep_others=True) as outputs:
        outputs.write(
            name, results.model(plan.publications["models", name].key).read_bytes(), keep_earlier=True
        )


if __name__ == "__main__":
    on_publication(publish_model)
