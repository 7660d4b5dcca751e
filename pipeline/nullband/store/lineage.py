"""Which stage writes each table, and which tables each of the pure stages reads."""

MEASURED = ("judgements", "set_aside", "measurements")
"""The statistics' input."""

FACTS = (
    *("rounds", "models", "tries", "broken_seals", "cleanup", "learning_curve", "probes"),
    *("teacher_agreement", "label_agreement", "label_changes", "verdict_changes"),
)
"""What only the ledger can tell about a round."""

RESULTS = (
    *("verdicts", "bins", "baselines", "risk_coverage", "thresholds", "inversions", "buckets"),
    *("cutoffs", "difficulty", "subgroups", "confusion", "history", "mistakes", "comparisons"),
)

GATES = ("gate_audit", "gate_errors")

WRITES: dict[str, tuple[str, ...]] = {
    "cases": ("cases", "unreadable"),
    "projections": ("projections",),
    "labels": ("labels", *GATES),
    "answers": ("answers",),
    "judgements": (*MEASURED, *FACTS),
    "null_band": ("null_band", "simulations"),
    "verdicts": RESULTS,
}

READS: dict[str, tuple[str, ...]] = {
    "null_band": MEASURED,
    "verdicts": (*MEASURED, "simulations"),
    "charts": (*RESULTS, "null_band", *FACTS, *GATES),
    "warehouse": tuple(table for tables in WRITES.values() for table in tables),
}
