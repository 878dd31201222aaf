"""Which jobs a cluster takes as one submission: those of one group that read each other's files."""

import math
from collections import Counter
from collections.abc import Iterable

from fuzzyseg.experiment.plan.nodes import Node, Score, Stage

#: Snakemake's planning is about cubic in a group's size, so no group spans many more methods than this.
MOST_METHODS = 12
_TWIG_METHODS = 4
#: Up to so many, as in a comparison of all presets, nothing is split.
_FEW_METHODS = 16


def assign_groups(nodes: Iterable[Node]) -> dict[str, str]:
    """Name each node's group. ``nodes`` come after those that they read.

    Usually a shard's jobs are one group. In a large sweep, nodes are grouped by how many methods share them. The
    least shared hang together in a ``branch`` or, as one method or a few, in ``points`` and ``twigs``, of which the
    profile packs several into a submission.
    """
    nodes, groups = list(nodes), dict[str, str]()
    widest: dict[str, int] = {}
    users = Counter(used for node in nodes if isinstance(node, Score) for used in node.upstream)
    for node in nodes:
        # A node that only makes pictures goes with the loading.
        tier = int(math.log(users[node.load if node.rule == "pictures" else node] or 1, MOST_METHODS + 0.5))
        name = "shard" if users[node.load] <= _FEW_METHODS else f"shared-{tier}"
        if name == "shared-0":
            widest[node.key] = methods = max(
                users[node], *(widest.get(earlier.key, 0) for earlier in node.upstream)
            )
            name = "points" if methods <= 1 else "twigs" if methods <= _TWIG_METHODS else "branch"
        # Training is a submission of its own, between two groups.
        trained = isinstance(node, Stage) and node.model is not None
        trained |= any(groups[earlier.key].startswith("trained-") for earlier in node.upstream)
        groups[node.key] = "trained-" * trained + name
    return groups
