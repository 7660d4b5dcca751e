"""What a record says is certified, and what that promise means."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from nullband.report.names import ANSWERS
from nullband.report.numbers import percent, whole
from nullband.report.policy import BY_MAJORITY, cases_taken
from nullband.report.record.facts import RecordFacts, StageOnRecord, share_alone, stages_of
from nullband.report.record.fitting import names, short
from nullband.schemas.policy import Cut, GateCut, Promise, promises
from nullband.stats.levels import PROMISE
from nullband.study.sections import gates_of
from nullband.study.settings import SliceGate

T = TypeVar("T")

_MOST_ROWS = 6
_OTHER_ANSWER = {"accept": ANSWERS["reject"], "reject": ANSWERS["accept"]}


class PromiseLine(NamedTuple):
    decision: str
    share: str
    promise: str
    seen: str


def headline(facts: RecordFacts) -> str:
    if not facts.policy:
        return f"A person must decide every case. {facts.refusal}"
    who = "The two models" if facts.policy["then"] else "The model"
    share = share_alone(facts)
    about = percent(round(share, 9))
    said = f"{who} may decide about {about} of cases alone."
    if facts.round["gated"]:
        said = f"Of the cases that no gate stops, {who.lower()} may decide about {about} alone."
    return f"{said} A person decides the rest." if share < 1 - 1e-9 else said


def meaning(facts: RecordFacts) -> str:
    if not (policy := facts.policy):
        return ""
    whose = " for each model" if policy["then"] else ""
    said = [
        "Each promise is about the long run, on new cases like the tested ones: single decisions "
        "will be wrong. Rely on the promise, and not on what was seen.",
        f"The chance that the test passes a false promise is at most {percent(PROMISE)}{whose}.",
    ]
    if policy["signal"] == "within_one":
        said.append('"Right" means within one of the label, and not exact.')
    if policy["appeals"]:
        said.append(BY_MAJORITY)
    said.append(
        f"In use, a person must audit a random {percent(policy['audit_share'])} of the "
        "automatic decisions, to see that it still holds."
    )
    return " ".join(said)


def promise_lines(facts: RecordFacts) -> Iterator[PromiseLine]:
    stages = stages_of(facts)
    for stage in stages:
        who = short(stage.model.row["model"]) + ": " if stages[1:] else ""
        found = promises(stage.content)
        options = sorted((p for p in found if p.option), key=lambda p: -p.cut["share"])
        listed, rest = _few(options, _MOST_ROWS // len(stages))
        for promise in [*listed, *(p for p in found if not p.option)]:
            line = _promise_line(promise, stage)
            yield line._replace(decision=who + line.decision)
        if rest:
            share = percent(stage.reached * sum(p.cut["share"] for p in rest))
            named = f"{who}{len(rest)} more options, each at its own cutoff"
            yield _together(named, share, [p.cut for p in rest])
    certified = facts.policy["certified_gates"] if facts.policy else {}
    gates, more = _few(list(certified), _MOST_ROWS // 2)
    for gate in gates:
        yield _together(f'The gate "{short(gate)}", a fixed rule', "", [certified[gate]])
    if more:
        yield _together(f"{len(more)} more gates", "", [certified[gate] for gate in more])


def _few(found: list[T], most: int) -> tuple[list[T], list[T]]:
    """Those that get a line each, and those that share the last."""
    return (found, []) if len(found) <= most else (found[: most - 1], found[most - 1 :])


def _promise_line(promise: Promise, stage: StageOnRecord) -> PromiseLine:
    side, option, cut, *_ = promise
    content = stage.content
    if option:
        answer = f'"{short(option)}"'
    else:
        answer = ANSWERS[side] if content["kind"] == "truth" else "its likeliest option"
    decision = f"Answers {answer} {short(cases_taken(content, side, cut['cutoff']), 90)}"
    line = _together(decision, percent(round(stage.reached * cut["share"], 9)), [cut])
    if cut["measure"] == "accuracy":
        return line
    target = _target(cut["target"])
    line = line._replace(promise=f"Spares at least {target} of the {_OTHER_ANSWER[side]} cases")
    if (own := content[side]) and own["measure"] == "accuracy":
        return line._replace(decision=f"Those answers of {answer}, as well", share="")
    return line


def _together(decision: str, share: str, cuts: Sequence[Cut | GateCut]) -> PromiseLine:
    lowest = _target(min(cut["target"] for cut in cuts))
    promise = f"Each right in at least {lowest}" if cuts[1:] else f"Right in at least {lowest}"
    right, n = sum(cut["n_right"] for cut in cuts), sum(cut["n"] for cut in cuts)
    return PromiseLine(decision, share, promise, f"{whole(right)} of {whole(n)}")


def _target(share: float) -> str:
    """A promise is never rounded up.

    >>> _target(0.9), _target(0.9875)
    ('90%', '98.75%')
    """
    return f"{100 * share:.10g}%"


def left_to_people(facts: RecordFacts) -> Iterator[str]:
    if not (policy := facts.policy):
        return
    options = {option for stage in stages_of(facts) for option in stage.content["options"]}
    if options and (left := [label for label in policy["labels"] if label not in options]):
        yield f"Not certified, so left to a person: the answers {names(left)}."
    slices = [g.title for g in gates_of(policy["gates"], "gates") if isinstance(g, SliceGate)]
    if gates := [*slices, *policy["uncertified_gates"]]:
        yield f"A person also decides what these gates stop: {names(gates)}."
