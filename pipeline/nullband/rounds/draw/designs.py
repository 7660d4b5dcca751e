"""A round's design says which case a labeller meets next, and how that case was chosen."""

from collections.abc import Iterator
from typing import Protocol

import polars as pl

from nullband.core.hashing import digests, fraction
from nullband.rounds.audits import audit_cases
from nullband.rounds.frozen import OpenRound
from nullband.rounds.guided import Pool, is_scored
from nullband.rounds.measured import reached
from nullband.rounds.repeats import looks_to_spare
from nullband.rounds.tries import guide_level
from nullband.stats.cutoffs.guided import GuidedWalk

_UNLABELLED = ~pl.col("sealed") & ~pl.col("skipped")
_BATCH = 25
MOST_LOOKS = 3


class DrawDesign(Protocol):
    adaptive: bool
    """Whether each label can change which cases come next."""

    def to_label(self) -> pl.DataFrame:
        """The cases for a person, in order: `case_id`, and `drawn_by`, the way it was chosen.

        Cases that have a label already are among them.
        """

    def labels_left(self) -> int:
        """How many more labels it wants, at most."""


def design_of(round_: OpenRound) -> DrawDesign:
    if round_.settings.draw == "guided":
        return Guided(round_)
    return Triage(round_) if round_.settings.purpose == "triage" else HashOrder(round_)


class HashOrder:
    """The cases as they were drawn, with the gates' audits among them. Every prefix is random."""

    adaptive = False

    def __init__(self, round_: OpenRound) -> None:
        self._round = round_

    def to_label(self) -> pl.DataFrame:
        audited = pl.col("case_id").is_in(audit_cases(self._round).implode())
        cases = self._round.state.cases(where=~pl.col("gated") | audited)
        return cases.with_columns(drawn_by=pl.repeat("random", pl.len()))

    def labels_left(self) -> int:
        state = self._round.state
        if looks_to_spare(self._round) in range(MOST_LOOKS):
            return 0
        audits = state.cases(ids=audit_cases(self._round), where=_UNLABELLED)
        return state.count(_UNLABELLED & ~pl.col("gated")) + audits.height


class Guided:
    """The labelled cases, and then a batch of those that the guide's scores pick next."""

    adaptive = True

    def __init__(self, round_: OpenRound) -> None:
        self._round, self._budget = round_, round_.settings.sample or 0
        self._pool = Pool(round_) if is_scored(round_) else None
        self._state, self._mark = round_.state, round_.state.mark
        self._walk: GuidedWalk | None = None
        # The gates' audits are spread over the budget, each at a place of its own.
        audits = round_.state.cases(ids=audit_cases(round_), where=_UNLABELLED)["case_id"]
        self._audits = {c: fraction("audit", round_.name, c) * self._budget for c in audits}
        if self._pool:
            self._walk = self._pool.walk(guide_level(round_))

    def to_label(self) -> pl.DataFrame:
        ids = self._round.state.cases(where=pl.col("reached"))["case_id"]
        ids = pl.concat([ids, pl.Series(list(self.upcoming()), dtype=pl.String)])
        return ids.to_frame().with_columns(drawn_by=drawn_by(self._round))

    def labels_left(self) -> int:
        self._follow()
        return len(self._audits) + (self._walk.labels_left if self._walk else self._budget)

    def upcoming(self) -> Iterator[str]:
        """The batch, worked out only as far as it is read. Each pick supposes the model right."""
        self._follow()
        if not self._pool or not (walk := self._walk):
            return
        audits = sorted(self._audits, key=self._audits.__getitem__)
        for _ in range(max(_BATCH, self._budget // 6)):
            if (pick := walk.next_case()) is None:
                break
            while audits and self._audits[audits[0]] < walk.spent + 0.5:
                yield audits.pop(0)
            yield self._pool.ids[pick]
            walk = walk.copy() if walk is self._walk else walk
            walk.look_ahead(1)
        has_ended = not walk.labels_left
        yield from (case for case in audits if has_ended or self._audits[case] < walk.spent)

    def _follow(self) -> None:
        """Take in the labels and skips since the last call, so that the walk goes on."""
        touched, self._mark = self._state.touched_since(self._mark), self._state.mark
        for case in touched:
            self._audits.pop(case, None)
        if touched and self._pool and self._walk:
            self._walk = self._pool.continued(self._walk, touched)


class Triage(HashOrder):
    """The likeliest problems, or the least sure cases, by the first model that has answered."""

    def to_label(self) -> pl.DataFrame:
        state, settings = self._round.state, self._round.settings
        model = next((name for name in state.facts.models if name in state.facts.served), "")
        shares = pl.coalesce("probabilities", pl.concat_list(1 - pl.col("p"), "p"))
        failing = [
            k for k, label in enumerate(settings.question.labels) if label in settings.failing
        ]
        rank = shares.list.max()
        if settings.order == "problems" and failing:
            rank = -pl.sum_horizontal(shares.list.get(k) for k in failing)
        ranks = state.answers(model, "p", "probabilities").select("case_id", rank=rank)
        cases = super().to_label().join(ranks, on="case_id", how="left", maintain_order="left")
        ranked = cases.sort("rank", nulls_last=True, maintain_order=True)
        return ranked.select("case_id", drawn_by=pl.repeat("triage", pl.len()))


def drawn_by(round_: OpenRound) -> pl.Expr:
    """For each `case_id` that has a label, the way it was chosen."""
    if not round_.settings.guide:
        return pl.lit("triage" if round_.settings.purpose == "triage" else "random")
    at_random = round_.state.cases(where=reached(round_) | pl.col("gated"))["case_id"]
    way = pl.when(pl.col("case_id").is_in(at_random.implode())).then(pl.lit("random"))
    return way.otherwise(pl.lit("guided"))


def in_hash_order(ids: pl.Series, seed: int, round_name: str) -> pl.Series:
    """A random order that needs no stored state, and that more ids do not disturb."""
    keys = [pl.Series([], dtype=pl.UInt64)]
    for part in ids.to_frame().iter_slices():
        hashes = pl.Series(digests((seed, round_name, case) for case in part.to_series().to_list()))
        keys.append(hashes.str.head(16).str.to_integer(base=16, dtype=pl.UInt64))
    return ids.gather(pl.concat(keys).to_numpy().argsort(kind="stable"))
