import os
from pathlib import Path

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("ASR_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped under ASR_NO_SKIPS: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora. Without it a test skips, which CI counts as a failure."""
    if not os.environ.get("ASR_DATA"):
        pytest.skip("set ASR_DATA to run tests on real corpora")
    return Path(os.environ["ASR_DATA"]).resolve()
