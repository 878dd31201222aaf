"""``fuzzyseg clean``."""

from pathlib import Path

from fuzzyseg.runner.results_folder import clean
from fuzzyseg.storage.layout import Results


def main(results: Path) -> int:
    print(
        f"Deleted {clean(Results(results)) / 1e6:,.0f} MB of intermediate files; the results are still in {results}"
    )
    return 0
