"""A file of live decisions against the policy's promises."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nullband.core.choices import option_key
from nullband.core.errors import NullbandError, nearest, require, some
from nullband.core.values import fold, parse_outcome
from nullband.deployment.evidence import Labelled, Supply, recent_draws, watch_labelled
from nullband.deployment.judge_logs import SIGNAL, scored_log
from nullband.inputs.columns import signs
from nullband.inputs.columns.pairs import Pairs, read_pairs
from nullband.inputs.tables import Table, read_table
from nullband.policy.decision import gate_of
from nullband.policy.policy import Policy
from nullband.policy.rules import stages
from nullband.schemas.policy import PROTECTED, Promise, Watch, audited_promises

__all__ = ["Watch", "watch"]

_NO_GATES = (
    'it needs the columns "decision", "signal" and "reason" as `nullband decide` writes them, with '
    "a row for each case that a gate decided"
)
_MARKS = ("true", "yes", "1")
_PER_OPTION = (
    'The policy has a cutoff for each option, so {} needs a column "answer" with the option that '
    "the model chose."
)
_CASCADE = (
    'The policy is a cascade, so {} needs a column "model" with the name of the model that was '
    "asked last, whose probability the row holds."
)


def watch(
    policy: Policy,
    file: Path,
    *,
    probability: str | None = None,
    outcome: str | None = None,
    percent: bool = False,
    skip_invalid: bool = False,
) -> Watch:
    """Rows are in time order. Those with an outcome are the audited ones.

    A file in which every row has an outcome is an audit log and not the traffic, so the share that
    passes is judged only when some rows have none.
    """
    if policy.withdrawn:
        return watch_labelled(policy, [], lambda _: Supply(), None, void=False)
    table, content = read_table(file), policy.content
    signal = table.find("signal")
    if decided := signal and table.find("decision"):  # As `nullband decide` writes them.
        table = _of_its_question(table, policy)
    whole = table  # An answer from another version has no signal, and still voids the policy.
    gates: dict[int, Promise] = {}
    if signal and decided:
        table, gates = _decided_rows(table, signal, policy)
    if not probability and (scored := scored_log(table, policy, outcome)):
        table, probability = scored, SIGNAL
    if decided or content["kind"] != "truth":
        probability = probability or signal
    by_model = {stage.content["model"] or "": stage for stage in stages([policy])}
    per_option = any(stage.content["options"] for stage in by_model.values())
    has_judge = any(stage.certified_judge for stage in by_model.values())
    classifier = not decided and not _has_marks(table, outcome, content["kind"])
    answer = table.find("answer") if per_option and not classifier else None
    model = _column(table, "model", _CASCADE) if policy.then else None
    pairs = read_pairs(
        table,
        probability=probability,
        outcome=outcome,
        groups=[column for column in (answer, model) if column],
        percent=percent,
        skip_invalid=skip_invalid,
        scores_only=True,
        classifier=classifier,
    )
    if content["kind"] == "truth":
        pairs = _about_true(table, pairs)
    elif per_option and (choices := pairs.choices):
        answer = "answer"
        pairs = replace(
            pairs, groups=pairs.groups | {answer: [choices.options[k] for k in choices.top]}
        )
    require(answer or not per_option, _PER_OPTION.format(table.name))
    options = _names(table, pairs, answer, content["labels"], "an option", ties=has_judge)
    models = _names(table, pairs, model, list(by_model), "a model")
    cases = []
    for row, p, option, name, y in zip(
        pairs.rows, pairs.probabilities, options, models, pairs.outcomes, strict=True
    ):
        if gate := gates.get(row):
            cases.append(Labelled(row, gate.side, None, None, gate.gate, y))
        else:
            made = (by_model[name] if name else policy).decide_at(p, option)
            cases.append(Labelled(row, made, option, name, None, y))
    handled = _handled(cases, table)
    logged = Counter(case.decision for case in cases if not case.gate)
    traffic, shows_gates = len(handled) < len(cases), bool(decided and table.find("reason"))

    def supply(promise: Promise) -> Supply:
        if promise.gate and not shows_gates:
            return Supply(unwatched=_NO_GATES)
        found = _supply(promise, cases, content["audit_share"], traffic=traffic)
        if promise.cut["measure"] == "accuracy":
            return found
        whole_traffic = traffic or content["audit_share"] == 1
        return found._replace(unwatched=_hidden_recall(promise, handled, logged, whole_traffic))

    read_from = pairs.columns
    if has_judge and probability:  # Its signal is no probability.
        read_from = replace(read_from, model=None)
    return watch_labelled(
        policy,
        _weighted(handled, logged),
        supply,
        (logged.total() - logged["review"], logged.total()) if traffic and logged else None,
        void=_is_void(whole, policy),
        notes=[str(read_from), *pairs.notes],
    )


def _has_marks(table: Table, outcome: str | None, kind: str) -> bool:
    """Whether the outcomes say if the column "answer" was right, and not which option was."""
    if kind == "truth" or not table.find("answer"):
        return False
    names = (
        [table.need(outcome, "--outcome")]
        if outcome
        else filter(signs.hints_at_outcome, table.columns)
    )
    return all(
        signs.share(table, name, signs.is_outcome) is None
        or signs.mostly(table, name, signs.is_outcome)
        for name in names
    )


def _about_true(table: Table, pairs: Pairs) -> Pairs:
    """A class with its score, as the probability of true and what was true."""
    if not (choices := pairs.choices):
        return pairs
    means = [
        False if option_key(o) == "-1" else parse_outcome(option_key(o)) for o in choices.options
    ]
    require(
        None not in means,
        f"The policy is about yes or no, and {table.name} has the classes {some(choices.options)}. "
        "Name the probability of yes with --probability, and write the outcomes as yes or no.",
    )
    scored = zip(pairs.probabilities, choices.top, strict=True)
    labelled = zip(pairs.outcomes, choices.labels, strict=True)
    return replace(
        pairs,
        probabilities=[p if means[k] else round(1 - p, 15) for p, k in scored],
        outcomes=[None if right is None else means[k] for right, k in labelled],
    )


def _decided_rows(table: Table, signal: str, policy: Policy) -> tuple[Table, dict[int, Promise]]:
    """Those that a model answered or a gate decided, and the promise of each gate's row.

    A gate's row gets a signal and a model, which nothing uses, so that its outcome is read too.
    """
    promises = {own.gate: own for own in audited_promises(policy.content) if own.gate}
    reasons = table.columns.get(table.find("reason") or "", ())
    gates = {i: own for i, cell in enumerate(reasons) if (own := promises.get(gate_of(cell) or ""))}
    columns = dict(table.columns)
    for name, filler in ((signal, "0"), (table.find("model"), policy.content["model"] or "")):
        if name:
            columns[name] = [filler if i in gates else c for i, c in enumerate(columns[name])]
    kept = [i for i, cell in enumerate(columns[signal]) if cell.strip()]
    by_row = {table.rows[i]: own for i, own in gates.items()}
    return replace(table, columns=columns).only(kept), by_row


def _handled(cases: Sequence[Labelled], table: Table) -> list[Labelled]:
    """Those with an outcome, and the marked audits that were skipped for a later one."""
    marks = zip(table.rows, table.columns.get(table.find("audit") or "", ()), strict=False)
    marked = {row for row, cell in marks if fold(cell) in _MARKS}
    marked &= {case.row for case in cases if case.decision != "review"}
    reached = max((c.row for c in cases if c.row in marked and c.outcome is not None), default=0)
    return [c for c in cases if c.outcome is not None or (c.row in marked and c.row < reached)]


def _supply(
    promise: Promise, cases: Sequence[Labelled], audit_share: float, *, traffic: bool
) -> Supply:
    """A file has no dates, so its decisions are the clock: older ones are due their audits."""
    own = [c for c in cases if promise.covers(c.decision, c.option, c.model, c.gate)]
    span = math.ceil(recent_draws(promise) / audit_share) if audit_share else len(own)
    span = max(span, len(own) // 4)
    recent = sum(case.outcome is not None for case in own[-span:])
    return Supply(recent, late=len(own) > span, idle=traffic and not own)


def _of_its_question(table: Table, policy: Policy) -> Table:
    asked = table.columns.get(table.find("question") or "", ())
    if len(set(asked)) < 2:
        return table
    own = [index for index, name in enumerate(asked) if name == policy.question_name]
    require(own, f'{table.name} has no row of this policy\'s question, "{policy.question_name}".')
    return table.only(own)


def _is_void(table: Table, policy: Policy) -> bool:
    """Whether a row names another version than the one that its model was certified with."""
    versions = table.columns.get(table.find("served_model") or "", ())
    for stage in stages([policy]):
        own = versions
        if policy.then and versions:
            asked = zip(versions, table.columns[table.find("model") or ""], strict=True)
            own = [
                cell for cell, model in asked if fold(model) == fold(stage.content["model"] or "")
            ]
        if stage.served_model and {cell.strip() for cell in own} - {stage.served_model, ""}:
            return True
    return False


def _column(table: Table, name: str, needed: str) -> str:
    if column := table.find(name):
        return column
    raise NullbandError(needed.format(table.name))


def _names(
    table: Table,
    pairs: Pairs,
    column: str | None,
    names: list[str],
    kind: str,
    *,
    ties: bool = False,
) -> list[str | None]:
    """Each row's option or model as the policy spells it. Without a column, None.

    With `ties`, a cell may be empty: a judge whose votes are tied has no answer.
    """
    if column is None:
        return [None] * len(pairs.rows)
    known, cells = {fold(name): name for name in names}, pairs.groups[column]
    spelled = {cell: known.get(fold(cell)) for cell in dict.fromkeys(cells)}
    for cell, name in spelled.items():
        require(
            name or (ties and not cell),
            f'{table.name}, row {pairs.rows[cells.index(cell)]}: the {fold(column)} "{cell[:60]}" '
            f"is not {kind} of the policy. {nearest(cell, names)}",
        )
    return [spelled[cell] for cell in cells]


def _hidden_recall(
    recall: Promise, handled: Sequence[Labelled], logged: Counter[str], whole_traffic: bool
) -> str | None:
    """Why the log cannot show it, if it cannot."""
    if not whole_traffic:
        return (
            "every row has an outcome, so the log does not show how many cases each audit stands "
            "for. Log every decision, and leave the outcome empty where nobody looked"
        )
    seen = {case.decision for case in handled if not case.gate}
    if missing := [decision for decision in (recall.side, *logged) if decision not in seen]:
        return (
            f'no case with the decision "{missing[0]}" has an outcome. The '
            f"{PROTECTED[recall.side]} cases can be among those of any decision, so label a random "
            "share of each"
        )
    return None


def _weighted(handled: Sequence[Labelled], logged: Counter[str]) -> list[Labelled]:
    """People label most reviewed cases and few of the others.

    So a case weighs the inverse of the share of its decision's rows that were handled.
    """
    seen = Counter(case.decision for case in handled if not case.gate)
    stands_for = {decision: logged[decision] / size for decision, size in seen.items()}
    most = max(stands_for.values(), default=1)
    return [c if c.gate else c._replace(weight=stands_for[c.decision] / most) for c in handled]
