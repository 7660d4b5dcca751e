"""The server is killed at random moments under load, and keeps all that it acknowledged."""

import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from random import Random

import httpx
import pytest

from tests.support.deployments import Live
from tests.support.vendor import reply_to

pytestmark = pytest.mark.slow

KILLS, CLIENTS = 4, 8
LIVE = "/v1/deployments/live"


class TicketSystem:
    """Sends cases and labels until the server is gone, and remembers each reply."""

    def __init__(self, vendor, secret):
        self._vendor, self._secret, self._numbers = vendor, secret, count()
        self.sent, self.decided, self.labels = [], {}, {}
        self.requests_before_reply = {}
        self.fed, self._cursor = {}, {}

    def client(self, server):
        headers = {"Authorization": f"Bearer {self._secret}"}
        options = {"timeout": 60, "trust_env": False, "verify": False}
        return httpx.Client(base_url=server.origin + LIVE, headers=headers, **options)

    def work(self, server, rng):
        with self.client(server) as client, suppress(httpx.TransportError):
            while True:
                for case in self.post(client, self._some_ids(rng)):
                    if case["needs_person"]:
                        self._label(client, case)

    def follow(self, server):
        with self.client(server) as client, suppress(httpx.TransportError):
            while True:
                self.read_feed(client)
                time.sleep(0.02)

    def _some_ids(self, rng):
        """New ones, and a recent one again, which may be in flight or cut off by a kill."""
        again = [rng.choice(self.sent[-5 * CLIENTS :])] if self.sent else []
        new = [f"n{next(self._numbers)}" for _ in range(rng.randint(1, 3))]
        self.sent += new
        return new + again

    def post(self, client, ids):
        sent = [{"id": case_id, "text": f"Ticket {case_id} is open."} for case_id in ids]
        cases = client.post("/cases", json=sent).raise_for_status().json()
        for case in cases:
            assert self.decided.setdefault(case["id"], case["decision"]) == case["decision"]
            self.requests_before_reply.setdefault(case["id"], len(self._vendor.requests))
        return cases

    def _label(self, client, case):
        """It agrees with the policy, so nothing halts."""
        label = "false" if case["decision"] == "reject" else "true"
        verdict = {"id": case["id"], "label": label, "labeller": "desk"}
        client.post("/labels", json=verdict).raise_for_status()
        self.labels[case["id"]] = label

    def read_feed(self, client):
        more = True
        while more:
            page = client.get("/cases", params=self._cursor).raise_for_status().json()
            for case in page["cases"]:
                assert case["id"] not in self.fed
                self.fed[case["id"]] = case["answer"]
            self._cursor, more = {"after": page["next"]}, page["more"]


def test_a_server_killed_under_load_loses_nothing_it_acknowledged(project, vendor, nullband):
    """The model answers at random, so a case that was lost and decided again would show."""
    Live(project, vendor)
    rng = Random(0)
    vendor.reply = lambda request: reply_to(request, lambda _: rng.choice([0.04, 0.5, 0.96]))
    secret = nullband("token", "add", "desk", "--role", "service", study=project).out.split()[-1]
    desk = TicketSystem(vendor, secret)

    for kill in range(KILLS):
        server = nullband.serve("serve", "--port", 0, "--no-open", study=project)
        enough, deadline = len(desk.labels) + 30, time.monotonic() + 120
        with ThreadPoolExecutor(CLIENTS + 1) as pool:
            clients = [
                pool.submit(desk.work, server, Random(f"{kill} {k}")) for k in range(CLIENTS)
            ]
            clients.append(pool.submit(desk.follow, server))
            while len(desk.labels) < enough and time.monotonic() < deadline:
                if any(client.done() for client in clients):
                    break
                time.sleep(0.01)
            time.sleep(rng.uniform(0, 0.5))
            server.process.kill()
            server.process.wait()
        for client in clients:
            client.result()
        assert len(desk.labels) >= enough

    nullband("verify", study=project)
    rows = nullband("sql", "from decisions", "--json", study=project).json
    assert set(Counter(row["case_id"] for row in rows).values()) == {1}
    assert desk.decided.items() <= {row["case_id"]: row["decision"] for row in rows}.items()
    assert desk.labels.items() <= {row["case_id"]: row["label"] for row in rows}.items()
    assert set(desk.decided.values()) == {"accept", "review", "reject"}
    assert desk.decided.keys() < set(desk.sent), "no kill met a case in flight"

    with desk.client(nullband.serve("serve", "--port", 0, "--no-open", study=project)) as client:
        starts = range(0, len(desk.sent), 100)
        cases = [case for k in starts for case in desk.post(client, desk.sent[k : k + 100])]
        desk.read_feed(client)
    alone = {case["id"]: case["answer"] for case in cases if not case["needs_person"]}
    assert desk.fed == alone | {row["case_id"]: row["label"] for row in rows if row["label"]}
    for place, request in enumerate(vendor.requests):
        case_id = re.search(r"Ticket (n\d+)", str(request))[1]
        assert place < desk.requests_before_reply[case_id], "it was paid for after its reply"
