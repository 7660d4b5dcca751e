"""The home page, and the panels and deployment pages behind it."""

import os
import time

import pytest
from selectolax.lexbor import LexborHTMLParser

from nullband.rounds.facts.status import status
from nullband.stages.charts import charts
from nullband.web.home import reader
from tests.rounds.test_questions import QUESTIONS, rows, several
from tests.support.browsers import every_browser
from tests.support.deployments import Live
from tests.support.server import serving
from tests.support.studies import MEASURING, SEALING
from tests.web.test_accessibility import check

pytestmark = pytest.mark.slow

WHOLE = (*SEALING, *MEASURING, charts)
HTML = {"Accept": "text/html"}


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(reader, "PATIENCE_SECONDS", 60)


@pytest.fixture
def live(project, vendor):
    """A certified round, a halted deployment with a queue, and two rounds that nobody began."""
    live = Live(project, vendor)
    for day, right in enumerate((True, False, False), 1):
        live.run(day, (60, 96, right), (20, 4, False), (3, 50, True))
        live.label()
    live.run(4, (2, 50, True))
    project.set(rounds=project.settings["rounds"] | {"later": {"sample": 5}, "torn": {}})
    project.write("ledger/torn.jsonl", "a secret label\n")
    return live


def cards(reply):
    assert reply.status_code == 200, reply.text
    found = LexborHTMLParser(reply.text).css(".card")
    return {
        card.attributes["aria-label"]: " ".join(card.text(separator=" ").split()) for card in found
    }


def links(reply):
    return [link.attributes["href"] for link in LexborHTMLParser(reply.text).css("a")]


def notice(reply):
    assert reply.status_code == 200, reply.text
    found = LexborHTMLParser(reply.text).css_first("nav .warning")
    return found and found.text()


def test_the_owner_reads_what_status_says_also_beside_a_faulty_round(live):
    live.project.run(steps=WHOLE)
    study = live.project.study
    with serving(study.root) as server:
        browser = server.client()
        shown = cards(reply := browser.get(server.url))
        assert list(shown) == ["live", "first", "later", "torn"]
        for name in ("first", "later"):
            assert f"Next: {status(study, name)['next']}" in shown[name]
        assert "Halted" in shown["live"] and f"Next: {live.standing.next}" in shown["live"]
        assert "Unreadable" in shown["torn"] and "torn.jsonl" in shown["torn"]
        study.ledger_path("torn").unlink()  # Showing mistakes takes every ledger.
        for path in (
            "deployments/live/",
            "label/live/",
            "panels/first/panel.html",
            "mistakes/first/",
        ):
            assert f"/{path}" in links(reply) and browser.get(path).status_code == 200
        assert not {"/panels/later/panel.html", "/mistakes/later/"} & set(links(reply))


def test_a_labeller_sees_only_queues_and_how_much_waits(live):
    without_queues = {"again": {"labels_from": "first"}, "traffic": {"from_deployment": "live"}}
    live.project.set(rounds=live.project.settings["rounds"] | without_queues)
    with serving(live.project.root) as server:
        secret = server.add_token("Ana", "labeller")
        shown = cards(reply := server.client(secret).get("/"))
        assert shown == {
            "live": "live 2 labels to give. Open live",
            "first": "first Nothing waits. Open first",
            "later": "later Nobody has begun it yet. Open later",
            "torn": "torn This queue is closed for now. The study's owner can see why.",
        }
        assert links(reply) == ["/label/live/", "/label/first/", "/label/later/"]
        live.project.write("study.toml", "a_secret = [")
        reply = server.client(secret).get("/")
        assert reply.status_code == 503 and "study.toml" not in reply.text
        assert "study.toml" in server.owner.get("/").text


def test_a_pilot_gives_its_advice(project, nullband):
    rounds = {"pilot": {"purpose": "pilot", "sample": 60, "labels": "cases.csv"}, "main": {}}
    project.fill(200, rounds=rounds)
    nullband("run", "pilot", study=project)
    row = status(project.study, "pilot")
    with serving(project.root) as server:
        shown = cards(server.owner.get("/"))["pilot"]
    assert row["advice"] and row["advice"] in shown and row["summary"] in shown


def test_a_panel_that_is_missing_or_stale_says_what_to_run(project, tmp_path):
    project.fill(40)
    path, address = project.root / "warehouse/reports/first/panel.html", "/panels/first/panel.html"
    with serving(project.root) as server:
        reply = server.owner.get(address, headers=HTML)
        assert reply.status_code == 404 and "nullband run first" in reply.text
        project.run(steps=WHOLE)
        assert notice(reply := server.owner.get(address)) is None and "<svg" in reply.text
        assert "connect-src" not in reply.headers["content-security-policy"]
        project.set(rounds={"first": {"labels": "cases.csv", "sample": 39}})
        assert "study has changed" in notice(server.owner.get(address))
        project.flip("c1")
        project.agree()
        assert "ledger has grown" in notice(server.owner.get(address))

        for other in ("first/%2E%2E", "%2E%2E", "first/nothing", "nothing"):
            assert server.owner.get(f"/panels/{other}/panel.html").status_code == 404
        path.rename(tmp_path / "outside.html")
        path.symlink_to(tmp_path / "outside.html")
        assert server.owner.get(address).status_code == 404


def test_the_panel_of_several_questions_leads_to_each(project):
    several(project, rows(30), QUESTIONS)
    project.run(steps=WHOLE)
    with serving(project.root) as server:
        overview = server.owner.get("/panels/first/panel.html")
        [back, *own] = links(overview)
        assert len(own) == len(QUESTIONS)
        for link in (back, *own):
            assert server.owner.get(overview.url.join(link)).status_code == 200
        shown = cards(server.owner.get("/"))["first"]
        assert shown.count("Next:") == len(QUESTIONS)


def test_a_deployments_page_follows_its_log(project, vendor):
    live = Live(project, vendor)
    with serving(project.root) as server:
        reply = server.owner.get("/deployments/live/")
        assert reply.status_code == 404 and "nullband run live" in reply.text
        live.run(1, (3, 50, True))
        assert "Waiting for a person: 3" in server.owner.get("/deployments/live/").text
        live.label(most=1)
        assert "Waiting for a person: 2" in server.owner.get("/deployments/live/").text
        (project.root / "policy.json").unlink()
        assert "policy.json" in notice(server.owner.get("/deployments/live/"))


@every_browser
def test_a_slow_round_holds_up_no_page_and_no_stop(live, monkeypatch, page):
    """Its ledger is a pipe, so it is read for as long as the test likes."""
    os.mkfifo(live.project.root / "ledger/later.jsonl")
    monkeypatch.setattr(reader, "PATIENCE_SECONDS", 0.01)
    with serving(live.project.root) as server:
        assert "Being read" in cards(server.owner.get("/"))["live"]
        page.goto(server.url)
        page.locator("#of-live", has_text="Halted").wait_for()
        assert "Being read" in page.locator("#of-later").inner_text()
        check(page)
        began = time.monotonic()
    assert time.monotonic() - began < 5


def test_what_is_slow_to_read_is_shown_as_it_last_stood(project, monkeypatch):
    with serving(project.fill(5).root) as server:
        before = cards(server.owner.get("/"))["first"]
        monkeypatch.setattr(reader, "PATIENCE_SECONDS", 0)
        after = cards(server.owner.get("/"))["first"]
    assert "As it stood" not in before and "As it stood" in after and "Next:" in after


def test_a_reader_that_dies_is_replaced(project):
    project.fill(5)
    with serving(project.root) as server:
        before = cards(server.owner.get("/"))
        process = server.site.round_reader._child._process
        process.kill()
        process.wait()
        assert cards(server.owner.get("/")) == before


@every_browser
def test_both_homes_and_a_panel_in_a_browser(live, page):
    live.project.run(steps=[*MEASURING[1:], charts])
    with serving(live.project.root) as server:
        secret = server.add_token("Ana", "labeller")
        page.goto(server.url)
        check(page)
        for name, part in (("Panel", "h2"), ("Record to sign", "#promises")):
            page.locator("#of-first a", has_text=name).click()
            page.locator("nav a", has_text="All rounds").wait_for()
            page.locator(part).first.wait_for()
            check(page)
            if part == "#promises":
                page.locator("[name=error-cost]").fill("1")
                page.locator("[name=review-cost]").fill("2")
                page.locator("nav button").click()
                page.locator("#saving").wait_for()
            page.locator("nav a", has_text="All rounds").click()
            page.locator("#of-live").wait_for()
        page.goto(server.link_of(secret))
        page.locator("body", has_text="You label as Ana").wait_for()
        check(page)
        page.locator("a", has_text="Open live").click()
        page.locator("#text", has_text="has odds 50").wait_for()
