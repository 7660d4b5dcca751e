"""What a policy from a round with appeals says, and what it is later held to."""

from random import Random

import pytest

from nullband import NullbandError
from nullband.certification.confirming import confirm_policy
from nullband.certification.writing import write_policy
from nullband.deployment.evidence import Labelled, Supply, watch_labelled
from nullband.policy.policy import Policy
from nullband.report.policy import policy_sides
from nullband.rounds.facts.status import status
from tests.support.appeals import ASKING, COLUMNS, appealing, careless

pytestmark = pytest.mark.slow
BACK_TEST = {"labels": "cases.csv", "label_column": COLUMNS, "appeals": True, "sample": 1500}


def certified(project, name="first"):
    path = project.root / "policy.json"
    write_policy(project.round(name), path, model=None, audit_share=0.05)
    return Policy.load(path)


@pytest.mark.parametrize("draw", ["random", "guided"])
def test_appeals_certify_what_slips_hide_and_the_monitor_allows_for_them(project, draw):
    single = {"labels": "cases.csv", "sample": 1500, "draw": draw}
    rounds = {"first": BACK_TEST | {"draw": draw}, "single": single}
    if draw == "guided":
        rounds = {name: own | {"pool": 2000} for name, own in rounds.items()}
    appealing(project, careless(4000)).set(rounds=rounds)
    for name in rounds:
        project.run(name, ASKING)
    with pytest.raises(NullbandError):
        certified(project, "single")
    policy = certified(project)
    assert "majority of three" in " ".join(policy_sides(policy.content, policy.content))
    assert policy.content["accept"]["slips"] == pytest.approx(0.096, abs=0.04)

    def watched(wrong):
        rng = Random(0)
        audits = [Labelled(n, "accept", None, None, None, rng.random() > wrong) for n in range(900)]
        return watch_labelled(policy, audits, lambda _: Supply(900), None, void=False)

    # A model that differs from the majority on 18% keeps its promise. Single looks show 27%.
    assert (watched(0.27).status, watched(0.6).status) == ("holding", "alarm")
    assert "one look" in watched(0.27).notes[0]


def test_single_looks_do_not_confirm_or_refute_such_a_policy(project):
    small = BACK_TEST | {"sample": 600}
    rounds = {"first": small, "single": {"labels": "cases.csv", "sample": 300}}
    appealing(project, careless(1500, 0.08)).set(rounds=rounds | {"later": small})
    for name in (*rounds, "later"):
        project.run(name, ASKING)
    certified(project)
    path = project.root / "policy.json"
    with pytest.raises(NullbandError, match="new round with appeals"):
        confirm_policy(project.round("single"), path, model=None)
    assert confirm_policy(project.round("later"), path, model=None)["confirmed"]


def test_open_appeals_give_no_policy_and_no_other_round_shows_their_answers(project):
    first = {"labels": "cases.csv", "appeals": True}
    appealing(project).set(rounds={"first": first, "peek": {"labels_from": "first"}}).seal()
    for _ in ("before it is asked", "and after"):
        assert "not finished its appeals" in str(project.run("peek", ASKING).problems)
        assert project.table("answers", "peek") == []
        project.run(steps=ASKING)
    with pytest.raises(NullbandError, match="stay hidden"):
        certified(project)
    assert "stay hidden" in status(project.study, "first")["summary"]
