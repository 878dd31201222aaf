"""The job that trains one model, on all patients or on those outside one fold."""

from fuzzyseg.data.atomic import replacing
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.listing import deal_folds, patients_of
from fuzzyseg.experiment.outputs import publishing
from fuzzyseg.experiment.steps import load_function
from fuzzyseg.experiment.store import Reader
from fuzzyseg.experiment.work import Work
from fuzzyseg.training.example import Example


def train_model(work: Work, key: str) -> None:
    spec = work.spec(key)
    patients = [patients_of(work, part["facts"]) for part in spec["data"]]
    folds = deal_folds((patient for part in patients for patient in part.values()), spec["folds"] or 1)
    if len(folds) < (spec["folds"] or 0):
        raise InputError(f"{spec['folds']} folds need as many patients, but there are {len(folds)}")
    examples = {}
    for number, (part, patient_of) in enumerate(zip(spec["data"], patients, strict=True)):
        for shard in part["shards"]:
            store = Reader(work.store(part["load"], shard))
            for case, record in enumerate(store.index):
                patient = patient_of[record["entry"]]
                if "status" not in record and folds[patient] != spec["fold"]:
                    example = Example(store.get(case, "image"), store.get(case, "reference"), patient[1])
                    examples[number, record["case"]] = example
    # The order must not depend on how the datasets were split into shards.
    ordered = [examples[name] for name in sorted(examples)]
    with replacing(work.model(key)) as partial:
        load_function(spec["target"])(ordered, partial, **(spec["settings"] | spec["files"]))


def publish_model(work: Work, name: str, key: str) -> None:
    with publishing(work.results / "models", "models", keep_others=True) as outputs:
        outputs.write(name + work.model(key).suffix, work.model(key).read_bytes())
