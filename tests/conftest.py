import os
from pathlib import Path

import pytest
from hypothesis import settings
from pages import chromium
from platformdirs import user_cache_path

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


@pytest.fixture(scope="session", autouse=True)
def own_home(tmp_path_factory):
    """The key of the stand-ins and the hashes of files stay out of the user's folders. Compiled code is shared."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUMBA_CACHE_DIR", os.environ.get("NUMBA_CACHE_DIR") or str(user_cache_path("fuzzyseg")))
        for variable in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
            patch.setenv(variable, str(tmp_path_factory.mktemp(variable)))
        yield
