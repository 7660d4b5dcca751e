"""The queues, the mistakes and the workbench in one server, while the study changes."""

import asyncio
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi import APIRouter
from starlette.exceptions import HTTPException

from nullband.core.files import locked
from nullband.ledger import Ledger
from nullband.web.server.address import Address
from nullband.web.server.site import Site
from tests.support.browsers import every_browser
from tests.support.commands import free_port
from tests.support.deployments import Live
from tests.support.server import serving
from tests.web.browsing import open_page, press, settle

PAGE = {"Accept": "text/html"}


@pytest.fixture
def server(project):
    project.fill(12, rounds={"first": {"ruler": "Be strict.", "sample": 4}})
    with serving(project.root) as running:
        yield running


def post(server, action, queue="first", **move):
    return server.owner.post(f"/label/{queue}/api/{action}", json=move).json()


def answer(server, card, queue="first", **move):
    return post(server, "label", queue, handle=card["case"]["handle"], label="yes", **move)


def add_round(project, **settings):
    project.set(rounds=project.settings["rounds"] | settings)


def test_a_new_round_is_served_and_an_open_page_goes_on(project, server):
    card = post(server, "show")
    assert server.owner.get("/label/second/").status_code == 404
    add_round(project, second={"sample": 3})
    assert post(server, "show", "second")["left"] == 3
    assert answer(server, card)["left"] == 3
    assert project.round().state.mark.seals == 1


def test_no_label_is_taken_under_a_ruler_that_has_changed(project, server):
    [wording] = re.findall(r'data-wording="(\w+)"', server.owner.get("/label/first/").text)
    card = post(server, "show", wording=wording)
    add_round(project, first={"ruler": "Be kind.", "sample": 4})
    assert "reload the page" in answer(server, card)["error"]
    assert "ruler has changed" in post(server, "show", wording=wording)["error"]
    assert "Be kind." in server.owner.get("/label/first").text
    assert project.round().state.mark.seals == 0


def test_a_frozen_round_takes_no_label_until_its_edit_is_undone(project, server):
    card, before = answer(server, post(server, "show")), project.settings["rounds"]
    add_round(project, first={"ruler": "Be kind.", "sample": 4})
    assert "ruler" in answer(server, card)["error"]
    project.set(rounds=before)
    assert answer(server, card)["left"] == 2


def test_a_reload_takes_in_new_documents(project):
    with serving(project.fill(3, rounds={"first": {}}).root) as server:
        assert post(server, "show")["left"] == 3
        project.fill(5)
        server.owner.get("/label/first/")
        assert post(server, "show")["left"] == 5


def test_a_faulty_study_gives_a_clear_page_and_stops_no_open_one(project, server):
    card = post(server, "show")
    project.write("study.toml", "format = 1\n[rounds.first\n")
    reply = server.owner.get("/label/first/", headers=PAGE)
    assert reply.status_code == 503
    assert re.search(r'role="alert">study.toml.*line 2', reply.text)
    assert answer(server, card)["left"] == 3
    project.set()
    assert server.owner.get("/label/first/", headers=PAGE).status_code == 200


def test_slips_in_a_request_are_told(server):
    for path, body, status in [
        ("/label/first/api/show", b"[1", 400),
        ("/label/first/api/move_to", b"{}", 400),
        ("/label/none/api/show", b"{}", 404),
        ("/mistakes/first/api/list", b"{}", 400),
        ("/nowhere", b"", 404),
    ]:
        reply = server.owner.post(path, content=body)
        assert (reply.status_code, list(reply.json())) == (status, ["error"]), path


def test_a_queue_that_waits_holds_up_nothing_else(project, server):
    add_round(project, second={"sample": 3})
    card = post(server, "show")
    post(server, "show", "second")
    with ThreadPoolExecutor() as pool:
        with locked(project.study.scratch("locks/first.ledger")):
            waiting = pool.submit(answer, server, card)
            with pytest.raises(TimeoutError):
                waiting.result(0.1)
            assert post(server, "show", "second")["left"] == 3
        assert waiting.result()["left"] == 3


def test_threads_share_no_ledger(project):
    study, others = project.fill(1).study, []
    thread = threading.Thread(target=lambda: others.append(Ledger.of(study, "first")))
    thread.start()
    thread.join()
    assert Ledger.of(study, "first") is Ledger.of(study, "first") is not others[0]


def test_a_route_that_names_no_role_is_the_owners_alone():
    router = APIRouter()
    router.post("/forgotten")(lambda: "secret")
    with serving(None, [router]) as server:
        assert server.owner.post("/forgotten").json() == "secret"
        assert server.client().post("/forgotten").status_code in (401, 403)


@pytest.mark.slow
def test_a_deployments_queue_follows_the_study(project, vendor):
    live = Live(project, vendor)
    live.run(1, (3, 50, True))
    with serving(project.root) as server:
        card = answer(server, post(server, "show", "live"), "live")
        project.set(analysis={"worlds": 1000, "resamples": 300})
        assert answer(server, card, "live")["left"] == 1
    assert len(live.rows("label IS NOT NULL")) == 2


@pytest.mark.slow
@every_browser
def test_every_page_works_in_a_browser(project, page):
    project.fill(40, rounds={"first": {"labels": "cases.csv", "sample": 30}, "second": {}}).run()
    with serving(project.root) as server:
        page.goto(server.link("/label/second"))
        settle(page)
        page.evaluate("() => { window.clock = 0; performance.now = () => window.clock }")
        press(page, "y", "n", done=2)
        page.goto(server.link("/mistakes/first/"))
        assert "Mistakes in first" in page.title()
        assert server.owner.post("/mistakes/first/api/list", json={}).json()["cards"]
        page.goto(server.link("/workbench/"))
        columns = page.evaluate("post('columns', 'p,y\\n0.5,1')")
        assert columns["columns"] == ["p", "y"]


@pytest.mark.slow
@every_browser
def test_a_page_works_under_a_prefix(project, nullband, page):
    public = f"http://127.0.0.1:{(port := free_port())}/tools/nullband"
    project.fill(3, rounds={"first": {}})
    secret = nullband("token", "add", "ana", "--role", "labeller", study=project).out.split()[-1]
    server = nullband.serve("serve", "--port", port, "--public-url", public, study=project)
    assert server.url == f"{public}/"
    page.goto(f"{public}/sign-in#{secret}")
    page.locator("body", has_text="You label as ana").wait_for()
    server.url = f"{public}/label/first/"
    open_page(page, server)
    press(page, "y", done=1)
    assert project.round().state.cases("labeller")["labeller"][0] == "ana"


def test_a_deployment_is_one_object_until_the_study_drops_it(project):
    project.fill(12)

    async def follow():
        site = Site(project.root, Address())

        def requested():
            return asyncio.create_task(site.live("live"))

        project.set(deployments={"live": {"policy": "policy.json", "inbox": "in.csv"}})
        live = await requested()
        add_round(project, second={"sample": 3})
        assert await requested() is live
        project.write("study.toml", "[")
        assert await requested() is live
        project.set(deployments={})
        with pytest.raises(HTTPException, match="no deployment"):
            await requested()
        assert not site.deployments
        await site.aclose()

    asyncio.run(follow())


@pytest.mark.slow
def test_the_workbench_measures_in_a_process_whose_death_is_survived():
    with serving(None) as server:

        def ask(action):
            return server.owner.post(f"/workbench/api/{action}", content="p,y\n0.5,1").json()

        assert "not one that the page sends" in ask("none")["error"]
        child = server.site.pages["/workbench/"][0]._child
        dying = "import os, nullband.web.workbench as w; w._columns = lambda *_: os._exit(9)"
        child.call(exec, dying, {})
        assert "process ended" in ask("columns")["error"]
        assert ask("columns")["columns"] == ["p", "y"]
        pid = child.call(os.getpid)
    assert pid != os.getpid() and child._process.returncode is not None
