import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import browsers, speed
from tests.support.vendor import Vendor

speed.use_one_thread()
speed.keep_files_in_memory()
gc.set_threshold(100_000)  # As the command does.
# A shell's background job ignores SIGINT. Dagster would copy that to SIGTERM, and then no browser
# that a test starts could be ended.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_collection_finish():
    gc.freeze()  # What is imported stays alive, so the garbage collector need not look at it.


@pytest.fixture(autouse=True)
def whole_inboxes(monkeypatch):
    """A test has written its inbox before it runs, so nothing waits to see whether it grows."""
    monkeypatch.setattr("nullband.deployment.inbox._WATCH_SECONDS", 0)


@pytest.fixture(autouse=True)
def environment():
    """No key and no study from outside, telemetry off, and nothing left behind."""
    before = dict(os.environ)
    for name in before:
        if name.startswith(("NULLBAND_", "DAGSTER_")) or name.endswith(("_API_KEY", "_BASE_URL")):
            del os.environ[name]
    os.environ |= {"DAGSTER_DISABLE_TELEMETRY": "1", "NO_PROXY": "127.0.0.1,localhost"}
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return SHARED


@pytest.fixture
def vendor():
    with Vendor() as server:
        yield server


@pytest.fixture
def project(tmp_path):
    from tests.support.studies import Project

    return Project(tmp_path / "my study é")


@pytest.fixture
def nullband(capsys, monkeypatch):
    from tests.support.commands import Commands

    with Commands(capsys, monkeypatch) as commands:
        yield commands


@pytest.fixture(scope="session")
def shared_browsers():
    with browsers.Shared() as shared:
        yield shared


@pytest.fixture
def browser(request, shared_browsers):
    with shared_browsers.lend(getattr(request, "param", "chromium")) as started:
        yield started
        assert started.errors == []


@pytest.fixture
def page(browser):
    return browser.new_page()
