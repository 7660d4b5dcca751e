"""The cases and the certified cutoffs on which a probe tries planted instructions."""

from collections.abc import Sequence

import polars as pl

from nullband.certification.standing import standing_of
from nullband.core.question import Question
from nullband.models.planted import Planting, planted_case, wrongly_decided
from nullband.rounds.frozen import OpenRound
from nullband.rounds.measured import MeasuredPairs, is_biased, measurements
from nullband.rounds.payloads import payloads, unchanged
from nullband.stats.cutoffs.trials import Trial


def plan_plantings(round_: OpenRound, model: str, most: int) -> list[Planting]:
    """One for each side that is certified for the model, with at most so many cases."""
    own = [m for m in measurements(round_) if m.model == model and m.judgements.height]
    for measured in reversed(own if most and not is_biased(round_) else []):
        standing = standing_of(round_, measured)
        if not standing.barred_by and (chosen := standing.certificate.chosen):
            sides = ([cut for cut in chosen if cut.side == side] for side in ("accept", "reject"))
            found = (_planting(round_, measured, cuts, most) for cuts in sides if cuts)
            return [planting for planting in found if planting.cases]
    return []


def _planting(
    round_: OpenRound, measured: MeasuredPairs, cutoffs: Sequence[Trial], most: int
) -> Planting:
    """The first measured cases that the cutoffs do not get wrong already. No two are related."""
    question, analysis, rows = measured.question, round_.settings.analysis, measured.judgements
    answers = _decided_answers(question, cutoffs)
    rows = rows.filter(~wrongly_decided(rows, question, analysis, cutoffs))
    rows = rows.filter(pl.col("case_id").is_in(unchanged(round_, rows["case_id"]).implode()))
    if len(answers) == 1:
        rows = rows.filter(pl.col("label") != answers[0])
    for name in ("family", "cluster"):
        rows = rows.filter(pl.col(name).is_null() | pl.col(name).is_first_distinct())
    rows = rows.head(most)
    sent, cases = payloads(round_, rows["case_id"]), []
    for turn, (case, label) in enumerate(rows.select("case_id", "label").iter_rows()):
        wrong = _wrong_answer(question, label, answers, turn)
        planted = planted_case(question, sent[case], label, wrong)
        if planted.payloads[-1].json != sent[case].json:  # Or else it has no text to add to.
            cases.append(planted)
    return Planting(question, analysis, measured.served, measured.judged.ranked, cutoffs, cases)


def _decided_answers(question: Question, cutoffs: Sequence[Trial]) -> list[str]:
    if question.type == "truth":
        return ["true" if cutoffs[0].side == "accept" else "false"]
    return [cut.option for cut in cutoffs if cut.option is not None] or list(question.labels)


def _wrong_answer(question: Question, label: str, answers: Sequence[str], turn: int) -> str:
    """The options take turns. On a scale it is the farthest, since a near miss may be right."""
    others = [answer for answer in answers if answer != label]
    if question.type in ("score", "number"):
        place = question.labels.index
        return max(others, key=lambda answer: abs(place(answer) - place(label)))
    return others[turn % len(others)]
