"""The job that takes in another tool's masks, to be scored like any method's."""

from pathlib import Path

from fuzzyseg.data.masks import read_mask
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.inputs import Inputs
from fuzzyseg.experiment.store import writing
from fuzzyseg.experiment.work import Work


def import_predictions(work: Work, node: str, shard: str) -> None:
    inputs = Inputs(work, node, shard)
    folder = Path(inputs.spec["folder"])
    with writing(work.store(node, shard)) as store:
        for case, loaded in enumerate(inputs.loaded.index):
            path = folder / f"{loaded['case']}.png"
            if fault := inputs.fault(case):
                store.add(fault)
            elif not path.is_file():
                store.add({"status": "missing", "message": f"there is no prediction {path.name}"})
            else:
                try:
                    store.add({"mask": read_mask(path, inputs.fields(case)["shape"])})
                except InputError as error:
                    store.add({"status": "failed", "message": str(error)})
