"""Turn a config into a plan: its nodes, its shards, and the visible results that are made of them."""

import os
from collections.abc import Iterable
from functools import partial
from itertools import product
from pathlib import Path
from typing import cast

from fuzzyseg.data.listing.cells import heading
from fuzzyseg.data.masks.census import prediction_labels
from fuzzyseg.errors import suggest
from fuzzyseg.experiment.config.methods import Method
from fuzzyseg.experiment.config.reviews import Row, names_entry, place_rows, read_verdicts
from fuzzyseg.experiment.config.sections import Config, Design, Experiment, shows_edges
from fuzzyseg.experiment.config.settings import Problems
from fuzzyseg.experiment.plan.groups import assign_groups
from fuzzyseg.experiment.plan.keys import code_key, digest, file_digest
from fuzzyseg.experiment.plan.nodes import (
    EdgeScoring,
    Load,
    Node,
    Overlay,
    OwnModel,
    Pictures,
    Predictions,
    Reading,
    Score,
    Stage,
)
from fuzzyseg.experiment.plan.shards import Listed, shard_dataset
from fuzzyseg.experiment.plan.specs import (
    PLAN,
    DatasetPlan,
    ExperimentPlan,
    Plan,
    Publication,
    Shard,
    TrainingPlan,
)
from fuzzyseg.experiment.plan.training_keys import training_key
from fuzzyseg.experiment.plan.upgrade import adopt_earlier_model, set_earlier_models_apart
from fuzzyseg.experiment.registry import ASSISTING_FIELDS, LOADED_FIELDS, PACKAGE
from fuzzyseg.storage.cache import hash_files, remembered
from fuzzyseg.storage.layout import Results

_SCORED = ("shape", "mask", "centres", "confidence", "seen", "unsuitable", "solids", "lesions", "pedicle")
_DRAWN = ("shape", "original", "spacing", "unsuitable", "flow", "mask", "labels", "lesions", "pedicle")


def make_plan(config: Config, results: Results) -> Plan:
    """Plan a run, and save what its jobs need to know."""
    code_key.cache_clear()
    set_earlier_models_apart(results)
    planner, problems, experiments = _Planner(config, results), Problems(), {}
    for name in config.experiments:
        with problems:
            experiments[name] = planner.experiment(name)
    problems.raise_any()

    publications = _publications(experiments)
    for name, keys in planner.models.items():
        publications["models", name + Path(keys[-1]).suffix] = Publication(keys[-1], [])
    publications["tidy", "tidy"] = Publication(digest(sorted(results.saved), list(publications.items())), [])
    shards = {shard.key: shard for listed in planner.listed.values() for shard in listed.sharded.shards}
    groups = assign_groups(planner.nodes.values())
    skipped = {name: listed.skipped for name, listed in planner.listed.items() if listed.skipped}
    plan = Plan(planner.nodes, shards, planner.trainings, groups, experiments, publications, skipped)
    results.save(PLAN, plan)
    # Specs hold names and columns, so those of earlier runs go at once.
    for path in (results.hidden / "specs").iterdir():
        if path.name not in results.saved:
            path.unlink()
    return plan


def _publications(experiments: dict[str, ExperimentPlan]) -> dict[tuple[str, str], Publication]:
    publications: dict[tuple[str, str], Publication] = {}
    shown: list[tuple[Node, Shard]] = []
    staged: list[tuple[Node, Shard]] = []

    def publish(
        rule: str, name: str, stores: Iterable[tuple[Node, Shard]], *more: object, after: tuple = ()
    ) -> None:
        stores = list(dict.fromkeys(stores))
        named = [f"{node}-{shard}" for node, shard in stores]
        key = digest(
            code_key(f"fuzzyseg.runner.jobs.{rule}"), named, [publications[one].key for one in after], more
        )
        publications[rule, name] = Publication(key, stores, after)

    for name, experiment in experiments.items():
        scored, drawn = list[tuple[Node, Shard]](), list[tuple[Node, Shard]]()
        for data in experiment.data.values():
            scores = data.scores.values()
            scored += product((data.load, *scores), data.shards)
            drawn += product((*scores, *data.overlays.values()), data.shards)
            shown += product((data.pictures, *scores), data.shards)
            # The stage figures show what each stage stored.
            staged += product((node for score in scores for node in (*score.upstream, score)), data.shards)
        design = experiment.design
        names = [(dataset, data.scores, data.overlays) for dataset, data in experiment.data.items()]
        methods = [
            (m.preset, m.point, [(step.use, step.settings) for step in m.steps])
            for m in design.methods.values()
        ]
        models = {name: (model.training, model.settings) for name, model in design.models.items()}
        facts = [(data.facts, data.patients) for data in experiment.data.values()]
        reviews = design.verdicts, design.verdicts and design.other_datasets
        publish(
            "tables", name, scored, names, design.options, design.datasets, methods, models, facts, reviews
        )
        publish("masks", name, drawn, names)
    if experiments:
        publish("packs", "packs", shown, list(experiments))
        templates = [file_digest(path) for path in sorted((PACKAGE / "report/templates").iterdir())]
        after = (*(("tables", name) for name in experiments), ("packs", "packs"))
        publish("report", "report", staged, templates, after=after)
    return publications


class _Planner:
    def __init__(self, config: Config, results: Results) -> None:
        self.config, self.results = config, results
        self.nodes: dict[str, Node] = {}
        self.trainings: dict[str, TrainingPlan] = {}
        self.listed: dict[str, Listed] = {}
        used = [name for experiment in config.experiments.values() for name in experiment.datasets]
        used += [name for model in config.models.values() for name in model.training.datasets]
        problems = Problems()
        for name in dict.fromkeys(used):
            dataset = config.datasets[name]
            reading = Reading(dataset.window, dataset.plane, dataset.labels, dataset.resample_masks)
            load = Load(rule="load", sources={}, reading=reading)
            with problems:
                self.listed[name] = shard_dataset(name, self._shared(load), config, results)
        problems.raise_any()
        self.models = {name: self._training(name) for name in config.models}

    def _shared[SomeNode: Node](self, node: SomeNode) -> SomeNode:
        return cast(SomeNode, self.nodes.setdefault(node.key, node))

    def _training(self, name: str) -> list[str]:
        """The keys of a model's folds, if it has any, and last that of the model of all its data."""
        model, keys = self.config.models[name], []
        data = [self.listed[dataset] for dataset in model.training.datasets]
        for fold in [*range(model.training.folds or 0), None]:
            keys.append(training_key(model, data, fold))
            self.trainings[keys[-1]] = TrainingPlan(model, [listed.sharded for listed in data], fold)
        adopt_earlier_model(self.results, keys[-1], model, data)
        return keys

    def experiment(self, name: str) -> ExperimentPlan:
        config, options = self.config, self.config.experiments[name]
        self._check_splits(name)
        methods = {method.name: method for listed in options.methods for method in config.methods[listed]}
        datasets = {dataset: config.datasets[dataset] for dataset in options.datasets}
        origins = {dataset.origin for dataset in datasets.values()}
        others = [other for other, dataset in config.datasets.items() if dataset.origin not in origins]
        design = Design(
            name, options, datasets, methods, config.models, self._verdicts(options, others), others
        )
        return ExperimentPlan(design, {dataset: self._dataset(dataset, design) for dataset in datasets})

    def _dataset(self, name: str, design: Design) -> DatasetPlan:
        sharded, edge_truth = self.listed[name].sharded, shows_edges(design.datasets[name])
        scores, overlays = {}, {}
        for method in design.methods.values():
            writers, chain = self._chain(name, method)
            edges = (
                EdgeScoring(edge_truth, design.options.tolerance)
                if method.finds_edges or edge_truth
                else None
            )
            scored = {
                field: writers[field] for field in (*_SCORED, *["area"] * bool(edges)) if field in writers
            }
            helped = list(filter(method.takes, ASSISTING_FIELDS))
            seg = method.name if "seg" in design.options.write else ""
            score = Score(
                rule="score",
                sources=scored,
                chain=chain,
                assisting=helped,
                edges=edges,
                tolerance=design.options.surface_tolerance,
                seg=seg,
                clicks=design.options.clicks if "seed" in helped and not edges else 0,
            )
            scores[method.name] = self._shared(score)
            if design.options.overlays:
                drawn = {field: writers[field] for field in _DRAWN if field in writers}
                overlays[method.name] = self._shared(
                    Overlay(rule="overlay", sources=drawn, style=method.overlay)
                )
        pictures = self._shared(Pictures(rule="pictures", sources={"shape": sharded.load}, edges=edge_truth))
        return DatasetPlan(**vars(sharded), pictures=pictures, scores=scores, overlays=overlays)

    def _chain(self, dataset: str, method: Method) -> tuple[dict[str, Node], list[Node]]:
        """The node that last wrote each field, and all of the method's nodes in order."""
        listed, chain = self.listed[dataset], list[Node]()
        writers: dict[str, Node] = dict.fromkeys((*LOADED_FIELDS, "shape"), listed.sharded.load)
        if folder := method.predictions:
            folder = folder / dataset if (folder / dataset).is_dir() else folder
            chain.append(self._shared(_predictions(folder, listed)))
            writers["mask"] = chain[-1]
        for step in method.steps:
            if step.stage == "link" and not listed.has_volumes:
                continue
            model = None
            if keys := self.models.get(step.settings.get("model", "")):
                trained_on = [data.patients for data in self.trainings[keys[-1]].data]
                model = OwnModel(keys[-1], keys[:-1], trained_on, listed.sharded.patients)
            sources = {field: writers[field] for field in step.needs if field in writers}
            chain.append(self._shared(Stage(rule=step.stage, sources=sources, step=step, model=model)))
            writers |= dict.fromkeys(step.provides, chain[-1])
        return writers, chain

    def _verdicts(self, options: Experiment, other_datasets: list[str]) -> list[Row]:
        """They are matched once the masks are there, but a file that fits no case is refused now."""
        rows = read_verdicts([self.config.beside(path) for path in options.verdicts])
        listed = [self.listed[dataset].entries for dataset in options.datasets]
        if rows and None not in listed:
            cases = {entry.case for entries in listed for entry in entries or ()}
            # As one dataset under one name, so that no choice between them is asked for yet.
            anywhere = [row if row["dataset"] in other_datasets else row | {"dataset": ""} for row in rows]
            fits = {" or ".join(options.datasets): lambda row: names_entry(row["case"], cases)}
            place_rows(anywhere, fits, other_datasets)
        return rows

    def _check_splits(self, name: str) -> None:
        options = self.config.experiments[name]
        listed = [self.listed[dataset].entries for dataset in options.datasets]
        if options.split_by and None not in listed:
            further = {column for entries in listed for entry in entries or () for column in entry.columns}
            columns = sorted({"lesion", "patient", *further})
            Problems(
                f"{self.config.path}: experiments.{name}.split_by: no column '{column}'; {suggest(column, columns)}"
                for column in options.split_by
                if heading(column) not in columns
            ).raise_any()


def _predictions(folder: Path, listed: Listed) -> Predictions:
    with os.scandir(folder) as found:
        hashes = hash_files(sorted(file.path for file in found if file.is_file()), folder)
    contents = digest([(os.path.basename(path), content) for path, content in hashes.items()])
    # The dataset's `labels` pick from a tool's label maps as from the references; plain masks count whole.
    load, numbers = listed.sharded.load, listed.label_numbers
    if labels := load.reading.labels:
        key = contents, labels, numbers, code_key(prediction_labels.__module__)
        labels = remembered("label-maps", folder, key, partial(prediction_labels, hashes, labels, numbers))
    return Predictions(
        rule="predictions", sources={"shape": load}, folder=folder, contents=contents, labels=labels
    )
