"""The stage `judgements`: the measured pairs, what they certify, and the ledger's facts.

It is the last stage that reads the ledger. The later ones know only what it writes.
"""

from contextlib import suppress
from functools import partial

import orjson
import polars as pl

from nullband.certification.cascade import cascade_rows
from nullband.certification.origin import judge_of
from nullband.certification.standing import standing_of
from nullband.core.errors import NullbandError
from nullband.core.rows import Row
from nullband.core.summary import Summary
from nullband.report.cutoff_words import JudgeStyle, style_of
from nullband.results.rates_of_round import round_rates
from nullband.results.slices_of_round import round_slices
from nullband.results.tables import certificate_tables
from nullband.results.variants import variant_tables
from nullband.rounds.asking.probing import probe_rows
from nullband.rounds.facts.cleanup import cleanup_rows, counted_share
from nullband.rounds.facts.lost_cases import lost_cases
from nullband.rounds.facts.mistakes import COLUMNS, mistakes
from nullband.rounds.facts.progress import model_facts, round_facts
from nullband.rounds.facts.relabelling import between_labellings
from nullband.rounds.facts.slips import slip_tables
from nullband.rounds.facts.teachers import with_teachers
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.looks import look_rows
from nullband.rounds.measured import MeasuredPairs, is_biased, measurements
from nullband.rounds.tries import tries_of
from nullband.schemas import TryRow
from nullband.stages.questions import for_each_question
from nullband.stats.cutoffs.clearance import CertificateStanding
from nullband.stats.judgements import Settings
from nullband.store.lineage import WRITES
from nullband.store.parquet import Rows, as_frame, write_tables
from nullband.study.study import Study


def judgements(study: Study, name: str) -> Summary:
    """The counts are each table's rows. A biased draw has pairs, but no measurement."""
    # A cascade records its try, so all come before any table notes the ledger's head.
    cascades = {own.question: cascade_rows(own) for own in OpenRound.each(study, name)}
    return for_each_question(partial(_of_a_question, cascades))(study, name)


def _of_a_question(cascades: dict[str, list[Row]], study: Study, name: str) -> Summary:
    round_, summary = OpenRound.of(study, name), Summary()
    state, head = round_.state, round_.ledger.head
    tables: dict[str, Rows] = {table: [] for table in WRITES["judgements"]}
    try:
        tables["cleanup"] = cleanup_rows(round_)
    except NullbandError as error:
        summary.add_problem(error)
    broken = state.cases("asked_label", "latest_label", "latest_time", where=pl.col("broken"))
    names = {"asked_label": "first_label", "latest_label": "label", "latest_time": "changed_at"}
    training, looks = state.facts.training.items(), look_rows(round_)
    found = measurements(round_)
    rates, failing = round_rates(round_, found)
    slips = slip_tables(round_, looks)
    failing = counted_share(round_) or failing
    tables |= {
        "rates": rates,
        "looks": looks,
        **slips,
        "broken_seals": broken.rename(names),
        "rounds": [round_facts(round_, failing, as_frame("cleanup", tables["cleanup"]))],
        "models": model_facts(round_),
        "teacher_agreement": with_teachers(round_),
        "learning_curve": [{"model": m} | row for m, t in training for row in t.get("curve", [])],
        "lost_cases": lost_cases(round_, found),
        "probes": probe_rows(round_),
        "cascade": cascades[round_.question],
        **between_labellings(round_),
        **variant_tables(round_, next((row["slip_rate"] for row in slips["slips"]), None)),
    }
    if found:
        tables["judgements"] = pl.concat((p.judgements for p in found), how="diagonal")
        tables["set_aside"] = pl.concat((p.set_aside for p in found), how="diagonal")
    cutoffs: list[Row] = []
    if not is_biased(round_):
        tables |= (tested := _certificates(round_, found))
        cutoffs = tested["cutoffs"]
        tables["tries"] = _earlier_tries(round_)
        with suppress(NullbandError):  # The stage `cases` tells of a corpus that cannot be read.
            tables["slices"] = round_slices(round_, found)
    tables["mistakes"] = mistakes(round_, cutoffs).select(COLUMNS)
    summary.counts = write_tables(study, name, head, tables)
    summary.counts |= {"pairs": summary.counts["judgements"], "broken": broken.height}
    return summary


def _certificates(round_: OpenRound, found: list[MeasuredPairs]) -> dict[str, list[Row]]:
    """Each measurement's row, with the tests that its certificate rests on."""
    tables: dict[str, list[Row]] = {"measurements": [], "cutoffs": [], "gate_certificates": []}
    for pairs in found:
        standing = standing_of(round_, pairs)
        own = certificate_tables(standing, round_.settings.analysis, _style(round_, pairs))
        [cleared] = own.pop("verdicts")
        own["measurements"] = [_measurement(round_, pairs, standing, cleared)]
        for table, rows in own.items():
            tables[table] += [
                {"model": pairs.model, "served_model": pairs.served} | r for r in rows
            ]
    return tables


def _style(round_: OpenRound, pairs: MeasuredPairs) -> JudgeStyle | None:
    """A judge whose file is gone keeps its cutoffs, without its own words for them."""
    try:
        return style_of(judge_of(round_, pairs))
    except NullbandError:
        return None


def _measurement(
    round_: OpenRound, pairs: MeasuredPairs, standing: CertificateStanding, cleared: Row
) -> Row:
    settings, own = round_.settings, tries_of(round_).get((pairs.model, pairs.served or ""))
    groups = round_.study.settings.corpus.groups
    return {
        "lost": pairs.lost,
        "lost_share": pairs.lost_share,
        "level": standing.certificate.level if own else None,
        "try_number": own.number if own and not own.free else None,
        "pilot": settings.purpose == "pilot",
        "clearance": orjson.dumps(cleared, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
        "guided_labels": None if standing.guided_left is None else standing.labelled,
        "guided_labels_left": standing.guided_left,
        "settings": Settings(settings.question, settings.analysis, groups).to_json(),
    }


def _earlier_tries(round_: OpenRound) -> list[TryRow]:
    return [
        TryRow(
            model=own.model,
            served_model=own.served,
            earlier_round=earlier["round"],
            earlier_model=earlier["model"],
            earlier_variant=earlier["variant"] or None,
            earlier_level=earlier["level"],
            same_model=earlier["same_model"],
            same_labels=earlier["same_labels"],
        )
        for own in tries_of(round_).values()
        for earlier in own.earlier
    ]
