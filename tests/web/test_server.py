"""The labelling page's server, as a process of its own."""

import json
import re
import threading

import pytest

from tests.support.studies import RECORDED, generated

UNLABELLED = {"first": {"ruler": "Be strict."}}


@pytest.fixture
def server(project, nullband):
    project.fill(6, rounds=UNLABELLED)
    return nullband.serve("label", "first", study=project)


def answer(server, card, label="true", **more):
    return server.post("label", handle=card["case"]["handle"], label=label, **more)


def test_other_pages_can_neither_read_nor_post(project, server):
    move = json.dumps({"handle": server.post("show")["case"]["handle"], "label": "true"}).encode()
    assert server.request(f"/?token={server.token}")[0] == 200
    assert server.request("/")[0] == 403
    assert server.request(f"/?token={server.token}", Host="example.org")[0] == 403
    for headers in (
        {"X-Nullband-Token": "wrong"},
        {"Origin": "http://example.org"},
        {"Origin": "null"},
    ):
        assert server.request("/api/label", move, **headers)[0] == 403
    assert server.request("/api/label", b"[1")[0] == 400
    assert project.round().state.mark.seals == 0


@pytest.mark.slow
def test_two_labellers_never_get_one_case_even_from_two_servers(project, nullband, server):
    servers = {"ana": server, "rui": nullband.serve("label", "first", study=project)}
    cards = {name: own.post("show", labeller=name) for name, own in servers.items()}
    for _ in range(3):
        assert cards["ana"]["case"]["text"] != cards["rui"]["case"]["text"]
        cards = {name: answer(own, cards[name], labeller=name) for name, own in servers.items()}
    project.seal()
    assert [row["labeller"] for row in project.table("labels")] == ["ana", "rui"] * 3
    assert (cards["rui"]["case"], cards["rui"]["left"]) == (None, 0)


@pytest.mark.slow
def test_a_case_is_not_left_behind_by_a_new_name_or_a_stopped_server(project, nullband, server):
    first = server.post("show", page="tab")["case"]["text"]
    assert server.post("show", labeller="ana", page="tab")["case"]["text"] == first
    server.process.kill()
    server.process.wait()
    again = nullband.serve("label", "first", study=project)
    assert again.post("show", labeller="rui")["case"]["text"] == first


@pytest.mark.slow
def test_killing_the_server_loses_no_acknowledged_label_and_it_resumes(project, nullband):
    project.fill(3000, rounds=UNLABELLED)
    server, acknowledged = nullband.serve("label", "first", study=project), 0
    card = server.post("show")
    with pytest.raises(Exception):  # noqa: B017  A cut connection fails in several ways.
        while True:
            card, acknowledged = answer(server, card), acknowledged + 1
            if acknowledged == 20:
                threading.Timer(0.03, server.process.kill).start()
    server.process.wait()
    sealed = project.round().state.mark.seals
    assert 20 <= acknowledged <= sealed <= acknowledged + 1
    again = nullband.serve("label", "first", study=project).post("show")
    assert (again["left"], again["earlier"]) == (3000 - sealed, sealed)


@pytest.mark.slow
def test_changing_an_answered_case_asks_first_and_a_skip_is_lost(project, server):
    card = server.post("skip", handle=server.post("show")["case"]["handle"], reason="Unreadable")
    answer(server, card)
    project.run()
    earlier = server.post("show", back=1)
    assert earlier["case"]["answered"]
    assert answer(server, earlier, "false", back=1) == {"confirm": True}
    project.run()
    assert (project.verdict()["n"], project.verdict()["lost"]) == (1, 1)
    answer(server, earlier, "false", back=1, confirmed=True)
    project.run()
    assert len(project.table("broken_seals")) == 1


@pytest.mark.slow
def test_an_unchanged_file_row_never_overrides_the_page(project, nullband):
    project.write("labels.csv", "id,label\nc0,yes")
    project.fill(1, rounds={"first": {"labels": "labels.csv"}}).seal()
    server = nullband.serve("label", "first", study=project)
    answer(server, server.post("show", back=1), "false", back=1)
    project.seal()
    assert project.table("labels")[0]["label"] == "false"


@pytest.mark.slow
@pytest.mark.parametrize("purpose", ["measure", "triage"])
def test_no_response_holds_an_answer_a_gate_or_an_id(project, nullband, purpose):
    rows = [
        row | {"id": f"secret-{i}", "probability": 0.123456 + i / 100, "topic": "tea"}
        for i, row in enumerate(generated(8))
    ]
    gates = [{"kind": "pattern", "pattern": "aaaa[a-d]", "name": "hidden-rule"}]
    rounds = {"first": {"purpose": purpose}}
    project.fill(rows, gates=gates, rounds=rounds, projection={"fields": ["text", "topic"]})
    project.set(models={"vendor-x": RECORDED}).run()
    server = nullband.serve("label", "first", study=project)
    cards = [server.post("show")]
    while cards[-1]["case"]:
        cards.append(answer(server, cards[-1]))
    project.run()
    earlier = [server.post("show", back=back) for back in range(1, 9)]
    everything = json.dumps(cards + earlier) + server.request(f"/?token={server.token}")[1]
    assert len(project.table("answers")) == 4
    assert not re.search(r"\.\d\d3456|secret-|hidden-rule|vendor-x", everything)
    assert all(card["case"]["text"].startswith("▸ topic\ntea") for card in earlier)
    assert len({card["case"]["answered"] for card in earlier}) == 1
    assert cards[0]["case"]["rank"] == (1 if purpose == "triage" else None)
