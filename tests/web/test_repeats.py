"""Repeats on the page and in sheets: nothing sets one apart, and none is sealed twice."""

import json
import re
import sys
import zipfile
from collections import Counter
from datetime import timedelta
from itertools import cycle, islice, pairwise

import pytest

from nullband.core.errors import NullbandError
from nullband.rounds.labels.looks import LOOKS_BETWEEN, due_looks, looks_left, under_appeal
from nullband.web.labelling.round_queue import RoundQueue
from nullband.web.labelling.session import Move, Session
from nullband.web.labelling.sheets import export_sheet, plan_sheets, seal_sheets
from tests.support import commands
from tests.support.appeals import ASKING
from tests.support.browsers import every_browser
from tests.support.guided import ANALYSIS, guided, pool
from tests.support.studies import read_csv, write_csv
from tests.web.browsing import open_page, settle, tap, text

OTHER = {"yes": "no", "no": "yes"}
COUNTS = ("left", "total", "earlier")


@pytest.fixture
def an_hour_passes(monkeypatch):
    name = "nullband.rounds.labels.looks.TIME_BETWEEN"
    return lambda: monkeypatch.setattr(name, timedelta(minutes=-1))


def rows(n):
    """The model is always right, and every eighth case gets a slip as its first label."""
    for number, row in enumerate(pool(n)):
        truth = "yes" if float(row["probability"]) > 0.5 else "no"
        yield row | {"label": truth, "first": OTHER[truth] if number % 8 == 0 else truth}


def study(project, n=40, **settings):
    project.fill(rows(n), analysis=ANALYSIS, rounds={"first": settings}).seal()
    return People(project)


class People:
    """They slip where the rows say so, and remember who saw what."""

    def __init__(self, project):
        self.project, self.rows = project, {row["text"]: row for row in project.rows}
        self.seen = []

    def answer(self, name, shown):
        is_new = all(shown != other for _, other in self.seen)
        self.seen.append((name, shown))
        return self.rows[shown]["first" if is_new else "label"]

    def session(self):
        return Session(RoundQueue(self.project.round()))

    def label(self, session, name, most=None):
        """Gives every card that they were sent."""
        cards = [session.show(Move(name))]
        while (case := cards[-1]["case"]) and len(cards) - 1 != most:
            label = self.answer(name, case["text"])
            cards.append(session.label(Move(name, handle=case["handle"], label=label, note="Hm.")))
        return cards

    def export(self, name, file="sheet.csv"):
        path = self.project.root / file
        export_sheet([self.project.round()], path, sealed_too=False, labeller=name)
        return path

    def fill(self, name, file="sheet.csv"):
        path = self.export(name, file)
        filled = [row | {"label": self.answer(name, row["text"])} for row in read_csv(path)]
        return write_csv(path, filled)

    def take(self, path, labeller=""):
        options = {"id_column": None, "column": None, "skip_invalid": False, "again": ()}
        plans = plan_sheets([self.project.round()], path, labeller=labeller, **options)
        return len(seal_sheets(plans))


def assert_unmarked(cards):
    """Apart from its text, its fresh codes and the counts, every case comes the same."""
    cases = [card for card in cards if card["case"]]
    blank = dict.fromkeys(("text", "handle", "document"))
    forms = {json.dumps(c | dict.fromkeys(COUNTS) | {"case": c["case"] | blank}) for c in cases}
    assert len(forms) == 1
    for code in ("handle", "document"):
        codes = [card["case"][code] for card in cases]
        assert len(set(codes)) == len(codes)
        assert {len(own) for own in codes} == {24}
    assert len({card["total"] for card in cases}) == 1
    assert not re.search(r'"c\d+"|Hm\.|repeat|appeal|look', json.dumps(cards))


def assert_counts_down(cards):
    lefts = [card["left"] for card in cards if card["case"]]
    assert {before - after for before, after in pairwise(lefts)} == {1}


def appealed(project):
    """Ana has labelled 40 of 60 cases, and the model has answered them."""
    people = study(project, 60, appeals=True)
    people.label(people.session(), "ana", most=40)
    project.run()
    return people


@pytest.mark.slow
def test_repeats_come_among_new_cases_and_go_to_the_other_person(project):
    people = appealed(project)
    due, earlier = looks_left(project.round()), {shown for _, shown in people.seen}
    cards = people.label(people.session(), "rui")
    is_repeat = [card["case"]["text"] in earlier for card in cards[:-1]]
    assert sum(is_repeat) >= due > 3
    assert sum(one != other for one, other in pairwise(is_repeat)) > 3
    assert_unmarked(cards)
    assert_counts_down(cards)
    assert all(not card["earlier"] for card in cards)


@pytest.mark.slow
def test_ones_own_case_waits_for_the_other_person_without_a_reason_given(project):
    people = study(project, appeals=True)
    people.label(people.session(), "rui", most=1)
    assert people.label(people.session(), "ana")[-1]["waits"]
    project.run()
    last = people.label(people.session(), "ana")[-1]
    assert last["waits"]
    assert len(due_looks(project.round(), "rui")) > len(due_looks(project.round(), "ana")) == 0


@pytest.mark.slow
def test_a_lone_labeller_never_gets_a_case_soon_after_seeing_it(project, an_hour_passes):
    people = study(project, appeals=True)
    people.label(people.session(), "ana")
    project.run()
    last = people.label(session := people.session(), "ana")[-1]
    texts = [shown for _, shown in people.seen]
    assert len(texts) > 40
    for place, shown in enumerate(texts):
        assert shown not in texts[max(0, place - LOOKS_BETWEEN) : place]
    assert last["waits"]
    with pytest.raises(NullbandError, match="Come back in an hour, or ask a colleague"):
        people.export("ana")
    assert session.show(Move("ana"))["case"] is None
    an_hour_passes()
    assert people.label(session, "ana")[0]["case"]
    assert looks_left(project.round()) == 0


@pytest.mark.slow
def test_a_repeat_meets_every_slip_as_a_new_case_does(project):
    people, told = appealed(project), {}
    earlier, session = {shown for _, shown in people.seen}, people.session()
    while len(told) < 2:
        case = session.show(Move("rui"))["case"]
        assert session.show(Move("rui"))["case"] == case
        move = {"handle": case["handle"], "label": "yes", "reason": "Unclear."}
        session.label(Move("rui", **move))
        mark, refusals = project.round().state.mark, []
        session.label(Move("rui", **move))  # From a second tab.
        for act, name in ((session.label, "rui"), (session.label, "eva"), (session.skip, "rui")):
            with pytest.raises(NullbandError) as refusal:
                act(Move(name, **move | {"label": "no", "confirmed": True}))
            refusals.append(str(refusal.value))
        assert project.round().state.mark == mark
        assert session.show(Move("rui", back=1))["back"] == 0
        told[case["text"] in earlier] = refusals
    assert told[True] == told[False]


@pytest.mark.slow
def test_a_repeat_that_another_server_took_or_that_is_skipped_does_not_come_back(project):
    people = study(project, appeals=True)
    people.label(people.session(), "ana")
    project.run()
    session = people.session()
    case = session.show(Move("rui"))["case"]
    people.label(people.session(), "rui", most=1)
    with pytest.raises(NullbandError, match="Someone else"):
        session.label(Move("rui", handle=case["handle"], label="yes"))
    case = session.show(Move("eva"))["case"]
    session.skip(Move("eva", handle=case["handle"], reason="Unclear."))
    assert project.round().state.looks().select("label", "note").row(-1) == (None, "Unclear.")
    later = people.label(people.session(), "eva")[:-1]
    assert case["text"] not in [card["case"]["text"] for card in later]


@pytest.mark.slow
def test_a_pilot_repeats_a_few_out_of_reach_of_the_back_key(project, an_hour_passes):
    people = study(project, 60, purpose="pilot")
    cards = people.label(session := people.session(), "ana")
    assert cards.pop()["waits"]
    an_hour_passes()
    cards += people.label(session, "ana")
    assert_unmarked(cards)
    assert_counts_down(cards)
    times = Counter(shown for _, shown in people.seen)
    assert 5 < sum(times.values()) - 60 == len(project.round().state.looks()) < 30
    assert [card["earlier"] for card in cards[:-1]] == [
        min(place, LOOKS_BETWEEN // 2) for place in range(len(cards) - 1)
    ]
    assert cards[0]["total"] == cards[-1]["total"] == cards[-1]["earlier"]
    case = session.show(Move("ana", back=1))["case"]
    row = people.rows[case["text"]]
    assert times[case["text"]] == 2
    noted = Move("ana", back=1, handle=case["handle"], label=case["label"], note="Added later.")
    session.label(noted)
    assert project.round().state.case(row["id"]).note == "Added later. Hm."
    session.label(Move("ana", back=1, handle=case["handle"], label=OTHER[row["label"]]))
    assert (project.round().state.case(row["id"]).label == "true") == (row["label"] == "no")


@pytest.mark.slow
def test_a_sheet_marks_no_repeat(project):
    people = appealed(project)
    earlier = {shown for _, shown in people.seen}
    sheet = read_csv(people.export("rui"))
    is_repeat = [row["text"] in earlier for row in sheet]
    assert sum(is_repeat) == looks_left(project.round())
    assert sum(one != other for one, other in pairwise(is_repeat)) > 3
    new = [people.rows[row["text"]]["id"] for row in sheet if row["text"] not in earlier]
    assert new == project.ids()[40:]
    forms = {re.sub("[0-9a-f]", "x", repr(row | {"text": ""})) for row in sheet}
    assert len(forms) == 1
    assert len({row["text"] for row in sheet}) == len(sheet)
    parts = {part for row in sheet for part in row["content_hash"].split("-")}
    hers = {p for row in read_csv(people.export("ana")) for p in row["content_hash"].split("-")}
    assert len(parts) == 3 * len(sheet)
    assert not parts & hers
    with zipfile.ZipFile(people.export("rui", "sheet.xlsx")) as book:
        whole = "".join(book.read(name).decode() for name in book.namelist())
    assert not re.search(r">c\d+<|repeat|appeal|Hm\.", whole)


@pytest.mark.slow
def test_no_row_is_sealed_twice_or_for_someone_else(project):
    people = study(project, appeals=True)
    first = people.fill("ana", "first.csv")
    assert people.take(first) == 40
    project.run()
    assert people.take(first) == 0
    second, spare = people.fill("rui"), people.fill("eva", "spare.csv")
    with pytest.raises(NullbandError, match='for "eva"'):
        people.take(second, "eva")
    assert people.take(second) == len(read_csv(second))
    mark = project.round().state.mark
    assert looks_left(project.round()) > 0  # Third looks, which no old row may supply.
    for path in (first, second, spare):
        assert people.take(path) == 0
        write_csv(path, [row | {"label": OTHER[row["label"]]} for row in read_csv(path)])
        assert people.take(path) == 0
    assert project.round().state.mark == mark


@pytest.mark.slow
@pytest.mark.parametrize("draw", ["random", "guided"])
def test_two_people_finish_through_sheets(project, nullband, draw, an_hour_passes):
    if draw == "guided":
        guided(project, rows(500), sample=90, appeals=True).run()
    people = People(project) if draw == "guided" else study(project, appeals=True)
    export = ("labels", "export", "first", project.root / "cli.csv")
    assert "Add --labeller" in nullband(*export, study=project, status=2).err
    assert "Leave out --all" in nullband(*export, "--all", study=project, status=2).err
    people.take(people.fill("ana"))
    project.run()
    for name in islice(cycle(("rui", "ana")), 60):
        try:
            path = people.fill(name)
        except NullbandError as error:
            if "no case left" in str(error):
                break
            an_hour_passes()
            continue
        assert people.take(path) == len(read_csv(path))
    project.run()
    assert "no case left" in nullband(*export, "--labeller", "ana", study=project, status=2).err
    assert "Sealed 0 new" in nullband("labels", "import", "first", path, study=project).out
    assert_finished(project, people)


def assert_finished(project, people):
    round_ = project.round()
    assert under_appeal(round_).is_empty()
    looks = project.table("looks")
    assert {row["look"] for row in looks} == {1, 2, 3}
    assert not any(row["exposed"] for row in looks)
    names = {(row["case_id"], row["look"]): row["labeller"] for row in looks}
    assert all(names[case, 1] != names[case, 2] for case, _ in names)
    assert round_.state.mark.seals + round_.state.mark.looks == len(people.seen)
    assert project.verdict()


_RECORD = """{
  const fetched = window.fetch;
  window.replies = [];
  window.fetch = async (...request) => {
    const reply = await fetched(...request);
    const headers = [...reply.headers.keys()];
    window.replies.push({ status: reply.status, headers, body: await reply.clone().json() });
    return reply;
  };
}"""


_READ = """() => {
  window.clock += 1000;  // A second passes before each key.
  return ["#text", "footer"].map((part) => document.querySelector(part).textContent);
}"""

_PROGRAM_WITH_CLOCK = """#!{python}
import os, runpy
from datetime import datetime, timedelta
from nullband.rounds.labels import looks

class Clock:
    def now(zone):
        return datetime.now(zone) + timedelta(minutes=61 * os.path.exists({later!r}))

looks.datetime = Clock
runpy.run_path({program!r}, run_name="__main__")
"""


@pytest.fixture
def servers_hour_passes(tmp_path, monkeypatch):
    """The server has a process of its own, so a file moves its clock."""
    path, later = tmp_path / "nullband", tmp_path / "later"
    places = {"python": sys.executable, "program": str(commands.PROGRAM), "later": str(later)}
    path.write_text(_PROGRAM_WITH_CLOCK.format(**places))
    path.chmod(0o755)
    monkeypatch.setattr(commands, "PROGRAM", str(path))
    return later.touch


def take_turns(people, pages, wait=None):
    """Until neither page has a case, also after one `wait`. Gives the cards that they were sent."""
    footers = set()
    while True:
        before = len(people.seen)
        assert before < 500, "A page shows one case for ever."
        for name, page in pages.items():
            shown, footer = page.evaluate(_READ)
            if not shown and page.locator("#again").is_visible():
                tap(page, "#again")
                shown, footer = page.evaluate(_READ)
            if shown:
                footers.add(re.sub(r" · just sealed: (yes|no)", "", footer))
                page.keyboard.press(people.answer(name, shown)[0])
                settle(page)
        if len(people.seen) == before:
            if not wait:
                break
            wait()
            wait = None
    assert len(footers) == 1
    replies = [own for page in pages.values() for own in page.evaluate("replies.splice(0)")]
    assert len({(own["status"], *own["headers"]) for own in replies}) == 1
    return [own["body"] for own in replies if own["body"]]


@pytest.mark.slow
@pytest.mark.parametrize("draw", ["random", "guided"])
@every_browser
def test_two_people_finish_in_a_browser(project, nullband, browser, draw, servers_hour_passes):
    if draw == "guided":
        guided(project, rows(200), sample=40, appeals=True).run(steps=ASKING)
    people = People(project) if draw == "guided" else study(project, 16, appeals=True)
    server = nullband.serve("label", "first", study=project)
    pages = {name: browser.new_page() for name in ("ana", "rui")}
    for name, page in pages.items():
        page.add_init_script(f"if (location.host) sessionStorage.labeller = '{name}'")
        page.add_init_script(_RECORD)
        open_page(page, server)
    cards = take_turns(people, pages, servers_hour_passes if draw == "guided" else None)
    if draw == "random":
        assert_unmarked(cards)
        assert text(page, "#finished-title") == "Nothing for you just now."
        assert "Come back in an hour, or ask a colleague" in text(page, "#waiting")
        project.run(steps=ASKING)
        first, cards = cards, take_turns(people, pages, servers_hour_passes)
        assert not {c["case"]["document"] for c in first if c["case"]} & {
            c["case"]["document"] for c in cards if c["case"]
        }
    assert_unmarked(cards)
    done = sorted({card["total"] - card["left"] for card in cards})
    assert done == list(range(done[0], len(people.seen) + 1))
    for page in pages.values():
        open_page(page, server)
        assert "You can stop" in text(page, "#finished-title")
        assert not page.locator("#back").is_visible()
        page.close()
    project.run()
    assert_finished(project, people)
