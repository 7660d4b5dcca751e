"""A deployment with no inbox, fed only over HTTP, is watched and looked after as any other."""

from datetime import timedelta

import pytest

from nullband.deployment import watching
from nullband.deployment.day import approve
from nullband.deployment.deployment import today
from tests.deployment.test_live_monitor import within
from tests.deployment.test_webhook import hook  # noqa: F401
from tests.support.deployments import Live
from tests.support.server import serving
from tests.support.views import Views

pytestmark = pytest.mark.slow

LIVE = "/v1/deployments/live"


def without_inbox(project, vendor, **settings):
    live = Live(project, vendor)
    project.set(deployments={"live": {"policy": "policy.json"} | settings})
    assert live.deployment.settings.inbox is None
    approve(live.deployment)
    return live


def post_cases(client, odds, numbers):
    """Gives the ids that need a person."""
    cases = [{"id": f"n{n}", "text": f"note {n} has odds {odds}, and is true."} for n in numbers]
    decided = client.post(f"{LIVE}/cases", json=cases).raise_for_status().json()
    return [case["id"] for case in decided if case["needs_person"]]


def post_labels(client, ids, label):
    labels = [{"id": case, "label": label, "labeller": "desk"} for case in ids]
    return client.post(f"{LIVE}/labels", json=labels).raise_for_status().json()


@pytest.mark.usefixtures("hook")
def test_labels_over_http_halt_it_though_the_study_has_a_slip(project, vendor, request):
    called = request.getfixturevalue("hook").requests
    live = without_inbox(project, vendor, webhook_env="HOOK")
    deployment, study_file = live.deployment, project.root / "study.toml"
    with serving(project.root) as server:
        audits, sound = post_cases(server.owner, 96, range(100)), study_file.read_text()
        study_file.write_text(sound + "[")
        assert post_labels(server.owner, audits, "no") == {"new": len(audits)}
        assert within(5, lambda: called)
        later = server.owner.post(f"{LIVE}/cases", json={"id": "x", "text": "It has odds 96."})
        assert (later.json()["decision"], later.json()["reason"]) == ("review", "halted")
        study_file.write_text(sound)
        post_labels(server.owner, ["x"], "no")
    assert len(called) == 1 and "halted" in deployment.page.read_text()


def test_the_scheduled_run_looks_after_it(project, vendor, nullband, monkeypatch):
    live = without_inbox(project, vendor, keep_text_days=0)
    with serving(project.root) as server:
        audits = post_cases(server.owner, 96, range(150))
        with monkeypatch.context() as later:
            later.setattr(watching, "today", lambda: today() + timedelta(8))
            assert live.standing.monitor == "overdue"
        post_labels(server.owner, audits, "yes")
        post_cases(server.owner, 96, range(150, 160))
        result = Views(live, nullband).job()
    told = result.asset_materializations_for_node("deployment_live_day")[1].metadata
    assert result.success and told["audits_from_api"].value == len(audits)
    assert "cannot know" in told["audits_caveat"].value
    assert [row["text"] for row in live.rows("label NOT NULL")] == [None] * len(audits)
    assert live.standing.promises[0]["confirmed"]
    assert "160 cases decided" in live.deployment.page.read_text()
