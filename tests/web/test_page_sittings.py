"""The labelling page across restarts, and beside other pages under the same name."""

import pytest

from nullband.core.errors import NullbandError
from nullband.web.labelling import leases
from nullband.web.labelling.deployment_queue import DeploymentQueue
from nullband.web.labelling.round_queue import RoundQueue
from nullband.web.labelling.session import Move, Session
from tests.support.browsers import every_browser
from tests.support.deployments import Live
from tests.support.server import serving
from tests.support.studies import RECORDED
from tests.web.browsing import open_page, press, rename, sealed, take_over, text


class Tab:
    """Sends what the page's script sends."""

    def __init__(self, session, page):
        self._session, self._page = session, page
        self.show()

    def show(self, back=0):
        self.card = self._session.show(Move("ana", back, page=self._page))
        return self.card["case"]

    def move(self, **given):
        case = self.card["case"]
        seen = case["label"], case["ambiguous"], case["note"]
        return Move("ana", self.card["back"], case["handle"], page=self._page, seen=seen, **given)

    def label(self, label, **marks):
        answered = self.card["case"]["text"]
        self.card = self._session.label(self.move(label=label, **marks))
        return answered


def unlabelled(project, cases, **sections):
    return project.fill(cases, rounds={"first": {}}, **sections)


def restarted(project):
    return Session(RoundQueue(project.round()))


@pytest.fixture(params=["round", pytest.param("deployment", marks=pytest.mark.slow)])
def session(request, project):
    if request.param == "round":
        unlabelled(project, 5).seal()
        yield restarted(project)
        return
    (live := Live(project, request.getfixturevalue("vendor"))).run(1, (5, 50, True))
    with live.deployment.logs() as logs:
        yield Session(DeploymentQueue(live.deployment, logs))


def test_two_pages_under_one_name_keep_to_their_own_cases(session):
    one, two = Tab(session, "one"), Tab(session, "two")
    done = [tab.label("yes") for tab in (one, two, one, two)]
    assert len(set(done)) == 4 and two.card["case"] is None
    assert [one.show(back)["text"] for back in (1, 2, 3)] == [done[2], done[0], done[0]]

    later = Tab(session, "later")
    assert later.show(back=4)["text"] == done[0]
    later.label("yes", note="Mine.")
    with pytest.raises(NullbandError, match="labelled elsewhere"):
        one.label("no")
    assert (one.show(back=2)["label"], one.card["case"]["note"]) == ("true", "Mine.")


def test_a_page_that_slept_overwrites_nothing_and_takes_its_case_back_if_free(session, monkeypatch):
    def sleep():
        now = leases.time.time() + leases.LAPSES_AFTER_SECONDS + 1
        monkeypatch.setattr(leases, "time", type("Clock", (), {"time": lambda: now}))

    one = Tab(session, "one")
    sleep()
    session.hold(one.move())
    assert Tab(session, "two").card["case"] != one.card["case"]
    sleep()
    assert Tab(session, "three").label("yes") == one.card["case"]["text"]
    with pytest.raises(NullbandError, match="labelled elsewhere"):
        one.label("no")


@pytest.mark.slow
def test_each_page_of_a_token_has_its_own_case_and_none_is_another_persons(project):
    with serving(unlabelled(project, 3, models={}).root) as server:
        ana, rui = (server.client(server.add_token(name, "labeller")) for name in ("ana", "rui"))
        cases = [
            who.post("/label/first/api/show", json={"page": page}).json()["case"]
            for who, page in ((ana, "one"), (ana, "two"), (rui, "one"))
        ]
        assert len({case["text"] for case in cases}) == 3
        move = {"page": "one", "handle": cases[0]["handle"]}
        assert ana.post("/label/first/api/label", json=move | {"label": "yes"}).is_success
        assert not rui.post("/label/first/api/label", json=move | {"label": "no"}).is_success
    assert sealed(project) == ["true"]


def test_after_a_restart_only_labels_from_before_a_run_come_with_a_warning(project):
    unlabelled(project, 4).seal()

    def warnings():
        tab = Tab(restarted(project), "page")
        return [tab.show(back)["answered"] for back in range(tab.card["earlier"], 0, -1)]

    Tab(restarted(project), "page").label("yes")
    project.run()
    Tab(restarted(project), "page").label("yes")
    assert warnings() == [True, False]
    (tab := Tab(restarted(project), "page")).show(back=1)
    tab.label("no", note="On second thoughts.")
    assert sealed(project) == ["true", "false"] and warnings() == [True, False]
    project.set(models={"m": RECORDED, "other": RECORDED}).run()
    assert warnings() == [True, True]


@pytest.mark.slow
@every_browser
def test_a_name_outlasts_its_server_and_gives_way_to_a_tokens(project, page):
    unlabelled(project, 5, models={})
    with serving(project.root) as first, serving(project.root) as second:
        assert first.origin != second.origin
        page.goto(first.link("/label/first/"))
        take_over(page)
        page.locator("#labeller").fill("Ana; Lú=1+1")
        page.locator("#labeller").press("Enter")
        page.goto(second.link("/label/first/"))
        take_over(page)
        press(page, "y")
        page.goto(second.link_of(second.add_token("rui", "labeller")))
        page.locator("a[href$='label/first/']").wait_for()
        page.goto(f"{second.origin}/label/first/")
        take_over(page)
        press(page, "n")
        page.goto("about:blank")
    assert sorted(sealed(project, "labeller")) == ["Ana; Lú=1+1", "rui"]


@pytest.mark.slow
@every_browser
def test_a_second_page_waits_and_gets_the_case_when_the_first_closes(
    project, nullband, browser, page
):
    server = nullband.serve("label", "first", study=unlabelled(project, 2, models={}))
    open_page(page, server)
    rename(page, "ana")
    held = text(page, "#text")
    open_page(page, server)
    assert text(page, "#text") == held
    assert page.evaluate("sessionStorage.page") is None, "A duplicated tab would copy it."
    open_page(second := browser.new_page(), server)
    rename(second, "ana")
    press(second, "y")
    assert "open on other pages" in text(second, "#finished-title")
    page.goto("about:blank")
    second.evaluate("void setInterval(() => { window.clock += 11000 }, 500)")
    second.locator("#text", has_text=held).wait_for()
