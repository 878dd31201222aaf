"""The job that takes in another tool's masks, to be scored like any method's."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from fuzzyseg.data.cases import read_cases
from fuzzyseg.data.entry import Entry
from fuzzyseg.data.masks import read_mask
from fuzzyseg.data.places import message_without_places
from fuzzyseg.errors import InputError
from fuzzyseg.experiment.inputs import Inputs
from fuzzyseg.experiment.plan.entries import shard_entries
from fuzzyseg.experiment.plan.nodes import Predictions
from fuzzyseg.experiment.plan.specs import Shard
from fuzzyseg.runner.jobs import on_shard
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.shard_file import writing

_ENDINGS = (".nii.gz", ".nii", ".nrrd", ".seg.nrrd", ".nhdr", ".mha", ".mhd", ".seg.dcm", ".dcm", ".json")


def import_predictions(results: Results, node: Predictions, shard: Shard) -> None:
    inputs = Inputs(results, node, shard)
    folder, options = node.folder, node.load.reading._replace(labels=node.labels)._asdict()
    with writing(results.store(node, shard)) as store:
        for entry, cases in zip(shard_entries(results, shard), inputs.entries(), strict=True):
            volume = None if inputs.fault(cases[0]) else _from_volume(folder, entry, options, len(cases))
            for record in volume or (
                inputs.fault(case) or _from_picture(node, inputs, case) for case in cases
            ):
                store.add(record)


def _from_picture(node: Predictions, inputs: Inputs, case: int) -> dict[str, Any]:
    path = node.folder / f"{inputs.loaded.index[case]['case']}.png"
    if not path.is_file():
        return {"status": "missing", "message": f"there is no prediction {path.name}"}
    try:
        return {"mask": read_mask(path, inputs.fields(case)["shape"], node.labels)}
    except InputError as error:
        return {"status": "failed", "message": message_without_places(str(error), [str(path)])}


def _from_volume(
    folder: Path, entry: Entry, options: dict[str, Any], count: int
) -> list[dict[str, Any]] | None:
    """A mask that is no PNG is read as the entry's own mask would be. nnU-Net drops the channel from the name."""
    names = (stem + ending for stem in (entry.case, entry.case.removesuffix("_0000")) for ending in _ENDINGS)
    if not (path := next((folder / name for name in names if (folder / name).is_file()), None)):
        return None
    try:
        return [
            {"mask": case.reference, "note": case.note}
            for case in read_cases(replace(entry, masks=(str(path),), lesion=None), **options)
        ]
    except InputError as error:
        return [
            {"status": "failed", "message": message_without_places(str(error), [str(path), *entry.files])}
        ] * count


if __name__ == "__main__":
    on_shard(import_predictions)
