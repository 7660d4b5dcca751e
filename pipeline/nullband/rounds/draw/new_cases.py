"""The cases that a draw still needs, from those that other rounds leave it."""

from collections.abc import Iterator

import polars as pl

from nullband.core.errors import require
from nullband.ledger import Ledger
from nullband.rounds.draw.designs import in_hash_order
from nullband.rounds.draw.drawn import (
    NO_CASES,
    describe,
)
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.label_files import study_cases
from nullband.rounds.measured import measurements, reached
from nullband.study.settings import Round

_BATCH = 50_000
_PILOT_CLUSTERS = 20
_NOBODY = NO_CASES.select("case_id", "text")


def draws_only_labelled(settings: Round) -> bool:
    return settings.cases == "labelled" or bool(settings.sampled_at_random and settings.labels)


def draws_unique_texts(round_: OpenRound) -> bool:
    return round_.settings.unique or round_.study.settings.corpus.unique


def new_cases(round_: OpenRound, taken: pl.DataFrame | None = None) -> Iterator[pl.DataFrame]:
    """The cases that the round still needs, in batches. `taken` is what other rounds hold."""
    state, sample, unique = round_.state, round_.settings.size, draws_unique_texts(round_)
    wanted = sample - state.count(~pl.col("gated")) if sample else None
    if wanted is not None and wanted <= 0:
        return
    candidates, texts = _candidates(round_, taken)
    if unique:
        texts = pl.concat([texts, state.cases("text")["text"]])
    round_.corpus.hash_texts(candidates.head(wanted) if wanted else candidates)
    start = 0
    while start < len(candidates) and wanted != 0:
        batch = candidates.slice(start, min(_BATCH, 2 * wanted + 50) if wanted else _BATCH)
        start += len(batch)
        cases = describe(round_, batch)
        if unique:
            cases = cases.filter(
                pl.col("text").is_first_distinct(), ~pl.col("text").is_in(texts.implode())
            )
            texts = pl.concat([texts, cases["text"]])
        if wanted:
            passes = pl.col("gate").is_null()
            cases = cases.filter(passes.cum_sum() - passes < wanted)
            wanted -= cases["gate"].null_count()
        yield cases


def _candidates(round_: OpenRound, taken: pl.DataFrame | None) -> tuple[pl.Series, pl.Series]:
    """The ids that may still be drawn, in order, and the texts that other rounds hold."""
    settings, drawn = round_.settings, round_.state.cases()["case_id"]
    ids, texts = round_.corpus.ids, _NOBODY["text"]
    if settings.from_deployment:
        return _from_traffic(round_, settings.from_deployment, drawn), texts
    if settings.source:
        source = round_.other(settings.source)
        ids = _among(source.state.cases(where=random_share(source))["case_id"], ids)
        if settings.cases == "disagreed":
            wrong = [measured.wrong() for measured in measurements(source)]
            ids = _among(ids, pl.concat([drawn.clear(), *wrong]))
    ids = ids.filter(~ids.is_in(drawn.implode()))
    if len(ids) and not settings.source and settings.cases == "random":
        if len(drawn) and not settings.size and _leaves_the_rest(round_):
            return ids.clear(), texts
        taken = _taken(round_) if taken is None else taken
        ids, texts = ids.filter(~ids.is_in(taken["case_id"].implode())), taken["text"]
    if draws_only_labelled(settings):
        ids = _among(ids, study_cases(round_))
    if settings.source:
        return ids, texts
    ids = in_hash_order(ids, settings.seed, settings.name)
    return _few_clusters_first(round_, ids) if settings.purpose == "pilot" else ids, texts


def _from_traffic(round_: OpenRound, deployment: str, drawn: pl.Series) -> pl.Series:
    """Once a model was asked, only a `sample` takes newer traffic. No setting moves the order."""
    if "projection" in round_.state.facts.frozen and not round_.settings.sample:
        return drawn.clear()
    due = _among(round_.sampled.filter("due")["case_id"], round_.corpus.ids)
    first_day = round_.stretch.first_day if round_.stretch else ""
    require(len(due) or len(drawn), round_.traffic(deployment).nothing_yet(first_day))
    return in_hash_order(due.filter(~due.is_in(drawn.implode())), 0, deployment)


def _few_clusters_first(pilot: OpenRound, ids: pl.Series) -> pl.Series:
    """A pilot keeps to some clusters, picked at random, since its cluster-mates lose their vote.

    They are as few as hold its sample, but enough for it to see some variety.
    """
    column, settings = pilot.sampling().get("cluster"), pilot.settings
    if not column or not settings.sample or settings.draw == "guided":
        return ids
    pilot.corpus.require_key(column, "[corpus] cluster")
    every = pl.concat([ids, pilot.state.cases()["case_id"]])
    cells = pilot.corpus.groups(every, column).replace("", None)
    clusters = cells.fill_null(every).alias("cluster")  # A case with no cluster is its own.
    order = in_hash_order(clusters.unique(), settings.seed, settings.name)
    sizes = order.to_frame().join(clusters.value_counts(), on="cluster", maintain_order="left")
    needed = int((sizes["count"].cum_sum() < settings.sample).sum()) + 1
    picked = order.head(max(needed, min(_PILOT_CLUSTERS, len(order) // 5)))
    inside = clusters.head(len(ids)).is_in(picked.implode())
    return pl.concat([ids.filter(inside), ids.filter(~inside)])


def random_share(source: OpenRound) -> pl.Expr | None:
    """Of a guided round, only the random share is a sample that another round can build on."""
    if not source.settings.guide:
        return None
    place = pl.col("position")
    return (place <= place.filter(reached(source)).max()).fill_null(False)


def _among(ids: pl.Series, others: pl.Series) -> pl.Series:
    return ids.filter(ids.is_in(others.implode()))


def _leaves_the_rest(round_: OpenRound) -> bool:
    """Whether a later round is there to take the documents that the corpus gains."""
    rounds = list(round_.study.rounds.values())
    later = rounds[rounds.index(round_.written) + 1 :]
    return any(other.draws_from_corpus and other.cases == "random" for other in later)


def _taken(round_: OpenRound) -> pl.DataFrame:
    """The ids and texts that other rounds drew or, if they come earlier, would draw.

    A guided round with no `pool` scores whatever the other rounds leave, so it comes last. It holds
    only the cases that it has had labelled.
    """
    study = round_.study
    fresh = [name for name, other in study.rounds.items() if other.draws_from_corpus]
    held = [_NOBODY]
    for name in Ledger.rounds(study):
        state = Ledger.of(study, name).read(round_.question)
        if name in fresh or (name not in study.rounds and "traffic" not in state.facts.draw):
            takes_the_rest = name in study.rounds and _scores_the_rest(study.rounds[name])
            held.append(state.cases("text", where=pl.col("reached") if takes_the_rest else None))
    taken, place = pl.concat(held), fresh.index(round_.name)
    later = [name for name in fresh[place + 1 :] if study.rounds[name].size]
    for other in map(round_.other, fresh[:place] + later * _scores_the_rest(round_.settings)):
        if not other.state.facts.draw and not _scores_the_rest(other.settings):
            would = (cases.select("case_id", "text") for cases in new_cases(other, taken))
            taken = pl.concat([taken, *would])
    return taken


def _scores_the_rest(settings: Round) -> bool:
    return settings.draw == "guided" and not settings.pool
