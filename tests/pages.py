"""Build the report of a small study, and open its pages in headless Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright
from workbench import run_here

#: Text that HTML, an address, a spreadsheet or Matplotlib would each take for something else.
AWKWARD = '=é, "a" <b>&amp; #1 %20 $x^$ \''
SCREENS = [(768, 1024), (1024, 768), (1920, 1080)]
#: What is wrong with the report's layout once a case has been chosen.
MISFITS = """(() => {
  document.querySelectorAll("details").forEach((fold) => (fold.open = true));
  document.querySelector(".cases .chosen").click();
  const box = (name) => document.querySelector(name).getBoundingClientRect();
  const [scan, menu, row] = [".cases .scan", "nav", ".cases .chosen"].map(box);
  const tables = [...document.querySelectorAll(".parts table")];
  return Object.entries({
    "it scrolls sideways": document.documentElement.scrollWidth > innerWidth,
    "a table is cut off": tables.some((one) => one.getBoundingClientRect().right > innerWidth),
    "the menu is gone": !menu.height || menu.top < 0,
    "the case is off screen": scan.top < 0 || scan.bottom > innerHeight + 1 || row.top < 0 || row.bottom > innerHeight,
    "the viewer is small": scan.width < 600 || scan.height < 400,
  }).filter(([, wrong]) => wrong).map(([words]) => words);
})()"""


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


@contextmanager
def firefox(folder):
    """Playwright cannot drive the Firefox that users have; Mozilla's own driver can."""
    from marionette_driver.marionette import Marionette

    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("install Firefox to test the pages in it")
    browser = Marionette(bin=path, port=0, headless=True, gecko_log=str(folder / "firefox.log"))
    try:
        browser.start_session()
        browser.timeout.implicit = 20
        yield browser
    finally:
        browser.cleanup()
