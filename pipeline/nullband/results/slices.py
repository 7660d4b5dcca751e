"""The rows of `slices`, for a round and for ready pairs alike: what is searched, and may be named.

`assess` comes here too, so this imports no polars.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from nullband.core.rows import Row
from nullband.core.slices import Slice
from nullband.core.values import fold
from nullband.inputs.columns.purposes import personal_columns
from nullband.inputs.columns.signs import counts_rows
from nullband.stats.answers import Judged
from nullband.stats.cells import Ints
from nullband.stats.giveaways import gives_label_away
from nullband.stats.intervals import share_among
from nullband.stats.slices import FEWEST_CASES, Searched, weak_slices

MOST_CASES = 4000
_MOST_CHARACTERS = 10_000_000
_LONGEST_VALUE = 40
_TEXTS_REDACTED, _MAY_BE_STRUCK = FEWEST_CASES, 2
_LONGEST_REDACTED = 20_000

Redact = Callable[[int, str], str]
"""Redacts a text as it would be for the case in that row."""

T = TypeVar("T")


def within_budget(cases: Iterable[T], size: Callable[[T], int]) -> Iterator[T]:
    """The first of them, until they hold as many characters as a search may read."""
    spent = 0
    for case in cases:
        if (spent := spent + size(case)) > _MOST_CHARACTERS:
            return
        yield case


def slice_rows(judged: Judged, cases: Searched, redact: Redact) -> list[Row]:
    """`judged` holds the same cases."""
    labels = judged.y if judged.labels is None else judged.labels
    # A column that tells the label, or whether the answer was right, was made with hindsight.
    outcomes = [own[cases.unrelated].tolist() for own in (labels, cases.wrong)]

    def tells(cells: Sequence[object]) -> bool:
        unrelated = [cells[row] for row in cases.unrelated.tolist()]
        return any(gives_label_away(unrelated, own) for own in outcomes)

    def may_name(rule: Slice, members: Ints) -> bool:
        if rule.column and tells(cases.inside(rule).tolist()):
            return False
        return _outlasts_redaction(rule, members, cases, redact)

    cases = replace(cases, columns=_usable(cases.columns, judged.options, tells))
    rows = []
    for found in weak_slices(cases, may_name):
        own = share_among(judged.agrees, found.inside, judged.design)
        elsewhere = share_among(judged.agrees, ~found.inside, judged.design).value
        if (own.value or 0) < (elsewhere or 0):  # The test knows no weights, and these do.
            rows.append(
                {"slice": found.rule.in_words, "kind": found.rule.kind}
                | {"n": int(found.inside.sum()), "searched": len(found.inside)}
                | own.named("agreement")
                | {"agreement_elsewhere": elsewhere, "p_value": found.p_value}
                | {"gate_lines": found.rule.gate_lines}
            )
    return rows


def _usable(
    columns: Mapping[str, Sequence[str]],
    options: Sequence[str],
    tells: Callable[[Sequence[str]], bool],
) -> dict[str, Sequence[str]]:
    """A column that holds the question's options is another model's or labeller's answer."""
    personal, answers = personal_columns(columns), set(map(fold, options))
    return {
        name: cells
        for name, cells in columns.items()
        if name and name not in personal and not counts_rows(name, cells)
        if len(answers.intersection(map(fold, set(cells)))) < 2 and not tells(cells)
    }


def _outlasts_redaction(rule: Slice, members: Ints, cases: Searched, redact: Redact) -> bool:
    """Whether its word or value is still there once its cases are redacted.

    Redaction is slow, so it reads a few cases of each slice that is about to be tested.
    """
    if rule.equals:
        value, first = rule.equals, members[:_TEXTS_REDACTED].tolist()
        return len(value) <= _LONGEST_VALUE and all(redact(row, value) == value for row in first)
    if not rule.word:
        return True
    from nullband.privacy.redaction import PLACEHOLDER

    kept = struck = 0
    for row in sorted(members.tolist(), key=lambda row: len(cases.texts[row]))[:_TEXTS_REDACTED]:
        left = re.sub(PLACEHOLDER, " ", redact(row, cases.texts[row][:_LONGEST_REDACTED]))
        if rule.holds(left):
            kept += 1
        elif (struck := struck + 1) > _MAY_BE_STRUCK:
            return False
    return kept >= _TEXTS_REDACTED - _MAY_BE_STRUCK
