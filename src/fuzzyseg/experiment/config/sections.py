"""Read a config, and refuse it with all of its faults before any job starts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from annotated_types import Interval, MinLen

from fuzzyseg.data.patients import SWEEP_FOLDS
from fuzzyseg.data.scan import Plane
from fuzzyseg.errors import InputError, suggest
from fuzzyseg.experiment.config.methods import Context, Method, expand, model_files, presets
from fuzzyseg.experiment.config.settings import Problems, as_mapping, checked, completed, declared
from fuzzyseg.experiment.config.yaml_file import load_yaml
from fuzzyseg.experiment.registry import TRAINERS

Percentile = Annotated[float, Interval(ge=0, le=100)]
SOURCES = ("samples", "folder", "download", "phantoms")
#: Names that folders beside the experiments' own, or rows and columns of the tables, already have.
_RESERVED = {
    "experiments": ("data", "logs", "models", "report", "report.html"),
    "datasets": ("pooled",),
    "methods": ("dataset", "measure"),
}


@dataclass(frozen=True, kw_only=True)
class Dataset:
    samples: Annotated[str | None, "A sample sheet: CSV, TSV or xlsx."] = None
    folder: Annotated[str | None, "A folder of images, and of masks that are paired with them by name."] = (
        None
    )
    download: Annotated[Literal["breast", "cheng"] | None, "A public set to fetch."] = None
    phantoms: Annotated[
        Literal["wrist", "brain", "edges", "edges-correlated"] | None, "Synthetic images to make."
    ] = None
    where: Annotated[dict[str, Any] | None, "Keep the rows whose columns hold a value, or one of a list."] = (
        None
    )
    half: Annotated[
        Literal["first", "second"] | None,
        "Keep half of the patients, by a hash of their ids: one to tune on, one to report.",
    ] = None
    fifths: Annotated[
        list[Annotated[int, Interval(ge=1, le=5)]] | None,
        "Keep these fifths of the patients, by the same hash.",
    ] = None
    seeds: Annotated[
        str | list[str] | None, "One or more tables of `case`, `seed_x` and `seed_y`, for an assisted run."
    ] = None
    truth: Annotated[
        Literal["lesions", "edges"] | None, "What the masks show; unset, lesions, except in edge phantoms."
    ] = None
    window: Annotated[
        tuple[Percentile, Percentile] | None,
        "Percentiles that become black and white; unset, the darkest and brightest tissue.",
    ] = None
    plane: Annotated[Plane, "How NIfTI, NRRD and MetaImage volumes are sliced."] = "axial"
    labels: Annotated[
        list[int | str] | None,
        "The numbers or names of the labels that are lesion, in masks and predictions; unset, all of them.",
    ] = None
    resample_masks: Annotated[bool, "Take masks and predictions whose voxels are not their image's."] = False
    sequence: Annotated[
        Annotated[int, Interval(ge=1)] | str | None,
        "Which of a case's MR sequences, by name or from 1; unset, contrast-enhanced T1 or the nearest to it.",
    ] = None
    count: Annotated[
        Annotated[int, Interval(ge=1, le=1_000_000)] | None, "Number of phantoms; unset, the paper's cohort."
    ] = None
    seed: Annotated[int, Interval(ge=0), "Seed of the phantoms."] = 0
    archives: Annotated[dict[str, str] | None, "A mirror of a download: addresses and their checksums."] = (
        None
    )

    @property
    def part(self) -> tuple[object, ...]:
        """Which of its images it keeps, as keys hold that."""
        return self.where, self.half, *([sorted(self.fifths)] if self.fifths else [])

    @property
    def origin(self) -> tuple[object, ...]:
        """Equal for datasets that list the same images, or a part of them."""
        return self.samples, self.folder, self.download, self.phantoms, self.seed


@dataclass(frozen=True, kw_only=True)
class Experiment:
    datasets: Annotated[list[str], MinLen(1), "The datasets to run on."]
    methods: Annotated[list[str], MinLen(1), "Presets, and names from `methods`."]
    correct_dice: Annotated[float, Interval(gt=0, le=1), "The least Dice of a correct case."] = 0.5
    tolerance: Annotated[float, Interval(ge=0, le=100), "Pixels within which two edges match."] = 2.0
    surface_tolerance: Annotated[
        float,
        Interval(ge=0, le=100),
        "Millimetres, or else pixels, within which two outlines agree in surface Dice.",
    ] = 2.0
    split_by: Annotated[
        Sequence[str], "Sheet columns; the tables are also given for each of their values."
    ] = ()
    verdicts: Annotated[
        Sequence[str], "Readers' files from the review page, which then decide what is correct."
    ] = ()
    figures: Annotated[
        Sequence[str], "Cases for the report's stage figures; unset, a typical and a poor one."
    ] = ()
    clicks: Annotated[
        int,
        Interval(ge=0, le=20),
        "Also simulate up to so many clicks from the reference, for an assisted table.",
    ] = 0
    overlays: Annotated[bool, "Also write each case's overlay, label image and outlines."] = False
    write: Annotated[
        Sequence[Literal["seg"]], "`seg`: also a DICOM SEG for each DICOM input. It names its patient."
    ] = ()


@dataclass(frozen=True, kw_only=True)
class Training:
    use: Annotated[Literal["locator", "gnf", "edge-network", "kinds", "outliner"], "The trainer."]
    datasets: Annotated[list[str], MinLen(1), "The datasets to learn from."]
    folds: Annotated[
        Annotated[int, Interval(ge=2, le=20)] | None,
        "Also train this many models, so that each patient is scored by one that never saw them.",
    ] = None


@dataclass(frozen=True, kw_only=True)
class Sections:
    datasets: Annotated[dict[str, Any] | None, "Images, by a name of your choice."] = None
    methods: Annotated[dict[str, Any] | None, "Changed presets, sweeps and other tools' masks."] = None
    models: Annotated[dict[str, Any] | None, "Models to train."] = None
    experiments: Annotated[dict[str, Any] | None, "Which methods are compared on which datasets."] = None
    shard_size: Annotated[int, Interval(ge=1), "About the most files that one job takes."] = 1000


@dataclass(frozen=True)
class Model:
    training: Training
    settings: dict[str, Any]
    files: dict[str, str]


@dataclass(frozen=True)
class Config:
    #: What messages call it, and the folder that its paths are relative to.
    path: Path
    base: Path
    datasets: dict[str, Dataset]
    #: A sweep has several methods under its name.
    methods: dict[str, list[Method]]
    models: dict[str, Model]
    experiments: dict[str, Experiment]
    shard_size: int

    @property
    def fold_counts(self) -> set[int]:
        """Each number of folds that a model or a sweep deals the patients into."""
        sweeps = [SWEEP_FOLDS for methods in self.methods.values() if methods[0].sweep]
        return {*sweeps, *(model.training.folds or 1 for model in self.models.values())}

    def beside(self, name: str) -> Path:
        """A path as the config means it."""
        return self.base / Path(name.replace("\\", "/")).expanduser()


@dataclass(frozen=True)
class Design:
    """An experiment with what its names stand for: all that its tables need besides the scores."""

    name: str
    options: Experiment
    datasets: dict[str, Dataset]
    #: Each point of a sweep is one.
    methods: dict[str, Method]
    models: dict[str, Model]
    #: The rows of its readers' files, and the config's other datasets, which some of them may name.
    verdicts: list[dict[str, Any]]
    other_datasets: list[str]

    def lineage(self, method: Method) -> list[str]:
        """The names under which a method, or the model that its own was tuned from, would have proposed a mask."""
        models = [step.settings["model"] for step in method.steps if "model" in step.settings]
        starts = [self.models[name].settings.get("start") for name in models if name in self.models]
        return [proposer(name) for name in (*(models or [method.preset, method.name]), *starts) if name]


def proposer(model: str) -> str:
    """A model is known by its name, wherever its file lies."""
    return re.split(r"[/\\]", model)[-1].removesuffix(".onnx")


def read_values(path: Path) -> Any:
    path = path.absolute()
    try:
        with path.open("rb") as file:
            return load_yaml(file)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None


def check_config(raw: object, path: Path, base: Path) -> Config:
    try:
        return _config(path, base, raw)
    except InputError as error:
        raise InputError(
            *(f"{path}: {problem.removeprefix('config.')}" for problem in error.problems)
        ) from None


def _config(path: Path, base: Path, raw: object) -> Config:
    sections = _section(Sections, raw, "config")
    given = {name: entries or {} for name, entries in vars(sections).items() if name != "shard_size"}
    context = Context(base, given["models"])
    config = Config(path, base, {}, {}, {}, {}, sections.shard_size)
    problems = Problems()
    for section, entries in given.items():
        for name, entry in entries.items():
            where = f"{section}.{name}"
            with problems:
                _check_name(name, section, entries)
                if section == "datasets":
                    config.datasets[name] = _dataset(entry, where)
                elif section == "methods":
                    config.methods[name] = expand(name, entry, context)
                elif section == "models":
                    config.models[name] = model = _model(entry, context, where)
                    _check_listed(model.training.datasets, given["datasets"], f"{where}.datasets")
                else:
                    config.experiments[name] = experiment = _section(Experiment, entry, where)
                    with problems:
                        _check_listed(experiment.datasets, given["datasets"], f"{where}.datasets")
                    _check_listed(experiment.methods, given["methods"] | presets(), f"{where}.methods")
    if not given["experiments"] and not given["models"]:
        problems.append("experiments: there is nothing to run; name an experiment's datasets and methods")
    problems.raise_any()

    for experiment in config.experiments.values():
        for name in experiment.methods:
            if name not in config.methods:
                config.methods[name] = expand(name, None, context)
    _check_pairings(config)
    return config


def _section(kind: Any, given: object, where: str) -> Any:
    return kind(**completed(kind, checked(kind, given, where), where))


def _check_name(name: str, section: str, siblings: dict[str, Any]) -> None:
    """Names become folders, also where letter case is ignored."""
    if not re.fullmatch(r"\w([\w .+-]{0,98}[\w+-])?", name):
        raise InputError(f"{section}.{name}: a name has up to 100 letters, digits, spaces and . + - _")
    if sum(other.lower() == name.lower() for other in siblings) > 1:
        raise InputError(f"{section}.{name}: another name differs from it only in letter case")
    if name.lower() in _RESERVED.get(section, ()):
        raise InputError(f"{section}.{name}: the results use that name already; choose another")


def _check_listed(names: list[str], known: dict[str, Any], where: str) -> None:
    problems = [
        f"{where}: unknown name '{name}'; {suggest(name, known)}" for name in names if name not in known
    ]
    problems += [f"{where}: '{name}' is listed twice" for name in set(names) if names.count(name) > 1]
    Problems(problems).raise_any()


def _dataset(entry: object, where: str) -> Dataset:
    dataset = _section(Dataset, entry, where)
    values = vars(dataset)
    if sum(values[source] is not None for source in SOURCES) != 1:
        raise InputError(f"{where}: give exactly one of {', '.join(SOURCES)}")
    for key, source in (("count", "phantoms"), ("seed", "phantoms"), ("archives", "download")):
        if values[key] and not values[source]:
            raise InputError(f"{where}.{key}: this goes only with '{source}'")
    if dataset.labels:  # A quoted number is a number.
        labels = [int(label) if re.fullmatch(r"-?\d+", str(label)) else label for label in dataset.labels]
        dataset = replace(dataset, labels=labels)
    if dataset.window and dataset.window[0] >= dataset.window[1]:
        raise InputError(f"{where}.window: the first percentile must be below the second")
    return dataset


def _model(entry: object, context: Context, where: str) -> Model:
    given = as_mapping(entry, where)
    own = tuple(declared(Training))
    training = _section(Training, {key: given.pop(key) for key in own if key in given}, where)
    trainer = TRAINERS[training.use].train
    settings = completed(trainer, checked(trainer, given, where, own), where)
    return Model(training, settings, model_files(settings, Context(context.base), where))


def shows_edges(dataset: Dataset) -> bool:
    return dataset.truth == "edges" if dataset.truth else (dataset.phantoms or "").startswith("edges")


def _check_pairings(config: Config) -> None:
    problems = Problems()
    for name, methods in config.methods.items():
        for step in (step for method in methods for step in method.steps):
            model = config.models.get(step.settings.get("model", ""))
            if model and not step.is_users and step.use != TRAINERS[model.training.use].serves:
                problems.append(
                    f"methods.{name}.{step.stage}.model: '{step.use}' cannot use a {model.training.use} model"
                )
    for name, experiment in config.experiments.items():
        scenes = [dataset for dataset in experiment.datasets if shows_edges(config.datasets[dataset])]
        for method in (config.methods[method][0] for method in experiment.methods):
            if scenes and not method.finds_edges and not method.predictions:
                problems.append(
                    f"experiments.{name}: '{method.name}' finds lesions, but '{scenes[0]}' shows edges"
                )
    problems.raise_any()
