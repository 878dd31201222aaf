"""The job that trains one model, on all patients or on those outside one fold."""

from fuzzyseg.data.atomic import replacing
from fuzzyseg.data.patients import fold_of
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.listing import read_patients
from fuzzyseg.experiment.outputs import publishing
from fuzzyseg.experiment.steps import load_function
from fuzzyseg.experiment.store import Reader
from fuzzyseg.experiment.work import Work
from fuzzyseg.training.example import Example


def train_model(work: Work, key: str) -> None:
    spec = work.spec(key)
    examples = {}
    for number, part in enumerate(spec["data"]):
        patients = read_patients(work, part["patients"])
        for shard in part["shards"]:
            store = Reader(work.store(part["load"], shard))
            for case, record in enumerate(store.index):
                identity, lot = patients[record["entry"]]
                if "status" not in record and fold_of(lot, spec["folds"] or 1) != spec["fold"]:
                    example = Example(store.get(case, "image"), store.get(case, "reference"), identity)
                    examples[number, record["case"]] = example
    if spec["folds"] and not examples:
        raise InputError(
            f"every patient falls in one of the {spec['folds']} folds; give more patients or more folds"
        )
    # The order must not depend on how the datasets were split into shards.
    ordered = [examples[name] for name in sorted(examples)]
    with replacing(work.model(key)) as partial:
        load_function(spec["target"])(ordered, partial, **(spec["settings"] | spec["files"]))


def publish_model(work: Work, name: str, key: str) -> None:
    with publishing(work.results / "models", "models", keep_others=True) as outputs:
        outputs.write(name + work.model(key).suffix, work.model(key).read_bytes(), keep_earlier=True)
