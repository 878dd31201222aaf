"""The job that writes the report and the review pages."""

from fuzzyseg.experiment.work import Work


def build_report(work: Work, key: str) -> None:
    print(work.spec(key))
