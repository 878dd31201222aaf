"""Turn a config into nodes: one stage with its settings and inputs. Equal nodes have equal keys, and so are shared."""

import os
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

from fuzzyseg.data.cells import heading
from fuzzyseg.errors import suggest
from fuzzyseg.experiment.config import Config, Experiment, Training, shows_edges
from fuzzyseg.experiment.keys import code_key, digest, file_digest
from fuzzyseg.experiment.methods import Method
from fuzzyseg.experiment.registry import LOADED_FIELDS, PACKAGE, TRAINERS
from fuzzyseg.experiment.settings import Problems
from fuzzyseg.experiment.shards import Sharded, shard_dataset
from fuzzyseg.experiment.steps import Step
from fuzzyseg.experiment.verdicts import read_verdicts
from fuzzyseg.experiment.work import Work

#: What applying a stage needs besides what its function reads.
_ALSO_READ = {"preprocess": ("image",), "link": ("slice_mm", "mask")}
_SCORED = ("shape", "mask", "centres", "confidence", "seen", "solids", "lesions", "pedicle")
_SHOWN = ("shape", "original", "region", "modality", "spacing")
_DRAWN = (*_SHOWN, "mask", "labels", "lesions", "pedicle")


@dataclass(frozen=True)
class Plan:
    """For each rule that makes visible results, their names and keys. Everything else follows from their specs."""

    tables: dict[str, str]
    masks: dict[str, str]
    models: dict[str, str]
    report: dict[str, str]
    packs: dict[str, str]


def make_plan(config: Config, work: Work) -> Plan:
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
        return Plan(tables, masks, models, {}, {})
    templates = [file_digest(path) for path in sorted((PACKAGE / "report" / "templates").iterdir())]
    report = work.save(
        digest("report", tables, code_key("fuzzyseg.report.build"), templates), {"tables": tables}
    )
    packed = {"stores": list(planner.packed)}
    packs = work.save(digest("packs", packed, code_key("fuzzyseg.report.packs")), packed)
    return Plan(tables, masks, models, {"report": report}, {"packs": packs})


class _Planner:
    def __init__(self, config: Config, work: Work, sharded: dict[str, Sharded]) -> None:
        self.config, self.work, self.sharded = config, work, sharded
        self.saved: dict[str, dict[str, Any]] = {}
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
        options = {key: getattr(self.config.datasets[dataset], key) for key in ("window", "plane", "labels")}
        return self.node("load", "fuzzyseg.experiment.load", options=options)

    def training(self, name: str) -> dict[str, Any]:
        """The keys of a model's folds, if it has any, and last that of the model of all its data."""
        model = self.config.models[name]
        training, target = model.training, TRAINERS[model.training.use].target
        data = [
            {
                "load": self.load(dataset),
                "shards": self.sharded[dataset].shards,
                "facts": self.sharded[dataset].facts,
            }
            for dataset in training.datasets
        ]
        code = code_key(target), code_key("fuzzyseg.experiment.train")
        keys = []
        for fold in [*range(training.folds or 0), None]:
            spec = {"data": data, "target": target, "settings": model.settings, "fold": fold}
            spec["folds"] = None if fold is None else training.folds
            key = digest(spec, code, _digests(model.files)) + TRAINERS[training.use].suffix
            keys.append(self.work.save(key, {**spec, "files": model.files}))
        return {"models": keys, "facts": [part["facts"] for part in data]}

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
                _listing(folder),
                {"folder": folder},
                sources={"shape": load},
            )
            nodes.append(writers["mask"])
        for step in method.steps:
            if step.stage == "link" and not self.sharded[dataset].has_volumes:
                continue
            reads = (*step.reads, "shape", *_ALSO_READ.get(step.stage, ()))
            spec: dict[str, Any] = {"sources": {field: writers[field] for field in reads}}
            if (model := step.settings.get("model")) in self.config.models:
                spec |= {"training": self.training(model), "facts": self.sharded[dataset].facts}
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
            shown = dict.fromkeys(_SHOWN, load)
            pictures = self.node("pictures", "fuzzyseg.report.pictures", sources=shown, edges=edge_truth)
            self.packed |= dict.fromkeys(product((pictures, *scores.values()), self.sharded[dataset].shards))
            datasets[dataset] = {
                "settings": asdict(settings),
                "synthetic": settings.phantoms is not None,
                "shards": self.sharded[dataset].shards,
                "facts": self.sharded[dataset].facts,
                "load": load,
                "pictures": pictures,
                "scores": scores,
                "overlays": overlays,
            }
        spec = {
            "name": name,
            "options": asdict(experiment),
            "datasets": datasets,
            "verdicts": read_verdicts([self.config.beside(path) for path in experiment.verdicts]),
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

    def _check_splits(self, name: str) -> None:
        experiment = self.config.experiments[name]
        listed = [self.sharded[dataset].columns for dataset in experiment.datasets]
        if None not in listed:
            columns = sorted({"lesion", *(column for columns in listed for column in columns or ())})
            Problems(
                f"{self.config.path}: experiments.{name}.split_by: no column '{column}'; {suggest(column, columns)}"
                for column in experiment.split_by
                if heading(column) not in columns
            ).raise_any()


def _identity(step: Step) -> object:
    return code_key(step.target), step.settings | _digests(step.files), step.writes


def _digests(files: dict[str, str]) -> dict[str, str]:
    return {setting: file_digest(path) for setting, path in files.items()}


def _listing(folder: Path) -> str:
    with os.scandir(folder) as found:
        files = [(file.name, file.stat()) for file in found if file.is_file()]
    return digest(
        folder.name, folder.parent.name, sorted((name, s.st_size, s.st_mtime_ns) for name, s in files)
    )
