"""The stage `projections`: what would leave the machine for each case."""

from collections.abc import Iterator

from nullband.core.errors import NullbandError
from nullband.core.rows import Row
from nullband.core.summary import Summary
from nullband.ledger import Case
from nullband.privacy import Redacted
from nullband.protocol.frozen import OpenRound
from nullband.protocol.payloads import payloads
from nullband.store.parquet import write_table
from nullband.study.study import Study


def projections(study: Study, name: str) -> Summary:
    round_, summary = OpenRound.of(study, name), Summary()
    cases = [case for case in round_.state.cases.values() if not case.gate]
    try:
        found = payloads(round_, cases)
    except NullbandError as error:
        if not round_.state.frozen:
            raise
        found = {}
        summary.add_problem(error)
    summary.counts["payloads"] = write_table(
        study, "projections", name, _rows(round_, cases, found)
    )
    return summary


def _rows(round_: OpenRound, cases: list[Case], found: dict[str, Redacted]) -> Iterator[Row]:
    answers = list(round_.state.answers.values())
    for case in cases:
        payload = found.get(case.id)
        sent = {given[case.id].payload for given in answers if case.id in given}
        if payload and (not sent or sent == {payload.hash}):
            yield {"case_id": case.id, "payload": payload.json}
        elif sent:
            yield {"case_id": case.id, "payload": None}
