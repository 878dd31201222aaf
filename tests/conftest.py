import os
from pathlib import Path

import pytest
from hypothesis import settings
from pages import chromium

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds `datasets` and `formats`, which are not part of the repository."""
    folder = os.environ.get("FUZZYSEG_TEST_DATA")
    if not folder:
        pytest.skip("set FUZZYSEG_TEST_DATA to run the tests on real images")
    return Path(folder)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser
