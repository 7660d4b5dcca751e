"""The stage `verdicts`: every result table of a round."""

from collections import defaultdict

import numpy as np

from nullband.core.errors import NullbandError
from nullband.core.rows import Row, Tables
from nullband.core.summary import Summary
from nullband.facts import comparisons
from nullband.facts.cleanup import cleanup_rows, failing_share
from nullband.protocol.frozen import OpenRound
from nullband.protocol.measured import Measured, is_biased, judge_pairs, measurements
from nullband.protocol.probing import probe_rows
from nullband.protocol.progress import model_facts, one_look, round_facts
from nullband.protocol.tries import Try, tries_of
from nullband.stats.levels import look_level
from nullband.stats.measurement import measure, read_whole
from nullband.stats.tables import history_rows, result_tables, surest_mistakes
from nullband.store.parquet import write_table
from nullband.study.study import Study

RESULT_TABLES = (
    *("verdicts", "rounds", "models", "bins", "baselines", "risk_coverage", "thresholds"),
    *("inversions", "buckets", "cutoffs", "difficulty", "subgroups", "confusion", "history"),
    *("mistakes", "comparisons", "label_agreement", "label_changes", "verdict_changes"),
    *("cleanup", "learning_curve", "teacher_agreement", "probes", "tries"),
)


def verdicts(study: Study, name: str) -> Summary:
    round_, summary = OpenRound.of(study, name), Summary()
    tables: Tables = defaultdict(list)
    tables["rounds"] = [round_facts(round_) | failing_share(round_)]
    tables["models"] = model_facts(round_)
    found = [] if is_biased(round_) else measurements(round_)
    for measured in found:
        for table, rows in _results(round_, measured).items():
            tables[table] += [measured.key | row for row in rows]
    tables["comparisons"] = comparisons.between_models(found)
    tables["teacher_agreement"] = comparisons.with_teachers(round_)
    tables.update(comparisons.between_labellings(round_))
    for model, training in round_.state.training.items():
        tables["learning_curve"] += [{"model": model} | row for row in training.get("curve", [])]
    tables["probes"] = probe_rows(round_)
    try:
        tables["cleanup"] = cleanup_rows(round_)
    except NullbandError as error:
        summary.add_problem(error)
    summary.counts = {
        table: write_table(study, table, name, tables[table]) for table in RESULT_TABLES
    }
    return summary


def _results(round_: OpenRound, measured: Measured) -> Tables:
    analysis, question = round_.settings.analysis, measured.question
    lost = {"lost": measured.lost, "lost_share": measured.lost_share} | _as_first_sealed(
        round_, measured
    )
    if not measured.pairs:
        nothing = {
            "n": 0,
            "verdict": "no_answer_yet",
            "reason": "enough_cases",
            "tolerance_met": False,
        }
        return {"verdicts": [nothing | lost | {"question_type": question.type}]}
    drawn, judged = round_.state.cases, measured.judged
    groups = {
        name: [drawn[seal.case].groups.get(name, "") for seal, _ in measured.pairs]
        for name in round_.study.settings.corpus.groups
    }
    found = measure(judged, analysis, groups=groups, lost_share=measured.lost_share)
    marks = np.array([seal.ambiguous for seal, _ in measured.pairs])
    own = tries_of(round_)[measured.model, measured.served or ""]
    tables = result_tables(
        found,
        level=look_level(own.level, one_look=one_look(round_)),
        bounded=measured.bounded,
        pilot=round_.settings.purpose == "pilot",
        labels=question.labels,
        ambiguous=marks,
    )
    tables["verdicts"][0] |= lost | {"try_number": None if own.free else own.number}
    tables["tries"] = _earlier_tries(own)
    tables["history"] = history_rows(found)
    tables["mistakes"] = []
    for seal, answer in (measured.pairs[i] for i in surest_mistakes(judged)):
        top, p = question.top(answer.p)
        tables["mistakes"].append(
            {"case_id": seal.case, "probability": p, "answer": top, "label": seal.label}
        )
    return tables


def _earlier_tries(own: Try) -> list[Row]:
    return [
        {f"earlier_{key}": row[key] or None for key in ("round", "model", "variant", "level")}
        | {key: row[key] for key in ("same_model", "same_labels")}
        for row in own.earlier
    ]


def _as_first_sealed(round_: OpenRound, measured: Measured) -> Row:
    """Dropping only the cases that someone corrected flatters the model, so keep them too."""
    if not measured.broken:
        return {}
    pairs = measured.pairs + measured.broken
    regained = sum(not seal.exposed for seal, _ in measured.broken)
    share = measured.lost_share * (1 - regained / measured.lost)
    reading = read_whole(judge_pairs(measured.question, pairs), round_.settings.analysis, share)
    return {
        "first_sealed_verdict": reading.verdict,
        "first_sealed_ece": reading.calibration.ece,
        "first_sealed_band": reading.calibration.band,
    }
