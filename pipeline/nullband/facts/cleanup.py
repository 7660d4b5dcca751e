"""The documents that fail the question, by label or by gate."""

from nullband.core.rows import Row
from nullband.core.values import fold, parse_number, parse_outcome
from nullband.ledger import Case
from nullband.protocol.frozen import OpenRound
from nullband.protocol.measured import is_biased, reached_cases
from nullband.stats.intervals import Estimate, wilson


def cleanup_rows(round_: OpenRound) -> list[Row]:
    """Those that assert more than their text supports come first."""
    failing, column = round_.settings.failing, round_.settings.cleanup.column
    if column:
        round_.corpus.require_key(column, "[cleanup] column")
    rows = []
    for case in round_.state.cases.values():
        if _decided(case) in failing - {None}:
            seal = case.sealed
            known = column and case.id in round_.corpus.documents
            value = round_.corpus.group(case.id, column or "") if known else None
            rows.append(
                {
                    "case_id": case.id,
                    "reason": "label" if seal else f"gate: {case.gate}",
                    "label": _decided(case),
                    "note": (seal and seal.note) or None,
                    "asserts": None if value is None else _asserts(round_, value),
                    "value": value,
                }
            )
    return sorted(rows, key=lambda row: (not row["asserts"], row["case_id"]))


def failing_share(round_: OpenRound) -> Row:
    """Exact if every document is decided; else from the random part of the draw that was reached.

    There, cases without a label are taken to fail as often as the labelled ones that passed the
    gates, and the interval is Wilson's on the number of decided cases.
    """
    state, settings = round_.state, round_.settings
    cases, failing = list(state.cases.values()), settings.failing
    decided = [label for case in cases if (label := _decided(case))]
    share = Estimate()
    at_random = (
        settings.cases == "random" and settings.purpose != "triage" and not is_biased(round_)
    )
    if failing and decided and len(decided) == state.draw.get("corpus"):
        share = Estimate(sum(label in failing for label in decided) / len(decided))
    elif failing and at_random and (reached := reached_cases(state)):
        prefix = cases[: reached[-1].position + 1]
        gated = [_decided(case) in failing for case in prefix if case.gate]
        if labelled := [seal.label in failing for case in reached if (seal := case.sealed)]:
            rate = (sum(gated) + len(reached) * sum(labelled) / len(labelled)) / len(prefix)
            known = len(gated) + len(labelled)
            share = wilson(min(rate, 1) * known, known)
    return share.named("failing_share")


def _decided(case: Case) -> str | None:
    """A person's label outranks the gate's answer."""
    return case.sealed.label if case.sealed else case.decision


def _asserts(round_: OpenRound, value: str) -> bool:
    cleanup = round_.settings.cleanup
    if cleanup.above is not None:
        number = parse_number(value)
        return number is not None and number[0] > cleanup.above
    if isinstance(cleanup.equals, bool):
        return parse_outcome(value) == cleanup.equals
    return fold(value) == fold(str(cleanup.equals))
