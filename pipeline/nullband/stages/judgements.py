"""The stage `judgements`: the pairs that may be measured, and the facts of the ledger.

It is the last stage that reads the ledger. The later ones know only what it writes.
"""

from collections.abc import Iterator

import orjson

from nullband.core.errors import NullbandError
from nullband.core.rows import Row
from nullband.core.summary import Summary
from nullband.facts import comparisons
from nullband.facts.cleanup import cleanup_rows, failing_share
from nullband.protocol.frozen import OpenRound
from nullband.protocol.measured import Measured, Pair, is_biased, measurements
from nullband.protocol.probing import probe_rows
from nullband.protocol.progress import model_facts, one_look, round_facts
from nullband.protocol.tries import tries_of
from nullband.stats.judgements import Settings
from nullband.stats.levels import look_level
from nullband.store.lineage import WRITES
from nullband.store.parquet import write_table
from nullband.store.source import Source
from nullband.study.study import Study


def judgements(study: Study, name: str) -> Summary:
    """The counts are each table's rows. A biased draw has pairs, but no measurement."""
    round_, summary = OpenRound.of(study, name), Summary()
    found = measurements(round_)
    source = Source.of(study, name, round_.ledger.head)
    tables: dict[str, list[Row]] = {table: [] for table in WRITES["judgements"]}
    for measured in found:
        tables["judgements"] += _rows(round_, measured, measured.pairs)
        broken = _rows(round_, measured, measured.broken)
        tables["set_aside"] += [row | {"why": "broken"} for row in broken]
    for measured in [] if is_biased(round_) else found:
        row, earlier = _measurement(round_, measured)
        tables["measurements"].append(measured.key | row)
        tables["tries"] += [measured.key | row for row in earlier]
    tables["broken_seals"] = _broken_seals(round_)
    tables["rounds"] = [round_facts(round_) | failing_share(round_)]
    tables["models"] = model_facts(round_)
    tables["teacher_agreement"] = comparisons.with_teachers(round_)
    tables.update(comparisons.between_labellings(round_))
    for model, training in round_.state.training.items():
        tables["learning_curve"] += [{"model": model} | row for row in training.get("curve", [])]
    tables["probes"] = probe_rows(round_)
    try:
        tables["cleanup"] = cleanup_rows(round_)
    except NullbandError as error:
        summary.add_problem(error)
    for table, rows in tables.items():
        summary.counts[table] = write_table(study, table, name, rows, source)
    summary.counts |= {"pairs": len(tables["judgements"]), "broken": len(tables["broken_seals"])}
    return summary


def _rows(round_: OpenRound, measured: Measured, pairs: list[Pair]) -> Iterator[Row]:
    question, cases = measured.question, round_.state.cases
    for seal, answer in pairs:
        top, p = question.top(answer.p)
        yield measured.key | {
            "case_id": seal.case,
            "probability": p,
            "outcome": int(seal.label == ("true" if question.type == "truth" else top)),
            "label": seal.label,
            "answer": top,
            "ambiguous": seal.ambiguous,
            "exposed": seal.exposed,
            "question": "question",
            "probabilities": None if question.type == "truth" else answer.p,
            "confidence": answer.confidence,
            "content": seal.content,
            "position": cases[seal.case].position,
            "weight": 1.0,
            "groups": orjson.dumps(cases[seal.case].groups).decode(),
            "drawn_by": "random",
        }


def _measurement(round_: OpenRound, measured: Measured) -> tuple[Row, list[Row]]:
    """Its row, and the earlier tries that it pays for."""
    groups = round_.study.settings.corpus.groups
    row: Row = {
        "lost": measured.lost,
        "lost_share": measured.lost_share,
        "pilot": round_.settings.purpose == "pilot",
        "settings": Settings(measured.question, round_.settings.analysis, groups).to_json(),
    }
    if not measured.pairs:
        return row, []
    own = tries_of(round_)[measured.model, measured.served or ""]
    row["level"] = look_level(own.level, one_look=one_look(round_))
    row["try_number"] = None if own.free else own.number
    return row, [
        {f"earlier_{key}": tried[key] or None for key in ("round", "model", "variant", "level")}
        | {key: tried[key] for key in ("same_model", "same_labels")}
        for tried in own.earlier
    ]


def _broken_seals(round_: OpenRound) -> list[Row]:
    return [
        {
            "case_id": case.id,
            "first_label": case.asked.label,
            "label": case.seal.label,
            "changed_at": case.seal.time,
        }
        for case in round_.state.cases.values()
        if case.broken and case.asked and case.seal
    ]
