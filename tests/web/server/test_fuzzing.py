"""schemathesis sends our own loopback server what the schema allows, and what it does not.

For a longer run with another seed: FUZZ_EXAMPLES=500 FUZZ_SEED=7 pytest THIS_FILE
"""

import json
import os
import subprocess
import sys
from dataclasses import fields
from itertools import cycle
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nullband.web.mistakes.listing import MistakeFilter
from tests.support.deployments import Live
from tests.support.server import serving
from tests.support.vendor import reply_to

EXAMPLES, SEED = os.environ.get("FUZZ_EXAMPLES", "30"), os.environ.get("FUZZ_SEED", "1")

# Otherwise nearly every request would end at an unknown deployment, case or answer.
_SETTINGS = """
[dictionaries]
ids = { values = ["n0", "n1", "n2", "n5", "n6", "n7"] }
labels = { values = ["yes", "no"] }

[parameters]
"path.name" = "live"
"path.id" = { dictionary = "ids", probability = 0.3 }
"body.id" = { dictionary = "ids", probability = 0.5 }
"body.label" = { dictionary = "labels", probability = 0.8 }
"""


@pytest.mark.slow
def test_no_request_gets_a_server_error(project, vendor, tmp_path):
    live = Live(project, vendor)
    live.run(1, (5, 50, True), (5, 96, True))
    odds = cycle([0.96, 0.5, 0.04])
    vendor.reply = lambda request: reply_to(request, lambda _: next(odds))
    (tmp_path / "schemathesis.toml").write_text(_SETTINGS)
    with serving(project.root) as server:
        line = [
            *(Path(sys.executable).with_name("schemathesis"), "run"),
            *(f"{server.origin}/openapi.json", "--url", server.origin),
            *("--header", f"Authorization: Bearer {server.add_token('fuzz', 'service')}"),
            *("--checks", "not_a_server_error,response_schema_conformance,ignored_auth"),
            *("--mode", "all", "--phases", "examples,coverage,fuzzing"),
            *("--max-examples", EXAMPLES, "--seed", SEED, "--generation-database", "none"),
            *("--suppress-health-check", "all", "--no-color"),
        ]
        ran = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    print(ran.stdout, ran.stderr)
    assert ran.returncode == 0
    assert len(live.rows()) > 10 and live.rows("label IS NOT NULL")  # It got past the door.


_TEXT = st.text(st.characters(), max_size=20) | st.sampled_from(["yes", "first", "question", "c0"])
_VALUE = _TEXT | st.integers(-2, 3) | st.integers() | st.booleans() | st.none()
_MOVE = st.dictionaries(st.sampled_from(["label", "back", "note", "reason", "page"]), _VALUE)
_LIST = st.fixed_dictionaries(
    {},
    optional={
        "start": st.integers(),
        "wanted": st.dictionaries(st.sampled_from([f.name for f in fields(MistakeFilter)]), _VALUE),
    },
)
_HEADER = st.binary(max_size=30).map(lambda raw: bytes(b for b in raw if 32 < b != 127))


@pytest.mark.slow
def test_nor_does_one_to_the_pages_which_the_schema_leaves_out(project):
    rounds = {"first": {"labels": "cases.csv"}, "open": {}}
    project.fill(60, rounds=rounds, analysis={"worlds": 100, "resamples": 100}).run()
    with serving(project.root) as server:
        ana, stranger = server.client(server.add_token("ana", "labeller")), server.client()
        cookie = ana.post("/sign-in").headers["set-cookie"].partition("=")[0].encode()

        @settings(max_examples=int(EXAMPLES))
        @given(st.sampled_from(["show", "hold", "label", "skip"]), _MOVE, _LIST, _HEADER)
        def send(action, move, listing, header):
            case = ana.post("/label/open/api/show", json={}).json()["case"] or {"handle": ""}
            move = json.dumps({"handle": case["handle"]} | move)
            replies = [
                ana.post(f"/label/open/api/{action}", content=move),
                server.owner.post("/mistakes/first/api/list", content=json.dumps(listing)),
                stranger.post("/sign-in", headers={b"Authorization": b"Bearer x" + header}),
                stranger.post("/sign-in", headers={b"Cookie": cookie + b"=" + header}),
                stranger.post("/sign-in", headers={b"Origin": header}),
            ]
            assert [reply.status_code for reply in replies if reply.status_code >= 500] == []

        send()
