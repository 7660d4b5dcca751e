"""Driving the labelling page. Its clock stands still unless a test moves it.

Each step returns when the page has drawn the server's reply, so a test can assert at once.
"""

from contextlib import contextmanager

_STOP_CLOCK = "() => { window.clock = performance.now(); performance.now = () => window.clock }"
_SETTLED = "async () => { while (busy) await new Promise((wake) => setTimeout(wake, 5)) }"
_IN_VIEW = """(part) => {
  const box = part.getBoundingClientRect();
  return box.height > 0 && box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth;
}"""
_HOLD_REPLIES = """() => {
  const [fetched, gate] = [window.fetch, Promise.withResolvers()];
  window.fetch = (...request) => gate.promise.then(() => fetched(...request));
  window.release = () => { window.fetch = fetched; gate.resolve() };
}"""
LAPTOP = {"width": 1280, "height": 650}
PHONE = {"width": 375, "height": 667}


def settle(page):
    page.evaluate(_SETTLED)


def open_page(page, server):
    page.goto(server.url)
    take_over(page)


def take_over(page):
    settle(page)
    page.evaluate(_STOP_CLOCK)


def press(page, *keys, done=None):
    """A second passes before each key."""
    for key in keys:
        page.evaluate("window.clock += 1000")
        page.keyboard.press(key)
        settle(page)
    if done is not None:
        assert text(page, "#progress").startswith(f"{done} of ")


@contextmanager
def slow_server(page):
    """No reply comes until the end. It gives a way to press keys that does not wait for one."""

    def type_ahead(*keys):
        for key in keys:
            page.evaluate("window.clock += 1000")
            page.keyboard.press(key)

    page.evaluate(_HOLD_REPLIES)
    yield type_ahead
    page.evaluate("release()")
    settle(page)


def tap(page, selector, after_ms=1000):
    page.evaluate(f"window.clock += {after_ms}")
    page.locator(selector).click()
    settle(page)


def text(page, selector):
    return page.locator(selector).text_content()


def in_view(page, selector):
    return page.locator(selector).evaluate(_IN_VIEW)


def start(project, nullband, page, cases, *options, **sections):
    project.fill(cases, **{"models": {}, "rounds": {"first": {}}} | sections)
    open_page(page, server := nullband.serve("label", "first", *options, study=project))
    return server


def sealed(project, column="label"):
    return project.round().state.cases(column)[column].drop_nulls().to_list()


def rename(page, name):
    press(page, "w", *name, "Enter")
