"""The one way in for a deployment's labels, from the page, a sheet or the API.

A label for an automatic case that was no audit is a correction. It changes the case's final answer
and nothing else: people choose which of those to send, so no measurement may read them. Whatever
measures asks for `audit` or for a review case, and a correction is neither.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Literal, NamedTuple

from nullband.core import limits
from nullband.core.errors import NullbandError, nearest, require, some
from nullband.deployment.deployment import Deployed, Logs
from nullband.store.decision_log import Log

LabelSource = Literal["page", "sheet", "api"]

NO_TEXT = "0" * 12
"""Stands for the `content` of a case that had no text to read."""

_CASE = """SELECT row, content, run, place, number, label, labeller, ambiguous, note, source
FROM latest WHERE case_id = ? ORDER BY row DESC LIMIT 1"""
_PASSED_OVER = """SELECT 1 FROM decisions d
WHERE place NOT NULL AND run BETWEEN ?1 AND ?3 AND (run > ?1 OR place < ?2)
AND NOT EXISTS (SELECT 1 FROM labels l WHERE l.row = d.row)
AND row = (SELECT max(row) FROM decisions WHERE case_id = d.case_id)
AND row NOT IN (SELECT value FROM json_each(?4)) LIMIT 1"""


class CaseLabel(NamedTuple):
    """`label` is as a person typed it. Without one the case is skipped, and `note` says why.

    `question` may be None if there is only one. `content` is the start of the hash of the text
    that the person read, where that is known.
    """

    case_id: str
    label: str | None
    labeller: str
    question: str | None = None
    ambiguous: bool = False
    note: str = ""
    content: str = ""


class UnknownCase(NullbandError):
    """The deployment has never received the id."""


class LabelConflict(NullbandError):
    """The case cannot take this label: it has another, has another text, or is not decided yet."""


def add_labels(logs: Logs, labels: Sequence[CaseLabel], source: LabelSource) -> int:
    """Adds all of them or, with an error, none. Gives how many were new."""
    wanted: dict[Deployed, dict[str, CaseLabel]] = {}
    for given in labels:
        own = _question(logs, given)
        given = _tidied(own, given)
        if wanted.setdefault(own, {}).setdefault(given.case_id, given).label != given.label:
            raise NullbandError(f"{_named(own, given)} is given two different labels. Keep one.")
    new = {}
    with ExitStack() as stack:
        for own in filter(wanted.__contains__, logs):  # One order, so no two writers lock up.
            log = logs[own]
            stack.enter_context(log.writing())
            own.require_same_question(log)
            cases = [(given, _case(own, log, given)) for given in wanted[own].values()]
            new[own] = [(given, case) for given, case in cases if _is_new(log, given, case, source)]
            if final := [g.case_id for g, case in new[own] if _is_final(log, case, source)]:
                raise LabelConflict(
                    f"In {own.key}, these cases already have another label, which is final: "
                    f"{some(final, 20)}. Leave them out. No label was added."
                )
        for own, cases in new.items():
            in_turn = _are_in_turn(logs[own], [case for _, case in cases], source)
            for given, case in cases:
                logs[own].add_label(
                    case["row"],
                    given.label,
                    given.labeller,
                    ambiguous=given.ambiguous,
                    note=given.note,
                    source=source,
                    in_turn=in_turn,
                )
    return sum(map(len, new.values()))


def _question(logs: Logs, given: CaseLabel) -> Deployed:
    known = {own.name: own for own in logs}
    if given.question is None and len(known) == 1:
        return next(iter(logs))
    if given.question not in known:
        problem = f'an unknown question, "{given.question}"' if given.question else "no question"
        advice = nearest(given.question or "", known)
        raise NullbandError(f'The label of "{given.case_id}" names {problem}. {advice}')
    return known[given.question]


def _tidied(own: Deployed, given: CaseLabel) -> CaseLabel:
    label = None
    if given.label is not None:
        label = own.question.label(given.label)
        require(
            label,
            f'{_named(own, given)}: "{given.label[:60]}" is no answer. Use {own.question.hint}.',
        )
    return given._replace(
        label=label,
        labeller=" ".join(given.labeller.split())[:80],
        note=given.note.strip()[: limits.NOTE_CHARACTERS],
    )


def _case(own: Deployed, log: Log, given: CaseLabel) -> Any:
    """Its last decision, with its last label."""
    if not (case := log.rows(_CASE, given.case_id).fetchone()):
        if log.value("SELECT 1 FROM received WHERE case_id = ?", given.case_id):
            raise LabelConflict(
                f"{_named(own, given)} still waits for the model. Label it once it is decided."
            )
        raise UnknownCase(f'{own.key} has no case "{given.case_id}". No label was added.')
    if not (case["content"] or NO_TEXT).startswith(given.content):
        raise LabelConflict(
            f"{_named(own, given)} has another text by now. Leave it out: no label was added."
        )
    return case


def _is_new(log: Log, given: CaseLabel, case: Any, source: LabelSource) -> bool:
    if case["label"] is None or given.label != case["label"]:
        return True
    if source != "page" or _is_final(log, case, source):
        return False
    return any(getattr(given, mark) != case[mark] for mark in ("labeller", "ambiguous", "note"))


def _is_final(log: Log, case: Any, source: LabelSource) -> bool:
    """In the queue the first label stands, since an outside system may know the model's answer.

    Only on the page, which shows none, may people mend their label until it is sealed.
    """
    if case["label"] is None or case["place"] is None:
        return False
    return not (source == case["source"] == "page" and case["number"] > log.sealed_through)


def _are_in_turn(log: Log, cases: Sequence[Any], source: LabelSource) -> bool:
    """Whether the queue's order chose these cases, and so their outcomes did not.

    The page gives no choice, and an outside system has any. A sheet is in turn if it has no gaps.
    """
    queued = [case for case in cases if case["place"] is not None]
    if source != "sheet" or not queued:
        return source == "page"
    last = max(queued, key=lambda case: (-case["run"], case["place"]))
    newest, rows = max(case["run"] for case in queued), [case["row"] for case in queued]
    return not log.value(_PASSED_OVER, last["run"], last["place"], newest, str(rows))


def _named(own: Deployed, given: CaseLabel) -> str:
    return f'The case "{given.case_id}" of {own.key}'
