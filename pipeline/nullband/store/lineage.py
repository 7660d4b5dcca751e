"""Which stage writes each table, and which tables each of the pure stages reads."""

from collections.abc import Iterable

from nullband.core.errors import NullbandError, some
from nullband.store.parquet import table_path
from nullband.store.stamp import Stamp
from nullband.study.study import Study

MEASURED = ("judgements", "set_aside", "lost_cases", "measurements")
"""The statistics' input."""

CERTIFIED = ("cutoffs", "gate_certificates")
"""The tests for a certificate. They come from the ledger, as a policy does."""

FACTS = (
    *("rounds", "models", "tries", "broken_seals", "cleanup", "learning_curve", "probes"),
    *("teacher_agreement", "label_agreement", "label_changes", "verdict_changes", "cascade"),
    *("rates", "variants", "variant_changes"),
    "slices",
    "looks",
    *("slips", "split_cases"),
    "mistakes",
)
"""What only the ledger can tell about a round."""

RESULTS = (
    *("verdicts", "bins", "baselines", "risk_coverage", "thresholds", "inversions", "buckets"),
    *("difficulty", "subgroups", "confusion", "history", "comparisons"),
    *("joint_automation", "forecasts", "samples"),
    *("ranking", "switches", "differing_cases"),
)

GATES = ("gate_audit", "gate_errors")

WRITES: dict[str, tuple[str, ...]] = {
    "cases": ("cases", "unreadable"),
    "projections": ("projections",),
    "labels": ("labels", *GATES),
    "answers": ("answers",),
    "judgements": (*MEASURED, *CERTIFIED, *FACTS),
    "null_band": ("null_band", "simulations"),
    "verdicts": RESULTS,
}

READS: dict[str, tuple[str, ...]] = {
    "null_band": MEASURED,
    "verdicts": (*MEASURED, "cutoffs", "rounds", "models", "rates", "slips", "simulations"),
    "charts": (*RESULTS, *CERTIFIED, "null_band", *FACTS, *GATES),
    "warehouse": tuple(table for tables in WRITES.values() for table in tables),
}

QUOTED: dict[str, tuple[str, ...]] = {"verdicts": ("gate_audit",)}
"""What a stage needs no row of, but the words on its result do."""

_DERIVED = {*WRITES["judgements"], *WRITES["null_band"], *WRITES["verdicts"]}


def stamp_of(study: Study, table: str, round_name: str) -> Stamp | None:
    return Stamp.of_file(table_path(study, table, round_name))


def outdated(
    study: Study, round_name: str, tables: Iterable[str], ledger_head: str | None = None
) -> list[str]:
    """Those that are missing, or do not bear the stamp of today's settings and that ledger head.

    Who has not read the ledger gives no head, and gets the one that `judgements` was made from.
    The tables before `judgements` only need to be there, since the ledger grows between them.
    """
    views = study.by_question(round_name)
    if ledger_head is None:
        measured = stamp_of(views[0], "judgements", round_name)
        ledger_head = measured.ledger_head if measured else ""
    wanted = {view.question: Stamp.of(view, round_name, ledger_head) for view in views}

    def is_current(view: Study, table: str) -> bool:
        if table in _DERIVED:
            return stamp_of(view, table, round_name) == wanted[view.question]
        return table_path(view, table, round_name).exists()

    return [table for table in tables if not all(is_current(view, table) for view in views)]


def upstream(study: Study, round_name: str, stage: str) -> Stamp:
    """What a pure stage's input was made from, or an error that names what it lacks."""
    lacking = outdated(study, round_name, READS[stage])
    source = stamp_of(study, "judgements", round_name)
    if lacking or not source:
        raise NullbandError(
            f'The stage {stage} of the round "{round_name}" reads tables that are missing or out '
            f"of date: {some(lacking or ['judgements'])}. Run: nullband run {round_name}"
        )
    return source
