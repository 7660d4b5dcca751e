"""A real llama.cpp server answers a user's own prompt. A small model tests only the wire."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.studies import MEASURING, SEALING

CAPTURED = Path(__file__).with_name("llama_cpp_reply.json")
PROMPT = """You check a pupil's answer.

Question: {question}
Answer: {answer}

Reply in JSON: {"verdict": "PASS" or "FAIL"}
"""
CASES = [
    {"id": "a", "question": "What is the capital of France?", "answer": "Paris.", "label": "yes"},
    {"id": "b", "question": "How many legs has a dog?", "answer": "Nine.", "label": "no"},
]


@pytest.fixture
def llama(tmp_path):
    program, model = shutil.which("llama-server"), os.environ.get("LLAMA_ARG_MODEL")
    if not (program and model):
        pytest.skip("it needs llama-server, and a chat model's file in LLAMA_ARG_MODEL")
    options = ["--host", "127.0.0.1", "--port", "0", "--offline", "--alias", "smol"]
    options += ["--ctx-size", "1024", "--threads", "1", "--parallel", "1"]
    log, deadline = tmp_path / "llama.log", time.monotonic() + 60
    with log.open("w") as out:
        server = subprocess.Popen([program, "-m", model, *options], stdout=out, stderr=out)
    try:
        while not (found := re.search(r"is listening on (http://\S+)\s", log.read_text())):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield found[1]
    finally:
        server.kill()
        server.wait()


def judged_at(project, address, prompt=PROMPT, **more):
    project.write("judge.txt", prompt)
    entry = {"kind": "chat_stated", "model": "smol", "base_url": address, "prompt": "judge.txt"}
    entry |= {"body": {"temperature": 0}} | more
    return project.fill(CASES, projection={"fields": ["question", "answer"]}, models={"m": entry})


@pytest.mark.slow
def test_a_real_server_answers_a_prompt_of_the_user(project, nullband, llama):
    [verdict] = nullband("run", "--json", study=judged_at(project, llama)).json
    assert (verdict["n"], verdict["verdict"]) == (2, "no_probabilities")
    assert verdict["served_model"] == "smol"


@pytest.mark.slow
def test_a_real_server_gives_log_probabilities_for_a_prompt_of_the_user(project, llama):
    prompt = "Question: {question}\nAnswer: {answer}\nIs that answer right? Say Yes or No."
    judged_at(project, llama, prompt, kind="chat_logprobs").run(steps=SEALING + MEASURING[:1])
    found = project.round().state.answers("m", "p")["p"]
    assert found.n_unique() == 2 and found.is_between(0.01, 0.99).all()


def test_the_reply_that_a_real_server_gave_is_read(project, vendor):
    captured = json.loads(CAPTURED.read_text())
    vendor.reply = lambda request: captured["reply"]
    judged_at(project, vendor.url).run(steps=SEALING + MEASURING[:1])
    assert captured["request"] in vendor.requests
    assert project.round().state.answers("m", "p", "ranked").rows()[0][1:] == (1.0, True)
