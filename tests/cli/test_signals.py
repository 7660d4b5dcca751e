"""SIGTERM and SIGHUP stop a run as Ctrl-C does."""

import signal
import subprocess
import time
from itertools import count

import pytest

from tests.support.vendor import truth_reply

pytestmark = pytest.mark.slow

STUBBORN = """
import os, pathlib, time

def answer(payload):
    with pathlib.Path(__file__).with_name("calls").open("a") as calls:
        calls.write(".")
        if calls.tell() == 10:
            try:
                os.kill(os.getpid(), {number})
                time.sleep(30)
            except BaseException:
                pass
    return 0.5
"""
# The signal comes as Dagster ends the job "seal", after its last step.
BETWEEN_JOBS = """
import os, signal, sys

def stop(frame, event, _):
    if event == "call" and frame.f_code.co_name == "job_success":
        sys.setprofile(None)
        os.kill(os.getpid(), signal.SIGTERM)

def passes(document):
    sys.setprofile(stop)
    return True
"""


@pytest.fixture(autouse=True)
def without_nohup():
    """A run rightly goes on ignoring a SIGHUP that whoever started it ignores."""
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


def stopped(run):
    return "Traceback" not in run.stderr.read() and run.wait() == 130


def answered(nullband, project):
    return nullband("status", "--json", study=project).json[0]["answered"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_no_request_leaves_after_a_signal_and_those_in_flight_are_kept(
    project, vendor, nullband, number
):
    calls = count(1)

    def reply(request):
        if next(calls) == 20:
            run.send_signal(number)
        time.sleep(0.05)
        return truth_reply(0.5)

    vendor.reply = reply
    project.fill(300, models={"m": vendor.entry(concurrency=8)})
    run = nullband.start("run", study=project, stderr=subprocess.PIPE)
    assert stopped(run)
    assert answered(nullband, project) == len(vendor.requests) <= 20 + 2 * 8


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_function_that_swallows_the_signal_is_not_asked_again(project, nullband, number):
    project.write("own.py", STUBBORN.format(number=int(number)))
    project.fill(50, models={"m": {"kind": "python", "function": "own.py:answer"}})
    assert stopped(nullband.start("run", study=project, stderr=subprocess.PIPE))
    assert (len((project.root / "calls").read_text()), answered(nullband, project)) == (10, 9)


def test_a_signal_between_sealing_and_asking_stops_the_run(project, vendor, nullband):
    project.write("own.py", BETWEEN_JOBS)
    gates = [{"kind": "python", "function": "own.py:passes", "otherwise": "no"}]
    project.fill(5, gates=gates, models={"m": vendor.entry()})
    assert stopped(nullband.start("run", study=project, stderr=subprocess.PIPE))
    assert (len(project.table("labels")), vendor.requests) == (5, [])
