import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.policies import certified
from tests.support.vendor import reply_to

pytestmark = pytest.mark.slow

FORKING = """
import os, sys, nullband
policy = nullband.Policy.load(sys.argv[1])
assert policy.judge("odds 96").decision == "accept"
if not (child := os.fork()):
    sys.exit([policy.judge("odds 4").decision for _ in range(3)] != ["reject"] * 3)
assert os.waitpid(child, 0)[1] == 0
assert policy.judge("odds 96").decision == "accept"
"""


@pytest.fixture
def policy(project, vendor, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "first-key-123")
    found = certified(project, vendor.entry(retries=0, key_env="OWN_KEY"))
    vendor.connections = 0
    return found


def test_calls_from_any_thread_or_loop_share_a_connection(policy, vendor):
    found = [policy.judge("odds 96") for _ in range(3)]
    found += [asyncio.run(policy.judge_async("odds 96")) for _ in range(3)]
    assert vendor.connections == 1
    with ThreadPoolExecutor(4) as threads:
        found += threads.map(policy.judge, ["odds 96"] * 40)
    assert {own.decision for own in found} == {"accept"} and vendor.connections <= 4


def test_a_forked_child_has_its_own_connection_and_leaves_its_parent_s_open(
    policy, project, vendor
):
    command = [sys.executable, "-c", FORKING, project.root / "policy.json"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
    assert (ended.returncode, ended.stderr, vendor.connections) == (0, "", 2)


def test_a_refused_key_stops_no_later_call_and_a_new_key_is_used(policy, vendor, monkeypatch):
    vendor.reply = lambda _: (401, {})
    assert "refused the key" in policy.judge("odds 96").reason
    vendor.reply = reply_to
    assert policy.judge("odds 96").decision == "accept"
    monkeypatch.setenv("OWN_KEY", "second-key-123")
    policy.judge("odds 96")
    assert vendor.headers[-1]["Authorization"] == "Bearer second-key-123"
