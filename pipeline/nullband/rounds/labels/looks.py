"""Later looks: which cases of a round are due one, for whom, and sealing it.

With appeals, a case is repeated if the model disagreed with its first look, or as a decoy. Showing
only the other cases would tell which are which, and flatter the model. So every answer is held
back, and they are released together once the repeats among them are done.

A pilot repeats a few random cases before its model is asked, only to measure slips.
"""

from datetime import UTC, datetime, timedelta
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from nullband.core.errors import NullbandError, count, require, some
from nullband.core.values import fold
from nullband.ledger import Entry, State
from nullband.ledger.records import FROM_ROUND, FROM_STUDY, GivenLabel
from nullband.rounds.frozen import OpenRound
from nullband.rounds.guided import Pool
from nullband.rounds.labels.exposure import Exposure
from nullband.rounds.measured import answers_of, is_finished, later_labels
from nullband.rounds.payloads import unchanged
from nullband.rounds.repeats import first_label, first_looks, looks_to_spare, marked_cases
from nullband.rounds.tries import guide_level
from nullband.rounds.waiting import waiting_cases
from nullband.stats.cutoffs.appeals import decoys, marks_of, needs_look
from nullband.stats.cutoffs.giving_in import LAST_PART_FROM, more_decoys
from nullband.stats.judgements import sample_of

BATCH = 20
"""Answers are appealed and released so many at a time, so that no count is about one case."""
LOOKS_BETWEEN, TIME_BETWEEN = 20, timedelta(hours=1)
"""Either puts a person's look at a case well after their last one."""
WAIT_FOR_ANOTHER = timedelta(hours=12)
PILOT_SHARE, PILOT_REPEATS = 0.25, 40

_ID = pl.col("case_id")
_last_due: WeakKeyDictionary[State, tuple[object, pl.DataFrame]] = WeakKeyDictionary()


def due_looks(round_: OpenRound, labeller: str | None = None) -> pl.DataFrame:
    """The repeats for that person, or for anyone, with the longest wait first.

    `case_id` has its `look`, 2 or 3. A case waits for a labeller of the round who has not seen it,
    until half a day has passed. Nobody gets one that they saw a moment ago.
    """
    due = _due(round_)
    if due.is_empty():
        return due
    history, name = _history(round_), fold(labeller or "")
    people = {name, *history["labeller"]} - {""}
    seen = history.with_row_index().group_by("case_id")
    due = due.join(seen.agg("labeller", pl.col("index", "time").max()), on="case_id").sort("index")
    if labeller is not None:
        is_again = pl.col("labeller").list.contains(name) & _is_within(WAIT_FOR_ANOTHER)
        others = pl.col("labeller").list.set_difference([""]).list.len() < len(people)
        own = history.filter(labeller=name).filter(_ID.is_last_distinct())
        just_seen = own.tail(LOOKS_BETWEEN).filter(_is_within(TIME_BETWEEN))["case_id"]
        due = due.filter(~(is_again & others), ~_ID.is_in(just_seen.implode()))
    return due.select("case_id", "look")


def most_pilot_repeats(round_: OpenRound) -> int:
    """Those that it has had, and those that it still may."""
    state = round_.state
    unasked = state.cases(ids=_pilot_picks(round_), where=~pl.col("answered"))
    return pl.concat([unasked["case_id"], state.looks()["case_id"]]).n_unique()


def looks_left(round_: OpenRound) -> int:
    return _due(round_).height


def under_appeal(round_: OpenRound) -> pl.Series:
    """The cases whose answer must stay hidden: the repeats, and all that are held with them."""
    return round_.state.held_cases()


def seal_look(
    round_: OpenRound, entry: Entry, case: str, look: int, given: GivenLabel, *, source: str
) -> None:
    """One look from the page. An empty label is a skip."""
    seal_looks(round_, entry, one_look(case, look, given), source=source)


def one_look(case: str, look: int, given: GivenLabel) -> pl.DataFrame:
    row = {"case_id": case, "look": look, **given._asdict(), "blind_labeller": given.labeller}
    return pl.DataFrame([row])


def seal_looks(round_: OpenRound, entry: Entry, looks: pl.DataFrame, *, source: str) -> None:
    """Seal each `label` as that `look` at its `case_id`, or none of them if one is not due.

    A null or empty label is a skip, which loses the appeal. `labeller` gave it, `note` is optional,
    and `blind_labeller` is as for `Exposure.exposed`.
    """
    is_due = looks.join(_due(round_), on=["case_id", "look"], how="semi")["case_id"]
    refused = looks.filter(~_ID.is_in(is_due.implode()) | _ID.is_duplicated())["case_id"]
    if len(refused):
        raise NullbandError(
            f"No such label is wanted for {some(refused.unique().sort().to_list())}, and one that "
            "was counted cannot be changed. Nothing was sealed."
        )
    record_looks(round_, entry, looks, source=source)


def record_looks(
    round_: OpenRound,
    entry: Entry,
    looks: pl.DataFrame,
    *,
    source: str,
    exposure: Exposure | None = None,
) -> None:
    """As `seal_looks`, for a caller that knows them to be due.

    With an `exposure` that the caller keeps, one look needs no query.
    """
    columns = looks.to_dict()
    columns["label"] = pl.Series([label or None for label in looks["label"]], dtype=pl.String)
    firsts = [first_label(round_, case) for case in looks["case_id"]]
    columns["first"] = pl.Series(firsts, dtype=pl.String)
    columns["exposed"] = (exposure or Exposure(round_)).exposed(pl.DataFrame(columns))
    entry.looks(pl.DataFrame(columns), source=source)


def release_settled(round_: OpenRound) -> None:
    """Release the held answers whose repeats are done."""
    if under_appeal(round_).is_empty():
        return
    with round_.writing() as entry:
        _skip_vanished(round_, entry)
        if _due(round_).is_empty() and len(batch := _batch(round_)):
            last = entry.state.cases("position", ids=batch)["position"].to_list()[-1]
            up_to = entry.state.count() if is_finished(round_) else last + 1
            entry.record("release", cases=batch.to_list(), up_to=up_to)


def held_note(round_: OpenRound) -> str | None:
    """Why answers are missing from the results, and what brings them."""
    if not (held := len(under_appeal(round_))):
        return None
    name = round_.name
    why = "until some of those cases have been labelled again"
    if round_.settings.guide:
        why = "until the round is labelled to its end, repeats included"
    elif not looks_left(round_) and len(_batch(round_)):
        return f"The repeats are done. To see the results: nullband run {name}"
    elif not looks_left(round_):
        why = f"until there are {BATCH} of them, or the round is labelled to its end"
    return (
        f"The answers to {count(held, 'case')} stay hidden {why}. "
        f"Next: nullband label {name}, and then nullband run {name}"
    )


def require_sources_settled(round_: OpenRound) -> None:
    """A round that takes another's cases would show the answers that are held there."""
    for source in map(round_.other, round_.settings.reads):
        if source.state.holds_answers:
            failed = [source.state.failures(model)["case_id"] for model in source.settings.models]
            unasked = (
                not waiting_cases(source, model).is_in(own.implode()).all()
                for model, own in zip(source.settings.models, failed, strict=True)
            )
            require(
                under_appeal(source).is_empty() and not any(unasked),
                f'nothing was asked, because "{source.name}" has not finished its appeals. To see '
                f"what it needs: nullband run {source.name}",
            )
        if source.name == round_.settings.source:
            require_sources_settled(source)


def look_rows(round_: OpenRound) -> pl.DataFrame:
    """The table `looks`. A case is left out while its answer is held."""
    looks = round_.state.looks().filter(~_ID.is_in(under_appeal(round_).implode()))
    first = looks.filter(look=2).select("case_id", "look", label="first")
    first = first.join(first_looks(round_).drop("label", "source"), on="case_id", how="left")
    rows = pl.concat([first.with_columns(look=1), looks.drop("first")], how="diagonal_relaxed")
    at_random = round_.settings.purpose == "pilot" or decoys(round_.settings.seed, rows["case_id"])
    return rows.select(
        *("case_id", "look", "label", "exposed"),
        labeller=pl.col("labeller").replace("", None),
        sealed_at="time",
        at_random=pl.lit(at_random, pl.Boolean),
    ).sort("case_id", "look")


def _due(round_: OpenRound) -> pl.DataFrame:
    """`case_id` and `look`, for anyone. The page asks several times for each label."""
    state, facts = round_.state, round_.state.facts
    read = (state.mark, sum(facts.answer_counts.values()), len(facts.released), round_.settings)
    if state not in _last_due or _last_due[state][0] != read:
        _last_due[state] = read, _find_due(round_)
    return _last_due[state][1]


def _find_due(round_: OpenRound) -> pl.DataFrame:
    if round_.settings.purpose == "pilot":
        cases = _pilot_repeats(round_)
    elif round_.state.holds_answers:
        cases = _guided_appeals(round_) if round_.settings.guide else _appeals(round_)
    else:
        return pl.DataFrame(schema={"case_id": pl.String, "look": pl.Int64})
    has_second = _ID.is_in(round_.state.looks()["case_id"].implode())
    return cases.to_frame("case_id").with_columns(look=2 + has_second.cast(pl.Int64))


def _appeals(round_: OpenRound) -> pl.Series:
    """With several models, a case is repeated if any of them needs it."""
    state, settings, held = round_.state, round_.settings, _batch(round_)
    cases = first_looks(round_).select("case_id", "label", lost="exposed")
    cases = cases.join(later_labels(state), on="case_id", how="left")
    cases = cases.filter(_ID.is_in(held.implode()))
    due: set[str] = set()
    for model in state.facts.appealing:
        given = answers_of(state, model, settings.question, held=True)
        if (own := cases.join(given, on="case_id")).height:
            marks = marks_of(sample_of(own, settings.question, appeals=True), settings.analysis)
            wanted = needs_look(marks, decoys(settings.seed, own["case_id"]))
            due.update(own["case_id"].filter(wanted))
    return held.filter(held.is_in(list(due))) if due else _more_decoys(round_, held)


def _more_decoys(round_: OpenRound, batch: pl.Series) -> pl.Series:
    """The guard's, once the batch's other repeats are done. Released cases can serve too."""
    spare, has_new = (
        looks_to_spare(round_),
        round_.state.count(~pl.col("gated") & ~pl.col("reached")),
    )
    if has_new and (spare or 0) > (1 - LAST_PART_FROM) * (round_.settings.sample or 0):
        return batch.clear()
    unready, due = list(set(under_appeal(round_)) - set(batch)), []
    for cases in marked_cases(round_, held=True).values():
        own = cases.without(unready)
        rows = more_decoys(own.marks, round_.settings.seed, own.ids.to_list(), own.by_another)
        due += own.ids.gather(rows).to_list()
    return pl.Series(due, dtype=pl.String).unique(maintain_order=True)[:spare]


def _guided_appeals(round_: OpenRound) -> pl.Series:
    """The walk repeats only the cases that could still bear on its certificate."""
    if (held := under_appeal(round_)).is_empty():
        return held
    pool = Pool(round_)
    due = pool.ids.gather(pl.Series(pool.walk(guide_level(round_)).due_looks(), dtype=pl.UInt32))
    return held.filter(held.is_in(due.implode()))


def _batch(round_: OpenRound) -> pl.Series:
    """The held cases that can be released together, once their repeats are done.

    In a random round those are whole batches, or all once no new case is left. A guided round may
    want another look at any of its cases until it ends.
    """
    held, settings = under_appeal(round_), round_.settings
    if settings.guide:
        is_over = Pool(round_).walk(guide_level(round_)).next_case() is None
        return held if is_over else held.clear()
    if settings.later_columns or not round_.state.count(~pl.col("gated") & ~pl.col("reached")):
        return held
    return held.head(len(held) // BATCH * BATCH)


def _pilot_picks(round_: OpenRound) -> pl.Series:
    settings, ids = round_.settings, round_.state.cases(where=~pl.col("gated"))["case_id"]
    ids = ids.head(0 if settings.questions[1:] else round(2 * PILOT_REPEATS / PILOT_SHARE))
    return ids.filter(np.asarray(decoys(settings.seed, ids, PILOT_SHARE))).head(PILOT_REPEATS)


def _pilot_repeats(round_: OpenRound) -> pl.Series:
    """Once a model has answered a case, anyone may have seen that, so it is not repeated."""
    state, settings, ids = round_.state, round_.settings, _pilot_picks(round_)
    cases = state.cases("source", ids=ids, where=pl.col("sealed") & ~pl.col("answered"))
    source = pl.col("source")
    if not settings.later_columns:
        cases = cases.filter(source != FROM_STUDY, ~source.str.starts_with(FROM_ROUND))
    return cases.join(state.looks(), on="case_id", how="anti", maintain_order="left")["case_id"]


def _is_within(span: timedelta) -> pl.Expr:
    return pl.col("time") > (datetime.now(UTC) - span).strftime("%Y-%m-%dT%H:%M:%S")


def _history(round_: OpenRound) -> pl.DataFrame:
    """Who looked at which case, in the order of time."""
    state, columns = round_.state, ("case_id", "labeller", "time")
    seals = state.cases("labeller", "time", where=pl.col("sealed"))
    both = pl.concat(own.select(columns) for own in (first_looks(round_), seals, state.looks()))
    names = {name: fold(name) for name in both["labeller"].unique()}
    both = both.unique(maintain_order=True).sort("time", maintain_order=True)
    return both.with_columns(pl.col("labeller").replace(names))


def _skip_vanished(round_: OpenRound, entry: Entry) -> None:
    """Nobody can be shown a document that has changed or is gone, so its appeal is lost."""
    due = _due(round_)
    if due.is_empty():
        return
    gone = due.filter(~_ID.is_in(unchanged(round_, due["case_id"]).implode()))
    if gone.height:
        nobody = pl.lit(None, pl.String)
        skips = gone.with_columns(label=nobody, labeller=pl.lit(""), blind_labeller=nobody)
        seal_looks(round_, entry, skips, source=FROM_STUDY)
