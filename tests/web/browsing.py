"""Driving the labelling page. Its clock stands still unless a test moves it."""

from playwright.sync_api import expect

CLOCK = "window.clock = 0; performance.now = () => window.clock"


def settle(page):
    while page.evaluate("busy"):
        page.wait_for_timeout(10)


def open_page(page, server):
    page.add_init_script(CLOCK)
    page.goto(server.url)
    settle(page)


def press(page, *keys, done=None):
    """A second passes before each key."""
    for key in keys:
        page.evaluate("window.clock += 1000")
        page.keyboard.press(key)
        settle(page)
    if done is not None:
        expect(page.locator("#progress")).to_contain_text(f"{done} of ")
