"""A confirmation that refutes a policy withdraws it, and one with too few cases does not."""

import shutil

import pytest
from scipy import stats

from nullband import NullbandError, Policy
from nullband.report.policy import policy_sides
from nullband.schemas.policy import refutes
from tests.formats.test_stored_files import STORED
from tests.support.deployments import Live
from tests.support.policies import QUICK, certified, changed, refute, with_uncertified_gate
from tests.support.studies import MEASURING, SEALING, generated


def tried(n_right, n, *, lost=0, target=0.9, level=0.025, accuracy=None):
    cut = {"measure": "accuracy", "target": target, "level": level, "lost": lost}
    return cut | {"n": n, "n_right": n_right, "accuracy": accuracy or (n_right / n if n else None)}


@pytest.mark.parametrize(
    ("cut", "refuted"),
    [
        (tried(439, 581), True),
        (tried(32, 36), True),  # 36 of 36 would have certified it.
        (tried(31, 35), False),
        (tried(2, 5), True),  # Too few to certify, but the upper bound is 81%.
        (tried(3, 5), False),
        (tried(90, 100), False),
        (tried(0, 0), False),
        (tried(0, 50, lost=50), False),
        (tried(95, 200, lost=100), False),
        (tried(85, 200, lost=100), True),
        (tried(439, 581, accuracy=0.95), False),  # The errors have little weight.
    ],
)
def test_what_refutes(cut, refuted):
    fine = {"reject": tried(99, 100)}
    recall = {"recall": cut | {"measure": "recall"}, "recall_side": "accept"}
    for promise in ({"accept": cut}, {"options": {"late": cut}}, {"gates": {"g": cut}}, recall):
        assert refutes(fine | promise) is refuted


@pytest.mark.parametrize("target", [0.6, 0.9, 0.99])
def test_refuting_agrees_with_scipys_exact_bounds(target):
    for n in (1, 4, 11, 36, 150):
        enough = stats.beta.ppf(0.001, n, 1) >= target
        for right in range(0, n, 1 + n // 50):
            upper = stats.beta.ppf(0.95, right + 1, n - right)
            expected = (enough and right / n < target) or upper < target
            assert refutes({"accept": tried(right, n, target=target, level=0.001)}) == expected


def confirmed_on(project, nullband, right, n):
    """Certifies accepts at 0.9, and then confirms them on n fresh cases."""

    def cases(rows, right):
        labels = ["yes"] * right + ["no"] * (len(rows) - right)
        return [r | {"probability": 0.97, "label": y} for r, y in zip(rows, labels, strict=True)]

    rows, path = list(generated(200 + 2 * n)), project.root / "policy.json"
    unsure = [row | {"probability": 0.1, "label": "no"} for row in rows[:100] + rows[200 + n :]]
    first = cases(rows[100:200], 100) + unsure[:100]
    analysis, rounds = (
        QUICK | {"target": 0.9, "sides": "accept"},
        {"first": {"labels": "cases.csv"}},
    )
    project.fill(first, analysis=analysis, rounds=rounds).run(steps=SEALING + MEASURING[:1])
    nullband("policy", "first", "--out", path, study=project)
    later = cases(rows[200 : 200 + n], right) + unsure[100:]
    project.fill(later, analysis=analysis, rounds=rounds | {"later": {"labels": "cases.csv"}})
    project.run("later", steps=SEALING + MEASURING[:1])
    return nullband("policy", "later", "--confirm", path, study=project, status=1), path


def test_a_confirmation_that_finds_439_of_581_right_ends_the_accepting(project, nullband):
    told, path = confirmed_on(project, nullband, 439, 581)
    assert "REFUTED on later" in told.out and "439 of 581" in told.out
    why = 'withdrawn, and decides nothing: on "later", 439 of 581 "yes" answers were right'
    assert why in " ".join(told.err.split())
    policy = Policy.load(path)
    with pytest.warns(UserWarning, match=why):
        assert policy.decide([0.97, 1]) == ["review", "review"]
    with pytest.warns(UserWarning, match=why):
        assert policy.decide_at(1) == "review"
    with pytest.raises(NullbandError, match=why):
        policy.sql()
    out, cases = project.root / "out.csv", project.root / "cases.csv"
    assert "withdrawn" in nullband("decide", path, cases, "--out", out, status=1).err
    assert not out.exists()
    watched = nullband("monitor", path, project.save("log.csv", [{"p": 1, "y": 1}]), status=1)
    assert "WITHDRAWN" in watched.out and "439 of 581" in " ".join(watched.out.split())


def test_a_confirmation_with_too_few_cases_leaves_the_policy_standing(project, nullband):
    told, path = confirmed_on(project, nullband, 17, 20)
    assert "NOT CONFIRMED on later" in told.out
    assert "the policy stands" in " ".join(told.err.split())
    policy = Policy.load(path)
    assert (policy.withdrawn, policy.decide(0.97)) == (None, "accept")


def test_neither_its_model_nor_its_gates_decide(project, vendor):
    certified(project, vendor.entry())
    path = project.root / "policy.json"
    assert changed(path, with_uncertified_gate).judge("$").decision == "reject"
    policy = changed(path, refute)
    vendor.requests.clear()
    for text in ("odds 99", "$"):
        found = policy.judge(text)
        assert (found.decision, found.answer, found.reason) == ("review", None, policy.withdrawn)
        with pytest.raises(NullbandError, match="withdrawn"):
            policy.prepare(text)
    assert not vendor.requests


def test_a_refuted_gate_withdraws_the_policy_and_is_named(project, vendor):
    certified(project, vendor.entry())
    gate = {"target": 0.9, "n": 104, "n_right": 51, "lost": 4, "lower_bound": 0.4, "level": 0.04}
    result = {"confirmed": False, "gates": {"sign": gate}, "round": "later"}
    policy = changed(project.root / "policy.json", lambda own: own.update(confirmation=result))
    assert '51 of 100 decisions of the gate "sign" were right' in policy.withdrawn
    [told] = policy_sides(result, policy.content)
    assert told.startswith('The gate "sign". Its target is right in at least 90%: 51 of 104 were.')


@pytest.mark.parametrize("stage", [lambda content: content, lambda content: content["then"]])
def test_a_cascade_is_withdrawn_whole(project, vendor, stage):
    certified(project, vendor.entry())
    changed(path := project.root / "policy.json", lambda own: own.update(then=dict(own)))
    policy = changed(path, lambda content: refute(stage(content)))
    assert policy.withdrawn and policy.then.withdrawn


def test_a_policy_that_an_earlier_release_stored_is_withdrawn_too(tmp_path):
    path = shutil.copy(STORED / "policy.json", tmp_path / "policy.json")
    assert not Policy.load(path).withdrawn
    policy = changed(path, lambda old: old["confirmation"]["reject"].update(n_right=9))
    assert '9 of 20 "no" answers were right, and its target is 60%' in policy.withdrawn


def test_a_deployment_halts_until_it_has_another_policy(project, vendor, nullband):
    live = Live(project, vendor)
    live.run(1, (5, 96, True))
    live.change_policy(refute)
    [before] = nullband("status", "live", "--json", study=project).json
    assert (before["state"], before["monitor"]) == ("halted", "withdrawn")
    assert '40 of 100 "yes" answers' in before["halted_because"]
    vendor.requests.clear()
    live.run(2, (5, 96, True))
    assert [row["decision"] for row in live.rows()] == ["accept"] * 5 + ["review"] * 5
    assert not vendor.requests
    clear = ("clear", "live", "--reason", "Mended.")
    assert "withdrawn" in nullband(*clear, study=project, status=1).err
    live.change_policy(lambda content: content.update(confirmation=None))
    nullband(*clear, study=project)
    live.run(3, (1, 96, True))
    assert live.rows()[-1]["decision"] == "accept"
