"""What a token's holder can and cannot do on a running server, and how much of it."""

import json
import shutil
import subprocess
import time

import httpx
import pytest
from fastapi import APIRouter
from starlette.exceptions import HTTPException
from starlette.requests import Request

from nullband.core import limits
from nullband.core.roles import Role
from nullband.store.tokens import TokenStore
from nullband.web.acting import CLOSED
from nullband.web.server.access import allow
from nullband.web.server.allowances import RateLimit
from nullband.web.server.routers import ROUTERS
from tests.support.axe import serious_faults
from tests.support.browsers import PATIENCE_SECONDS, every_browser, in_browsers
from tests.support.commands import free_port
from tests.support.server import serving
from tests.web.browsing import settle, text

QUEUE = "/label/first/"
WRONG = "nbt_" + "x" * 43

echo = APIRouter()


@echo.post("/echo", dependencies=[allow("service")])
async def size_of_body(request: Request) -> int:
    return len(await request.body())


@pytest.fixture
def server(project):
    project.fill(6, rounds={"first": {}})
    with serving(project.root, [*ROUTERS, echo]) as running:
        yield running


def holder(server, name, role="labeller"):
    return server.client(server.add_token(name, role))


def move(client, action, **fields):
    return client.post(f"{QUEUE}api/{action}", json=fields)


def answer(client, label="yes", **fields):
    handle = move(client, "show").json()["case"]["handle"]
    return move(client, "label", handle=handle, label=label, **fields)


def test_a_label_bears_its_tokens_name_and_no_other(project, server):
    ana = holder(server, "Ana")
    refused = answer(ana, labeller="ben")
    assert refused.status_code == 400 and "that of Ana" in refused.json()["error"]
    assert answer(ana).is_success and answer(ana, labeller="ANA").is_success
    project.seal()
    assert [row["labeller"] for row in project.table("labels")] == ["Ana", "Ana"]


def test_only_the_owner_is_sent_to_the_terminal(server):
    assert "nullband run first" in server.owner.get(QUEUE).text
    assert "nullband run" not in holder(server, "ana").get(QUEUE).text


def test_a_labeller_cannot_reach_anothers_label(server):
    ana, ben = holder(server, "ana"), holder(server, "ben")
    handle = move(ben, "show", page="tab").json()["case"]["handle"]
    move(ben, "label", handle=handle, label="yes", note="Ben's own", page="tab")
    assert move(ben, "show", back=1).json()["case"]["note"] == "Ben's own"
    tries = [
        move(ana, "show", back=1, page="tab"),
        move(ana, "show", back=1, labeller="ben"),
        move(ana, "label", handle=handle, label="no", page="tab"),
    ]
    assert [reply.status_code for reply in tries] == [200, 400, 400]
    assert tries[0].json()["case"]["label"] is None
    assert move(ben, "show", back=1).json()["case"]["label"] == "true"


def test_going_back_to_a_skipped_case_shows_no_label_given_since(project, server, nullband):
    ana = holder(server, "ana")
    move(ana, "skip", handle=move(ana, "show").json()["case"]["handle"], reason="Unclear")
    rows = [{"id": row["id"], "label": "yes", "note": "Ben's own"} for row in project.rows]
    sheet = project.save("ben.csv", rows)
    nullband("labels", "import", "first", sheet, "--labeller", "ben", "--yes", study=project)
    case = move(ana, "show", back=1).json()["case"]
    assert (case["label"], case["note"]) == (None, "")
    assert "someone else" in case["skipped"]


@pytest.mark.parametrize(
    ("file", "content"),
    [("labels.csv", "id,label\nc0,yes\nc1,surely\n"), ("study.toml", "format = 1\nsurely = 1\n")],
)
def test_a_fault_that_quotes_a_file_is_told_to_the_owner_only(project, file, content):
    project.fill(6, rounds={"first": {"labels": "labels.csv"}}).write(file, content)
    with serving(project.root) as server:
        assert "surely" in server.owner.get(QUEUE).json()["error"]
        ana = holder(server, "ana")
        for reply in (ana.get(QUEUE), move(ana, "show")):
            assert reply.json() == {"error": CLOSED}


@pytest.mark.slow
def test_only_the_owner_sees_a_triage_rank(project):
    project.fill(6, rounds={"first": {"purpose": "triage"}}).run()
    with serving(project.root) as server:
        ana = holder(server, "ana")
        assert move(ana, "show").json()["case"]["rank"] is None
        assert answer(ana).json()["case"]["rank"] is None
        assert move(holder(server, "boss", "owner"), "show").json()["case"]["rank"] == 3


@pytest.mark.slow
def test_an_owner_who_views_mistakes_is_named_by_the_token(project):
    project.fill(60, analysis={"worlds": 100, "resamples": 100}).run()
    with serving(project.root) as server:
        boss = holder(server, "Boss", "owner")
        assert boss.post("/mistakes/first/api/list", json={"viewer": "ana"}).status_code == 400
        assert boss.post("/mistakes/first/api/list", json={}).json()["cards"]
    lines = project.study.ledger_path("first").read_text().splitlines()
    views = [line for line in lines if json.loads(line)["kind"] == "view"]
    assert views and all('"Boss"' in line for line in views)


def test_a_token_works_once_added_and_stops_once_revoked(project, server, nullband):
    link, secret = nullband("token", "add", "ana", "--role", "labeller", study=project).out.split()
    assert link == f"http://127.0.0.1:8400/sign-in#{secret}"
    browser = server.client()
    browser.post("/sign-in", headers={"Authorization": f"Bearer {secret}"})
    handle = move(browser, "show").json()["case"]["handle"]
    nullband("token", "revoke", "ana", study=project)
    for client, status in ((browser, 403), (server.client(secret), 401)):
        reply = move(client, "label", handle=handle, label="yes")
        assert reply.status_code == status and "revoked" in reply.json()["error"]
    assert project.round().state.mark.seals == 0


def test_a_damaged_token_file_shuts_tokens_out_and_names_no_path(project, server):
    ana = holder(server, "ana")
    assert move(ana, "show").is_success
    TokenStore(project.root).path.write_text("{")
    reply = move(ana, "show")
    assert reply.status_code == 503 and project.root.name not in reply.text
    assert move(server.owner, "show").is_success


def test_a_stored_secret_does_not_work_in_a_query_where_logs_would_keep_it(server):
    secret = server.add_token("boss", "owner")
    reply = server.client().get(QUEUE, params={"token": secret})
    assert reply.status_code == 403 and secret not in reply.text


def test_the_printed_address_signs_the_owner_in_for_the_other_pages(server):
    browser = server.client()
    assert browser.get(QUEUE).status_code == 403
    assert browser.get(server.link(QUEUE)).headers["referrer-policy"] == "strict-origin"
    assert browser.get("/workbench/").is_success


def test_the_cookie_is_hidden_from_scripts_and_useless_to_other_sites(project):
    project.fill(6, rounds={"first": {}})
    with serving(project.root, public_url="https://example.org/nullband") as server:
        cookie, *marks = holder(server, "ana").post("/sign-in").headers["set-cookie"].split("; ")
        assert set(marks) == {"HttpOnly", "Path=/nullband/", "SameSite=Lax", "Secure"}
        for origin, status in (("https://example.org", 200), ("https://other.example.org", 403)):
            headers = {"Cookie": cookie, "Origin": origin}
            reply = server.client().post(f"{QUEUE}api/show", json={}, headers=headers)
            assert reply.status_code == status


def test_wrong_secrets_are_limited_and_lock_no_good_token_out(server):
    stranger, desk = server.client(WRONG), holder(server, "desk", "service")
    allowed = [stranger.post("/echo") for _ in range(limits.WRONG_SECRETS_A_MINUTE)]
    assert {reply.status_code for reply in allowed} == {401}
    replies = [stranger.post("/echo") for _ in range(30)]
    refused = [reply for reply in replies if reply.status_code == 429]
    assert refused and refused[0].headers["retry-after"] == "1"
    assert desk.post("/echo").is_success and holder(server, "ana").post("/sign-in").is_success
    assert not [reply for reply in allowed + replies if WRONG in reply.text]


@pytest.mark.parametrize(
    ("role", "limit", "path"),
    [
        ("labeller", "LABELLER_REQUESTS_A_MINUTE", "/sign-in"),
        ("service", "REQUESTS_A_MINUTE", "/echo"),
    ],
)
def test_each_token_has_a_rate_of_its_own(project, monkeypatch, role, limit, path):
    monkeypatch.setattr(limits, limit, 3)
    with serving(project.fill(1).root, [*ROUTERS, echo]) as server:
        busy = holder(server, "busy", role)
        replies = [busy.post(path) for _ in range(4)]
        assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
        assert 1 <= int(replies[-1].headers["retry-after"]) <= 20
        assert holder(server, "calm", role).post(path).is_success


def test_waiting_as_long_as_told_is_enough(monkeypatch):
    clock = [10**12]
    monkeypatch.setattr(time, "monotonic_ns", lambda: clock[0])
    rate = RateLimit(7, "requests")
    for _ in range(7):
        rate.spend("ana")
    with pytest.raises(HTTPException) as refused:
        rate.spend("ana")
    assert refused.value.headers == {"Retry-After": "9"}  # 60 / 7, rounded up.
    clock[0] += 9 * 10**9
    rate.spend("ana")


@pytest.mark.parametrize("is_declared", [True, False])
@pytest.mark.parametrize(
    ("path", "limit"),
    [("/echo", limits.API_BODY_BYTES), (f"{QUEUE}api/show", limits.PAGE_BODY_BYTES)],
)
def test_a_body_may_fill_its_limit_and_no_more(server, path, limit, is_declared):
    def post(size):
        body = b"{}".ljust(size)
        return server.owner.post(path, content=body if is_declared else iter([body]))

    assert post(limit).is_success
    refused = post(limit + 1)
    assert refused.status_code == 413 and "over the limit" in refused.json()["error"]


@pytest.mark.slow
def test_a_shared_server_prints_no_secret_and_its_links_lead_to_it(project, nullband):
    project.fill(6, rounds={"first": {}})
    port, public = free_port(), "https://example.org/nullband"
    process = nullband.start(
        *("serve", "--port", port, "--public-url", public), study=project, stderr=subprocess.STDOUT
    )
    printed = process.stdout.readline() + process.stdout.readline()
    shutil.rmtree(project.root / ".nullband", ignore_errors=True)
    link, secret = nullband("token", "add", "boss", "--role", "owner", study=project).out.split()
    assert link == f"{public}/sign-in#{secret}"
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:
        for given in (secret, WRONG):
            for path in ("/", QUEUE, "/metrics", f"/none?token={given}"):
                printed += client.get(path, headers={"Authorization": f"Bearer {given}"}).text
    process.terminate()
    printed += process.stdout.read()
    assert f"{public}/\n" in printed
    assert secret not in printed and WRONG not in printed and "token=" not in printed


@pytest.mark.slow
@every_browser
def test_a_link_signs_a_labeller_in_until_it_is_revoked(project, server, page):
    store = TokenStore(project.root)
    secret = store.add("Ana Lú", Role.LABELLER)
    page.goto(f"{server.link_of(secret)}.")
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not page.locator("a[href$='label/first/']").count() and time.monotonic() < deadline:
        time.sleep(0.05)
    page.goto(server.origin + QUEUE)
    settle(page)
    assert page.evaluate("[labeller.value, labeller.readOnly]") == ["Ana Lú", True]
    assert secret not in page.evaluate(
        "location.href + document.referrer + document.cookie + document.documentElement.outerHTML"
    )
    page.keyboard.press("y")
    settle(page)
    store.revoke("Ana Lú")
    page.keyboard.press("n")
    settle(page)
    assert "revoked" in text(page, "#message")
    page.errors.clear()  # The browser logs the refusal.
    project.seal()
    assert [row["labeller"] for row in project.table("labels")] == ["Ana Lú"]


@pytest.mark.slow
@in_browsers("chromium", "firefox")  # WebKit's driver does not tell of requests.
def test_the_browser_sends_a_secret_in_no_address_and_no_referer(server, page):
    secret, sent = server.add_token("ana", "labeller"), []
    page.on(
        "request", lambda own: sent.append(own.url.split("#")[0] + own.headers.get("referer", ""))
    )
    page.goto(server.link_of(secret[:-5]))
    assert "not whole" in text(page, "#message") and not serious_faults(page)
    page.locator("#secret").fill(server.link_of(secret))
    page.keyboard.press("Enter")
    page.locator("a[href$='label/first/']").click()
    page.locator("#text", has_text="Note").wait_for()
    assert len(sent) >= 5 and not [line for line in sent if secret[:-5] in line]
