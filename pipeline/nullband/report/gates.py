"""A round's gates in sentences: each one's audit, and its certificate or why it has none."""

from nullband.core.errors import count
from nullband.report.agreement import YES_OR_NO
from nullband.report.numbers import percent, whole
from nullband.schemas import GateCertificateRow, Tables


def audits(tables: Tables) -> list[str]:
    said = []
    for row in tables.get("gate_audit", []):
        if not row["gated"] or row["decision"] is None:
            continue
        audit = "None of them is audited yet."
        if row["n"]:
            audit = f"In its audit {whole(row['agree'])} of {whole(row['n'])} agree."
        said.append(f"The gate {row['gate']} decided {count(row['gated'], 'case')}. {audit}")
    return said


def sent_to_a_person(tables: Tables) -> list[str]:
    """The gates of slices."""
    drawn = sum(row["drawn"] for row in tables.get("rounds", []))
    return [
        f'The gate "{row["gate"]}" sends its cases to a person: {whole(row["gated"])} of the '
        f"{whole(drawn)} drawn."
        for row in tables.get("gate_audit", [])
        if row["decision"] is None
    ]


def certificates(own: Tables) -> list[str]:
    is_truth = any(row["question_type"] == "truth" for row in own.get("rounds", []))
    names = YES_OR_NO if is_truth else {}
    return [
        _certificate(row, names.get(row["decision"], row["decision"]))
        for row in own.get("gate_certificates", [])
    ]


def _certificate(row: GateCertificateRow, answer: str) -> str:
    if not row["certified"]:
        return (
            f"The gate {row['gate']} has no certificate, so a person gets its cases: {_why(row)}."
        )
    return (
        f'The gate {row["gate"]} may answer "{answer}" alone: {_seen(row)}, which '
        f"certifies {percent(row['target'])}."
    )


def _why(row: GateCertificateRow) -> str:
    match row["obstacle"]:
        case "too_few_audits":
            return (
                f"it has {count(row['n'], 'audit')}, and needs at least "
                f"{whole(row['audits_needed'])}, on different texts. If the draw holds that many "
                "of its cases, label them or raise its audit for a new round"
            )
        case "accuracy":
            return f"{_seen(row)}, which does not show {percent(row['target'])}"
        case "recall":
            return f"{_seen(row)}, but it may lose too many of the cases that a recall protects"
    return "this round certifies nothing"


def _seen(row: GateCertificateRow) -> str:
    seen = f"{whole(row['n_right'])} of {count(row['n'], 'audit')} agree"
    return (
        f"{seen} ({whole(row['lost_votes'])} lost, and counted as wrong)"
        if row["lost_votes"]
        else seen
    )
