"""Real browsers that can reach loopback only, and whose pages must log no error.

The fixture `page` is a page of Chromium. Under `@every_browser`, a test also runs in Firefox and in
WebKit, and keeps to the part of Playwright's interface that `webkit.py` has.
"""

import asyncio
import shutil
import socket
from contextlib import ExitStack, closing, contextmanager

import pytest

PATIENCE_SECONDS = 120
_CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
KEEP_BLOBS = """{
  window.blobs = {};
  const { createObjectURL } = URL;
  URL.createObjectURL = (blob) => {
    const address = createObjectURL(blob);
    blobs[address] = blob;
    return address;
  };
}"""
_OFFERED = "(link) => blobs[link.href].text()"


def in_browsers(*names):
    return pytest.mark.parametrize("browser", names, indirect=True)


every_browser = in_browsers("chromium", "firefox", "webkit")


def installed(*names):
    """The path of the program with one of these names. Without it, the test skips."""
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(
        f"{names[0]} is not installed"
    )


def expect(locator):
    """Playwright's, or as much of it as `webkit.py` has."""
    from playwright import sync_api

    if isinstance(locator, sync_api.Locator):
        return sync_api.expect(locator)
    from tests.support.webkit import Expectation

    return Expectation(locator)


def was_refused(page):
    """A reply of 400 was expected. Only Chromium logs it as an error."""
    if page.engine == "chromium":
        assert "400" in page.errors.pop()


def downloaded(page, link, path):
    """`path`, with the file that the link offers. Only Chromium tells of a blob's download."""
    if page.engine != "chromium":
        path.write_text(page.locator(link).evaluate(_OFFERED), "utf-8")
        return path
    with page.expect_download() as download:
        page.locator(link).press("Enter")
    download.value.save_as(path)
    return path


@contextmanager
def chromium():
    """Outside a test, as for a picture of a page."""
    with Shared() as shared, shared.lend("chromium") as browser:
        yield browser


def _chromium():
    return {"executable_path": installed("chromium", "chromium-browser"), "args": _CHROMIUM_FLAGS}


def _firefox(proxy_port):
    """Playwright drives a stock Firefox by WebDriver BiDi, with its telemetry and updates off."""
    program = installed("firefox-esr", "firefox")
    proxy = {"type": 1, "failover_direct": False, "allow_bypass": False}
    proxy |= {"http": "127.0.0.1", "ssl": "127.0.0.1"}
    proxy |= {"http_port": proxy_port, "ssl_port": proxy_port}
    settings = {f"network.proxy.{name}": value for name, value in proxy.items()}
    settings |= {"network.dns.disabled": True, "network.trr.mode": 5}
    # Playwright would wait for ever for a page that Back takes from memory.
    settings["browser.sessionhistory.max_total_viewers"] = 0
    return {"channel": "moz-firefox", "executable_path": program, "firefox_user_prefs": settings}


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


class Shared(ExitStack):
    """Chromium and Firefox start once in a process, and each test gets contexts of its own.

    Playwright leaves its event loop marked as running. That would keep a later test from running
    one, so the mark is there only while a test has a browser.
    """

    def __init__(self):
        super().__init__()
        self._driver, self._loop, self._browsers = None, None, {}
        self._proxy_port = self.enter_context(_dead_end())

    def __exit__(self, *raised):
        asyncio._set_running_loop(self._loop)
        return super().__exit__(*raised)

    @contextmanager
    def lend(self, name):
        if name == "webkit":  # Its driver has no contexts.
            with webkit() as browser:
                yield browser
            return
        outer = asyncio._get_running_loop()  # A test may hold two browsers.
        asyncio._set_running_loop(self._loop)
        try:
            with closing(_Watched(name, self._started(name))) as browser:
                yield browser
        finally:
            asyncio._set_running_loop(outer)

    def _started(self, name):
        from playwright import sync_api

        if not (name in self._browsers and self._browsers[name].is_connected()):
            options = _firefox(self._proxy_port) if name == "firefox" else _chromium()
            if not self._driver:
                sync_api.expect.set_options(timeout=PATIENCE_SECONDS * 1000)
                self.callback(asyncio._set_running_loop, None)
                self._driver = self.enter_context(sync_api.sync_playwright())
                self._loop = asyncio.get_running_loop()
            self._browsers[name] = self.enter_context(self._driver[name].launch(**options))
        return self._browsers[name]


class _Watched:
    def __init__(self, name, browser):
        self._name, self.errors, self._browser = name, [], browser

    def new_page(self, **options):
        page = self._browser.new_page(**options)
        page.engine, page.errors = self._name, self.errors
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        if self._name == "firefox":
            page.add_init_script(KEEP_BLOBS)
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("console", lambda said: said.type == "error" and page.errors.append(said.text))
        return page

    def close(self):
        for context in self._browser.contexts:
            context.close()
