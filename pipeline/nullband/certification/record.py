"""What a record to sign says. It is read from the ledger as a policy is, and from no table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

from nullband.certification.cascade import certified_cascade
from nullband.certification.choosing import is_guide, measurement_of
from nullband.certification.content import AUDIT_SHARE, require_audit_share
from nullband.certification.writing import certified_policy
from nullband.core.errors import CONDITION_FAILED, NullbandError, require
from nullband.policy.policy import Policy
from nullband.report.facts import no_verdict
from nullband.report.record import ModelOnRecord, RecordFacts
from nullband.rounds.facts.progress import model_facts, round_facts
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.looks import held_note
from nullband.rounds.measured import MeasuredPairs, is_biased, measurements
from nullband.rounds.tries import Try, tries_of
from nullband.schemas import ModelRow
from nullband.schemas.policy import PolicyContent, staged_promises
from nullband.stats.intervals import Estimate
from nullband.store.parquet import as_frame
from nullband.study.study import Study

_UNWRITTEN = Path("policy.json")
_READINGS = 4


def record_of(
    round_: OpenRound,
    *,
    model: str | None = None,
    served_model: str | None = None,
    cascade: bool = False,
    audit_share: float | None = None,
) -> RecordFacts:
    """Of the policy that the same arguments would write, or of why there is none.

    Without `audit_share`, it has that of the policy in use, since audits lower the saving.
    """
    if audit_share is not None:
        require_audit_share(audit_share)
    require(
        not (cascade and (model or served_model)),
        "--cascade takes both models from the round: leave out --model and --served-model.",
    )
    for _ in range(_READINGS):  # Someone may label meanwhile, and it must be of the head it names.
        head = _head(round_)
        found = _read(round_, model, served_model, cascade)
        if _head(round_) == head:
            return _as_in_use(round_.study, found, audit_share)
    raise NullbandError(f'"{round_.name}" is being written to. Ask for its record when that ends.')


def every_record(study: Study, name: str) -> list[RecordFacts]:
    """One for each question and model version, and for a cascade."""
    found = []
    for round_ in OpenRound.each(study, name):
        each = [record_of(round_, model=m.model, served_model=m.served) for m in _measured(round_)]
        if each and round_.settings.cascade:
            each.append(record_of(round_, cascade=True))
        found += each or [record_of(round_)]
    return found


def _head(round_: OpenRound) -> str:
    round_.ledger.read()
    return round_.ledger.head


def _measured(round_: OpenRound) -> list[MeasuredPairs]:
    if round_.settings.purpose == "triage" or is_biased(round_):
        return []
    if held_note(round_) and not any(m.judgements.height for m in measurements(round_)):
        return []
    return [m for m in measurements(round_) if m.judgements.height or is_guide(round_, m)]


def _read(round_: OpenRound, model: str | None, served: str | None, cascade: bool) -> RecordFacts:
    facts, rows = _uncertified(round_), model_facts(round_)
    if not (measured := _measured(round_)):
        return replace(facts, refusal=no_verdict({"rounds": [facts.round], "models": rows}))
    if cascade:
        chosen = [m for name in round_.settings.cascade for m in measured if m.model == name]
    else:
        chosen = [measurement_of(round_, model, served)]
    tries = tries_of(round_)
    tested = [_tested(round_, m, rows, tries.get((m.model, m.served or ""))) for m in chosen]
    try:
        if cascade:
            content, stages = certified_cascade(round_, _UNWRITTEN, audit_share=AUDIT_SHARE)
            tested = [_tested(round_, stage.pairs, rows, stage.own) for stage in stages]
        else:
            content, _ = certified_policy(
                round_, _UNWRITTEN, model=model, served_model=served, audit_share=AUDIT_SHARE
            )
    except NullbandError as error:
        if error.status != CONDITION_FAILED:
            raise
        return replace(facts, models=tested, refusal=str(error))
    return replace(facts, models=tested, policy=content)


def _as_in_use(study: Study, facts: RecordFacts, audit_share: float | None) -> RecordFacts:
    if not (content := facts.policy):
        return facts
    in_use = {
        name: own for name, own in _policies(study).items() if _subject(own) == _subject(content)
    }
    share = audit_share or max((own["audit_share"] for own in in_use.values()), default=AUDIT_SHARE)
    content = content.copy()
    content["audit_share"] = share
    differing = [name for name, own in in_use.items() if _terms(own) != _terms(content)]
    return replace(facts, policy=content, differing=differing)


def _policies(study: Study) -> dict[str, PolicyContent]:
    """Those that deployments and monitors name. Their own runs tell of one that cannot be read."""
    names = [name for own in study.settings.deployments.values() for name in own.policies]
    names += [own.policy for own in study.settings.monitors.values()]
    found = {}
    for name in names:
        with suppress(NullbandError, OSError):
            found[name] = Policy.load(study.path(name)).content
    return found


def _subject(content: PolicyContent) -> tuple[object, ...]:
    question, then = content["question"] or {}, content["then"]
    models = content["model"], content["served_model"], then and then["model"]
    return content["round"], question.get("text"), *models


def _terms(content: PolicyContent) -> list[tuple[object, ...]]:
    return [(p.side, p.option, p.cut["cutoff"], p.cut["target"]) for p in staged_promises(content)]


def _uncertified(round_: OpenRound) -> RecordFacts:
    state = round_.state
    seals = state.cases("labeller", "time", where=pl.col("sealed"))
    facts = round_facts(round_, Estimate(None, None, None), as_frame("cleanup", []))
    facts["round"] = round_.name
    by_name = seals.group_by("labeller").len().sort("len", "labeller", descending=[True, False])
    labellers = dict(by_name.iter_rows())
    days = pl.concat([seals["time"], state.looks()["time"]]).str.slice(0, 10).unique().sort()
    return RecordFacts(
        study=round_.study.root.name,
        corpus=round_.study.settings.corpus.path,
        written=datetime.now(UTC).isoformat(),
        round=facts,
        labellers=labellers,
        other_labellers=sorted(state.labellers() - {"", *labellers}),
        label_days=days.to_list(),
    )


def _tested(
    round_: OpenRound, pairs: MeasuredPairs, rows: Sequence[ModelRow], own: Try | None
) -> ModelOnRecord:
    [row] = (row for row in rows if row["model"] == pairs.model)
    yes_share = None
    if pairs.judgements.height and pairs.judged.kind == "truth":
        yes_share = float(np.average(pairs.judged.y, weights=pairs.judged.weights))
    return ModelOnRecord(
        row=row,
        served=pairs.served,
        earlier=own.earlier if own else (),
        level=own.level if own else 0,
        answer_cost=_answer_cost(round_, row),
        yes_share=yes_share,
        failed_share=pairs.sample().failed_share if pairs.judgements.height else 0,
    )


def _answer_cost(round_: OpenRound, row: ModelRow) -> float | None:
    """The mean, also over a guided round's pool. A local model costs nothing."""
    state, name = round_.state, row["model"]
    if name in state.facts.training:
        return 0
    asked = pl.concat(state.answers(name, hidden=hidden) for hidden in (False, True)).n_unique()
    return None if row["cost_usd"] is None or not asked else row["cost_usd"] / asked
