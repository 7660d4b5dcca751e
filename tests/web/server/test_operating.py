"""Health, metrics, the schema, and a clean stop."""

import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from nullband.web.home import reader
from tests.support.deployments import Live
from tests.support.server import serving
from tests.support.vendor import reply_to
from tests.web.test_api import D, note


@pytest.fixture
def live(project, vendor, monkeypatch):
    monkeypatch.setattr(reader, "PATIENCE_SECONDS", 60)
    return Live(project, vendor, answer_seconds=20)


def scrape(client):
    """By the metric's name, and its labels other than the deployment and the question."""
    reply = client.get("/metrics")
    assert reply.headers["content-type"].startswith("text/plain; version=0.0.4")
    found = {}
    for family in text_string_to_metric_families(reply.text):
        for name, labels, value, *_ in family.samples:
            others = [v for k, v in sorted(labels.items()) if k not in ("deployment", "question")]
            found[name.removeprefix("nullband_"), *others] = value
    return found


def test_only_health_needs_no_token(project):
    with serving(project.fill(3).root) as server:
        nobody, service = server.client(), server.client(server.add_token("desk", "service"))
        assert nobody.get("/healthz").json() == {"status": "ok"}
        assert {nobody.get(path).status_code for path in ("/metrics", "/openapi.json")} == {401}
        assert "/v1/deployments/{name}/cases" in service.get("/openapi.json").json()["paths"]
        assert scrape(service)["request_seconds_count", "GET /healthz", "200"] == 1


def test_nothing_that_a_caller_sends_becomes_a_label(project):
    with serving(project.fill(3).root) as server:
        for word in ("zorbix", "quux"):
            server.owner.get(f"/{word}")
            server.owner.get(f"/v1/deployments/{word}/cases/{word}")
        server.owner.request("PATCH", "/healthz")
        text = server.owner.get("/metrics").text
        assert not [word for word in ("zorbix", "quux", "PATCH") if word in text]
        assert scrape(server.owner)["request_seconds_count", "other", "404"] == 2


@pytest.mark.slow
def test_metrics_count_the_inbox_and_the_api(live, vendor):
    live.run(1, (3, 96, True), (2, 4, False))
    with serving(live.project.root) as server:
        server.owner.post(f"{D}/cases", json=[note("a"), note("b", 50)])
        vendor.reply = lambda _: (500, {})
        assert server.owner.post(f"{D}/cases", json=note("c")).json()["decision"] == "review"
        found, standing = scrape(server.owner), live.standing
        kinds = [found["decisions_total", kind] for kind in ("accept", "reject", "review")]
        assert kinds == [4, 2, 2] and found["model_failures_total",] == 1
        assert found["cost_usd_total",] == pytest.approx(standing.cost_usd) != 0
        assert found["queue_length",] == standing.to_label >= 2
        assert found["halted",] == found["halts_total",] == found["faulty",] == 0
        assert found["read_timestamp_seconds",] == pytest.approx(time.time(), abs=60)

        with live.deployment.questions[0].log() as log, log.writing():
            log.record("halt", cause="alarm", why="A test.")
        found = scrape(server.owner)
        assert found["halted",] == found["halts_total",] == 1

        live.project.write("policy.json", "{")
        assert server.owner.post(f"{D}/cases", json=note("d")).status_code == 200
        assert scrape(server.owner)["faulty",] == 1
        assert "could not take up the policy" in server.owner.get("/").text


def test_a_new_policy_needs_no_restart(live):
    with serving(live.project.root) as server:
        assert server.owner.post(f"{D}/cases", json=note("a")).json()["decision"] == "accept"
        live.change_policy(lambda content: content["accept"].update(cutoff=0.99))
        assert server.owner.post(f"{D}/cases", json=note("b")).json()["decision"] == "review"


def is_refused(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


@pytest.mark.slow
def test_sigterm_finishes_what_is_in_flight_and_exits_with_0(live, vendor, nullband):
    asked, may_answer = threading.Event(), threading.Event()

    def held(request):
        asked.set()
        may_answer.wait(30)
        return reply_to(request)

    vendor.reply = held
    process = nullband.start("serve", "--port", "0", study=live.project, stderr=subprocess.PIPE)
    origin, _, secret = process.stdout.readline().strip().partition("/?token=")
    headers = {"Authorization": f"Bearer {secret}"}
    with httpx.Client(base_url=origin, headers=headers, timeout=30) as client:
        client.get("/metrics")
        children = psutil.Process(process.pid).children()
        with ThreadPoolExecutor(1) as pool:
            reply = pool.submit(client.post, f"{D}/cases", json=note("a"))
            assert asked.wait(30)
            process.send_signal(signal.SIGTERM)
            time.sleep(2.5)  # Longer than a page on its own is given.
            assert is_refused(client.base_url.port)
            may_answer.set()
            assert reply.result().json()["decision"] == "accept"
    assert process.wait(30) == 0 and "Traceback" not in process.stderr.read()
    assert children and not any(child.is_running() for child in children)
    assert not list(live.project.root.glob("deployments/live/*-wal"))
    assert [row["case_id"] for row in live.rows()] == ["a"]


@pytest.mark.slow
def test_sigterm_as_it_starts_is_a_clean_stop_too(project, nullband):
    process = nullband.serve("serve", "--port", "0", study=project.fill(3)).process
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 0
