"""A node is one piece of work that any shard can be given: a rule, its settings, and the nodes that it reads.

Equal nodes have equal keys, and so methods share them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple

from fuzzyseg.data.scan import Plane
from fuzzyseg.experiment.plan.keys import code_key, digest, file_digest
from fuzzyseg.experiment.steps import Step


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Node:
    rule: str
    #: For each field that it reads, the node that last wrote it.
    sources: dict[str, Node]
    #: The module that does the work.
    job: ClassVar[str]

    @cached_property
    def key(self) -> str:
        return digest(self.rule, code_key(self.job), self.sources, self.identity())

    def __repr__(self) -> str:
        return f"{self.rule}/{self.key}"

    def identity(self) -> object:
        """What else its result depends on. No path of this machine is among it."""
        raise NotImplementedError

    @property
    def upstream(self) -> list[Node]:
        return list(dict.fromkeys(self.sources.values()))

    @property
    def load(self) -> Load:
        return self if isinstance(self, Load) else self.sources["shape"].load


class Reading(NamedTuple):
    """A dataset's settings for ``read_cases``."""

    window: tuple[float, float] | None
    plane: Plane
    labels: list[int | str] | None
    resample: bool

    @property
    def recipe(self) -> tuple[object, ...]:
        """As a trained model's key holds them. A setting that is off must not start a training."""
        return self if self.resample else self[:-1]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Load(Node):
    job = "fuzzyseg.runner.jobs.load"
    reading: Reading

    def identity(self) -> object:
        return self.reading


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Predictions(Node):
    job = "fuzzyseg.runner.jobs.predictions"
    folder: Path
    #: A hash of the folder's files.
    contents: str
    labels: list[int | str] | None

    def identity(self) -> object:
        return self.contents, self.labels


class OwnModel(NamedTuple):
    """A model that the config trains, as a stage uses it. Patients are named by the keys of their specs."""

    whole: str
    folds: list[str]
    trained_on: list[str]
    applied_to: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Stage(Node):
    job = "fuzzyseg.runner.jobs.run_stage"
    step: Step
    model: OwnModel | None

    def identity(self) -> object:
        step = self.step
        code = code_key(step.target or f"{step.function.__module__}:{step.function.__name__}")
        files = {setting: file_digest(path) for setting, path in step.files.items()}
        return code, step.settings | files, step.writes, step.seeded, self.model


class EdgeScoring(NamedTuple):
    #: Whether the references are edge maps, and not lesions.
    truth: bool
    tolerance: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Score(Node):
    job = "fuzzyseg.runner.jobs.score"
    #: All of the method's nodes, in order, for their times and faults.
    chain: Sequence[Node]
    #: The fields of a person's help that the method reads.
    assisting: list[str]
    edges: EdgeScoring | None
    #: For surface Dice.
    tolerance: float
    #: The method's name, if it is to write DICOM segmentations.
    seg: str = ""
    #: How many clicks to simulate.
    clicks: int = 0

    def identity(self) -> object:
        return self.chain, self.assisting, self.edges, self.tolerance, self.seg, self.clicks

    @property
    def upstream(self) -> list[Node]:
        return list(dict.fromkeys([self.load, *self.chain]))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Overlay(Node):
    job = "fuzzyseg.runner.jobs.overlay"
    style: str

    def identity(self) -> object:
        return self.style


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Pictures(Node):
    job = "fuzzyseg.runner.jobs.pictures"
    #: Whether the references are edge maps.
    edges: bool

    def identity(self) -> object:
        return self.edges
