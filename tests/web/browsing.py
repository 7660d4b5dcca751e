"""Driving the labelling page. Its clock stands still unless a test moves it.

Each step returns when the page has drawn the server's reply, so a test can assert at once.
"""

_STOP_CLOCK = "() => { window.clock = performance.now(); performance.now = () => window.clock }"
_SETTLED = "async () => { while (busy) await new Promise((wake) => setTimeout(wake, 5)) }"
_IN_VIEW = """(part) => {
  const box = part.getBoundingClientRect();
  return box.height > 0 && box.top >= 0 && box.bottom <= innerHeight && box.right <= innerWidth;
}"""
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


def tap(page, selector, after_ms=1000):
    page.evaluate(f"window.clock += {after_ms}")
    page.locator(selector).click()
    settle(page)


def text(page, selector):
    return page.locator(selector).text_content()


def in_view(page, selector):
    return page.locator(selector).evaluate(_IN_VIEW)
