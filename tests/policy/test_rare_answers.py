"""A recall on either side, as a rare answer has by default, in the monitor and in sentences."""

import shutil
from random import Random

import pytest
from pytest import approx

from nullband.deployment.monitor import watch
from nullband.report.deployment import certificate_sentence
from nullband.report.names import ANSWERS
from nullband.report.policy import policy_headline, policy_sides, watch_sentences
from tests.formats.test_stored_format_2 import STORED
from tests.support.deployments import Live
from tests.support.policies import changed, with_uncertified_gate
from tests.support.studies import write_csv

CUT = {"measure": "accuracy", "target": 0.9, "n": 195, "n_right": 188, "lost": 0, "share": 0.4}
CUT |= {"accuracy": 188 / 195, "lower_bound": 0.9234, "level": 0.025}


def protect(content, side):
    cut = content[side] | {"measure": "recall", "n": 40, "n_right": 40}
    rare = "true" if side == "reject" else "false"
    content |= {"recall": cut, "recall_side": side, "rare_answer": rare}


@pytest.fixture
def path(tmp_path):
    def plain(content):
        content |= {"format": 3, "recall_side": "reject", "rare_answer": None, "blanket": []}
        content |= {"certified_gates": {}, "uncertified_gates": [], "audit_share": 0.05}
        content |= {"judge": None, "appeals": False}
        content |= {"accept": CUT | {"cutoff": 0.9}, "reject": CUT | {"cutoff": 0.1}}

    changed(path := shutil.copy(STORED / "policy.json", tmp_path / "policy.json"), plain)
    return path


def logged(path, side, rows):
    """The rows are written for a rare "true", and mirrored for the accept side."""
    if side == "accept":
        rows = [(round(1 - p, 2), "" if y == "" else 1 - y) for p, y in rows]
    return write_csv(path.with_name("log.csv"), [{"p": p, "y": y} for p, y in rows])


@pytest.mark.parametrize(("side", "answer"), [("reject", "true"), ("accept", "false")])
@pytest.mark.parametrize(("lost", "status"), [(2, "holding"), (20, "alarm")])
def test_the_monitor_sees_a_rare_answer_being_lost_while_accuracy_holds(
    path, side, answer, lost, status
):
    policy = changed(path, lambda content: protect(content, side))
    kinds = [(0.01, 0)] * 400 + [(0.01, 1)] * lost + [(0.5, 1)] * (30 - lost) + [(0.99, 1)] * 30
    Random(0).shuffle(kinds)
    rows = [(p, y if p == 0.5 or copy == 0 else "") for p, y in kinds for copy in range(20)]
    found = watch(policy, logged(path, side, rows))
    *accuracies, recall = found.sides
    assert (found.status, recall.side, recall.error_rate) == (status, side, approx(lost / 60))
    assert not any(own.alarm_row for own in accuracies)
    told = " ".join(watch_sentences(found))
    assert f"{answer} cases with an outcome, the policy answered {ANSWERS[side]} to {lost}." in told


@pytest.mark.parametrize("side", ["reject", "accept"])
def test_a_log_of_audits_alone_cannot_show_a_recall_and_never_holds(path, side):
    log = logged(path, side, [(0.01, 0)] * 50 + [(0.99, 1)])
    found = watch(changed(path, lambda content: protect(content, side)), log)
    assert found.status == "unaudited" and found.sides[-1].lacking
    assert "cannot show whether the rare" in " ".join(watch_sentences(found))
    found = watch(changed(path, lambda content: content.update(rare_answer=None)), log)
    assert found.status == "unaudited" and found.sides[-1].lacking


def test_a_deployment_says_which_targets_its_audits_have_reached(project, vendor):
    live = Live(project, vendor)
    live.change_policy(lambda content: protect(content, "accept"))
    live.run(1, (120, 96, True), (3, 50, False))
    live.label()
    found = live.standing
    assert (found.state, found.certificate) == ("running", "unconfirmed")
    assert found.monitor == "too_few_audits"
    recall = found.promises[-1]
    assert (recall["side"], recall["n"], recall["accuracy"]) == ("accept", 3, 1)
    told = certificate_sentence(found, live.deployment.questions[0].policy.content)
    assert told.endswith(
        'the target for "yes" answers, and not yet for "no" answers and false cases kept.'
    )


def test_sentences_state_the_target_and_the_count_and_never_the_bound(path):
    def everything(content):
        protect(content, "accept")
        with_uncertified_gate(content)
        content["reject"]["lost"], content["clustered"] = 3, True

    content = changed(path, everything).content
    assert policy_headline(content) == "CERTIFIED, right in at least 90%: 376 of 390 were"
    accept, reject, recall, rare, clusters, gate, _ = policy_sides(content, content)
    assert accept == (
        'Answer "yes" at probability ≥ 0.9: 40% of cases. Right in at least 90%: 188 of 195 were.'
    )
    assert reject.endswith("were. That counts 3 cases without a known label as wrong.")
    assert recall == 'At least 90% of the false cases not answered "yes": 40 of 40 were kept.'
    assert "False cases are rare" in rare and "by case and the bound by cluster both" in clusters
    assert gate.startswith('The gate "sign" decides alone. Right in at least 70%: 29 of 30 were.')


def test_within_one_is_said_wherever_right_is(path):
    policy = changed(path, lambda content: content.update(signal="within_one", reject=None))
    assert "right within one in at least 90%" in policy_headline(policy.content)
    assert "Right within one in at least" in next(policy_sides(policy.content, policy.content))
    found = watch(policy, logged(path, "reject", [(0.99, 1)]))
    assert "right if it is within one" in " ".join(watch_sentences(found))
