import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora. Without it a test skips, which CI counts as a failure."""
    if not os.environ.get("ASR_DATA"):
        pytest.skip("set ASR_DATA to run tests on real corpora")
    return Path(os.environ["ASR_DATA"]).resolve()
