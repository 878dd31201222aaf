"""The key of a model to train. It holds no code and no defaults: only the user's recipe and data start a training."""

from collections.abc import Sequence

from fuzzyseg.data.patients import fold_of
from fuzzyseg.experiment.config.sections import Model
from fuzzyseg.experiment.config.settings import defaults
from fuzzyseg.experiment.plan.keys import digest, file_digest
from fuzzyseg.experiment.plan.shards import Listed, made_recipe
from fuzzyseg.experiment.registry import TRAINERS, shipped_models


def training_key(model: Model, data: Sequence[Listed], fold: int | None) -> str:
    """It ends in the model file's suffix."""
    trainer = TRAINERS[model.training.use]
    usual = defaults(trainer.train)
    recipe = {key: value for key, value in model.settings.items() if key not in usual or value != usual[key]}
    recipe |= {
        key: file_digest(path) for key, path in model.files.items() if recipe[key] not in shipped_models()
    }
    folds = 1 if fold is None else model.training.folds or 1
    lessons = [(listed.sharded.load.reading.recipe, _lessons(listed, fold, folds)) for listed in data]
    return digest(model.training.use, sorted(recipe.items()), lessons) + trainer.suffix


def _lessons(listed: Listed, fold: int | None, folds: int) -> object:
    """What a dataset gives a model that leaves out this fold, whatever its files and cases are called."""
    if made := listed.sharded.shards[0].made:
        return made_recipe(made.dataset), *made.dataset.part, fold, folds
    return sorted(
        (
            hashes,
            len(entry.masks),
            entry.frame or 0,
            entry.lesion is False,
            *filter(None, (entry.stack, entry.sequence)),
        )
        for entry, hashes in zip(listed.entries or (), listed.hashes, strict=True)
        if fold_of(entry.lot, folds) != fold
    )
