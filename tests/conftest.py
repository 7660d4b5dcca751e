import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import speed
from tests.support.vendor import Vendor

speed.use_one_thread()
speed.keep_files_in_memory()
gc.set_threshold(100_000)  # As the command does.

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for test in filter(speed.is_slow, items):
        test.add_marker("slow")
    gc.freeze()  # What is imported stays alive, so the garbage collector need not look at it.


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


@pytest.fixture
def page():
    """A page of real Chromium that can reach loopback only, and must log no error."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        opened = browser.new_page()
        opened.errors = []
        opened.on("pageerror", lambda error: opened.errors.append(str(error)))
        opened.on("console", lambda said: said.type == "error" and opened.errors.append(said.text))
        yield opened
        browser.close()
    assert opened.errors == []
