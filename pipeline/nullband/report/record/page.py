"""A record as a page, and in a line for the terminal."""

from nullband.report.pages import page
from nullband.report.record.basis import basis, limits
from nullband.report.record.facts import RecordFacts
from nullband.report.record.fitting import print_size, short
from nullband.report.record.promises import headline, left_to_people, meaning, promise_lines
from nullband.report.record.saving import amount, outcome, saving_notes, saving_of
from nullband.stats.saving import Prices


def record_page(facts: RecordFacts, prices: Prices | None = None) -> str:
    title = f"Record of {short(facts.subject, 70)}"
    answer, meant, others = headline(facts), meaning(facts), " ".join(left_to_people(facts))
    lines, rests_on = list(promise_lines(facts)), basis(facts)
    cautions = list(dict.fromkeys(limits(facts)))
    saving, notes, cells = None, "", [line.decision for line in lines]
    if prices and facts.policy:
        saving, notes = saving_of(facts, prices), " ".join(saving_notes(facts, prices))
        cells += ["a cost"] * 8
    return page(
        "record.html",
        title=title,
        record=facts,
        study=short(facts.study),
        answer=answer,
        meaning=meant,
        lines=lines,
        others=others,
        basis=rests_on,
        limits=cautions,
        saving=saving,
        saving_notes=notes,
        outcome=saving and outcome(facts, saving),
        amount=amount,
        points=print_size([answer, meant, others, *rests_on.values(), *cautions, notes], cells),
    )


def summary(facts: RecordFacts, prices: Prices | None) -> str:
    """For the terminal."""
    if not facts.policy:
        return f"Not certified. {headline(facts)}"
    if not prices:
        return f"Certified. {headline(facts)} For the saving, add --error-cost and --review-cost."
    return f"Certified. {headline(facts)} {outcome(facts, saving_of(facts, prices))}."
