"""WebKitGTK on a virtual screen, behind the part of Playwright's interface that our tests use.

Playwright drives only its own build of WebKit, so this one goes through Selenium. Nothing here
waits for an element to appear, and Playwright's `expect` does not take these locators.
"""

import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

from selenium.webdriver import ActionChains, Keys, Proxy, WebKitGTK, WebKitGTKOptions
from selenium.webdriver.common.by import By
from selenium.webdriver.webkitgtk.service import Service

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
        page = Page(self.enter_context(WebKitGTK(options, Service(self._driver, env=own))))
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

    def __init__(self, driver):
        self._driver, self.keyboard = driver, SimpleNamespace(press=self._press)
        self._errors, self._toolbar = [], self.evaluate("outerHeight - innerHeight")

    @property
    def errors(self):
        """Uncaught errors from the time that a page has loaded. The driver gives no console."""
        self._errors += self.evaluate("window.uncaught?.splice(0) ?? []")
        return self._errors

    def goto(self, url):
        self._navigate(self._driver.get, url)

    def go_back(self):
        self._navigate(self._driver.back)

    def _navigate(self, command, *arguments):
        assert self.errors == []
        command(*arguments)
        self.evaluate(_WATCH)

    def evaluate(self, expression, *arguments):
        ending = 'return typeof found === "function" ? found(...arguments) : found'
        return self._driver.execute_script(f"const found = ({expression}); {ending}", *arguments)

    def locator(self, selector):
        return Locator(self, self._driver.find_elements(By.CSS_SELECTOR, selector))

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
    def __init__(self, page, elements):
        self._page, self._elements = page, elements

    @property
    def _only(self):
        [element] = self._elements
        return element

    @property
    def first(self):
        return self.all()[0]

    def all(self):
        return [Locator(self._page, [element]) for element in self._elements]

    def count(self):
        return len(self._elements)

    def locator(self, selector):
        by = By.XPATH if selector == ".." else By.CSS_SELECTOR
        return Locator(self._page, self._only.find_elements(by, selector))

    def evaluate(self, expression, *arguments):
        return self._page.evaluate(expression, self._only, *arguments)

    def click(self):
        self._only.click()

    def fill(self, value):
        self.evaluate(_FILL, value)

    def is_visible(self):
        return self._only.is_displayed()

    def get_attribute(self, name):
        return self._only.get_dom_attribute(name)

    def input_value(self):
        return self._only.get_property("value")

    def inner_text(self):
        return self._only.get_property("innerText")

    def text_content(self):
        return self._only.get_property("textContent")

    def all_text_contents(self):
        return [each.text_content() for each in self.all()]
