"""Commands about what is sent to a model."""

import sys
import textwrap
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import orjson
import typer

from nullband.core.errors import NullbandError, count, require
from nullband_cli.terminal import (
    JsonOption,
    RoundArgument,
    StudyOption,
    YesOption,
    agrees,
    reader,
    say,
    say_json,
    warn,
)

if TYPE_CHECKING:
    from nullband.deployment.batch import Outgoing
    from nullband.models.sending import Sending
    from nullband.rounds.asking.approval import Preview
    from nullband.study.study import Study

_ON_A_SCREEN = 5


def preview(
    name: RoundArgument,
    approve: Annotated[
        bool, typer.Option("--approve", help="Agree that this goes to the round's models.")
    ] = False,
    limit: Annotated[
        int | None, typer.Option(min=0, help="Payloads to show. Default: 5, or all if piped.")
    ] = None,
    as_json: JsonOption = False,
    study: StudyOption = None,
) -> None:
    """Show exactly what would leave the machine, and its cost. Sends nothing."""
    from nullband.rounds.asking import approval
    from nullband.rounds.draw.draw import update_draw
    from nullband.rounds.frozen import OpenRound
    from nullband.study.study import Study

    round_ = OpenRound.of(Study.load(study), name)
    with redirect_stdout(sys.stderr):  # The user's own functions may print.
        for own in OpenRound.each(round_.study, name):
            update_draw(own)
        found = approval.preview(round_)
    if as_json:
        payloads = [payload.data for payload in islice(found.payloads.values(), limit)]
        say_json(vars(found) | {"payloads": payloads})
    else:
        most = _ON_A_SCREEN if limit is None and sys.stdout.isatty() else limit
        say("\n".join(_described(name, found, most)), verbatim=True)
    _warn_of_few_shared(round_.study, name)
    for model in (sending.model for sending in found.models if not sending.approved):
        if approve:
            approval.approve(round_, model)
            warn(f"{model} is approved for {name}. Next: nullband run {name}")
        else:
            warn(f"{model} needs your approval: nullband preview {name} --approve")
    if not as_json and all(sending.approved for sending in found.models):
        warn(f"Next: nullband run {name}")


def _warn_of_few_shared(study: "Study", name: str) -> None:
    from nullband.rounds.facts.shared_cases import few_shared_cases
    from nullband.rounds.frozen import OpenRound

    for round_ in OpenRound.each(study, name):
        for warning in few_shared_cases(round_):
            warn(warning)


def seek_approval(study: "Study", name: str, *, yes: bool) -> None:
    """Before a run asks a model for the first time. A fault here is met again by the run."""
    from nullband.models.sending import must_download
    from nullband.rounds.asking import approval
    from nullband.rounds.frozen import OpenRound
    from nullband.rounds.waiting import waiting_cases

    with suppress(NullbandError):
        questions = OpenRound.each(study, name)
        round_, guide = questions[0], questions[0].settings.guide
        round_.require_unchanged()
        seals_soon = guide and round_.settings.labels  # A back-test, once its guide has scored.
        models = [
            model
            for model in round_.settings.models
            if not all(approval.is_approved(own, model) for own in questions)
            and (seals_soon or any(len(waiting_cases(own, model)) for own in questions))
        ]
        if models:
            warn("\n".join(_described(name, approval.preview(round_), 3)), verbatim=True)
        _warn_of_few_shared(study, name)
        for model in models:
            cases = "whole pool" if model == guide else "sealed cases"
            fetch = must_download(round_.settings.models[model])
            asked = "Download the encoder for" if fetch else f"Send the {cases} of {name} to"
            if yes or agrees(f"{asked} {model}?"):
                approval.approve(round_, model)


def _described(name: str, found: "Preview", most: int | None) -> Iterator[str]:
    from nullband.report.text import WIDTH

    yield f"{name} has {count(len(found.payloads), 'payload')}:\n"
    yield from (payload.json for payload in islice(found.payloads.values(), most))
    if most is not None and most < len(found.payloads):
        more = len(found.payloads) - most
        yield reader.fitted(f"and {more:,} more: nullband preview {name} | less")
    yield f"\nFields: {', '.join(found.fields)}. Case ids and file names stay here."
    if found.whole_text:
        yield 'The field "text" is the whole document.'
    if found.gated:
        yield f"Decided by a gate, and never sent: {count(found.gated, 'case')}."
    yield _limits(keeps_names=found.keeps_names)
    for column in found.giveaways:
        yield (
            f'Warning: "{column}" gives the label away: cases that share its value share their '
            "label. A model could pass without reading the text, so leave it out of what is sent."
        )
    for sending in found.models:
        yield ""
        yield from _sending_lines(sending)
    if any(sending.request for sending in found.models):
        yield ""
        yield from textwrap.wrap(
            "Read the vendor's terms before you test: they may limit testing, publishing results "
            "and training on answers, and say what the vendor keeps.",
            WIDTH,
        )


def _limits(*, keeps_names: bool) -> str:
    from nullband.privacy import NOT_CAUGHT

    if not keeps_names:
        return f"Redaction does not catch {NOT_CAUGHT}."
    return (
        "Names and street addresses are sent (keep_names), as are dates of birth and anything told "
        "in words.\nA frozen round and its policy keep them. To strike them, measure a new round "
        "with labels_from and without keep_names, and write the policy from that."
    )


def agrees_to_send(found: "Outgoing", documents: str, *, yes: bool) -> bool:
    """Show what a batch would send, and ask if any of its models needs approval."""
    if found.payloads:
        warn("\n".join(["The first payloads:\n", *found.payloads]), verbatim=True)
        warn(f"\nCase ids and file names stay here. {_limits(keeps_names=found.keeps_names)}")
    for sending in found.models:
        warn("\n".join(_sending_lines(sending, with_request=not sending.approved)), verbatim=True)
    receivers = dict.fromkeys(sending.to for sending in found.models if not sending.approved)
    return yes or not receivers or agrees(f"Send {documents} to {' and '.join(receivers)}?")


def _sending_lines(sending: "Sending", *, with_request: bool = True) -> Iterator[str]:
    from nullband.report.numbers import money

    most = f"up to {count(sending.cases, 'payload')}" if sending.cases else "nothing as yet"
    yield f"{sending.model}: {most} to {sending.to}"
    if not sending.request:
        return
    if with_request:
        yield f"The first request: {orjson.dumps(sending.request).decode()}"
    if not sending.cases:
        return
    cost = f"about {money(sending.cost_usd)}"
    if sending.cost_usd is None:
        cost = "unknown without price_per_million"
    each = f", with {sending.samples} samples of each payload" if sending.samples > 1 else ""
    yield f"Cost: {cost}, for about {sending.tokens:,} tokens{each}."


def probe(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model of the study.")],
    round_name: Annotated[
        str | None,
        typer.Option("--round", help="Repeat this round's sealed cases, not built-in texts."),
    ] = None,
    cases: Annotated[int, typer.Option(min=1, max=1000, help="Texts to repeat.")] = 12,
    repeats: Annotated[int, typer.Option(min=2, max=100, help="Identical calls per text.")] = 5,
    planted: Annotated[
        int,
        typer.Option(min=0, max=1000, help="Cases per certified side to plant instructions in."),
    ] = 30,
    cutoff: Annotated[float, typer.Option(min=0, max=1, help="Count flips at this cutoff.")] = 0.8,
    published_sd: Annotated[
        float | None, typer.Option(min=0, help="The vendor's figure for identical calls.")
    ] = None,
    yes: YesOption = False,
    as_json: JsonOption = False,
    study: StudyOption = None,
) -> None:
    """Test a model's running API against its documentation."""
    from nullband.certification.planting import plan_plantings
    from nullband.report.numbers import money
    from nullband.rounds.asking.probing import plan_probe
    from nullband.rounds.frozen import OpenRound
    from nullband.study.models import needs_approval
    from nullband.study.study import Study

    plan = plan_probe(Study.load(study), model, round_name=round_name, cases=cases, repeats=repeats)
    if round_name and planted:
        plantings = plan_plantings(OpenRound.of(plan.study, round_name), model, planted)
        plan = replace(plan, plantings=plantings)
        if tried := sum(len(planting.cases) for planting in plantings):
            warn(f"{count(tried, 'case')} will also be sent with planted instructions.")
        else:
            warn(
                f"No planted instructions are tried: they need a cutoff that {round_name} "
                f"certifies for {model}, and sealed cases with text that it should not decide."
            )
    cost = "an unknown cost" if plan.cost_usd is None else f"about {money(plan.cost_usd)}"
    texts = f"sealed cases of {round_name} and built-in texts" if round_name else "built-in texts"
    warn(f"About {len(plan.requests):,} calls go to {plan.entry.host}, on {texts}, at {cost}.")
    agreed = yes or not needs_approval(plan.entry) or agrees("Go ahead?")
    require(agreed, "Nothing was sent. Add --yes to agree.")
    result = plan.run(cutoff=cutoff, published_sd=published_sd)
    if as_json:
        say_json(result)
        return
    for check in result["checks"]:
        say(f"{ {True: '✓', False: '✗', None: '·'}[check['holds']] } {check['check_name']}")
        if check["documented"]:
            say(f"    documented: {check['documented']}")
        say(f"    observed:   {check['observed']}")
