"""The pairs of label and answer that a ledger allows to be measured, by model and version."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from nullband.core.columns import beside
from nullband.core.question import Question
from nullband.ledger import State
from nullband.ledger.state import AnswerColumn
from nullband.ledger.variants import Variant
from nullband.rounds.frozen import OpenRound
from nullband.stats.answers import Judged
from nullband.stats.cutoffs.bounds import fewest_cases
from nullband.stats.judgements import LATER_LOOKS, LOST_LOOK, judge, sample_of
from nullband.stats.levels import PEEKING_LEVEL
from nullband.stats.sample import Sample

_SCORE = ("probability", "probabilities", "confidence", "ranked")
_DRAWN = ("case_id", "position", "family", "cluster", "weight", "heaviest")
_WITHHELD = "withheld"
IS_CERTAIN = pl.coalesce("p", pl.col("probabilities").list.max()).is_in([0.0, 1.0])
"""Selects the ledger's answers that have only 0 and 1."""


@dataclass(frozen=True)
class MeasuredPairs:
    """One model version's rows of the tables `judgements` and `set_aside`, and what it lost.

    `served` is None if every case failed. `unmeasured` holds the other cases that the labeller got
    past, with a hidden score if this version gave one. `undrawn` counts lost cases without a row.
    `withheld` holds a local model's pairs that are too like its training rows to be measured.
    With `appeals`, its certificate is held against the majority of three looks.
    """

    question: Question
    model: str
    served: str | None
    lost: int
    lost_share: float
    judgements: pl.DataFrame
    set_aside: pl.DataFrame
    unmeasured: pl.DataFrame
    undrawn: int
    withheld: pl.DataFrame
    appeals: bool = False
    pilot_mates: Sequence[str] = ()

    @property
    def judged(self) -> Judged:
        return judge(self.judgements, self.question)

    def voting(self, up_to: int | None = None) -> pl.DataFrame:
        """Every case that a policy could decide, among the first `up_to` of the draw.

        A broken seal counts with its label as first sealed, since people correct labels where the
        model disagreed. An exposed label is not known to be the labeller's own.
        """
        labels = ("label", *LATER_LOOKS) if self.appeals else ("label",)
        answered = (
            own.select(*_DRAWN, *_SCORE, *labels, lost="exposed").with_columns(failed=False)
            for own in (self.judgements, self.set_aside, self.withheld)
        )
        others = self.unmeasured.select(*_DRAWN, *_SCORE, "failed").with_columns(lost=True)
        rows = pl.concat([*answered, others], how="diagonal_relaxed")
        rows = as_one_family(rows, self.pilot_mates).with_columns(pl.col("family").hash())
        if up_to is not None and (rows["position"] >= up_to).any():
            rows = rows.filter(pl.col("position") < up_to)
        return rows if rows["position"].is_sorted() else rows.sort("position")

    def sample(self, up_to: int | None = None) -> Sample:
        return sample_of(
            self.voting(up_to), self.question, unscored=self.undrawn, appeals=self.appeals
        )

    def wrong(self) -> pl.Series:
        return self.judgements.filter(pl.col("answer") != pl.col("label"))["case_id"]


def measurements(round_: OpenRound, *, held: bool = False) -> list[MeasuredPairs]:
    """Every model that the ledger has asked, also if the study no longer names it.

    With `held`, the answers that wait for appeals count too, and must reach no table or message.
    """
    state, question, found = round_.state, round_.settings.question, []
    if state.triage or not state.facts.models:
        return []
    labelled, unlabelled = _counted_cases(round_, held)
    undrawn = undrawn_lost(round_)
    for model in state.facts.models:
        asked, rest = (without_training(own, state, model) for own in (labelled, unlabelled))
        pairs = beside(asked, answers_of(state, model, question, "samples", held=held))
        if appeals := has_appeals(round_, model):
            pairs = pairs.join(later_labels(state), on="case_id", how="left", maintain_order="left")
        if pairs.height < asked.height:
            unanswered = asked.filter(~pl.col("position").is_in(pairs["position"].implode()))
            rest = pl.concat([rest, unanswered]).sort("position")
        unmeasured = _with_scores(round_, model, rest)
        withheld, is_withheld = pairs.clear(), pl.col("family") == _WITHHELD
        if model in state.facts.withheld:
            withheld = pairs.filter(is_withheld)
            rest, pairs = rest.filter(~is_withheld), pairs.filter(~is_withheld)
        drawn = pairs.height + rest.height
        lost = drawn - pairs.select((~pl.col("broken") & ~pl.col("exposed")).sum()).item()
        share = (lost + undrawn) / max(1, drawn + undrawn)
        outcome = pl.col("label") == ("true" if question.type == "truth" else pl.col("answer"))
        pairs = pairs.drop("order").with_columns(
            pl.col("groups").fill_null("{}"),
            outcome=outcome.cast(pl.Int8),
            model=pl.lit(model),
            drawn_by=pl.lit("random"),
        )
        versions: list[str | None] = [*pairs["served_model"].unique().sort()]
        if model == round_.settings.guide and (version := scoring_version(round_)):
            versions = [*sorted({version, *filter(None, versions)})]  # Even before a label.
        for served in versions or [None] * (not state.failures(model).is_empty()):
            own = pairs if len(versions) < 2 else pairs.filter(served_model=served)
            kept, broken = own.filter(~pl.col("broken")), own.filter("broken")
            of_this_version = pl.col("served_model") == pl.lit(served, pl.String)
            own_scores = pl.when(of_this_version).then(pl.col(*_SCORE, "answer", "served_model"))
            found.append(
                MeasuredPairs(
                    *(question, model, served, lost + undrawn, share),
                    judgements=kept.drop("broken"),
                    set_aside=broken.drop("broken").with_columns(why=pl.lit("broken")),
                    unmeasured=unmeasured.with_columns(own_scores),
                    undrawn=undrawn,
                    withheld=withheld.filter(of_this_version),
                    appeals=appeals,
                    pilot_mates=state.facts.pilot_mates.get(model, []),
                )
            )
    return found


def has_appeals(round_: OpenRound, model: str) -> bool:
    """Not for a model that came once answers had been shown, nor for one beside a guide."""
    state, guide = round_.state, round_.settings.guide
    return state.holds_answers and (model == guide if guide else model in state.facts.appealing)


def later_labels(state: State) -> pl.DataFrame:
    """`case_id` and the columns `LATER_LOOKS`, for each case that was repeated."""
    label = pl.when(~pl.col("exposed")).then("label").fill_null(LOST_LOOK)
    looks = state.looks().with_columns(label=label)
    second, third = (
        looks.filter(look=look).select("case_id", pl.col("label").alias(name))
        for look, name in enumerate(LATER_LOOKS, 2)
    )
    return second.join(third, on="case_id", how="left", maintain_order="left")


def training_rows(state: State, model: str) -> list[str]:
    """The round's cases that a local model learned from. It is never asked about them."""
    learned = set(state.facts.training.get(model, {}).get("cases", []))
    return [case for case in state.facts.withheld.get(model, []) if case in learned]


def without_training(cases: pl.DataFrame, state: State, model: str) -> pl.DataFrame:
    """The cases that have a vote, with all that are withheld from a local model as one `family`.

    It may be right about those by memory, so they count once if right, and each time if wrong.
    """
    if not (withheld := state.facts.withheld.get(model)):
        return cases
    unlearned = cases.filter(~pl.col("case_id").is_in(training_rows(state, model)))
    return as_one_family(unlearned, withheld)


def as_one_family(cases: pl.DataFrame, ids: Sequence[str]) -> pl.DataFrame:
    """The cases, with those that a model may have been fitted to as copies of one another."""
    if not ids:
        return cases
    fitted = pl.col("case_id").is_in(ids)
    return cases.with_columns(family=pl.when(fitted).then(pl.lit(_WITHHELD)).otherwise("family"))


def is_sampled_at_random(round_: OpenRound) -> bool:
    """Whether the user says that the labelled rows were picked at random, and may be right."""
    if round_.settings.sampled_at_random:
        return not round_.state.facts.draw.get("not_random")
    source = round_.settings.labels_from
    return bool(source and is_sampled_at_random(round_.other(source)))


def counted(round_: OpenRound, *, held: bool = False) -> pl.Expr:
    """Selects the cases that are either measured or lost: those that the labeller got past.

    Unless `held`, they end where the answers begin that wait for appeals.
    """
    state, past, place = round_.state, reached(round_), pl.col("position")
    if not held and len(waiting := state.held_cases()):
        first = place.filter(pl.col("case_id").is_in(waiting.implode())).min()
        past &= place < (first if round_.settings.guide else state.facts.released_up_to)
    return past & pl.col("reached") if is_sampled_at_random(round_) else past


def undrawn_lost(round_: OpenRound) -> int:
    """Lost cases that are not in the draw: answered ones that left the corpus, and blank rows."""
    return int(round_.state.facts.draw.get("vanished", 0)) + math.ceil(blank_rows(round_) - 1e-9)


def blank_rows(round_: OpenRound) -> float:
    """Where only labelled rows were drawn, the blank ones that would have come with them.

    Nothing tells who would decide them, so they count against the model and against each gate.
    """
    each = _blanks_each(round_)
    return each and each * round_.state.count(None if round_.settings.guide else pl.col("reached"))


def _counted_cases(round_: OpenRound, held: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Those with a seal under which a model first answered, in its order, and the others."""
    cases = round_.state.cases(
        *("position", "content", "family", "groups", "cluster", "weight", "broken"),
        *("asked_label", "asked_ambiguous", "asked_exposed", "asked_order"),
        where=counted(round_, held=held),
    )
    cases = cases.rename(lambda name: name.removeprefix("asked_")).with_columns(
        weight=pl.col("weight").fill_null(1),
        heaviest=pl.lit(round_.state.facts.draw.get("heaviest"), pl.Float64),
    )
    unlabelled = cases.filter(pl.col("label").is_null())
    cases = cases.filter(pl.col("label").is_not_null())
    return cases if cases["order"].is_sorted() else cases.sort("order"), unlabelled


def _with_scores(round_: OpenRound, model: str, rest: pl.DataFrame) -> pl.DataFrame:
    state = round_.state
    scores = answers_of(state, model, round_.settings.question, hidden=True)
    failed = pl.col("case_id").is_in(state.failed_for_good(model).implode())
    rest = rest.join(scores, on="case_id", how="left", maintain_order="left")
    return rest.with_columns(failed=failed)


def _blanks_each(round_: OpenRound) -> float:
    """Where only the labelled rows were drawn, how many blank ones there are for each."""
    draw, source = round_.state.facts.draw, round_.settings.source
    if round_.settings.sampled_at_random and is_sampled_at_random(round_):
        return 0
    if "labelled" in draw:
        return float(draw.get("blank", 0) / draw["labelled"])
    if draw.get("chosen_by") != "labelled":
        return _blanks_each(round_.other(source)) if source else 0
    # Until its next run, all that an older ledger tells is the size of the corpus.
    return max(0, draw.get("corpus", 0) / max(1, round_.state.count()) - 1)


def answers_of(
    state: State,
    model: str,
    question: Question,
    *more: AnswerColumn,
    hidden: bool = False,
    held: bool = False,
    variant: Variant | None = None,
) -> pl.DataFrame:
    """A model's answers in the warehouse's terms: its likeliest `answer`, and a `probability`.

    If one answer of a version is `ranked`, all are, since one cutoff takes them all.
    """
    columns: tuple[AnswerColumn, ...] = ("served", "p", "probabilities", "confidence", "ranked")
    entry = variant.entry if variant else None
    ranked = _ranked_versions(state, model, variant)  # First, since it reads every answer too.
    given = state.answers(model, *columns, *more, hidden=hidden, held=held, entry=entry)
    each = pl.col("probabilities")
    top = (pl.col("p") >= 0.5).cast(pl.UInt32) if question.type == "truth" else each.list.arg_max()
    return given.select(
        "case_id",
        "probabilities",
        "confidence",
        *more,
        ranked=pl.col("served").is_in(ranked),
        served_model="served",
        probability=pl.coalesce("p", each.list.max()),
        answer=pl.lit(pl.Series(question.labels)).gather(top),
    )


def _ranked_versions(state: State, model: str, variant: Variant | None) -> list[str]:
    """Those that stated a verdict. A function or a file that gives only 0 and 1 states verdicts."""
    columns: tuple[AnswerColumn, ...] = ("served", "ranked", "p", "probabilities")
    record = variant.record if variant else state.facts.models.get(model, {})
    given = pl.concat(
        state.answers(model, *columns, hidden=hidden, held=True, entry=record.get("entry"))
        for hidden in (False, True)
    )
    ranked = pl.col("ranked").any()
    if record.get("identity", {}).get("kind") in ("python", "recorded"):
        ranked |= IS_CERTAIN.all()
    return given.group_by("served").agg(ranked=ranked).filter("ranked")["served"].to_list()


def reached(round_: OpenRound) -> pl.Expr:
    """Selects the ungated cases of the draw, up to the last one that was sealed or skipped.

    In a guided round they end at the first scored case that was not. That is its random share:
    every later case was labelled for its score, and would bias any figure about the corpus.
    """
    ungated, place = ~pl.col("gated"), pl.col("position")
    done = ungated & pl.col("reached")
    if guide := round_.settings.guide:
        scored = round_.state.answers(guide, "served", hidden=True).filter(
            served=scoring_version(round_) or ""
        )
        is_open = pl.col("case_id").is_in(scored["case_id"].implode()) & ~pl.col("reached")
        done &= (place < place.filter(is_open).min()).fill_null(True)
    return ungated & (place <= place.filter(done).max()).fill_null(False)


def scoring_version(round_: OpenRound) -> str | None:
    """The version whose scores guide the round. If an alias moved, the one that scored most."""
    served = round_.state.answers(round_.settings.guide or "", "served", hidden=True)["served"]
    return str(served.mode().sort()[0]) if len(served) else None


def one_look(round_: OpenRound) -> bool:
    """Whether it was labelled to the end of its first draw, with no earlier chance to pass."""
    state, source = round_.state, round_.settings.labels_from
    unseen = state.looked_at < fewest_cases(round_.settings.analysis.target, PEEKING_LEVEL)
    enlarged = state.enlarged or bool(source and round_.other(source).state.enlarged)
    return is_finished(round_) and unseen and not enlarged and _has_fixed_size(round_)


def _has_fixed_size(round_: OpenRound) -> bool:
    """A guided round stops by what it has seen, and whoever watches a deployment can do so too."""
    if round_.settings.guide or round_.stretch_drawn:
        return False
    source = round_.settings.source
    return not source or _has_fixed_size(round_.other(source))


def is_finished(round_: OpenRound) -> bool:
    """Whether its draw is labelled to the end. A guided round may be looked at any time."""
    state = round_.state
    return not round_.settings.guide and 0 < state.count(~pl.col("gated")) == state.count(
        reached(round_)
    )


def is_biased(round_: OpenRound) -> bool:
    """Whether its cases were picked, here or in a round that it follows, for a model's errors."""
    source = round_.settings.source
    picked = "disagreed" in (round_.state.facts.draw.get("chosen_by"), round_.settings.cases)
    return picked or bool(source and is_biased(round_.other(source)))
