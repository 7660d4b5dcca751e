"""The stage `judgements`: the pairs that may be measured, and the facts of the ledger.

It is the last stage that reads the ledger. The later ones know only what it writes.
"""

import polars as pl

from nullband.core.errors import NullbandError
from nullband.core.summary import Summary
from nullband.facts.cleanup import cleanup_rows, failing_share
from nullband.facts.progress import model_facts, round_facts
from nullband.facts.relabelling import between_labellings
from nullband.facts.teachers import with_teachers
from nullband.protocol.frozen import OpenRound
from nullband.protocol.measured import Pairs, is_biased, measurements, one_look
from nullband.protocol.probing import probe_rows
from nullband.protocol.tries import tries_of
from nullband.schemas import MeasurementRow, TryRow
from nullband.stats.judgements import Settings
from nullband.stats.levels import look_level
from nullband.store.lineage import WRITES
from nullband.store.parquet import Rows, as_frame, write_tables
from nullband.study.study import Study


def judgements(study: Study, name: str) -> Summary:
    """The counts are each table's rows. A biased draw has pairs, but no measurement."""
    round_, summary = OpenRound.of(study, name), Summary()
    state, head = round_.state, round_.ledger.head
    tables: dict[str, Rows] = {table: [] for table in WRITES["judgements"]}
    try:
        tables["cleanup"] = cleanup_rows(round_)
    except NullbandError as error:
        summary.add_problem(error)
    broken = state.cases("asked_label", "latest_label", "latest_time", where=pl.col("broken"))
    names = {"asked_label": "first_label", "latest_label": "label", "latest_time": "changed_at"}
    training = state.facts.training.items()
    tables |= {
        "broken_seals": broken.rename(names),
        "rounds": [
            round_facts(round_, failing_share(round_), as_frame("cleanup", tables["cleanup"]))
        ],
        "models": model_facts(round_),
        "teacher_agreement": with_teachers(round_),
        "learning_curve": [{"model": m} | row for m, t in training for row in t.get("curve", [])],
        "probes": probe_rows(round_),
        **between_labellings(round_),
    }
    if found := measurements(round_):
        tables["judgements"] = pl.concat(pairs.judgements for pairs in found)
        tables["set_aside"] = pl.concat(pairs.set_aside for pairs in found)
    if not is_biased(round_):
        tables["measurements"] = [_measurement(round_, pairs) for pairs in found]
        tables["tries"] = _earlier_tries(round_)
    summary.counts = write_tables(study, name, head, tables)
    summary.counts |= {"pairs": summary.counts["judgements"], "broken": broken.height}
    return summary


def _measurement(round_: OpenRound, pairs: Pairs) -> MeasurementRow:
    settings, own = round_.settings, tries_of(round_).get((pairs.model, pairs.served or ""))
    groups = round_.study.settings.corpus.groups
    return MeasurementRow(
        model=pairs.model,
        served_model=pairs.served,
        lost=pairs.lost,
        lost_share=pairs.lost_share,
        level=look_level(own.level, one_look=one_look(round_)) if own else None,
        try_number=own.number if own and not own.free else None,
        pilot=settings.purpose == "pilot",
        settings=Settings(settings.question, settings.analysis, groups).to_json(),
    )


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
