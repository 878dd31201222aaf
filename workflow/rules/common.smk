from fuzzyseg.runner.freshness import TABLES
from fuzzyseg.runner.pipeline import Pipeline

pipeline = Pipeline(workflow, config)

RESULTS = pipeline.named.path
LOGS = RESULTS / "logs"
HIDDEN = pipeline.named.hidden
STAGES = HIDDEN / "stages"
STAMPS = HIDDEN / "published"


# A `shard` is some of a dataset's images. A `key` stands for a stage's settings and for all that came before it.
wildcard_constraints:
    key=r"[0-9a-f]{16}",
    shard=r"[0-9a-f]{16}",
    dataset=r"[^/]+",
    experiment=r"\w[^/]*",
    model=r"[^/]+",
    table=r"(?!(?:summary|answers|cases|inputs|samples|methods)\.)[\w-]+\.(?:csv|md|tex)",


def shown(output):
    """Put a table or the page into the report of `snakemake --report`."""
    name = Path(output).name
    if name == "report.html":
        return report(output, category="All experiments", caption="../report/page.rst")
    if name.endswith(".csv"):
        return report(output, category="{experiment}", caption="../report/table.rst")
    return output
