"""What each job asks of a cluster, and which jobs go first."""

from fuzzyseg.experiment.plan.nodes import Node, Score
from fuzzyseg.experiment.plan.specs import Plan, Shard, TrainingPlan
from fuzzyseg.experiment.registry import ALGORITHMS
from fuzzyseg.stages.learned.onnx_model import MOST_THREADS

_ORDER = ("load", *ALGORITHMS, "predictions", "score", "overlay", "pictures")
#: So many shards of each dataset are left for the end of a run.
_LAST_SHARDS = 3
#: Seconds for each megabyte of a shard's files; several times what a laptop needs.
_SECONDS_PER_MB = {"locate": 2.0, "refine": 4.0, "edges": 2.0, "measure": 2.0}


def priority(node: Node, shard: Shard) -> int:
    """Finishing a shard before starting the next keeps its files in the system's cache. The last shards go
    side by side instead, so that all cores end together."""
    place = 1 + _ORDER.index(node.rule)
    return -place if shard.bucket < _LAST_SHARDS and node.rule != "pictures" else place


def network_threads(plan: Plan) -> int:
    """Shards side by side use the cores best, but a run of one volume has only one."""
    return max(MOST_THREADS // len(plan.shards), 1)


def memory_mb(shard: Shard, attempt: int) -> int:
    """Jobs stream their cases, so the largest file counts; it may be packed twentyfold, and is held as floats."""
    return (1000 + min(shard.largest // 10_000, 15_000)) * 2 ** (attempt - 1)


def minutes(node: Node, shard: Shard, group: str, attempt: int) -> int:
    """A group asks for the sum of its jobs' whole minutes, so only a few jobs add any for starting."""
    work = max(shard.bytes / 1e6, shard.files / 10) * _SECONDS_PER_MB.get(node.rule, 0.5) / 60
    work *= 1 + 10 * (node.clicks if isinstance(node, Score) else 0)
    start = 3 if node.rule == "load" else 1 if node.rule == "score" or "shared" in group else 0
    return (start + round(work)) * attempt


def training_memory_mb(training: TrainingPlan, attempt: int) -> int:
    size = sum(shard.bytes for data in training.data for shard in data.shards)
    return (4000 + size // 100_000) * 2 ** (attempt - 1)
