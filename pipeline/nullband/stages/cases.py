"""The stage `cases`: the draw, with the gates' decisions."""

import orjson

from nullband.core.errors import NullbandError
from nullband.core.summary import Summary
from nullband.protocol.draw import update_draw
from nullband.protocol.frozen import OpenRound
from nullband.protocol.progress import audit_cases
from nullband.store.parquet import write_table
from nullband.study.study import Study


def cases(study: Study, name: str) -> Summary:
    """Draw the round's cases and apply its gates."""
    round_, summary, unreadable = OpenRound.of(study, name), Summary(), {}
    had_cases = bool(round_.state.cases)
    try:
        unreadable = round_.corpus.unreadable
        update_draw(round_)
    except NullbandError as error:
        if not had_cases:
            raise
        summary.add_problem(error)
    drawn, audits = round_.state.cases.values(), audit_cases(round_)
    rows = (
        {
            "case_id": case.id,
            "position": case.position,
            "gated": bool(case.gate),
            "gate": case.gate,
            "decision": case.decision,
            "audit": case.id in audits,
            "content": case.content,
            "groups": orjson.dumps(case.groups).decode(),
        }
        for case in drawn
    )
    gated = sum(bool(case.gate) for case in drawn)
    summary.counts = {"drawn": write_table(study, "cases", name, rows), "gated": gated}
    write_table(
        study, "unreadable", name, ({"case_id": k, "reason": v} for k, v in unreadable.items())
    )
    sample, passing = round_.settings.sample, len(drawn) - gated
    if not drawn and round_.settings.cases == "random":
        summary.notes.append(
            f"{name}: earlier rounds drew every document. Give them a sample, add documents, or "
            "judge their cases again with same_cases_as."
        )
    elif sample and passing < sample and not summary.problems:
        summary.notes.append(f"{name}: sample is {sample:,}, and only {passing:,} cases are left.")
    elif sample and passing > sample:
        summary.notes.append(f"{name}: it keeps its {passing:,} cases, since a draw never shrinks.")
    return summary
