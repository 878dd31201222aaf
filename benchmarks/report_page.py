"""Measure the report and the review page of a large run: their size, and how soon they show a case.

    python benchmarks/report_page.py SCRATCH [--cases 10000] [--cores 2]

The images are small wrist phantoms, as the pages' size and speed do not depend on the images' size. A second
call with the same folder reuses the run. It needs Playwright, and Chromium on the PATH.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from fuzzyseg.data.phantoms.cohorts import phantom
from fuzzyseg.data.png import encode_mask, encode_png
from fuzzyseg.stages.raster import shrink

DISTINCT, SIDE, REPEATS = 50, 96, 5
CONFIG = """\
datasets: {wrists: {samples: samples.csv}}
experiments: {large: {datasets: [wrists], methods: [cyst-fcm, cyst-art2, cyst-pcm]}}
"""


def write_cohort(folder, cases):
    folder.mkdir(parents=True, exist_ok=True)
    drawn = [phantom("wrist", number) for number in range(DISTINCT)]
    files = [(encode_png(shrink(p.image, SIDE)), encode_mask(shrink(p.mask, SIDE))) for p in drawn]
    rows = ["image,mask"]
    for number in range(cases):
        names = f"wrist-{number:06}.png", f"wrist-{number:06}_mask.png"
        for name, content in zip(names, files[number % DISTINCT], strict=True):
            (folder / name).write_bytes(content)
        rows.append(",".join(names))
    (folder / "samples.csv").write_text("\n".join(rows))
    (folder / "config.yaml").write_text(CONFIG)


def seconds_to_first_picture(browser, path):
    page = browser.new_page()
    started = time.perf_counter()
    page.goto(path.as_uri())
    if path.name != "report.html":
        page.fill("#reader", "reader")
        page.keyboard.press("Enter")
    page.wait_for_selector(".picture", state="attached")
    seconds = time.perf_counter() - started
    page.close()
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--cores", default="2")
    options = parser.parse_args()
    folder = options.scratch.absolute() / str(options.cases)
    config, results = folder / "inputs" / "config.yaml", folder / "results"
    if not config.exists():
        write_cohort(config.parent, options.cases)
    command = [sys.executable, "-m", "fuzzyseg", "run", config, "--out", results, "--cores", options.cores]
    subprocess.run(command, check=True)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for path in (results / "report.html", results / "report" / "review-large.html"):
            seconds = statistics.median(seconds_to_first_picture(browser, path) for _ in range(REPEATS))
            print(f"{path.name}: {path.stat().st_size / 1e6:.2f} MB, first picture after {seconds:.2f} s")


if __name__ == "__main__":
    main()
