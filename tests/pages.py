"""Build the report of a small study, and open its pages in headless Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright
from workbench import run_here

#: Text that HTML, an address, a spreadsheet or Matplotlib would each take for something else.
AWKWARD = '=é, "a" <b>&amp; #1 %20 $x^$ \''


def report_here(config, status=0):
    """Run every job in this process, the report's too, and give the results folder."""
    run_here(config, pages=True, status=status)
    return config.parent / "results"


@contextmanager
def chromium():
    if not (path := shutil.which("chromium")):
        pytest.skip("install Chromium to test the pages in a browser")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def opened(browser, path):
    """A page with a store of its own. It may raise no error, and ask for nothing but files."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request",
        lambda request: request.url.startswith(("file:", "data:", "blob:")) or faults.append(request),
    )
    page.goto(path.as_uri())
    yield page
    page.close()
    assert not faults
