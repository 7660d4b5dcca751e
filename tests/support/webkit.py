"""WebKitGTK on a virtual screen, behind the part of Playwright's interface that our tests use.

Playwright drives only its own build of WebKit, so this one goes through Selenium. Selectors are
plain CSS, and `browsers.expect` stands in for Playwright's.
"""

import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urljoin
from uuid import uuid4

from selenium.common import (
    NoSuchElementException,
    NoSuchFrameException,
    StaleElementReferenceException,
)
from selenium.webdriver import ActionChains, Keys, Proxy, WebKitGTK, WebKitGTKOptions
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait
from selenium.webdriver.webkitgtk.service import Service

from tests.support.browsers import KEEP_BLOBS

_KEYS = {
    "Alt": Keys.ALT,
    "ArrowDown": Keys.ARROW_DOWN,
    "Backspace": Keys.BACKSPACE,
    "Enter": Keys.RETURN,
    "Escape": Keys.ESCAPE,
    "PageDown": Keys.PAGE_DOWN,
    "Space": Keys.SPACE,
    "Tab": Keys.TAB,
}
# The window cannot be narrower than its toolbar, which is wider than a phone.
_NARROW_TOOLBAR = "* { min-width: 0; margin: 0; padding: 0; }"
_WATCH = """() => {
  window.uncaught = [];
  onerror = (message) => void uncaught.push(message);
  onunhandledrejection = (event) => void uncaught.push(String(event.reason));
}"""
_RESIZED = """async ({ width, height }) => {
  while (innerWidth !== width || innerHeight !== height) await new Promise((go) => setTimeout(go));
}"""
_FILL = """(field, value) => {
  field.value = value;
  for (const kind of ["input", "change"]) field.dispatchEvent(new Event(kind, { bubbles: true }));
}"""
_SELECT = """(field, name) => {
  const found = [...field.options].find((own) => own.value === name || own.text === name);
  return found && (found.selected = true);
}"""
_HAVING = "(text, ...parts) => parts.filter((part) => part.textContent.includes(text))"
_IN_VIEWPORT = """(part) => {
  const box = part.getBoundingClientRect();
  return box.bottom > 0 && box.top < innerHeight;
}"""


class WebKit(ExitStack):
    def __init__(self, driver, xvfb, proxy_port, patience):
        super().__init__()
        self._driver, self._xvfb, self._patience = driver, xvfb, patience
        self._proxy = f"127.0.0.1:{proxy_port}"
        self._home = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._pages = []
        (style := self._home / ".config/gtk-3.0/gtk.css").parent.mkdir(parents=True)
        style.write_text(_NARROW_TOOLBAR)

    @property
    def errors(self):
        return [error for page in self._pages for error in page.errors]

    def new_page(self):
        """A browser and a screen of its own."""
        options = WebKitGTKOptions()
        [options.binary_location] = map(str, Path("/usr/lib").glob("*/webkit2gtk-4.1/MiniBrowser"))
        options.add_argument("--automation")
        options.proxy = Proxy(
            {"httpProxy": self._proxy, "sslProxy": self._proxy, "noProxy": ["127.0.0.1"]}
        )
        options.timeouts = {"script": self._patience * 1000}
        own = {"PATH": os.environ["PATH"], "HOME": str(self._home), "DISPLAY": self._screen()}
        own |= {"NO_AT_BRIDGE": "1", "WEBKIT_DISABLE_COMPOSITING_MODE": "1", "LANG": "C.UTF-8"}
        driver = self.enter_context(WebKitGTK(options, Service(self._driver, env=own)))
        page = Page(driver, self._home, self._patience)
        page.set_viewport_size({"width": 1280, "height": 720})
        self._pages.append(page)
        return page

    def _screen(self):
        line = [self._xvfb, "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1400x1000x24"]
        screen = self.enter_context(subprocess.Popen(line, stdout=subprocess.PIPE, text=True))
        self.callback(screen.terminate)
        return f":{screen.stdout.readline().strip()}"


class Page:
    engine = "webkit"

    def __init__(self, driver, folder, patience):
        self._folder, self._patience, self._frame, self._scripts = folder, patience, None, []
        self._driver, self.keyboard = driver, SimpleNamespace(press=self._press)
        self._errors, self._toolbar = [], self.evaluate("outerHeight - innerHeight")

    @property
    def errors(self):
        """Uncaught errors from the time that a page has loaded. The driver gives no console."""
        self._errors += self.evaluate("window.uncaught?.splice(0) ?? []")
        return self._errors

    def goto(self, url):
        if self._scripts and self._driver.current_url.startswith("about:"):
            self._navigate(self._driver.get, urljoin(url, "/no-such-page"))
        self._navigate(self._driver.get, url)

    def set_content(self, html):
        (path := self._folder / f"{uuid4()}.html").write_text(html, "utf-8")
        self.goto(path.as_uri())

    def add_init_script(self, script):
        """Unlike in Playwright, it runs when a page has loaded. So that what it stores is there in
        time, it first runs on another page of the same server."""
        self._scripts.append(script)

    def content(self):
        return self.evaluate("document.documentElement.outerHTML")

    def title(self):
        return self.evaluate("document.title")

    def close(self):
        self.goto("about:blank")

    def go_back(self):
        self._navigate(self._driver.back)

    def _navigate(self, command, *arguments):
        assert self.errors == []
        command(*arguments)
        self.evaluate(_WATCH)
        for script in (KEEP_BLOBS, *self._scripts):
            self._driver.execute_script(script)

    def wait_until(self, holds):
        """What `holds` gives, once that is true. A page or a frame may be replaced meanwhile."""
        passing = (StaleElementReferenceException, NoSuchFrameException, NoSuchElementException)
        return WebDriverWait(self._driver, self._patience, 0.02, passing).until(lambda _: holds())

    def enter(self, frame):
        """Commands go to the frame with that selector from now on, or with None to the page."""
        if frame or self._frame:
            self._driver.switch_to.default_content()
        self._frame = frame
        if frame:
            self._driver.switch_to.frame(self._driver.find_element(By.CSS_SELECTOR, frame))

    def evaluate(self, expression, *arguments):
        self.enter(None)
        return self.run(expression, *arguments)

    def run(self, expression, *arguments):
        ending = 'return typeof found === "function" ? found(...arguments) : found'
        return self._driver.execute_script(f"const found = ({expression}); {ending}", *arguments)

    def locator(self, selector, has_text=""):
        return self.frame_locator(None).locator(selector, has_text)

    def frame_locator(self, selector):
        return Locator(self, lambda: [self._driver], selector)

    def set_viewport_size(self, size):
        self._driver.set_window_size(size["width"], size["height"] + self._toolbar)
        self.evaluate(_RESIZED, size)

    def _press(self, chord):
        keys = [_KEYS.get(key, key) for key in chord.split("+")]
        actions = ActionChains(self._driver)
        for key in keys:
            actions.key_down(key)
        for key in reversed(keys):
            actions.key_up(key)
        actions.perform()


class Locator:
    """It looks for its elements anew at each use. An action waits until there is one."""

    def __init__(self, page, find, frame=None):
        self._page, self._find, self._frame = page, find, frame

    def _all(self):
        self._page.enter(self._frame)
        return self._find()

    @property
    def _only(self):
        [element] = self._page.wait_until(self._all)
        return element

    @property
    def first(self):
        return self.nth(0)

    def nth(self, place):
        return Locator(self._page, lambda: self._find()[place : place + 1], self._frame)

    def all(self):
        return [Locator(self._page, lambda own=own: [own], self._frame) for own in self._all()]

    def count(self):
        return len(self._all())

    def locator(self, selector, has_text=""):
        by = By.XPATH if selector == ".." else By.CSS_SELECTOR

        def find():
            found = [part for own in self._find() for part in own.find_elements(by, selector)]
            return self._page.run(_HAVING, has_text, *found) if has_text else found

        return Locator(self._page, find, self._frame)

    def evaluate(self, expression, *arguments):
        return self._page.run(expression, self._only, *arguments)

    def evaluate_all(self, expression):
        return self._page.run(f"(...parts) => ({expression})(parts)", *self._all())

    def wait_for(self):
        self._page.wait_until(self.is_visible)

    def click(self):
        self._only.click()

    def press(self, chord):
        """A frame that the driver has entered keeps the focus until a window asks for it."""
        self.evaluate("(part) => { window.focus(); part.focus() }")
        self._page.keyboard.press(chord)

    def fill(self, value):
        self.evaluate(_FILL, value)

    def select_option(self, name):
        self._page.wait_until(lambda: self.evaluate(_SELECT, name))
        self.fill(self.input_value())

    def set_input_files(self, path):
        self._only.send_keys(str(path))

    def is_visible(self):
        return any(own.is_displayed() for own in self._all())

    def bounding_box(self):
        return self.evaluate("(part) => part.getBoundingClientRect().toJSON()")

    def get_attribute(self, name):
        return self._only.get_dom_attribute(name)

    def input_value(self):
        return self._only.get_property("value")

    def inner_text(self):
        return self._only.get_property("innerText")

    def text_content(self):
        return self._only.get_property("textContent")

    def all_text_contents(self):
        return self.evaluate_all("(parts) => parts.map((part) => part.textContent)")


class Expectation:
    """Playwright's `expect`: each of these waits until it holds."""

    def __init__(self, locator):
        self._locator, self._wait = locator, locator._page.wait_until

    def to_contain_text(self, text):
        self._wait(lambda: text in " ".join(self._locator.text_content().split()))

    def to_have_text(self, text):
        self._wait(lambda: text == " ".join(self._locator.text_content().split()))

    def to_be_visible(self):
        self._wait(self._locator.is_visible)

    def to_be_hidden(self):
        self._wait(lambda: not self._locator.is_visible())

    def to_be_in_viewport(self):
        self._wait(lambda: self._locator.evaluate(_IN_VIEWPORT))
