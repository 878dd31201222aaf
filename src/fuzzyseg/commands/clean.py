"""``fuzzyseg clean``."""

from pathlib import Path

from fuzzyseg.run import clean


def main(results: Path) -> int:
    print(f"Deleted {clean(results) / 1e6:,.0f} MB of intermediate files; the results are still in {results}")
    return 0
