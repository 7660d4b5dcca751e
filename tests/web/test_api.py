"""The routes under /v1, over real HTTP."""

import json
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.support.deployments import Live, Together
from tests.support.policies import certified, clear_cases
from tests.support.server import serving

D = "/v1/deployments/live"
SECRET = "Zorbix"  # A word of a document, which no error may quote.


@pytest.fixture
def live(project, vendor):
    return Live(project, vendor)


@pytest.fixture
def api(live):
    with serving(live.project.root) as server:
        yield Api(server.owner)


class Api:
    def __init__(self, client):
        self.client = client

    def post(self, path, body, status=200):
        content = body if isinstance(body, bytes) else json.dumps(body)
        reply = self.client.post(D + path, content=content)
        assert reply.status_code == status, reply.text
        return reply.json()

    def get(self, path, status=200, **params):
        reply = self.client.get(D + path, params=params)
        assert reply.status_code == status, reply.text
        return reply.json()


def note(case_id, odds=96):
    return {"id": case_id, "text": f"A note that has odds {odds}."}


def label(case_id, answer, **more):
    return {"id": case_id, "label": answer, "labeller": "ana", **more}


def ids(live, size, *, audited):
    policies = [own.policy for own in live.deployment.questions]
    every = (f"c{number}" for number in range(200))
    return [case for case in every if all(p.audits(case) == audited for p in policies)][:size]


def unlabelled(reply):
    return reply | {"label": None, "labeller": None}


def told(case):
    return case["decision"], case["answer"], case["needs_person"]


def test_one_case_gives_one_reply_and_a_list_gives_a_list_in_its_order(api, live):
    a, b, c = ids(live, 3, audited=False)
    assert api.post("/cases", note(a)) == {
        **{"id": a, "decision": "accept", "answer": "true", "needs_person": False},
        "reason": None,
    }
    replies = api.post("/cases", [note(c, 50), note(b, 4), note(a), note(b, 4)])
    assert [case["id"] for case in replies] == [c, b, a, b]
    assert list(map(told, replies[:2])) == [("review", None, True), ("reject", "false", False)]
    assert replies[0]["reason"] == "the answer passes no cutoff"
    assert [api.get(f"/cases/{case['id']}") for case in replies] == list(map(unlabelled, replies))
    assert len(live.vendor.requests) == len(live.rows()) == 3
    assert api.post("/cases", []) == []


def test_a_case_is_the_same_by_the_inbox_as_a_text_and_as_fields(api, live):
    text = "<p>Jos&eacute; has odds 96.</p>\r\n"
    live.project.save("in.csv", [{"id": "1001", "text": text}])
    live.run(400)
    forms = [{"text": text}, {"fields": {"Text": text}}, {"text": text, "fields": {"team": 1}}]
    for case_id in (1001, 1001.0, " 1001 "):
        for form in forms:
            assert api.post("/cases", {"id": case_id, **form})["id"] == "1001"
    assert len(live.vendor.requests) == len(live.rows()) == 1


@pytest.mark.parametrize(("logged", "sent"), [("7.0", 7), ("7", "7.00")])
@pytest.mark.slow
def test_a_number_is_one_id_however_the_inbox_spelt_it(api, live, logged, sent):
    live.project.save("in.csv", [note(logged, 50)])
    live.run(400)
    assert api.post("/cases", note(sent, 50))["id"] == str(sent)
    assert api.post("/cases", note(sent), 409)["conflicts"] == [str(sent)]
    api.post("/labels", label(sent, "yes"))
    assert api.get(f"/cases/{sent}")["label"] == "true"
    assert [row["case_id"] for row in live.rows()] == [logged]


def test_another_text_is_a_conflict_and_the_rest_of_its_list_is_decided(api, live):
    first = api.post("/cases", note("a"))
    assert api.post("/cases", note("a", 4), 409)["conflicts"] == ["a"]
    both = [note("b"), note("a", 4), note("c"), note("c", 4)]
    assert api.post("/cases", both, 409)["conflicts"] == ["a", "c"]
    assert api.get("/cases/a") == unlabelled(first)
    assert sorted(row["case_id"] for row in live.rows()) == ["a", "b", "c"]


@pytest.mark.slow
def test_an_audit_gives_no_answer_and_no_final_one_until_it_has_its_label(api, live):
    [audit] = ids(live, 1, audited=True)
    reply = api.post("/cases", note(audit))
    assert told(reply) == ("accept", None, True)
    assert api.get(f"/cases/{audit}") == unlabelled(reply)
    assert api.get("/cases")["cases"] == []
    assert api.post("/labels", label(audit, "no")) == {"new": 1}
    case = api.get(f"/cases/{audit}")
    assert (*told(case), case["label"]) == ("accept", "false", False, "false")
    assert api.get("/cases")["cases"] == [case]
    assert api.post("/cases", note(audit)) == reply


@pytest.mark.slow
def test_the_queue_is_the_pages_and_tells_no_audit_from_a_review(api, live):
    audits, others = ids(live, 6, audited=True), ids(live, 8, audited=False)
    api.post("/cases", [*map(note, audits + others[6:]), *(note(c, 50) for c in others[:6])])
    queue = api.get("/queue")
    assert {case["id"] for case in queue["cases"]} == {*audits, *others[:6]}
    assert {(*case, *case["questions"]) for case in queue["cases"]} == {
        ("id", "text", "questions", "question")
    }
    assert queue["questions"][0]["options"] == ["false", "true"]
    assert api.get("/queue", limit=5)["cases"] == queue["cases"][:5]
    assert [card["text"] for card in live.label()] == [case["text"] for case in queue["cases"]]
    assert api.get("/queue")["cases"] == []


@pytest.mark.slow
def test_labels_are_added_all_or_none_and_only_once(api, live):
    api.post("/cases", [note(1, 50), note(2, 50)])
    api.post("/labels", [label(1, "yes"), label("unknown", "yes")], 404)
    assert "yes or no" in api.post("/labels", [label(1, "yes"), label(2, "maybe")], 422)["error"]
    api.post("/labels", label(1, "yes", question="other"), 422)
    assert api.post("/labels", [label(1, True), label(2.0, 0)]) == {"new": 2}
    assert api.post("/labels", label("1", "true")) == {"new": 0}
    api.post("/labels", label(1, "no"), 409)
    found = {(row["case_id"], row["label"], row["source"]) for row in live.rows()}
    assert found == {("1", "true", "api"), ("2", "false", "api")}


def test_any_id_can_be_looked_up(api):
    for case_id in ("2024/03/a b.txt", "/lead/", "Müller?#%41", "票/١", "queue", "a//b"):
        api.post("/cases", note(case_id))
        for kept in ("", "/"):
            assert api.get(f"/cases/{quote(case_id, safe=kept)}")["id"] == case_id
    for unknown in ("", "other", "%00", "%ff", "%0a"):
        api.get(f"/cases/{unknown}", 404)


def test_the_feed_pages_and_refuses_a_cursor_that_is_not_its_own(api, live):
    assert api.get("/cases", after=api.get("/cases")["next"])["cases"] == []
    cases = [unlabelled(api.post("/cases", note(case))) for case in ids(live, 3, audited=False)]
    first = api.get("/cases", limit=2)
    second = api.get("/cases", limit=2, after=first["next"])
    assert first["cases"] + second["cases"] == cases
    assert (first["more"], second["more"]) == (True, False)
    assert api.get("/cases", after=second["next"]) == second | {"cases": []}
    for cursor in ("7", "é", "W10", "eyJhIjpbMWU5OSwieCJdfQ"):
        assert "not a cursor" in api.get("/cases", 422, after=cursor)["error"]
    api.get("/cases", 409, after="eyJxdWVzdGlvbiI6WzEsIngiXX0")
    for limit in (0, 1001, "x", 10**30):
        api.get("/cases", 422, limit=limit)
        api.get("/queue", 422, limit=limit)


@pytest.mark.slow
def test_the_status_is_that_of_the_command(api, live, nullband):
    assert api.get("")[0]["decided"] == 0
    api.post("/cases", [note("a"), note("b", 50)])
    printed = nullband("status", "live", "--json", study=live.project).out
    assert api.get("") == json.loads(printed)


def test_bad_input_is_refused_whole_and_never_quoted(api, live):
    good = json.dumps(note("good"))
    with_text = '{"id": "a", "text": "Zorbix", %s}'
    bad = {
        '{"id": "a", "text": "Zorbix\\u0000"}': "NUL",
        '{"id": "a", "text": "Zorbix\\ud800"}': "not JSON",
        '{"id": NaN, "text": "Zorbix"}': "not JSON",
        '{"id": 1e999, "text": "Zorbix"}': "not JSON",
        '{"id": %s, "text": "Zorbix"}' % ("9" * 30): "give it as a text",
        '{"id": true, "text": "Zorbix"}': "body[1].id: give a text or a number",
        '{"id": " ", "text": "Zorbix"}': "body[1].id",
        '{"id": "a\\nb", "text": "Zorbix"}': "control character",
        '{"id": "%s", "text": ""}' % (SECRET * 100): "1 to 500 characters",
        '{"text": "Zorbix"}': "body[1].id: it is missing",
        '{"id": "a"}': 'give "text" or "fields"',
        '{"id": "a", "text": ["Zorbix"]}': "body[1].text",
        '{"id": "a", "fields": {"body": "Zorbix"}}': "needs the fields text",
        '{"id": "a", "fields": {"text": "Zorbix", "TEXT": ""}}': "two fields of one name",
        with_text % '"Zorbix": 1': "a key other than id, text, fields",
        with_text % '"fields": {"text": "Zorbix"}': "its text twice",
        with_text % f'"fields": {{"a": {"[" * 900}{"]" * 900}}}': "nested",
        "[" * 5000 + "]" * 5000: "not JSON",
        '"Zorbix"': "give an object",
        '{"id": "a", "text": "Zorbix': "not JSON",
    }
    for body, problem in bad.items():
        reply = api.client.post(f"{D}/cases", content=f"[{good}, {body}]")
        assert reply.status_code in (400, 422), body
        assert problem in reply.json()["error"] and SECRET not in reply.text
    api.post("/cases", '{"id": "a", "text": "café"}'.encode("latin-1"), 400)
    api.post("/cases", [note("a")] * 1001, 413)
    api.post("/labels", label("a", None), 422)
    assert "empty" in api.post("/labels", label("a", "yes", labeller=" "), 422)["error"]
    assert not live.vendor.requests and not live.rows()
    assert api.post("/cases", {"id": "a", "text": "A path, C:\\u0000, has odds 96."})
    assert told(api.post("/cases", {"id": "b", "text": " "})) == ("review", None, True)
    for path in ("", "/queue", "/cases", "/cases/a"):
        assert api.client.get(f"/v1/deployments/lvie{path}").status_code == 404


def test_a_policy_that_cannot_be_read_is_no_fault_of_the_request(api, live):
    (live.project.root / "policy.json").write_text("{")
    api.post("/cases", note("a"), 503)
    api.post("/labels", label("a", "yes"), 503)
    for path in ("", "/queue", "/cases", "/cases/a"):
        api.get(path, 503)


@pytest.mark.slow
def test_named_questions_stand_under_their_names(project, vendor):
    live = Together(project, vendor, policy=["urgent.json", "spam.json"])
    with serving(project.root) as server:
        api = Api(server.owner)
        reply = api.post("/cases", note("a", 50))
        assert list(reply) == ["id", "questions"] and list(reply["questions"]) == ["urgent", "spam"]
        api.post("/labels", label("a", "yes"), 422)
        api.post("/labels", label("a", "yes", question="spam"))
        assert api.get("/queue")["cases"][0]["questions"] == ["urgent"]
        page = api.get("/cases")
        assert page["cases"] == []
        api.post("/labels", label("a", "no", question="urgent"))
        [case] = api.get("/cases", after=page["next"])["cases"]
        assert case == api.get("/cases/a")
    assert [own["answer"] for own in case["questions"].values()] == ["false", "true"]
    assert len(live.vendor.requests) == 1


@pytest.mark.parametrize("scale", [1, 100])
def test_recorded_answers_come_in_the_fields_and_are_read_as_the_rounds_were(project, scale):
    project.save("p.csv", [{"id": c["id"], "p": c["probability"] * scale} for c in clear_cases()])
    certified(project, {"kind": "recorded", "file": "p.csv", "probability": "p"})
    project.set(deployments={"live": {"policy": "policy.json"}})
    with serving(project.root) as server:
        api = Api(server.owner)

        def post(case_id, p, status=200):
            return api.post("/cases", note(case_id) | {"fields": {"P": p}}, status)

        assert post("a", 0.97 * scale)["decision"] == "accept"
        assert post("b", 0.0097 * scale)["decision"] == "reject"
        assert post("c", "97%")["decision"] == "accept"
        assert "no answer" in post("d", None)["reason"]
        post("e", 97 * scale, 422)
        assert SECRET not in post("e", SECRET, 422)["error"]
        assert '"p"' in api.post("/cases", note("e"), 422)["error"]
        api.get("/cases/e", 404)


@pytest.mark.slow
def test_the_examples_of_the_manual(live, api):
    page = (Path(__file__).parents[2] / "docs/api.md").read_text("utf-8")
    examples = re.findall(r"```bash\n(.*?)```\n\n```json\n(.*?)```", page, re.S)
    assert len(examples) == page.count("```bash") == 4
    live.change_policy(lambda content: content.update(audit_share=1e-9))
    secret = api.client.headers["authorization"].removeprefix("Bearer ")
    address = str(api.client.base_url).rstrip("/") + D
    env = {"PATH": os.environ["PATH"], "D": address, "SECRET": secret}
    for command, shown in examples:
        # The test's model reads its odds from the text.
        for words, odds in {"The whole site is down.": 96, "Maybe look at this?": 50}.items():
            command, shown = (
                own.replace(words, note("", odds)["text"]) for own in (command, shown)
            )
        run = subprocess.run(["sh", "-c", command], env=env, capture_output=True, text=True)
        assert json.loads(re.sub(r'"next":"[^"]+"', '"next":"…"', run.stdout)) == json.loads(shown)


def test_the_schema_describes_each_body_and_reply(live):
    with serving(live.project.root) as server:
        schema = server.app.openapi()
    routes = {
        f"{method} {path.removeprefix('/v1/deployments/{name}')}": own
        for path, methods in schema["paths"].items()
        for method, own in methods.items()
        if path.startswith("/v1")
    }
    gets = {"get ", "get /queue", "get /cases", "get /cases/{id}"}
    assert routes.keys() == {"post /cases", "post /labels", *gets}
    for name, own in routes.items():
        assert "name" in [parameter["name"] for parameter in own["parameters"]]
        assert own["responses"]["200"]["content"]["application/json"]["schema"]
        assert "422" not in own["responses"]  # FastAPI's own form, which the server never gives.
        assert ("requestBody" in own) == (name not in gets)
    body = routes["post /cases"]["requestBody"]["content"]["application/json"]["schema"]
    assert list(body["anyOf"][0]["properties"]) == ["id", "text", "fields"]
