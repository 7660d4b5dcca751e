"""Where the labelling page puts its buttons, in real browsers."""

import pytest

from tests.support.browsers import every_browser
from tests.web.browsing import (
    LAPTOP,
    PHONE,
    in_view,
    open_page,
    press,
    sealed,
    settle,
    start,
    tap,
    text,
)

pytestmark = pytest.mark.slow

UNEVEN = [
    {"id": f"c{n}", "text": f"Case {n}. " + "Some more words. " * words}
    for n, words in enumerate((0, 4000, 30, 1, 700))
]
_BOXES = """() => [...document.querySelectorAll("button[data-key], #labeller, #typed")]
  .map((part) => part.getBoundingClientRect())
  .map((box) => [box.x, box.y, box.width, box.height].map(Math.round))"""
THINGS = ("card", "cash", "loan", "refund", "transfer", "<i>café")
FAULTS = ("declined", "pending", "charged_twice", "not_recognised", "wrong_exchange_rate")
THIRTY = {
    "text": "What is the message about?",
    "type": "choice",
    "options": (names := [f"{thing}_{fault}" for thing in THINGS for fault in FAULTS]),
    "descriptions": dict.fromkeys(names, "A description that takes more than one line of a button.")
    | {"loan_pending": "A mortgage."},
}


@every_browser
def test_no_button_moves_between_cards(project, nullband, page):
    rounds = {"first": {"ruler": "Be strict. " * 30}}
    start(project, nullband, page, UNEVEN, models=project.settings["models"], rounds=rounds)
    boxes = {"phone": [], "laptop": []}

    def look(*steps):
        for keys in steps:
            press(page, *keys)
            for name, size in (("phone", PHONE), ("laptop", LAPTOP)):
                page.set_viewport_size(size)
                boxes[name].append(page.evaluate(_BOXES))

    look([], "y", "amx", ["Enter", "n"], "s", ["x", "Enter"], "y", "b", "b", "b", "fffy")
    assert page.locator("#finished").is_visible() and " s each" not in text(page, "#progress")
    project.save("cases.csv", [row | {"probability": 0.5} for row in UNEVEN])
    project.run()
    look("b", "n")
    assert "Give the same answer again" in text(page, "#message")
    for seen in boxes.values():
        assert seen == [seen[0]] * 13


def test_taps_at_fixed_points_of_a_phone_do_what_they_did_on_the_first_card(
    project, nullband, browser
):
    phone = browser.new_page(viewport=PHONE, has_touch=True, is_mobile=True)
    start(project, nullband, phone, UNEVEN)
    names = {"yes": "[data-label=true]", "no": "[data-label=false]"}
    names |= {name: f"#{name}" for name in ("back", "forward", "ambiguous")}
    boxes = {name: phone.locator(selector).bounding_box() for name, selector in names.items()}
    for name in ("yes", "no", "back", "back", "ambiguous", "forward", "forward", "no", "back"):
        if name == "no":  # The cards that come back differ in having a note.
            press(phone, "m", "x", "Enter")
        box = boxes[name]
        phone.evaluate("window.clock += 1000")
        phone.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        settle(phone)
    assert text(phone, "#text").startswith("Case 2.")
    assert sealed(project) == ["true", "false", "false"]
    assert sealed(project, "ambiguous") == [True, False, False]


@every_browser
def test_thirty_options_fit_a_laptop_and_are_searched_on_a_phone(project, nullband, page):
    page.set_viewport_size(LAPTOP)
    start(project, nullband, page, UNEVEN, question=THIRTY)
    assert page.locator("#answers").evaluate("list => list.scrollHeight <= list.clientHeight")
    assert page.locator("#reader").evaluate("reader => reader.clientHeight") > LAPTOP["height"] / 3
    assert in_view(page, "#commands")
    press(page, *"cash", "Space", *"dec", "Enter", done=1)
    page.set_viewport_size(PHONE)
    field, found = page.locator("#typed").bounding_box(), {}
    for search in ("mortgage", "zebra", "twice CAFE"):
        page.locator("#typed").fill(search)
        found[search] = page.locator("#answers button:not([hidden]) b").all_text_contents()
        assert page.locator("#typed").bounding_box() == field
    assert list(found.values()) == [["loan_pending"], [], ["<i>café_charged_twice"]]
    tap(page, "#answers button:not([hidden])")
    assert sealed(project) == ["cash_declined", "<i>café_charged_twice"]
    before = page.evaluate(_BOXES)
    tap(page, "#back")
    assert page.evaluate(_BOXES) == before and "café_charged_twice" in text(page, "#message")


@every_browser
def test_a_skip_is_made_or_cancelled_by_a_button_and_keeps_the_note(project, nullband, page):
    page.set_viewport_size(PHONE)
    project.fill(2, models={}, rounds={"first": {}})
    open_page(page, nullband.serve("label", "first", study=project))
    assert page.locator("#answers b").all_text_contents() == ["yes", "no"]
    press(page, "m", *"torn")
    for button in ("#skip", "#cancel-skip"):
        tap(page, button)
    assert not page.locator("#reason").is_visible() and page.locator("#note").is_visible()
    tap(page, "#skip")
    press(page, *"page")
    assert in_view(page, "#confirm-skip") and in_view(page, "#cancel-skip")
    tap(page, "#confirm-skip")
    assert sealed(project, "skip_reason") == ["torn page"]
    assert not page.locator("#message").is_visible()
    press(page, "n", "b")
    assert "“no”" in text(page, "#message")
    shown = page.locator("body").inner_text().lower()
    assert not [word for word in ("accept", "reject", "true", "false") if word in shown]
