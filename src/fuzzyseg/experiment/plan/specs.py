"""What planning hands to the jobs."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from fuzzyseg.data.entry import Entry
from fuzzyseg.experiment.config.sections import Dataset, Design, Model
from fuzzyseg.experiment.plan.nodes import Load, Node, Overlay, Pictures, Score

#: The name under which the whole plan is saved.
PLAN = "plan"


@dataclass(frozen=True)
class Made:
    """A dataset that a rule makes, so that its entries can be listed only once that has run."""

    rule: Literal["phantoms", "download"]
    key: str
    dataset: Dataset

    def __str__(self) -> str:
        return f"{self.rule}/{self.key}"


@dataclass(frozen=True)
class Shard:
    """Some of a dataset's entries, which one job takes. Its ``ShardFiles`` are saved under its key."""

    key: str
    #: Its place among so many; an entry's follows from a hash of its path.
    bucket: int
    buckets: int
    files: int
    bytes: int
    #: The bytes of its largest entry.
    largest: int
    made: Made | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return self.key


@dataclass(frozen=True)
class ShardFiles:
    """For a dataset that is made, only the seeds are known: its name, and the rows of its file."""

    entries: list[Entry] = field(default_factory=list)
    #: For each entry, the content hash of each of its files and masks.
    hashes: list[list[str]] = field(default_factory=list)
    seeds: dict[str, list[int]] = field(default_factory=dict)
    seed_rows: tuple[str, list[dict[str, Any]]] | None = None


@dataclass(frozen=True)
class Sharded:
    """A dataset as the jobs know it."""

    load: Load
    shards: list[Shard]
    #: The keys of its further columns, which only the tables read, and of its patients.
    facts: str
    patients: str


@dataclass(frozen=True)
class TrainingPlan:
    model: Model
    data: list[Sharded]
    #: The fold that it leaves out; None for the model of all patients.
    fold: int | None


@dataclass(frozen=True)
class DatasetPlan(Sharded):
    """A dataset in an experiment, with the last node of each method."""

    pictures: Pictures
    scores: dict[str, Score]
    overlays: dict[str, Overlay]


@dataclass(frozen=True)
class ExperimentPlan:
    design: Design
    data: dict[str, DatasetPlan]


class Publication(NamedTuple):
    """Visible results that one job writes: the tables or masks of an experiment, a model, the report or its packs."""

    key: str
    #: The nodes and shards, and the other publications, that it is made from.
    stores: list[tuple[Node, Shard]]
    after: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Plan:
    """Each of the first four is by key."""

    nodes: dict[str, Node]
    shards: dict[str, Shard]
    trainings: dict[str, TrainingPlan]
    #: See ``groups.py``.
    groups: dict[str, str]
    experiments: dict[str, ExperimentPlan]
    #: By rule and name.
    publications: dict[tuple[str, str], Publication]
    #: By dataset: what to say of the files that its listing passed over.
    skipped: dict[str, str]
