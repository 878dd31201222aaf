"""The files that a listing passes over, and why."""

import os
from collections import defaultdict
from collections.abc import Sequence

_NAMED = 3


def first_few(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)


class Skipped(dict[str, str]):
    """The reason for each path."""

    def summary(self) -> str:
        """It names files without their folders, and is empty if there are none."""
        names = defaultdict(list)
        for path, reason in sorted(self.items()):
            names[reason].append(os.path.basename(path).encode(errors="replace").decode())
        lines = [f"Skipped {len(self)} file{'s' * (len(self) > 1)}:"] * bool(self)
        for reason, own in names.items():
            lines.append(f"  {first_few(own)}: {reason}")
        return "\n".join(lines)
