"""From a first round to a second certificate, by HTTP and commands alone.

The messages and their labels are public data. The drift is generated: a campaign that hides its
advertisement behind an ordinary message. Scripts stand in for the people.
"""

import json
import time
from contextlib import ExitStack
from itertools import islice

import httpx
import pytest

from tests.support import browsers, dagster_home
from tests.support.studies import read_csv
from tests.web.browsing import press, take_over, text

pytestmark = pytest.mark.slow

SPAM = "/v1/deployments/spam"
ROUND, DAY = 1200, 300
CAMPAIGN = ["Zorbix doubles tonight", "Stake on Zorbix tokens", "Zorbix wallets, stake early"]


class TicketSystem:
    """Its agents know each message's true label."""

    def __init__(self, client, rows):
        self.client, self._rows, self.truth, self._by_words = client, iter(rows), {}, {}

    def get(self, path="", **params):
        return self.client.get(SPAM + path, params=params).raise_for_status().json()

    def post(self, path, body):
        return self.client.post(SPAM + path, json=body).raise_for_status().json()

    def a_day(self, *, drifted=False):
        rows = list(islice(self._rows, DAY))
        for number, row in enumerate(rows):
            if drifted and number % 4 == 0:
                row |= {"text": f"{row['text']} {CAMPAIGN[number % 3]}", "label": "1"}
            self.truth[row["id"]] = "true" if row["label"] == "1" else "false"
        return self.post("/cases", [{"id": row["id"], "text": row["text"]} for row in rows])

    def queue(self):
        return self.get("/queue", limit=1000)["cases"]

    def label_the_queue(self):
        ids = [case["id"] for case in self.queue()]
        labels = [{"id": one, "label": self.truth[one], "labeller": "agent"} for one in ids]
        assert self.post("/labels", labels)["new"] == len(ids) > 0

    def final_answers(self):
        page = self.get("/cases")
        cases = page["cases"]
        while page["more"]:
            page = self.get("/cases", after=page["next"])
            cases += page["cases"]
        return cases

    def share_right(self, cases):
        """Of those that the policy decided alone."""
        alone = [case for case in cases if case["decision"] != "review"]
        said = {"accept": "true", "reject": "false"}
        return sum(said[case["decision"]] == self.truth[case["id"]] for case in alone) / len(alone)


def eventually(condition):
    deadline = time.monotonic() + browsers.PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def open_queue(browser, link):
    page = browser.new_page()
    page.goto(link)
    page.locator("a[href*='label/spam']").click()
    page.locator("#progress", has_text=" of ").wait_for()
    take_over(page)
    return page


def test_a_spam_filter_drifts_halts_and_is_retrained_and_certified_on_its_own_traffic(
    project, nullband, shared, vendor, shared_browsers, monkeypatch
):
    def command(*line, **options):
        return nullband(*line, study=project, **options)

    def run(name):
        """In a process of its own, as a user would run it."""
        dagster_home.prepare(project)
        process = nullband.start("run", name, study=project)
        printed, _ = process.communicate()
        assert process.returncode == 0, printed

    def sql(query):
        return command("sql", query, "--json").json

    def add_token(name, role):
        return command("token", "add", name, "--role", role).out.split()

    rows = read_csv(shared / "sms_spam/corpus.csv")
    hook, policy = vendor, project.root / "policy.json"
    hook.reply = lambda _: {}
    monkeypatch.setenv("HOOK", hook.url)

    # A round, its policy and a deployment.
    first = {"labels": "cases.csv", "models": ["own"]}
    project.fill(
        rows[:ROUND],
        question={"text": "Is this message spam?"},
        models={"own": {"kind": "local"}},
        analysis={"target": 0.85, "cutoff_method": "walk", "worlds": 300, "resamples": 100},
        rounds={"first": first},
    )
    run("first")
    command("policy", "first", "--out", policy, "--audit-share", 0.4)
    project.set(deployments={"spam": {"policy": "policy.json", "webhook_env": "HOOK"}})
    server = nullband.serve("serve", "--port", 0, "--no-open", study=project)
    headers = {"Authorization": f"Bearer {add_token('desk', 'service')[-1]}"}
    client = httpx.Client(base_url=server.origin, headers=headers, timeout=120, trust_env=False)
    desk = TicketSystem(nullband.enter_context(client), rows[ROUND:])

    # Three people label, each in another browser, and the ticket system's agents do the rest.
    cases = desk.a_day()
    assert desk.share_right(cases) > 0.95
    assert {case["id"] for case in cases if case["needs_person"]} == {
        case["id"] for case in desk.queue()
    }
    keys = {case["text"]: "y" if desk.truth[case["id"]] == "true" else "n" for case in desk.queue()}
    people = {"ana": "chromium", "ben": "firefox", "cho": "webkit"}
    with ExitStack() as stack:
        lent = {name: stack.enter_context(shared_browsers.lend(people[name])) for name in people}
        pages = [open_queue(lent[name], add_token(name, "labeller")[0]) for name in people]
        for page in pages * 4:
            press(page, keys[text(page, "#document")])
        for page in pages:
            page.close()
            assert page.errors == []
    desk.label_the_queue()
    desk.a_day()
    desk.label_the_queue()
    final = desk.final_answers()
    assert sorted(case["id"] for case in final) == sorted(desk.truth)
    labelled = [case for case in final if case["label"]]
    assert all(case["answer"] == desk.truth[case["id"]] for case in labelled)
    names = [case["labeller"] for case in labelled]
    assert [names.count(name) for name in people] == [4, 4, 4]
    assert desk.get()[0]["state"] == "running" and not hook.requests

    # The drift. Its audits halt the deployment, and nobody has run it.
    assert desk.share_right(desk.a_day(drifted=True)) < 0.85
    desk.label_the_queue()
    eventually(lambda: hook.requests)
    assert [(told["deployment"], told["cause"]) for told in hook.requests] == [("spam", "alarm")]
    assert desk.get()[0]["state"] == "halted"
    for _ in range(3):
        halted = desk.a_day(drifted=True)
        assert {(case["decision"], case["reason"]) for case in halted} == {("review", "halted")}
        desk.label_the_queue()
    assert not sql("from deployment_events where kind = 'run'")

    # A model learns from the labels that there are, and is certified on others of them.
    labels_before = sql("select count(label) from decisions")
    retrained = {"kind": "local", "train_on": ["first", "spam"]}
    project.set(
        models=project.settings["models"] | {"retrained": retrained},
        rounds={"first": first, "second": {"from_deployment": "spam", "models": ["retrained"]}},
    )
    run("second")
    command("policy", "second", "--out", policy, "--audit-share", 0.4)
    written = json.loads(policy.read_text())
    assert min(written[side]["lower_bound"] for side in ("accept", "reject")) >= 0.85
    assert sql("select count(label) from decisions") == labels_before

    # The same process puts it in force, once a person has ended the halt.
    assert {case["decision"] for case in desk.a_day(drifted=True)} == {"review"}
    command("clear", "spam", "--reason", "Retrained on the campaign.")
    cases = desk.a_day(drifted=True)
    assert desk.share_right(cases) > 0.95
    assert [case["decision"] for case in cases[::4]].count("accept") > 0.9 * len(cases[::4])
    desk.label_the_queue()
    assert desk.get()[0]["state"] == "running"
    assert server.process.poll() is None
    command("verify")
