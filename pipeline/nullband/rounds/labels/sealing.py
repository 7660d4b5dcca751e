"""Sealing the labels that a study supplies: from its own file, or from an earlier round."""

import shlex

import polars as pl

from nullband.core.errors import NullbandError, require
from nullband.ledger.records import FROM_DEPLOYMENT, FROM_ROUND, FROM_STUDY
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.exposure import Exposure
from nullband.rounds.labels.importing import Import, plan_import, seal_import
from nullband.rounds.labels.label_files import study_file, study_labels
from nullband.rounds.labels.shifts import shift_warning, shifted
from nullband.rounds.payloads import documents
from nullband.study import usercode

RULE = "rule:"


def seal_supplied(round_: OpenRound) -> list[str]:
    """Gives notes for the user. Nothing that would need their agreement is done."""
    settings = round_.settings
    round_.require_unchanged()
    if settings.labels_from:
        _seal_from_round(round_, round_.other(settings.labels_from))
        _skip_as_in(round_, round_.other(settings.labels_from))
    if settings.from_deployment and round_.state.count():
        _seal_from_deployment(round_)
    if not settings.labels:
        return []
    # The answers decide what a back-test takes from its file, so here that is only read.
    if settings.draw == "guided" or (settings.later_columns and settings.purpose == "measure"):
        study_labels(round_)
        return []
    plan = Import(settings.labels, FROM_STUDY, settings.labeller)
    rows, plan.reading = study_file(round_, plan.unread)
    plan_import(round_, rows, plan)
    if plan.doubts:
        command = shlex.join([round_.name, str(round_.study.path(settings.labels))])
        raise NullbandError(
            f"Nothing was sealed. {' '.join(plan.doubts)} If you meant that, use the command "
            f"that asks first: nullband labels import {command}"
        )
    if settings.sample or len(round_.study.rounds) > 1:  # One file may serve several draws.
        plan.undrawn.clear()
    seal_import(round_, plan)
    moves = shifted(round_) if plan.fresh.is_empty() else {}
    if (
        moves and round_.state.cases("answered", ids=moves)["answered"].all()
    ):  # Or the draw refused.
        return [*plan.notes, shift_warning(round_.name, moves)]
    return plan.notes


def _seal_from_round(round_: OpenRound, source: OpenRound) -> None:
    """Take an earlier round's seals, as they are or through the user's rule.

    A seal keeps its standing. One that was broken there comes with its first label, and is exposed
    here, as an exposed one is, and one that a pilot corrected. A rule may have been written with
    the answers in view, so its labels are exposed as a file's are.
    """
    settings, rule, origin = (
        round_.settings,
        round_.settings.label_rule,
        f"{FROM_ROUND}{source.name}",
    )
    same = (settings.question, settings.ruler or source.settings.ruler)
    fits = same == (source.settings.question, source.settings.ruler)
    if settings.purpose == "pilot":  # It may be reworded, and its labels corrected to suit.
        fits = settings.question.labels == source.settings.question.labels
    require(
        rule or fits,
        f'"{round_.name}" has another question or ruler than "{source.name}", so it cannot reuse '
        "those labels. Use same_cases_as to judge the cases again, or map them with label_rule.",
    )
    theirs = source.state.cases(
        *("content", "text", "columns", "broken", "corrected", "exposed"),
        *("label", "labeller", "ambiguous", "seal"),
        *("asked_label", "asked_labeller", "asked_ambiguous", "asked_seal"),
        where=pl.col("sealed"),
    ).with_columns(
        pl.when("broken").then(f"asked_{name}").otherwise(name).alias(name)
        for name in ("label", "labeller", "ambiguous", "seal")
    )
    same_columns = pl.col("columns").eq_missing(pl.col("columns_there"))
    taken = round_.state.seen_rows().filter(source=origin)
    fresh = (
        round_.state.cases("content", "text", "columns")
        .join(theirs, on=["case_id", "text"], suffix="_there", maintain_order="left")
        .filter(~same_columns | (pl.col("content") == pl.col("content_there")))
        .with_columns(
            row=pl.col("seal").str.slice(0, 16),
            exposed=pl.any_horizontal("exposed", "broken", "corrected"),
        )
        .join(taken, on=["case_id", "row"], how="anti", maintain_order="left")
    )
    if rule:
        fresh = _by_rule(round_, source, fresh).with_columns(labeller=pl.lit(f"{RULE}{rule}"))
    if fresh.is_empty():
        return
    with round_.writing() as entry:
        round_.freeze_question(entry)
        if rule:
            seen = Exposure(round_).exposed(
                fresh.with_columns(blind_labeller=pl.lit(None, pl.String))
            )
            fresh = fresh.with_columns(exposed=pl.col("exposed") | seen)
        entry.seal(fresh, source=origin)


def _seal_from_deployment(round_: OpenRound) -> None:
    """A case takes its label once. One that has none counts as skipped until it gets one."""
    open_cases = round_.state.cases("skipped", where=~pl.col("sealed"))
    cases = open_cases.join(round_.sampled, on="case_id", maintain_order="left")
    labelled = cases.drop_nulls("label").drop("row")
    unlabelled = cases.filter(pl.col("label").is_null(), ~pl.col("skipped"))
    if labelled.is_empty() and unlabelled.is_empty():
        return
    with round_.writing() as entry:
        round_.freeze_question(entry)
        for (via,), labels in labelled.group_by("via", maintain_order=True):
            entry.seal(labels, source=f"{FROM_DEPLOYMENT}{via}")
        for case in unlabelled["case_id"]:
            entry.record("skip", case=case, reason="it has no label in the deployment")


def _skip_as_in(round_: OpenRound, source: OpenRound) -> None:
    """A skip is a person's verdict too, so it comes along with the labels."""
    skips = source.state.cases("skip_reason", where=pl.col("skipped") & ~pl.col("sealed"))
    fresh = round_.state.cases(ids=skips["case_id"], where=~pl.col("reached"))
    if fresh.height:
        with round_.writing() as entry:
            for case, reason in fresh.join(skips, on="case_id", maintain_order="left").iter_rows():
                entry.record("skip", case=case, reason=reason)


def _by_rule(round_: OpenRound, source: OpenRound, seals: pl.DataFrame) -> pl.DataFrame:
    """The rule is called with the earlier label and the document. None leaves it unlabelled."""
    reference, question = round_.settings.label_rule or "", round_.settings.question
    earlier, labels = dict(seals.select("case_id", "label").iter_rows()), {}
    function = usercode.load(round_.study.root, reference)
    for case, document in documents(round_, seals["case_id"]):
        try:
            made = function(source.settings.question.value(earlier[case]), document)
        except usercode.FAULTS as error:
            problem = usercode.failure(reference, error)
            raise NullbandError(f"{problem}. Nothing was sealed.") from None
        labels[case] = None if made is None else question.label(made)
        require(labels[case] or made is None, f"{reference} must return {question.hint}, or None.")
    mapped = pl.Series([labels.get(case) for case in earlier], dtype=pl.String)
    return seals.with_columns(label=mapped).drop_nulls("label")
