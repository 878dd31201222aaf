"""The job that draws a cohort of synthetic images."""

from fuzzyseg.data.phantoms.cohorts import write_cohort
from fuzzyseg.runner.jobs import started

if __name__ == "__main__":
    with started(3) as (results, sheet):
        write_cohort(folder=sheet.parent, **results.spec(sheet.parent.name))
