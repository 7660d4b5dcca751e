"""A record's saving: the costs as they were typed, and the errors that its promises allow."""

from collections.abc import Iterator
from dataclasses import replace

from nullband.core.errors import NullbandError
from nullband.core.values import parse_cost
from nullband.report.record.facts import (
    ModelOnRecord,
    RecordFacts,
    cutoffs_of,
    share_alone,
    stages_of,
)
from nullband.report.record.fitting import short
from nullband.schemas.policy import Promise
from nullband.stats.saving import CASES, Prices, Saving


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
            f'The cost of {what} is "{short(typed)}". Write it as a plain number, such as 2.50 '
            "or 1200, with no mark between thousands."
        )
    return cost


def saving_of(facts: RecordFacts, prices: Prices) -> Saving:
    """A price that is given for an answer replaces the one that the round paid."""
    assert facts.policy
    stages = stages_of(facts)
    if prices.answer is None and all(own.model.answer_cost is not None for own in stages):
        paid = sum(own.reached * (own.model.answer_cost or 0) for own in stages)
        prices = replace(prices, answer=paid)
    errors = sum(
        own.reached * _most_errors(p, own.model) for own in stages for p in cutoffs_of(own)
    )
    return Saving(CASES * share_alone(facts), CASES * errors, facts.policy["audit_share"], prices)


def _most_errors(promise: Promise, model: ModelOnRecord) -> float:
    """As a share of the cases. A recall allows errors among all cases of the other answer."""
    share, allowed = promise.cut["share"], 1 - promise.cut["target"]
    if promise.cut["measure"] == "accuracy":
        return share * allowed
    protected = 1.0
    if model.yes_share is not None:
        protected = model.yes_share if promise.side == "reject" else 1 - model.yes_share
    return min(share, protected * allowed)


def outcome(facts: RecordFacts, saving: Saving) -> str:
    saved = round(saving.saved, 2)
    per = "Per 1,000 cases that no gate stops," if facts.round["gated"] else "Per 1,000 cases"
    if saved < 0:
        return f"{per} it is a loss of {-saved:,.2f}: reviewing every case is cheaper"
    if not saved:
        return f"{per} it saves nothing"
    before = " before the model's price" if saving.prices.answer is None else ""
    return f"{per} it saves {saved:,.2f}{before}"


def saving_notes(facts: RecordFacts, given: Prices) -> Iterator[str]:
    yield (
        "Errors are at the promised rate, and the share decided alone is as seen. A review is "
        "taken to be right, and an audit to mend nothing."
    )
    if given.answer is not None:
        return
    if (paid := saving_of(facts, given).prices.answer) is None:
        yield "The model's price is not known and is left out, so the true figure may be worse."
    elif paid:
        yield "The round paid for the model in US dollars, so all costs should be in those."


def amount(value: float) -> str:
    """A cost or a count, with as many decimals as it takes to check the sum by hand.

    >>> amount(1200), amount(2.5), amount(0.000125), amount(79.99999999999)
    ('1,200', '2.5', '0.000125', '80')
    """
    places = 6 if abs(value) < 1 else 2
    return f"{value:z,.{places}f}".rstrip("0").rstrip(".")
