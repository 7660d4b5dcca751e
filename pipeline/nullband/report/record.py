"""The record: one printed page on one certificate, for whoever must approve its use.

Whatever a study can have many of is cut to a few and a count, so that the page stays one.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar
from unicodedata import east_asian_width

from nullband.core.errors import NullbandError, count, some
from nullband.core.question import ONLY_QUESTION
from nullband.core.rows import Row
from nullband.core.values import parse_cost
from nullband.report.facts import cautions
from nullband.report.numbers import percent, whole
from nullband.report.pages import page
from nullband.report.policy import BY_MAJORITY, cases_taken
from nullband.schemas import ModelRow, RoundRow
from nullband.schemas.policy import SIDES, Cut, GateCut, PolicyContent, Promise, promises
from nullband.stats.levels import PROMISE
from nullband.stats.saving import CASES, Prices, Saving
from nullband.study.sections import gates_of
from nullband.study.settings import SliceGate

T = TypeVar("T")

_MOST_ROWS = 6
_MOST_NAMES = 5
_ANSWER = {"accept": "yes", "reject": "no"}
_OTHER_ANSWER = {"accept": "no", "reject": "yes"}
_SHEET_POINTS = 715
"""The height to print in on US Letter, which is shorter than A4."""
_LINE_POINTS = 800
"""A line holds this many characters at 1 point, in a wide font."""
_FIXED_EMS = 27
"""The headings, the place to sign and the footer."""


@dataclass(frozen=True)
class ModelOnRecord:
    """`earlier` has the tries that its own paid for. `yes_share` is of a truth question's cases."""

    row: ModelRow
    served: str | None
    earlier: Sequence[Row]
    level: float
    answer_cost: float | None
    yes_share: float | None


@dataclass(frozen=True)
class RecordFacts:
    """It has a `policy` or a `refusal`. A cascade has two `models`, in the order of asking."""

    study: str
    corpus: str
    written: str
    round: RoundRow
    labellers: dict[str, int]
    other_labellers: list[str]
    label_days: list[str]
    models: Sequence[ModelOnRecord] = ()
    policy: PolicyContent | None = None
    refusal: str = ""

    @property
    def subject(self) -> str:
        """What tells it from the round's other records."""
        models = ", then ".join(
            own.row["model"] + (f" ({own.served})" if own.row["versions"] > 1 else "")
            for own in self.models
        )
        question = self.round["question_name"]
        named = [] if question == ONLY_QUESTION else [question]
        return " · ".join(filter(None, [self.round["round"], *named, models]))


class PromiseLine(NamedTuple):
    decision: str
    share: str
    promise: str
    seen: str


class _Stage(NamedTuple):
    """A model's policy, and the share of all cases that it is asked about."""

    content: PolicyContent
    model: ModelOnRecord
    reached: float


def read_prices(error: str | None, review: str | None, answer: str | None) -> Prices | None:
    """As they were typed. None if none was."""
    typed = {"an error": error, "a review": review, "an answer": answer}
    costs = [_cost(what, text) for what, text in typed.items()]
    if costs == [None] * 3:
        return None
    if costs[0] is None or costs[1] is None:
        raise NullbandError("A saving needs both costs: that of an error, and that of a review.")
    return Prices(costs[0], costs[1], costs[2])


def _cost(what: str, typed: str | None) -> float | None:
    if not (typed and typed.strip()):
        return None
    if (cost := parse_cost(typed)) is None:
        raise NullbandError(
            f'The cost of {what} is "{_short(typed)}". Write it as a plain number, such as 2.50 '
            "or 1200, with no mark between thousands."
        )
    return cost


def record_page(facts: RecordFacts, prices: Prices | None = None) -> str:
    lines, limits = list(_promise_lines(facts)), list(dict.fromkeys(_limits(facts)))
    basis = {
        "Question": _question(facts.round),
        "Model": " Then ".join(map(_model, facts.models)) or "None is measured.",
        "Data": _data(facts),
        "Labels": _labels(facts),
        "Earlier tries": _tries(facts),
    }
    if tested_again := _confirmation(facts):
        basis["Tested again"] = tested_again
    saving = saving_of(facts, prices) if prices and facts.policy else None
    answer, meaning, others = headline(facts), _meaning(facts), list(_left_to_people(facts))
    notes = list(_saving_notes(facts, saving)) if saving else []
    paragraphs = [answer, meaning, " ".join(others), *basis.values(), *limits, " ".join(notes)]
    cells = [line.decision for line in lines]
    if saving:
        cells += ["a cost"] * 8
    return page(
        "record.html",
        title=f"Record of {_short(facts.subject, 70)}",
        record=facts,
        study=_short(facts.study),
        answer=answer,
        meaning=meaning,
        lines=lines,
        others=others,
        basis=basis,
        limits=limits,
        saving=saving,
        saving_notes=notes,
        outcome=saving and _outcome(saving),
        amount=_amount,
        points=_points(paragraphs, cells),
    )


def headline(facts: RecordFacts) -> str:
    if not facts.policy:
        return f"A person must decide every case. {facts.refusal}"
    who = "The two models" if facts.policy["then"] else "The model"
    share = _alone(facts)
    said = f"{who} may decide about {percent(share)} of {_cases(facts)} alone."
    return f"{said} A person decides the rest." if share < 1 - 1e-9 else said


def summary(facts: RecordFacts, prices: Prices | None) -> str:
    """For the terminal."""
    if not facts.policy:
        return f"Not certified. {headline(facts)}"
    if not prices:
        return f"Certified. {headline(facts)} For the saving, add --error-cost and --review-cost."
    return f"Certified. {headline(facts)} {_outcome(saving_of(facts, prices))}."


def saving_of(facts: RecordFacts, prices: Prices) -> Saving:
    """A price that is given for an answer replaces the one that the round paid."""
    assert facts.policy
    stages = _stages(facts)
    if prices.answer is None and all(own.model.answer_cost is not None for own in stages):
        paid = sum(own.reached * (own.model.answer_cost or 0) for own in stages)
        prices = replace(prices, answer=paid)
    errors = sum(own.reached * _most_errors(p, own.model) for own in stages for p in _cuts(own))
    return Saving(CASES * _alone(facts), CASES * errors, facts.policy["audit_share"], prices)


def _stages(facts: RecordFacts) -> list[_Stage]:
    stages, content, reached = [], facts.policy, 1.0
    for model in facts.models:
        if content:
            stages.append(stage := _Stage(content, model, reached))
            content, reached = content["then"], reached * (1 - _share(stage))
    return stages


def _cuts(stage: _Stage) -> list[Promise]:
    """Each cutoff once, although one can carry two promises."""
    own = stage.content
    sides = [Promise(side, None, cut) for side in SIDES if (cut := own[side])]
    return sides + [Promise("accept", option, cut) for option, cut in own["options"].items()]


def _share(stage: _Stage) -> float:
    return min(1, sum(promise.cut["share"] for promise in _cuts(stage)))


def _alone(facts: RecordFacts) -> float:
    return sum(stage.reached * _share(stage) for stage in _stages(facts))


def _most_errors(promise: Promise, model: ModelOnRecord) -> float:
    """As a share of the cases. A recall allows errors among all cases of the other answer."""
    share, allowed = promise.cut["share"], 1 - promise.cut["target"]
    if promise.cut["measure"] == "accuracy":
        return share * allowed
    protected = 1.0
    if model.yes_share is not None:
        protected = model.yes_share if promise.side == "reject" else 1 - model.yes_share
    return min(share, protected * allowed)


def _cases(facts: RecordFacts) -> str:
    return "the cases that no gate stops" if facts.round["gated"] else "cases"


def _meaning(facts: RecordFacts) -> str:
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


def _promise_lines(facts: RecordFacts) -> Iterator[PromiseLine]:
    stages = _stages(facts)
    for stage in stages:
        who = _short(stage.model.row["model"]) + ": " if stages[1:] else ""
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
        yield _together(f'The gate "{_short(gate)}", a fixed rule', "", [certified[gate]])
    if more:
        yield _together(f"{len(more)} more gates", "", [certified[gate] for gate in more])


def _few(found: list[T], most: int) -> tuple[list[T], list[T]]:
    """Those that get a line each, and those that share the last."""
    return (found, []) if len(found) <= most else (found[: most - 1], found[most - 1 :])


def _promise_line(promise: Promise, stage: _Stage) -> PromiseLine:
    side, option, cut, *_ = promise
    content = stage.content
    if option:
        answer = f'"{_short(option)}"'
    else:
        answer = f'"{_ANSWER[side]}"' if content["kind"] == "truth" else "its likeliest option"
    decision = f"Answers {answer} {_short(cases_taken(content, side, cut['cutoff']), 90)}"
    line = _together(decision, percent(stage.reached * cut["share"]), [cut])
    if cut["measure"] == "accuracy":
        return line
    target = percent(cut["target"])
    line = line._replace(promise=f'Spares at least {target} of the "{_OTHER_ANSWER[side]}" cases')
    if (own := content[side]) and own["measure"] == "accuracy":
        return line._replace(decision=f"Those answers of {answer}, as well", share="")
    return line


def _together(decision: str, share: str, cuts: Sequence[Cut | GateCut]) -> PromiseLine:
    lowest = percent(min(cut["target"] for cut in cuts))
    promise = f"Each right in at least {lowest}" if cuts[1:] else f"Right in at least {lowest}"
    right, n = sum(cut["n_right"] for cut in cuts), sum(cut["n"] for cut in cuts)
    return PromiseLine(decision, share, promise, f"{whole(right)} of {whole(n)}")


def _left_to_people(facts: RecordFacts) -> Iterator[str]:
    if not (policy := facts.policy):
        return
    options = {option for stage in _stages(facts) for option in stage.content["options"]}
    if options and (left := [label for label in policy["labels"] if label not in options]):
        yield f"Not certified, so left to a person: the answers {_names(left)}."
    slices = [g.title for g in gates_of(policy["gates"], "gates") if isinstance(g, SliceGate)]
    if gates := [*slices, *policy["uncertified_gates"]]:
        yield f"A person also decides what these gates stop: {_names(gates)}."


def _question(round_: RoundRow) -> str:
    said = _short(round_["question"], 240)
    if ruler := round_["ruler"]:
        said += f" Labellers were told: {_short(ruler, 200)}"
    return said


def _model(own: ModelOnRecord) -> str:
    name = _short(own.row["model"])
    if own.row["kind"] == "recorded" and own.served in (None, "recorded"):
        return f"{name}, from recorded answers that name no version."
    return f"{name}, version {_short(own.served or 'unknown', 80)}."


def _data(facts: RecordFacts) -> str:
    round_, policy = facts.round, facts.policy
    said = count(round_["drawn"], "case")
    if round_["chosen_by"] == "random" and round_["purpose"] != "triage":
        said += " drawn at random"
    if round_["deployment"]:
        said += f" from the traffic of {_short(round_['deployment'])}"
    elif round_["corpus"]:
        said += f" from {count(round_['corpus'], 'document')} in {_short(facts.corpus, 60)}"
    said += "."
    if round_["gated"]:
        said += f" Gates, which are fixed rules, stopped {whole(round_['gated'])}."
    if round_["draw"] == "guided":
        said += " The model was asked first, and its hidden scores picked the cases to label."
    elif policy:
        said += f" The model was tested on {whole(policy['n'])}."
    if policy and policy["weighted"]:
        said += " Shares and promises are weighted, and counts are not."
    if policy and policy["clustered"]:
        said += " The test allows for cases that come in clusters."
    return f"{said} Fields shown to a model: {_short(round_['fields'], 100)}."


def _labels(facts: RecordFacts) -> str:
    if not facts.label_days:
        return "None yet."
    first, last = facts.label_days[0], facts.label_days[-1]
    when = f"on {first}" if first == last else f"from {first} to {last}"
    who = [f"{_short(name) or 'no name given'} ({whole(n)})" for name, n in facts.labellers.items()]
    said = f"{count(facts.round['sealed'], 'label')}, entered {when}. By: {some(who, _MOST_NAMES)}."
    if facts.other_labellers:
        said += f" Also by: {_names(facts.other_labellers)}."
    if skipped := facts.round["skipped"]:
        said += f" {count(skipped, 'case')} skipped."
    if waiting := facts.round["to_label"]:
        said += f" {whole(waiting)} still to label."
    return said


def _tries(facts: RecordFacts) -> str:
    rows = [row for own in facts.models for row in own.earlier]
    named = (" · ".join(filter(None, [r["round"], r["model"], r["variant"]])) for r in rows)
    earlier = [_short(name, 50) for name in dict.fromkeys(named)]
    if not earlier:
        return "None in this study."
    said = f"{some(earlier, _MOST_NAMES)}. The test was made stricter to pay for that."
    risk = max(own.level + sum(row["level"] or 0 for row in own.earlier) for own in facts.models)
    if risk > PROMISE + 1e-9:
        said += f" The chance that any of them or this is false is at most {percent(min(1, risk))}."
    own_tries = {(facts.round["round"], own.row["model"]) for own in facts.models}
    if any(row["same_labels"] and (row["round"], row["model"]) not in own_tries for row in rows):
        said += " Nothing pays for a model that was changed to fit these same cases."
    return said


def _confirmation(facts: RecordFacts) -> str | None:
    if not (facts.policy and (tried := facts.policy["confirmation"])):
        return None
    if tried["confirmed"]:
        return f"Confirmed on the round {tried['round']}."
    return f"On the round {tried['round']}, which had too few cases to confirm or refute it."


def _limits(facts: RecordFacts) -> Iterator[str]:
    if facts.policy:
        yield (
            "It holds for this question, this model version and cases like these. After a change "
            "to any of them, certify again."
        )
        yield (
            '"Right" is agreement with these labels, which is not the same as truth. The promise '
            "is an average, so a group of cases, or an option without its own line, can do worse."
        )
    for stage in _stages(facts):
        for side in stage.content["blanket"]:
            same = "Taking its answer to every case"
            if stage.content["kind"] == "truth":
                same = f'Answering "{_ANSWER[side]}" to every case'
            yield f"{same} would also reach the target, so this does not show that its scores help."
        if lost := max(promise.cut["lost"] for promise in promises(stage.content)):
            yield f"Cases without a usable label were counted as wrong: up to {lost:,} in a line."
    rows = [own.row for own in facts.models]
    round_ = facts.round.copy()
    if changed := round_["broken"]:
        round_["broken"] = 0  # The panel's caution would not say which label counts.
        yield (
            f"{count(changed, 'label')} changed after a model was asked. The test used each as "
            "first entered."
        )
    round_["labellers"] = round_["labellers"] and _short(round_["labellers"], 80)
    yield from cautions({"rounds": [round_], "models": rows, "verdicts": []})
    for row in rows:
        if row["pinned"] is False:
            yield f"{_short(row['model'])} was asked under a name whose version can change."


def _outcome(saving: Saving) -> str:
    saved = round(saving.saved, 2)
    if saved < 0:
        return f"Per 1,000 cases it is a loss of {-saved:,.2f}: reviewing every case is cheaper"
    if not saved:
        return "Per 1,000 cases it saves nothing"
    before = " before the model's price" if saving.prices.answer is None else ""
    return f"Per 1,000 cases it saves {saved:,.2f}{before}"


def _saving_notes(facts: RecordFacts, saving: Saving) -> Iterator[str]:
    yield (
        "Errors are at the promised rate, and the share decided alone is as seen. A review is "
        "taken to be right, and an audit to mend nothing."
    )
    if facts.round["gated"]:
        yield "Cases that a gate stops are left out."
    if saving.prices.answer is None:
        yield "The model's price is not known and is left out, so the true figure may be worse."
    elif saving.prices.answer and all(own.answer_cost is not None for own in facts.models):
        yield "The round paid for the model in US dollars, so all costs should be in those."


def _amount(value: float) -> str:
    """A cost or a count, with as many decimals as it takes to check the sum by hand.

    >>> _amount(1200), _amount(2.5), _amount(0.000125), _amount(79.99999999999)
    ('1,200', '2.5', '0.000125', '80')
    """
    places = 6 if abs(value) < 1 else 2
    return f"{value:z,.{places}f}".rstrip("0").rstrip(".")


def _points(paragraphs: Sequence[str], cells: Sequence[str]) -> float:
    """The largest size of print at which these, and rows with those first cells, fit a sheet."""

    def lines(text: str, width: float) -> int:
        return math.ceil(sum(2 if east_asian_width(c) in "WF" else 1 for c in text) / width)

    for points in (quarters / 4 for quarters in range(40, 19, -1)):
        width = _LINE_POINTS / points
        ems = sum(1.3 * lines(text, width) + 0.2 for text in paragraphs)
        ems += sum(1.2 * lines(text, max(20, width - 45)) + 0.5 for text in cells)
        if (_FIXED_EMS + ems) * points <= _SHEET_POINTS:
            break
    return points


def _names(names: Sequence[str]) -> str:
    return some([_short(name) for name in names], _MOST_NAMES)


def _short(text: str, most: int = 32) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most - 1]}…"
