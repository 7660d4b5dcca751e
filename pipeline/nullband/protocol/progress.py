"""How far a round has come, from its ledger alone."""

from collections import Counter

import numpy as np

from nullband.core.rows import Row
from nullband.ledger import Case
from nullband.models.findings import is_pinned
from nullband.protocol.frozen import OpenRound
from nullband.protocol.measured import is_biased
from nullband.protocol.tries import tries_of
from nullband.stats.cutoffs import fewest_cases
from nullband.stats.levels import PEEKING_LEVEL
from nullband.study.models import HttpModel, LocalModel


def audit_cases(round_: OpenRound) -> set[str]:
    """The first gated cases of each gate, which are a random sample of what it decides."""
    left = Counter({gate.title: gate.audit for gate in round_.settings.gates})
    chosen = set()
    for case in round_.state.cases.values() if left else ():
        if case.gate and left[case.gate] > 0:
            left[case.gate] -= 1
            chosen.add(case.id)
    return chosen


def labelling_order(round_: OpenRound) -> list[Case]:
    """The cases for a person to label: in the draw's order or, for triage, by a model's rank."""
    state, settings, audits = round_.state, round_.settings, audit_cases(round_)
    cases = [case for case in state.cases.values() if not case.gate or case.id in audits]
    if settings.purpose != "triage":
        return cases
    answers = next((given for given in state.answers.values() if given), {})
    failing = [label in settings.failing for label in settings.question.labels]

    def rank(case: Case) -> float:
        if case.id not in answers:
            return 2
        p = answers[case.id].p
        shares = p if isinstance(p, list) else [1 - p, p]
        if settings.order == "unsure" or not any(failing):
            return max(shares)
        return -sum(share for share, fails in zip(shares, failing, strict=True) if fails)

    return sorted(cases, key=rank)


def waiting_cases(round_: OpenRound, model: str, *, retry_failed: bool = False) -> list[Case]:
    """The cases that this model may be asked about now. Those never tried come first."""
    state, entry = round_.state, round_.settings.models.get(model)
    if entry is None or (isinstance(entry, LocalModel) and entry.train_on == round_.name):
        return []
    triage = round_.settings.purpose == "triage"
    answers, failures, withheld = state.answers[model], state.failures[model], state.withheld[model]
    cases = [
        case
        for case in state.cases.values()
        if not case.gate and case.id not in answers and case.id not in withheld
        if triage or (case.sealed and not case.broken)
        if retry_failed or case.id not in failures or failures[case.id].retry
    ]
    return sorted(cases, key=lambda case: case.id in failures) if failures else cases


def one_look(round_: OpenRound) -> bool:
    """Whether the round was labelled to the end of its first draw, with no earlier chance to
    pass."""
    state = round_.state
    last = next((case for case in reversed(state.cases.values()) if not case.gate), None)
    source = round_.settings.labels_from
    done = last is not None and bool(last.seal or last.skipped) and not state.enlarged
    done = done and state.looked_at < fewest_cases(round_.settings.analysis.target, PEEKING_LEVEL)
    return done and not (source and round_.other(source).state.enlarged)


def round_facts(round_: OpenRound) -> Row:
    state, settings = round_.state, round_.settings
    cases = state.cases.values()
    seals = [seal for case in cases if (seal := case.sealed)]
    ungated = [case.content for case in cases if not case.gate]
    return {
        "question": settings.question.text,
        "question_type": settings.question.type,
        "ruler": settings.ruler or None,
        "purpose": settings.purpose,
        "chosen_by": "disagreed"
        if is_biased(round_)
        else state.draw.get("chosen_by", settings.cases),
        "corpus": state.draw.get("corpus"),
        "drawn": len(cases),
        "gated": len(cases) - len(ungated),
        "sealed": len(seals),
        "skipped": sum(bool(case.skipped) for case in cases),
        "to_label": sum(not (case.sealed or case.skipped) for case in labelling_order(round_)),
        "broken": sum(case.broken for case in cases),
        "exposed": sum(seal.exposed for seal in seals),
        "duplicates": len(ungated) - len(set(ungated)),
        "labellers": ", ".join(sorted({seal.labeller for seal in seals} - {""})) or None,
        "rule_made": bool(settings.label_rule),
        "fields": ", ".join(settings.projection.fields)
        or f"the fields of {settings.projection.build}",
        "variants": _variants(round_),
        "one_look": one_look(round_),
        "ledger_head": round_.ledger.head or None,
    }


def _variants(round_: OpenRound) -> int:
    """How many tries these labels have had, here and in earlier rounds."""
    own = tries_of(round_).values()
    earlier = (row for found in own for row in found.earlier if row["same_labels"])
    names = [*earlier, *(found.name for found in own)]
    return len({(row["round"], row["model"], row["served"], row["variant"]) for row in names})


def model_facts(round_: OpenRound) -> list[Row]:
    state, rows = round_.state, []
    for name in {**state.models, **round_.settings.models}:
        entry, answers = round_.settings.models.get(name), state.answers[name].values()
        if isinstance(entry, LocalModel) and entry.train_on == round_.name:
            continue
        asked = state.models[name]["identity"] if name in state.models else vars(entry)
        served = sorted({answer.served for answer in answers})
        times = [answer.latency_ms for answer in answers if answer.latency_ms is not None]
        median, p95 = np.quantile(times, [0.5, 0.95]).tolist() if times else (None, None)
        hosted = served and isinstance(entry, HttpModel)
        training = state.training.get(name)
        rows.append(
            {
                "model": name,
                "kind": asked["kind"],
                "requested_model": asked.get("model"),
                "wording": asked.get("wording"),
                "versions": len(served),
                "pinned": is_pinned(asked["model"], served) if hosted else None,
                "answered": len(answers),
                "failed": len(state.failures[name]),
                "waiting": len(waiting_cases(round_, name)),
                "trained_on": len(training["cases"]) if training else None,
                "withheld": len(state.withheld[name]) if training else None,
                "cost_usd": state.spent[name] or None,
                "latency_median_ms": median,
                "latency_p95_ms": p95,
            }
        )
    return rows
