"""A deployment in sentences."""

from collections.abc import Iterator

from nullband.core.errors import count
from nullband.report.numbers import money, percent, whole
from nullband.report.policy import promise_name, watch_sentences
from nullband.schemas.deployment import PromiseRow, Standing
from nullband.schemas.policy import PolicyContent, Watch

_SOURCES = {"page": "on the page", "sheet": "by sheet", "api": "through the API"}


def name_of(row: PromiseRow, content: PolicyContent) -> str:
    """For a row of a standing's `promises`."""
    return promise_name(row["side"], row["option"], row["measure"], row["model"], content["kind"])


def alarm_sentence(found: Watch) -> str:
    failing = [
        promise_name(s.side, s.option, s.measure, s.by, found.kind)
        for s in found.sides
        if s.alarm_row
    ]
    return f"The audits show more errors than the policy promises, for {' and '.join(failing)}."


def headline(found: Standing) -> str:
    if found.halted_because:
        return "halted"
    return "run failed" if found.run_failure else found.monitor.replace("_", " ")


def warnings(found: Standing) -> list[str]:
    """Why someone must act. It is empty unless the standing has `failed`."""
    told = []
    if found.halted_because:
        told.append(f"{found.halted_because} Every case goes to review. Next: {found.next}")
    elif found.monitor == "overdue":
        told.append("Audits are overdue, so nobody knows whether the policy still holds.")
    elif found.watch.failed:
        told.append("The monitor has raised an alarm. The next run halts the deployment.")
    if found.run_failure:
        told.append(f"The last run failed. {found.run_failure}")
    return told


def totals_sentence(found: Standing) -> str:
    cost = "" if found.cost_usd is None else f", for {money(found.cost_usd)}"
    share = f", {percent(found.automated_share)} of them automatically" if found.decided else ""
    skipped = f", of which {whole(found.skipped)} skipped" if found.skipped else ""
    return (
        f"{count(found.decided, 'case')} decided so far{share}{cost}. "
        f"Waiting for the model: {whole(found.waiting)}. "
        f"Waiting for a person: {whole(found.to_label)}{skipped}."
    )


def certificate_sentence(found: Standing, content: PolicyContent) -> str:
    if found.confirmed_from:
        return (
            f"The certificate is {found.certificate}: the audits of the period from "
            f"{found.confirmed_from} reach every target."
        )
    if found.halted_because:
        return "While it is halted, audits confirm nothing."
    if content["clustered"] or content["weighted"]:
        return (
            "Audits have no clusters or weights, so they cannot confirm this certificate. Use a "
            "new round: nullband policy ROUND --confirm PATH"
        )
    names: dict[bool, list[str]] = {True: [], False: []}
    for row in found.promises:
        if row["period"] == found.period:
            names[row["confirmed"]].append(name_of(row, content))
    if names[True]:
        return (
            f"On live traffic, the audits confirm the target for {' and '.join(names[True])}, and "
            f"not yet for {' and '.join(names[False])}."
        )
    return "The audits do not yet confirm the certificate on live traffic."


def audit_sentences(found: Standing) -> list[str]:
    if found.watch.withdrawn:
        return ["A withdrawn policy has no promise to audit."]
    return [*watch_sentences(found.watch), *found.watch.notes]


def source_sentences(found: Standing) -> list[str]:
    """Where the audits' labels came from, and which labels count for nothing."""
    told = []
    if parts := [f"{whole(n)} {_SOURCES[name]}" for name, n in found.audits_from.items() if n]:
        told.append(f"Audits labelled so far: {', '.join(parts)}.")
    if found.audits_caveat:
        told.append(found.audits_caveat)
    if found.corrections:
        told.append(
            f"Labels also came for {count(found.corrections, 'automatic case')} outside the "
            "audits. Those are no random sample, so they count in no figure here."
        )
    return told


def sentences(found: Standing, content: PolicyContent) -> Iterator[str]:
    yield from warnings(found)
    yield totals_sentence(found)
    yield from audit_sentences(found)
    if found.audits_caveat or found.corrections:
        yield from source_sentences(found)
    yield certificate_sentence(found, content)
