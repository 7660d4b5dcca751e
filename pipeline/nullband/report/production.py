"""A policy and its monitor in sentences."""

from collections.abc import Collection, Iterator
from typing import cast

from nullband.core.errors import count, some
from nullband.report import numbers
from nullband.report.numbers import about, at_least, percent, whole
from nullband.schemas.policy import Confirmation, PolicyContent, SideWatch, Watch, promises


def policy_headline(content: PolicyContent) -> str:
    [(measure, target), *others] = {(p.cut["measure"], p.cut["target"]) for p in promises(content)}
    reached = f"{percent(target)} {'recall' if measure == 'recall' else 'right'}"
    headline = "CERTIFIED for each target" if others else f"CERTIFIED at {reached}"
    return headline + ", by a guided round" * (content["method"] == "guided")


def policy_sides(sides: PolicyContent | Confirmation, signal: str) -> Iterator[str]:
    cases = "the pool" if sides.get("method") == "guided" else "cases"
    for side, option, cut, _ in promises(sides):
        counts = f"{whole(cut['n_right'])} of {whole(cut['n'])}"
        bound = f"at least {at_least(cut['lower_bound'])} (target {percent(cut['target'])})"
        if cut["measure"] == "recall" and (reject := sides.get("reject")) and reject != cut:
            yield f"It also keeps the true cases: {counts} or more not rejected, {bound}."
            continue
        sign = "≥" if side == "accept" else "≤"
        what = side.capitalize() + (f' "{option}"' if option else "")
        yield (
            f"{what} at {signal} {sign} {numbers.exact(cut['cutoff'])}: "
            f"{percent(cut['share'])} of {cases}, {counts} "
            f"{'true cases kept' if cut['measure'] == 'recall' else 'right'}, {bound}."
        )
    if "blanket" in sides:
        yield from _remarks(cast(PolicyContent, sides))


def _remarks(content: PolicyContent) -> Iterator[str]:
    options = content["options"]
    if options and (left := [label for label in content["labels"] if label not in options]):
        yield f"No cutoff is certified for {some(left)}: those answers go to review."
    if content["guided_labels"] is not None:
        yield (
            f"The model's scores picked the {count(content['guided_labels'], 'case')} to label "
            f"from a pool of {whole(content['n'])}."
        )
    if content["clustered"]:
        yield "Each cluster has one vote, so the bounds are about a case from a random cluster."
    if content["weighted"]:
        yield "The shares and the bounds are weighted. The counts are not."
    yield from map(blanket, content["blanket"])
    if then := content["then"]:
        yield f"What {content['model']} leaves goes to {then['model']}. Of those cases:"
        yield from policy_sides(then, then["signal"])


def refusal(
    targets: Collection[float], labels_missing: int | None, in_reach: float | None, *, exact: bool
) -> str:
    """Why there is no policy. With no `labels_missing`, the target is out of reach.

    `exact` says that the same cutoffs would have been tested for the target `in_reach`.
    """
    listed = " and ".join(f"{100 * target:.4g}%" for target in sorted(targets))
    told = [f"No cutoff is certified at the target{'s' * (len(targets) > 1)} of {listed}."]
    if labels_missing:
        told.append(f"More cases could help: about {about(labels_missing)} more labels.")
    else:
        told.append("More cases are unlikely to help: the accuracy seen is below the target.")
    if in_reach and exact:
        told.append(f"These cases would have certified {percent(in_reach)}.")
    elif in_reach:
        told.append(f"A target of {percent(in_reach)} is in reach.")
    return " ".join(told)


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
        yield from _promise_sentences(side, found.alarm_at)
    if found.passing_share is not None:
        shift = "has shifted" if found.shifted else "shows no shift"
        yield (
            f"The share that passes the cutoffs {shift}: {percent(found.passing_share)} now, "
            f"and {percent(found.certified_share)} when it was certified."
        )


def whose(option: str | None, model: str | None) -> str:
    """What tells a promise from the others of its side."""
    return f' of "{option}"' * bool(option) + f" by {model}" * bool(model)


def _promise_sentences(side: SideWatch, alarm_at: float) -> Iterator[str]:
    of_option = whose(side.option, side.model)
    if side.unwatched:
        yield f"This log cannot show whether the recall holds: {side.unwatched}."
        return
    if not side.audited:
        yield (
            f"No {side.side}{of_option} has an outcome yet, so nothing is known about their errors."
        )
        return
    promised = f"The policy promises at most {percent(side.promised_error)}."
    if side.measure == "recall":
        yield (
            f"Of {count(side.audited, 'true case')} with an outcome, the policy rejected "
            f"{whole(side.errors)}. Counting the cases that nobody looked at, that is about "
            f"{percent(side.error_rate)} of all true cases. {promised}"
        )
    else:
        yield (
            f"Of {count(side.audited, f'audited {side.side}')}{of_option}, {whole(side.errors)} "
            f"went wrong ({percent(side.error_rate)}). {promised}"
        )
    if side.alarm_row:
        name = "recall" if side.measure == "recall" else f"{side.side} side{of_option}"
        yield (
            f"The {name} raised its alarm at row {whole(side.alarm_row)}. Send cases to review, "
            "and certify again on a new round."
        )
    else:
        yield (
            f"The evidence of a higher error rate stands at {side.cusum:.1f}, and the alarm is at "
            f"{alarm_at:.1f}."
        )
