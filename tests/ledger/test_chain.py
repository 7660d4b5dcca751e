import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nullband import NullbandError
from nullband.ledger import Answer, Ledger


@pytest.fixture
def written(project):
    project.fill(6).run()
    path = project.study.ledger_path("first")
    return path, path.read_bytes()


def afresh(project):
    return Ledger(project.study, "first")


@pytest.mark.slow
def test_a_write_that_stopped_at_any_byte_is_passed_over_and_replaced(project):
    project.fill(6, rounds={"first": {}}).seal()
    path = project.study.ledger_path("first")
    before = path.read_bytes()
    witness = (project.root / ".nullband/heads/first").read_bytes()
    project.set(rounds={"first": {"labels": "cases.csv"}}).seal()
    whole = path.read_bytes()
    for cut in [*range(len(before), len(whole) - 1, 41), whole.rindex(b"\n", 0, -1) + 1]:
        path.write_bytes(whole[:cut])
        (project.root / ".nullband/heads/first").write_bytes(witness)
        assert afresh(project).read().mark.seals == 0
    project.seal()
    assert afresh(project).read().mark.seals == 6
    assert path.read_bytes().count(b"\n") == whole.count(b"\n")


@pytest.mark.slow
def test_a_last_line_without_its_line_end_counts(project, written):
    path, whole = written
    path.write_bytes(whole.rstrip())
    assert afresh(project).read().answers("m").height == 6
    project.fill(7).run()
    assert afresh(project).read().answers("m").height == 7


@pytest.mark.slow
@given(st.data())
def test_any_other_damage_names_its_line(project, written, data):
    path, whole = written
    at = data.draw(st.integers(25, whole.rindex(b"\n", 0, -1) - 1))
    byte = data.draw(
        st.binary(min_size=1, max_size=1).filter(lambda b: b not in (whole[at : at + 1], b"\r"))
    )
    path.write_bytes(whole[:at] + byte + whole[at + 1 :])
    line = whole.count(b"\n", 0, at) + 1
    with pytest.raises(NullbandError, match=f"line {line}: |has format"):
        afresh(project).read()


@pytest.mark.slow
@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_a_head_is_found_only_as_a_record_s_own_hash(project, written, end):
    path, whole = written
    quoted = "0" * 64
    with afresh(project).writing() as entry:
        entry.record("confirmation", policy="any", result={"round": "first", "hash": quoted})
    path.write_bytes(path.read_bytes().replace(b"\n", end))
    for line in whole.splitlines():
        head = json.loads(line)["hash"]
        assert afresh(project).verify(head)[1] and afresh(project).verify(head[:8])[1]
        assert not afresh(project).verify(head[8:])[1]
    assert not afresh(project).verify(quoted)[1]


def test_a_removed_line_is_damage(project, written):
    path, whole = written
    lines = whole.splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:4] + lines[5:]))
    with pytest.raises(NullbandError, match="line 5"):
        afresh(project).read()


def test_it_holds_no_document_text(written):
    assert b"has odds" not in written[1]
    assert json.loads(written[1].splitlines()[0])["format"] == 3


def test_an_answer_without_a_seal_is_refused(project):
    project.fill(3, rounds={"first": {}}).seal()
    with pytest.raises(NullbandError, match="no such seal"), afresh(project).writing() as entry:
        entry.answer("c0", "m", None, Answer("v", 0.5, "hash"))
