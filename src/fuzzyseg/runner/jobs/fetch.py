"""The job that downloads a public set."""

from fuzzyseg.data.downloads import download
from fuzzyseg.runner.jobs import started

if __name__ == "__main__":
    with started(3) as (results, sheet):
        download(folder=sheet.parent, **results.spec(sheet.parent.name))
