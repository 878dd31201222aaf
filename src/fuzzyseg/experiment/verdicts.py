"""Read the files that the review page saves."""

from collections.abc import Sequence
from pathlib import Path

from fuzzyseg.data.cells import read_table, truth
from fuzzyseg.experiment.settings import Problems

_WORDS = {"correct": True, "incorrect": False}


def read_verdicts(paths: Sequence[Path]) -> list[dict[str, str | bool]]:
    """One record for each verdict. It names the mask that was judged, by a hash, and not the method."""
    problems = Problems()
    verdicts: dict[tuple[str, ...], bool] = {}
    keys = ("reader", "dataset", "case", "mask_id")
    for path in paths:
        with problems:
            for row in read_table(path, ("dataset", "case", "mask_id", "verdict")):
                if not (word := row["verdict"].lower()):
                    continue
                row["reader"] = row.get("reader") or path.stem
                correct = _WORDS.get(word, truth(word))
                if correct is None:
                    problems.append(f"{path}, row {row.number}: '{word}' is neither correct nor incorrect")
                elif verdicts.setdefault(tuple(row[key] for key in keys), correct) != correct:
                    problems.append(
                        f"{path}, row {row.number}: {row['reader']} gave this mask the other verdict too"
                    )
    problems.raise_any()
    return [
        {**dict(zip(keys, judged, strict=True)), "correct": correct} for judged, correct in verdicts.items()
    ]
