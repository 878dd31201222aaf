"""The job that writes the report and the review pages."""

from contextlib import closing

from fuzzyseg.experiment.plan.specs import Plan
from fuzzyseg.report.build import build_report
from fuzzyseg.report.packs import other_review_pages
from fuzzyseg.report.replay import users_process
from fuzzyseg.report.study import make_study
from fuzzyseg.runner.gather import gather_scores
from fuzzyseg.runner.jobs import on_publication
from fuzzyseg.storage.layout import Results
from fuzzyseg.storage.ledger import publishing


def publish_report(results: Results, plan: Plan, name: str) -> None:
    with publishing(results.path, "report") as outputs, closing(users_process):
        outputs.keep(other_review_pages(results.path, plan.experiments))
        studies = (make_study(results, one, gather_scores(results, one)) for one in plan.experiments.values())
        build_report(studies, outputs)


if __name__ == "__main__":
    on_publication(publish_report)
