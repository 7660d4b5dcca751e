"""A policy and its monitor in sentences."""

from collections.abc import Collection, Iterator
from typing import cast

from nullband.core.errors import count, some
from nullband.report import cutoff_words, numbers
from nullband.report.names import ANSWERS, answering, answers
from nullband.report.numbers import about, percent, whole
from nullband.schemas.policy import (
    PROTECTED,
    Confirmation,
    Cut,
    GateCut,
    PolicyContent,
    Promise,
    SideWatch,
    Watch,
    is_refuted,
    promises,
    refutes,
    staged_promises,
)
from nullband.study.sections import gates_of
from nullband.study.settings import SliceGate

HELD = "stay hidden until the labels that the round still wants, repeats included, are in"
BY_MAJORITY = '"Right" means that the majority of three blind labels would agree with it.'


def right(signal: str) -> str:
    """What an answer must be to count as right."""
    return "right within one" if signal == "within_one" else "right"


def policy_headline(content: PolicyContent) -> str:
    """The target and the count. The bound picked the cutoff, so it promises no more."""
    promised, word = staged_promises(content), right(content["signal"])
    cuts = [promise.cut for promise in promised if promise.cut["measure"] == "accuracy"]
    targets = {cut["target"] for cut in cuts}
    seen = _counted(sum(cut["n_right"] for cut in cuts), sum(cut["n"] for cut in cuts))
    headline = "CERTIFIED by a guided round" if content["method"] == "guided" else "CERTIFIED"
    if not cuts:
        return f"{headline}, {_promised(promised[0], word)}: {_seen(promised[0].cut)}"
    if len(targets) > 1:
        return f"{headline} for each target: {seen} were {word}"
    return f"{headline}, {word} in at least {percent(*targets)}: {seen} were"


def confirmation_headline(tried: Confirmation) -> str:
    if refutes(tried):
        return f"REFUTED on {tried['round']}"
    return f"{'CONFIRMED' if tried['confirmed'] else 'NOT CONFIRMED'} on {tried['round']}"


def withdrawal(content: PolicyContent) -> str | None:
    """Why the policy decides nothing, if a confirmation has refuted it or its second model."""
    tried = content["confirmation"]
    if not (tried and refutes(tried)):
        return withdrawal(then) if (then := content["then"]) else None
    tested = _tested(tried, content)
    cut, found = next((cut, found) for cut, found in tested if is_refuted(cut))
    return (
        f'This policy is withdrawn, and decides nothing: on "{tried["round"]}", '
        f"{_counted(cut['n_right'], cut['n'] - cut['lost'])} {found}, and its target is "
        f"{percent(cut['target'])}. Certify again on a new round."
    )


def _tested(tried: Confirmation, content: PolicyContent) -> Iterator[tuple[Cut | GateCut, str]]:
    """Each count of a confirmation, with what its right votes were."""
    for side, option, cut, *_ in promises(tried):
        if cut["measure"] == "recall":
            yield cut, f"{PROTECTED[side]} cases were not answered {ANSWERS[side]}"
        else:
            yield cut, f"{answers(side, option, content['kind'])} were {right(content['signal'])}"
    for gate, audits in tried.get("gates", {}).items():
        yield audits, f'decisions of the gate "{gate}" were right'


def unconfirmed(tried: Confirmation) -> str:
    """For a confirmation that neither confirms nor refutes."""
    return (
        f'These cutoffs were NOT confirmed on "{tried["round"]}": it has too few labelled cases to '
        "show every target. It does not refute them either, so the policy stands."
    )


def policy_sides(sides: PolicyContent | Confirmation, content: PolicyContent) -> Iterator[str]:
    """The cuts of a policy or of its confirmation, and all else that a policy does."""
    yield from _cut_sentences(sides, content)
    if "confirmed" in sides:
        for gate, cut in cast(Confirmation, sides).get("gates", {}).items():
            yield (
                f'The gate "{gate}". Its target is right in at least {percent(cut["target"])}: '
                f"{_seen(cut)}.{_lost(cut)}"
            )
        return
    yield from _remarks(content)
    yield from _gate_sentences(content)
    if then := content["then"]:
        yield f"What {content['model']} leaves goes to {then['model']}. Of those cases:"
        yield from _cut_sentences(then, then)
        yield from _remarks(then)


def _cut_sentences(sides: PolicyContent | Confirmation, content: PolicyContent) -> Iterator[str]:
    """A confirmation's cuts may have missed their targets, so they claim nothing."""
    cases = "the pool" if sides.get("method") == "guided" else "cases"
    certified, word = "confirmed" not in sides, right(content["signal"])
    for promise in promises(sides):
        side, option, cut, *_ = promise
        claim, seen = _promised(promise, word), _seen(cut)
        if not certified:
            claim = f"Its target is {claim}"
        own = sides.get(side)
        if cut["measure"] == "recall" and own and own["measure"] == "accuracy":
            yield f"{_capital(claim)}: {seen}.{_lost(cut)}"
            continue
        what = _capital(answering(side, option, content["kind"]))
        yield (
            f"{what} {cases_taken(content, side, cut['cutoff'])}: "
            f"{percent(cut['share'])} of {cases}. {_capital(claim)}: {seen}.{_lost(cut)}"
        )


def cases_taken(content: PolicyContent, side: str, cutoff: float) -> str:
    """The cases that a cutoff takes."""
    signal, style = content["signal"], cutoff_words.style_of(content["judge"])
    if not content["judge"]:
        return f"at {signal} {'≥' if side == 'accept' else '≤'} {numbers.exact(cutoff)}"
    if content["kind"] == "truth":
        return cutoff_words.of_a_side(side, cutoff, style)
    return cutoff_words.of_an_option(signal, cutoff, style)


def _promised(promise: Promise, word: str) -> str:
    target = percent(promise.cut["target"])
    if promise.cut["measure"] == "recall":
        side = promise.side
        return f"at least {target} of the {PROTECTED[side]} cases not answered {ANSWERS[side]}"
    return f"{word} in at least {target}"


def _seen(cut: Cut | GateCut) -> str:
    verb = "were kept" if cut.get("measure") == "recall" else "were"
    return f"{_counted(cut['n_right'], cut['n'])} {verb}"


def _counted(n_right: int, n: int) -> str:
    return f"{whole(n_right)} of {whole(n)}"


def _lost(cut: Cut | GateCut) -> str:
    if not cut["lost"]:
        return ""
    return f" That counts {count(cut['lost'], 'case')} without a known label as wrong."


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _remarks(content: PolicyContent) -> Iterator[str]:
    options = content["options"]
    if options and (left := [label for label in content["labels"] if label not in options]):
        yield f"No cutoff is certified for {some(left)}: those answers go to review."
    if content["rare_answer"] and content["recall"]:
        yield (
            f"{_capital(content['rare_answer'])} cases are rare, so accuracy alone would let many "
            f"of them be answered {ANSWERS[content['recall_side']]}. That is why the policy also "
            "promises to keep them."
        )
    elif content["rare_answer"]:
        yield (
            f"{_capital(content['rare_answer'])} cases are rare, and no cutoff against them is "
            "certified to leave enough of them alone. So that side decides nothing."
        )
    if content["guided_labels"] is not None:
        yield (
            f"The model's scores picked the {count(content['guided_labels'], 'case')} to label "
            f"from a pool of {whole(content['n'])}."
        )
    if content["appeals"]:
        yield BY_MAJORITY
    if content["clustered"]:
        yield "The cases come in clusters. The bound by case and the bound by cluster both passed."
    if content["weighted"]:
        yield "The shares and the bounds are weighted. The counts are not."
    yield from (blanket(side, content["kind"]) for side in content["blanket"])


def _gate_sentences(content: PolicyContent) -> Iterator[str]:
    for gate, cut in content["certified_gates"].items():
        yield (
            f'The gate "{gate}" decides alone. Right in at least {percent(cut["target"])}: '
            f"{_seen(cut)}.{_lost(cut)}"
        )
    for own in gates_of(content["gates"], "gates"):
        if isinstance(own, SliceGate):
            yield f'The gate "{own.title}" sends its cases to a person.'
    for gate in content["uncertified_gates"]:
        yield f'The gate "{gate}" has no certificate, so its cases go to a person.'


def refusal(
    targets: Collection[float], labels_missing: int | None, in_reach: float | None, *, exact: bool
) -> str:
    """Why there is no policy. With no `labels_missing`, the target is out of reach.

    `exact` says that the same cutoffs would have been tested for the target `in_reach`.
    """
    listed = " and ".join(f"{100 * target:.4g}%" for target in sorted(targets))
    noun = "targets" if len(targets) > 1 else "target"
    told = [f"No cutoff is certified at the {noun} of {listed}."]
    if labels_missing:
        told.append(f"More cases could help: about {about(labels_missing)} more labels.")
    else:
        told.append("More cases are unlikely to help: the accuracy seen is below the target.")
    if in_reach and exact:
        told.append(f"These cases would have certified {percent(in_reach)}.")
    elif in_reach:
        told.append(f"A target of {percent(in_reach)} is in reach.")
    return " ".join(told)


def blanket(side: str, kind: str) -> str:
    """For a side whose target is also reached with no cutoff at all."""
    always = f"Always answering {ANSWERS[side]}" if kind == "truth" else "Taking every answer"
    return (
        f"{always} would do as well: that alone reaches the target, so "
        "this certificate does not show that the model's scores help."
    )


def watch_sentences(found: Watch) -> Iterator[str]:
    if found.withdrawn:
        yield found.withdrawn
        return
    if found.status == "void":
        yield "Another version than the certified one has answered, which voids the policy."
    for side in found.sides:
        audited = promise_name(side.side, side.option, "accuracy", side.by, found.kind)
        yield from _promise_sentences(side, audited)
        yield from _supply_sentences(side, audited)
    if found.signal == "within_one":
        yield "An answer counts as right if it is within one of the label."
    if found.passing_share is not None:
        shift = "has shifted" if found.shifted else "shows no shift"
        yield (
            f"The share that passes the cutoffs {shift}: {percent(found.passing_share)} now, "
            f"and {percent(found.certified_share)} when it was certified."
        )


def promise_name(side: str, option: str | None, measure: str, by: str | None, kind: str) -> str:
    """What a promise is about. `by` is the model or gate, where there are several."""
    name = f"{PROTECTED[side]} cases kept" if measure == "recall" else answers(side, option, kind)
    return f"{name} by {by}" if by else name


def _supply_sentences(side: SideWatch, audited: str) -> Iterator[str]:
    if side.skipped:
        yield f"That counts {count(side.skipped, 'skipped audit')} as wrong, until labelled."
    if side.alarm_row:
        return
    if side.too_few and side.audited:
        yield (
            f"That is too little to say that it holds: it is worth "
            f"{count(side.recent, 'recent audit')}, and {whole(side.needed)} are needed."
        )
    if side.overdue:
        yield f"Audits of {audited} are overdue. Label them."


def _promise_sentences(side: SideWatch, audited: str) -> Iterator[str]:
    answer = PROTECTED[side.side]
    if side.unwatched:
        name = f"the rare {answer} cases are kept" if side.by_default else "the recall holds"
        if side.gate:
            name = f"{side.by} holds"
        yield f"This log cannot show whether {name}: {side.unwatched}."
        return
    if side.measure == "recall" and side.error_rate is None:
        yield f"No {answer} case has an outcome yet, so nothing is known about their recall."
        return
    if not side.audited:
        yield f"None of the {audited} has an outcome yet, so nothing is known about their errors."
        return
    promised = f"The policy promises at most {percent(side.promised_error)}."
    if side.measure == "recall":
        yield (
            f"Of {count(side.audited, f'{answer} case')} with an outcome, "
            f"{side.model or 'the policy'} answered {ANSWERS[side.side]} to {whole(side.errors)}. "
            "Counting the cases that nobody looked at, that is about "
            f"{percent(side.error_rate)} of all {answer} cases. {promised}"
        )
    else:
        yield (
            f"In {count(side.audited, 'audit')} of {audited}, {whole(side.errors)} "
            f"went wrong ({percent(side.error_rate)}). {promised}"
        )
    if side.alarm_row:
        name = "recall" if side.measure == "recall" else f"audit of {audited}"
        yield (
            f"The {name} raised its alarm at row {whole(side.alarm_row)}. Send cases to review, "
            "and certify again on a new round."
        )
    else:
        yield (f"The evidence of a higher error rate is {side.cusum:.0%} of the way to the alarm.")
