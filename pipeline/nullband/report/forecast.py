"""A forecast in words and as a table."""

from collections.abc import Iterator, Sequence

from nullband.report.columns import columns
from nullband.report.numbers import percent, whole
from nullband.stats.planning.forecast import DRAWS, STUDIES, Forecast, RecallCost


def forecast_lines(found: Sequence[Forecast]) -> Iterator[str]:
    by_cell = {(own.draw, own.labels): own for own in found}

    def cell(own: Forecast) -> str:
        return f"{percent(own.expected_share)} ({own.chance_of_certificate:.0%})"

    budgets = sorted({own.labels for own in found})
    rows = [(whole(n), *(cell(by_cell[draw, n]) for draw in DRAWS)) for n in budgets]
    yield "The share of cases that would be certified, and in brackets the chance of any:\n"
    yield from columns([("labels", "at random", "guided"), *rows], range(3))


def assumptions(
    scores: int, labelled: int, pool: int, level: float, *, judge: bool = False
) -> list[str]:
    odds = (
        f"The true odds follow a curve fitted to the {labelled:,} labelled cases."
        if labelled
        else "The model's odds are honest. An overconfident one certifies less; a pilot would tell."
    )
    if judge:
        odds = f"Each answer is about as often right as in the {labelled:,} labelled cases."
    return [
        odds,
        f"Cases are independent and like these {scores:,}, and a guide scores {pool:,} of them.",
        f"The chance of a false certificate is held to {percent(level)}, and no case is lost.",
        f"Each figure is a mean over {STUDIES} generated studies, so it is rough.",
    ]


def recall_line(cost: RecallCost) -> str:
    return (
        f"A recall of {cost.recall:.4g} needs at least {cost.true_cases:,} true cases drawn at "
        f"random. With {percent(cost.true_share)} true, that is about {cost.labels:,} labels, and "
        'guiding saves none of them. Three times as many let it answer "no" more often.'
    )
