"""What a run says when it ends."""

import json
import sys

from fuzzyseg.data.listing.skipped import first_few
from fuzzyseg.experiment.plan.specs import Plan
from fuzzyseg.runner.freshness import is_published
from fuzzyseg.storage.layout import DIGEST, Results
from fuzzyseg.storage.ledger import take_notices

_PRINTED = (
    "dataset",
    "method",
    "cases",
    "dice",
    "correct",
    "sensitivity",
    "specificity",
    "fom",
    "recall",
    "f",
)
_PRINTED_CAVEATS = (
    "failed",
    "missing",
    "unsuitable",
    "unreadable",
    "seen",
    "set_aside",
    "awaiting",
    "proposed",
    "assisted",
    "synthetic",
)


def print_outcome(results: Results, plan: Plan) -> int:
    """Print each finished experiment's summary. The status is 1 if a file could not be read."""
    unreadable: dict[str, None] = {}
    for name in (name for name in plan.experiments if is_published(results, plan, "tables", name)):
        digest = json.loads((results.path / name / DIGEST).read_bytes())
        print(f"\n{name}\n{_aligned(digest['tables']['summary'])}")
        answers = digest["tables"]["answers"]
        for row in answers["rows"]:
            print(f"{row[0]}: {row[answers['header'].index('answer')]}")
        if digest["failed"]:
            print(
                f"{digest['failed']} results failed, are missing or unsuitable, and count as wrong; see cases.csv:"
            )
            print(*(f"  {failure}" for failure in digest["first_failures"]), sep="\n")
        for line in digest["exams"]:
            print(line)
        for note, cases in list(digest["notes"].items())[:5]:
            print(f"{first_few(cases)}: {note}")
        unreadable |= dict.fromkeys(digest["unreadable"])
    for rule, name in plan.publications:
        if rule == "models" and (card := (results.path / "models" / name).with_suffix(".txt")).exists():
            print(f"\nmodels/{name}\n{card.read_text(encoding='utf-8')}", end="")
    for dataset, skipped in plan.skipped.items():
        print(f"\n{dataset}: {skipped}")
    for folder in (*plan.experiments, "models", ""):
        for notice in take_notices(results.path / folder):
            print(notice)
    report = (
        "; open report.html there"
        if plan.experiments and is_published(results, plan, "report", "report")
        else ""
    )
    print(f"\nThe results are in {results.path.absolute()}{report}", flush=True)
    if unreadable:
        print(
            f"\nUnreadable, and left out for every method ({len(unreadable)}):",
            *unreadable,
            sep="\n",
            file=sys.stderr,
        )
    return 1 if unreadable else 0


def _aligned(table: dict) -> str:
    columns = list(zip(table["header"], *table["rows"], strict=True))
    columns = [column for column in columns if column[0] in _PRINTED + _PRINTED_CAVEATS]
    columns = [column for column in columns if set(column[1:]) - {"undefined", "0"} or column[0] == "cases"]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))
