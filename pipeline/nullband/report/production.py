"""A policy and its monitor in sentences."""

from collections.abc import Iterator
from typing import cast

from nullband.core.errors import count
from nullband.report.numbers import at_least, percent, whole
from nullband.schemas.policy import SIDES, Confirmation, PolicyContent, Watch


def policy_sides(sides: PolicyContent | Confirmation, signal: str) -> Iterator[str]:
    for side, sign in zip(SIDES, "≥≤", strict=True):
        if cut := sides.get(side):
            yield (
                f"{side.capitalize()} at {signal} {sign} {cut['cutoff']:.4g}: "
                f"{percent(cut['share'])} of cases, {whole(cut['n_right'])} of {whole(cut['n'])} "
                f"right, at least {at_least(cut['lower_bound'])}."
            )
    if "blanket" in sides:
        yield from map(blanket, cast(PolicyContent, sides)["blanket"])


def blanket(side: str) -> str:
    """For a side whose target is also reached with no cutoff at all."""
    return (
        f"{side.capitalize()}ing everything would do as well: that alone reaches the target, so "
        "this certificate does not show that the model's scores help."
    )


def watch_sentences(found: Watch) -> Iterator[str]:
    if found.status == "void":
        yield "Another version than the certified one has answered, which voids the policy."
    for side in found.sides:
        if not side.audited:
            yield f"No {side.side} has an outcome yet, so nothing is known about their errors."
            continue
        yield (
            f"Of {count(side.audited, f'audited {side.side}')}, {whole(side.errors)} went wrong "
            f"({percent(side.errors / side.audited)}). The policy promises at most "
            f"{percent(side.promised_error)}."
        )
        if side.alarm_row:
            yield (
                f"The {side.side} side raised its alarm at row {whole(side.alarm_row)}. Send cases "
                "to review, and certify again on a new round."
            )
        else:
            yield (
                f"The evidence of a higher error rate stands at {side.cusum:.1f}, and the alarm is "
                f"at {found.alarm_at:.1f}."
            )
    if found.passing_share is not None:
        shift = "has shifted" if found.shifted else "shows no shift"
        yield (
            f"The share that passes the cutoffs {shift}: {percent(found.passing_share)} now, "
            f"and {percent(found.certified_share)} when it was certified."
        )
