"""What a deployment tells another system about a case."""

import sqlite3
from collections.abc import Mapping
from typing import Any, NamedTuple

from nullband.core.question import Question
from nullband.deployment.deployment import Logs
from nullband.policy.decision import Decision

_LATEST = """SELECT decision, audit, answer, reason, label, labeller FROM latest
WHERE case_id = ? ORDER BY row DESC LIMIT 1"""
_WAITING = "SELECT reason FROM kept WHERE case_id = ? ORDER BY number LIMIT 1"


class Outcome(NamedTuple):
    """Of one question. `decision` is the policy's, and no label changes it.

    `answer` is the one to act on: the person's, or else the policy's. While a person must still
    answer it is None, for an audit too, so that no form can be filled in with it beforehand.
    """

    decision: Decision
    answer: str | None
    needs_person: bool
    reason: str | None
    label: str | None = None
    labeller: str | None = None


def outcome_of(
    question: Question,
    row: Mapping[str, Any] | sqlite3.Row,
    label: str | None = None,
    labeller: str | None = None,
) -> Outcome:
    """`row` is the decision as the log holds it."""
    decision, reason = row["decision"], row["reason"]
    if label is not None:
        return Outcome(decision, label, False, reason, label, labeller)
    if decision == "review":
        return Outcome(decision, None, True, reason)
    if row["audit"]:  # Its reason would name the gate, and so tell the answer.
        return Outcome(decision, None, True, None)
    if question.type == "truth":  # Past a cutoff such as 0.4, that is not the likelier answer.
        return Outcome(decision, question.labels[decision == "accept"], False, reason)
    return Outcome(decision, row["answer"], False, reason)


def outcomes_now(logs: Logs, case_id: str) -> dict[str, Outcome]:
    """For each question that knows the id. A case that waits for its model reads as a review."""
    found = {}
    for own, log in logs.items():
        # In this order, a case that is decided between the two queries is in one of them.
        waiting = log.rows(_WAITING, case_id).fetchone()
        if row := log.rows(_LATEST, case_id).fetchone():
            found[own.name] = outcome_of(own.question, row, row["label"], row["labeller"])
        elif waiting:
            reason = waiting["reason"] or "it waits for the model"
            found[own.name] = Outcome("review", None, True, reason)
    return found
