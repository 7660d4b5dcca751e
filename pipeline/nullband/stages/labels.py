"""The stage `labels`: seal what the study supplies, and list the seals in force."""

import shlex
from collections import Counter

from nullband.core.errors import NullbandError, count, some
from nullband.core.rows import Tables
from nullband.core.summary import Summary
from nullband.ledger.state import FROM_STUDY
from nullband.protocol.frozen import OpenRound
from nullband.protocol.label_files import study_labels
from nullband.protocol.sealing import Import, plan_import, seal_from_round, seal_import
from nullband.protocol.shifts import shift_warning, shifted
from nullband.stats.intervals import lower_bound
from nullband.store.parquet import write_table
from nullband.study.study import Study


def labels(study: Study, name: str) -> Summary:
    round_, summary = OpenRound.of(study, name), Summary()
    summary.counts["seals"] = round_.state.seals  # Also stops here if the ledger is damaged.
    try:
        seal_supplied(round_, summary)
    except NullbandError as error:
        summary.add_problem(error)
    state = round_.state
    rows = (
        {
            "case_id": case.id,
            "label": seal.label,
            "seal": seal.hash,
            "labeller": seal.labeller or None,
            "ambiguous": seal.ambiguous,
            "note": seal.note or None,
            "sealed_at": seal.time,
            "exposed": seal.exposed,
            "broken": case.broken,
        }
        for case in state.cases.values()
        if (seal := case.sealed)
    )
    summary.counts |= {"seals": state.seals, "sealed": write_table(study, "labels", name, rows)}
    for table, listed in _gate_tables(round_).items():
        write_table(study, table, name, listed)
    if stale := [case.id for case in state.cases.values() if case.seal and not case.sealed]:
        summary.notes.append(
            f"{name}: the content of {count(len(stale), 'case')} changed after the seal "
            f"({some(stale)}). They are not asked until labelled again: nullband label {name}"
        )
    return summary


def seal_supplied(round_: OpenRound, summary: Summary) -> None:
    settings = round_.settings
    round_.require_unchanged()
    if settings.labels_from:
        seal_from_round(round_)
    elif settings.labels:
        plan = Import(settings.labels, FROM_STUDY, settings.labeller)
        plan_import(round_, study_labels(round_), plan)
        if plan.doubts:
            command = shlex.join([round_.name, str(round_.study.path(settings.labels))])
            raise NullbandError(
                f"Nothing was sealed. {' '.join(plan.doubts)} If you meant that, use the command "
                f"that asks first: nullband labels import {command}"
            )
        if settings.sample or len(round_.study.rounds) > 1:  # One file may serve several draws.
            plan.undrawn.clear()
        seal_import(round_, plan)
        summary.notes += plan.notes
        cases = round_.state.cases
        moves = {} if plan.fresh else shifted(cases, round_.corpus.documents)
        if moves and all(cases[name].answered for name in moves):  # Or the draw has refused.
            summary.notes.append(shift_warning(round_.name, moves))


def _gate_tables(round_: OpenRound) -> Tables:
    gated = [case for case in round_.state.cases.values() if case.gate]
    errors = [
        {"case_id": case.id, "gate": case.gate, "decision": case.decision, "label": seal.label}
        for case in gated
        if (seal := case.sealed) and seal.label != case.decision
    ]
    decided = Counter(case.gate for case in gated)
    labelled = Counter(case.gate for case in gated if case.sealed)
    wrong = Counter(row["gate"] for row in errors)
    audit = []
    for gate in round_.settings.gates:
        n, agree = labelled[gate.title], labelled[gate.title] - wrong[gate.title]
        decision = round_.settings.question.label(gate.otherwise)
        counts = {"gated": decided[gate.title], "n": n, "agree": agree}
        audit.append(
            {
                "gate": gate.title,
                "decision": decision,
                **counts,
                "lower_bound": lower_bound(agree, n),
            }
        )
    return {"gate_audit": audit, "gate_errors": errors}
