"""Real browsers that can reach loopback only, and whose pages must log no error.

The fixture `page` is a page of Chromium. Under `@every_browser`, a test also runs in Firefox and in
WebKit, and keeps to the part of Playwright's interface that `webkit.py` has.
"""

import shutil
import socket
from contextlib import contextmanager

import pytest

PATIENCE_SECONDS = 120
_CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def in_browsers(*names):
    return pytest.mark.parametrize("browser", names, indirect=True)


every_browser = in_browsers("chromium", "firefox", "webkit")


def installed(*names):
    """The path of the program with one of these names. Without it, the test skips."""
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(
        f"{names[0]} is not installed"
    )


def chromium():
    program = installed("chromium", "chromium-browser")
    return _playwright("chromium", executable_path=program, args=_CHROMIUM_FLAGS)


@contextmanager
def firefox():
    """Playwright drives a stock Firefox by WebDriver BiDi, with its telemetry and updates off."""
    program = installed("firefox-esr", "firefox")
    with _dead_end() as port:
        proxy = {"type": 1, "failover_direct": False, "allow_bypass": False}
        proxy |= {"http": "127.0.0.1", "http_port": port, "ssl": "127.0.0.1", "ssl_port": port}
        settings = {f"network.proxy.{name}": value for name, value in proxy.items()}
        settings |= {"network.dns.disabled": True, "network.trr.mode": 5}
        # Playwright would wait for ever for a page that Back takes from memory.
        settings["browser.sessionhistory.max_total_viewers"] = 0
        with _playwright(
            "firefox", channel="moz-firefox", executable_path=program, firefox_user_prefs=settings
        ) as browser:
            yield browser


@contextmanager
def webkit():
    programs = installed("WebKitWebDriver"), installed("Xvfb")
    from tests.support.webkit import WebKit

    with _dead_end() as port, WebKit(*programs, port, PATIENCE_SECONDS) as browser:
        yield browser


@contextmanager
def _dead_end():
    """A port that refuses every connection: the proxy for all but loopback."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@contextmanager
def _playwright(name, **options):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as driver, driver[name].launch(**options) as browser:
        yield _Watched(name, browser)


class _Watched:
    def __init__(self, name, browser):
        self._name, self.errors, self._browser = name, [], browser

    def new_page(self, **options):
        page = self._browser.new_page(**options)
        page.engine, page.errors = self._name, self.errors
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("console", lambda said: said.type == "error" and page.errors.append(said.text))
        return page
