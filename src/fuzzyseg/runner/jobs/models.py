"""The job that puts a trained model where users find it."""

from fuzzyseg.experiment.plan.specs import Plan
from fuzzyseg.runner.jobs import on_publication
from fuzzyseg.stages.learned.onnx_model import open_session
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.ledger import publishing


def publish_model(results: Results, plan: Plan, name: str) -> None:
    model = results.model(plan.publications["models", name].key)
    with publishing(results.path / "models", "models", keep_others=True) as outputs:
        outputs.write(name, model.read_bytes(), keep_earlier=True)
        if name.endswith(".onnx"):
            facts = open_session(model).get_modelmeta().custom_metadata_map
            card = (
                f"{fact}: {facts[fact]}\n"
                for fact in ("training", "threshold", "validation")
                if fact in facts
            )
            outputs.write(name.removesuffix(".onnx") + ".txt", "".join(card))


if __name__ == "__main__":
    on_publication(publish_model)
