"""Turn a config into nodes: one stage with its settings and inputs. Equal nodes have equal keys, and so are shared."""

import os
from dataclasses import asdict, dataclass
from itertools import compress, product
from pathlib import Path
from typing import Any

from fuzzyseg.data.cache import hash_files, remembered
from fuzzyseg.data.cells import heading
from fuzzyseg.data.masks import holds_label_maps
from fuzzyseg.data.patients import fold_of
from fuzzyseg.errors import suggest
from fuzzyseg.experiment.config import Config, Experiment, Training, shows_edges
from fuzzyseg.experiment.keys import code_key, digest, file_digest
from fuzzyseg.experiment.listing import entry_lot
from fuzzyseg.experiment.methods import Method
from fuzzyseg.experiment.readers_files import Row, names_entry, place_rows, read_verdicts
from fuzzyseg.experiment.registry import LOADED_FIELDS, PACKAGE, TRAINERS, shipped_models
from fuzzyseg.experiment.settings import Problems, defaults
from fuzzyseg.experiment.shards import Sharded, shard_dataset
from fuzzyseg.experiment.steps import Step, load_function
from fuzzyseg.experiment.upgrade import adopt_earlier_model, set_earlier_models_apart
from fuzzyseg.experiment.work import Work

_SCORED = ("shape", "mask", "centres", "confidence", "seen", "solids", "lesions", "pedicle")
_DRAWN = ("shape", "original", "spacing", "mask", "labels", "lesions", "pedicle")


@dataclass(frozen=True)
class Plan:
    """For each rule that makes visible results, their names and keys. Everything else follows from their specs."""

    tables: dict[str, str]
    masks: dict[str, str]
    models: dict[str, str]
    report: dict[str, str]
    packs: dict[str, str]
    tidy: dict[str, str]


def make_plan(config: Config, work: Work) -> Plan:
    set_earlier_models_apart(work)
    problems, sharded = Problems(), {}
    users: list[Experiment | Training] = [
        *config.experiments.values(),
        *(model.training for model in config.models.values()),
    ]
    for name in dict.fromkeys(name for user in users for name in user.datasets):
        with problems:
            sharded[name] = shard_dataset(name, config, work)
    problems.raise_any()

    planner = _Planner(config, work, sharded)
    tables, masks = {}, {}
    for name in config.experiments:
        with problems:
            tables[name], masks[name] = planner.experiment(name)
    problems.raise_any()
    models = {name: planner.training(name)["models"][-1] for name in config.models}
    if not tables:
        return Plan(tables, masks, models, {}, {}, _tidy(work, tables))
    templates = [file_digest(path) for path in sorted((PACKAGE / "report" / "templates").iterdir())]
    report = work.save(
        digest("report", tables, code_key("fuzzyseg.report.build"), templates), {"tables": tables}
    )
    packed = {"stores": list(planner.packed), "experiments": list(tables)}
    packs = work.save(digest("packs", packed, code_key("fuzzyseg.report.packs")), packed)
    return Plan(tables, masks, models, {"report": report}, {"packs": packs}, _tidy(work, tables))


def _tidy(work: Work, tables: dict[str, str]) -> dict[str, str]:
    """Specs hold names and columns, and each run writes its own, so all others go at once."""
    spec = {"keys": sorted(work.saved), "experiments": list(tables)}
    key = work.save(digest("tidy", spec), spec)
    for path in (work.root / "specs").iterdir():
        if path.stem not in work.saved:
            path.unlink()
    return {"tidy": key}


class _Planner:
    def __init__(self, config: Config, work: Work, sharded: dict[str, Sharded]) -> None:
        self.config, self.work, self.sharded = config, work, sharded
        self.saved: dict[str, dict[str, Any]] = {}
        self.trainings: dict[str, dict[str, Any]] = {}
        #: The nodes and shards whose pictures or masks the pages show, each once.
        self.packed: dict[tuple[str, str], None] = {}

    def node(self, stage: str, code: str, identity: object = None, places: Any = None, **spec: Any) -> str:
        """Save a node. ``places`` holds what names this machine's paths; ``identity`` stands for it in the key."""
        name = f"{stage}/{digest(stage, code_key(code), identity, spec)}"
        if name not in self.saved:
            upstream = [*spec.get("sources", {}).values(), *spec.get("timed", ())]
            # Cluster jobs are grouped apart before and after training.
            trained = "training" in spec or any(self.saved[node]["after_training"] for node in upstream)
            ancestors = {
                *upstream,
                *(earlier for node in upstream for earlier in self.saved[node]["ancestors"]),
            }
            self.saved[name] = {
                **spec,
                **(places or {}),
                "after_training": trained,
                "ancestors": sorted(ancestors),
            }
            self.work.save(name, self.saved[name])
        return name

    def load(self, dataset: str) -> str:
        return self.node("load", "fuzzyseg.experiment.load", options=self._options(dataset))

    def training(self, name: str) -> dict[str, Any]:
        """The keys of a model's folds, if it has any, and last that of the model of all its data."""
        if name in self.trainings:
            return self.trainings[name]
        model = self.config.models[name]
        training, target = model.training, TRAINERS[model.training.use].target
        data = [
            {
                "load": self.load(dataset),
                "shards": self.sharded[dataset].shards,
                "patients": self.sharded[dataset].patients,
            }
            for dataset in training.datasets
        ]
        # Neither code nor defaults are in the key: only the user's recipe and data may start a training.
        usual = defaults(load_function(target))
        recipe = {
            key: value for key, value in model.settings.items() if key not in usual or value != usual[key]
        }
        recipe |= _digests(
            {key: path for key, path in model.files.items() if recipe[key] not in shipped_models()}
        )
        keys = []
        for fold in [*range(training.folds or 0), None]:
            folds = None if fold is None else training.folds
            lessons = [self._lessons(dataset, fold, folds) for dataset in training.datasets]
            key = digest(training.use, sorted(recipe.items()), lessons) + TRAINERS[training.use].suffix
            spec = {"data": data, "target": target, "settings": model.settings, "files": model.files}
            keys.append(self.work.save(key, spec | {"fold": fold, "folds": folds}))
        adopt_earlier_model(self.work, keys[-1])
        self.trainings[name] = {"models": keys, "patients": [part["patients"] for part in data]}
        return self.trainings[name]

    def _lessons(self, dataset: str, fold: int | None, folds: int | None) -> object:
        """What a dataset gives a model that leaves out this fold."""
        entries, contents = self.sharded[dataset].entries, self.sharded[dataset].contents()
        if folds and entries:
            kept = (fold_of(entry_lot(entry), folds) != fold for entry in entries)
            contents = list(compress(contents, kept))
        elif folds:
            contents.append(f"{fold} of {folds}")
        return self._options(dataset), sorted(contents)

    def _options(self, dataset: str) -> dict[str, Any]:
        return {key: getattr(self.config.datasets[dataset], key) for key in ("window", "plane", "labels")}

    def chain(self, dataset: str, method: Method) -> tuple[dict[str, str], list[str]]:
        """The node that last wrote each field, and all of the method's nodes in order."""
        load = self.load(dataset)
        writers, nodes = dict.fromkeys((*LOADED_FIELDS, "shape"), load), []
        if method.predictions:
            folder = (
                method.predictions / dataset
                if (method.predictions / dataset).is_dir()
                else method.predictions
            )
            writers["mask"] = self.node(
                "predictions",
                "fuzzyseg.experiment.predictions",
                contents := _contents(folder),
                {"folder": folder},
                sources={"shape": load},
                labels=_predicted_labels(folder, contents, self.config.datasets[dataset].labels),
            )
            nodes.append(writers["mask"])
        for step in method.steps:
            if step.stage == "link" and not self.sharded[dataset].has_volumes:
                continue
            reads = [field for field in step.needs if field in writers]
            spec: dict[str, Any] = {"sources": {field: writers[field] for field in reads}}
            if (model := step.settings.get("model")) in self.config.models:
                spec |= {"training": self.training(model), "patients": self.sharded[dataset].patients}
            node = self.node(
                step.stage, "fuzzyseg.experiment.job", _identity(step), {"step": asdict(step)}, **spec
            )
            writers |= dict.fromkeys(step.provides, node)
            nodes.append(node)
        return writers, nodes

    def experiment(self, name: str) -> tuple[str, str]:
        """The keys of its tables and of its masks."""
        experiment = self.config.experiments[name]
        methods = [method for listed in experiment.methods for method in self.config.methods[listed]]
        self._check_splits(name)
        datasets = {}
        for dataset in experiment.datasets:
            load, settings = self.load(dataset), self.config.datasets[dataset]
            edge_truth = shows_edges(settings)
            scores, overlays = {}, {}
            for method in methods:
                writers, nodes = self.chain(dataset, method)
                edges = method.finds_edges or edge_truth
                helped = sorted(
                    {"seed", "cluster"} & {field for step in method.steps for field in step.reads}
                )
                scores[method.name] = self.node(
                    "score",
                    "fuzzyseg.evaluation.score",
                    sources={
                        field: writers[field] for field in (*_SCORED, *["area"] * edges) if field in writers
                    },
                    timed=nodes,
                    assisting=helped,
                    edges={"truth": edge_truth, "tolerance": experiment.tolerance} if edges else None,
                )
                if experiment.overlays:
                    overlays[method.name] = self.node(
                        "overlay",
                        "fuzzyseg.report.renderings",
                        sources={field: writers[field] for field in _DRAWN if field in writers},
                        style=method.overlay,
                    )
            pictures = self.node(
                "pictures", "fuzzyseg.report.pictures", sources={"shape": load}, edges=edge_truth
            )
            self.packed |= dict.fromkeys(product((pictures, *scores.values()), self.sharded[dataset].shards))
            datasets[dataset] = {
                "settings": asdict(settings),
                "synthetic": settings.phantoms is not None,
                "shards": self.sharded[dataset].shards,
                "facts": self.sharded[dataset].facts,
                "patients": self.sharded[dataset].patients,
                "load": load,
                "pictures": pictures,
                "scores": scores,
                "overlays": overlays,
            }
        spec = {
            "name": name,
            "options": asdict(experiment),
            "datasets": datasets,
            "verdicts": self._verdicts(experiment),
            "other_datasets": sorted(self._unrelated(experiment)),
        }
        described = {method.name: asdict(method) for method in methods}
        labels = [
            (m.name, m.preset, m.point, [(step.use, step.settings) for step in m.steps]) for m in methods
        ]
        models = {name: asdict(model.training) | model.settings for name, model in self.config.models.items()}
        key = digest(spec, labels, models, code_key("fuzzyseg.evaluation.publish"))
        stored = {
            dataset: {part: data[part] for part in ("shards", "scores", "overlays")}
            for dataset, data in datasets.items()
        }
        masks = {"name": name, "datasets": stored}
        return (
            self.work.save(key, {**spec, "methods": described, "models": models}),
            self.work.save(digest(masks, code_key("fuzzyseg.experiment.masks")), masks),
        )

    def _unrelated(self, experiment: Experiment) -> set[str]:
        """The config's datasets that share no image with the experiment's."""
        origins = {self.config.datasets[name].origin for name in experiment.datasets}
        return {name for name, dataset in self.config.datasets.items() if dataset.origin not in origins}

    def _verdicts(self, experiment: Experiment) -> list[Row]:
        """They are matched once the masks are there, but a file that fits no case is refused now."""
        rows = read_verdicts([self.config.beside(path) for path in experiment.verdicts])
        listed = [self.sharded[dataset].entries for dataset in experiment.datasets]
        if rows and None not in listed:
            cases = {entry.case for entries in listed for entry in entries or ()}
            unrelated = self._unrelated(experiment)
            # As one dataset under one name, so that no choice between them is asked for yet.
            anywhere = [row if row["dataset"] in unrelated else row | {"dataset": ""} for row in rows]
            fits = {" or ".join(experiment.datasets): lambda row: names_entry(row["case"], cases)}
            place_rows(anywhere, fits, unrelated)
        return rows

    def _check_splits(self, name: str) -> None:
        experiment = self.config.experiments[name]
        listed = [self.sharded[dataset].entries for dataset in experiment.datasets]
        if experiment.split_by and None not in listed:
            further = {column for entries in listed for entry in entries or () for column in entry.columns}
            columns = sorted({"lesion", "patient", *further})
            Problems(
                f"{self.config.path}: experiments.{name}.split_by: no column '{column}'; {suggest(column, columns)}"
                for column in experiment.split_by
                if heading(column) not in columns
            ).raise_any()


def _identity(step: Step) -> object:
    return code_key(step.target), step.settings | _digests(step.files), step.writes, step.seeded


def _digests(files: dict[str, str]) -> dict[str, str]:
    return {setting: file_digest(path) for setting, path in files.items()}


def _contents(folder: Path) -> str:
    with os.scandir(folder) as found:
        hashes = hash_files(sorted(file.path for file in found if file.is_file()), folder)
    return digest([(os.path.basename(path), content) for path, content in hashes.items()])


def _predicted_labels(folder: Path, contents: str, labels: list[int] | None) -> list[int] | None:
    """The dataset's ``labels`` pick from a tool's label maps as from the references; plain masks count whole."""
    if labels and remembered("label-maps", folder, contents, lambda: holds_label_maps(folder)):
        return labels
    return None
