"""Commands that take a verdict into production."""

import shlex
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from nullband.core.errors import CONDITION_FAILED, NullbandError, require
from nullband_cli import outputs
from nullband_cli.terminal import (
    JsonOption,
    NoStudy,
    OutcomeOption,
    PercentOption,
    ProbabilityOption,
    QuestionOption,
    RoundArgument,
    SkipInvalidOption,
    StudyOption,
    say,
    say_json,
    shown,
    warn,
)


def policy(
    name: RoundArgument,
    question: QuestionOption = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model, if the round has several.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="PATH", help="The policy file.")] = Path(
        "policy.json"
    ),
    served_model: Annotated[
        str | None, typer.Option(metavar="VERSION", help="The version, if several answered.")
    ] = None,
    recalibrate: Annotated[
        str | None, typer.Option(metavar="ROUND", help="Fit a recalibration on this other round.")
    ] = None,
    cascade: Annotated[
        bool, typer.Option("--cascade", help="Write the round's cascade of two models.")
    ] = False,
    audit_share: Annotated[
        float, typer.Option(help="The share of automatic decisions to keep labelling.")
    ] = 0.05,
    confirm: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Test this policy on ROUND, once, instead.")
    ] = None,
    as_sql: Annotated[bool, typer.Option("--sql", help="Print the policy as a SQL CASE.")] = False,
    dialect: Annotated[
        str | None, typer.Option(metavar="NAME", help="The database for --sql, such as mysql.")
    ] = None,
    as_json: JsonOption = False,
    study: StudyOption = None,
) -> None:
    """Write a round's certified cutoffs as a policy, if it has any."""
    from nullband.certification.cascade import write_cascade
    from nullband.certification.confirming import confirm_policy
    from nullband.certification.content import AUDIT_SHARE
    from nullband.certification.writing import write_policy
    from nullband.policy.policy import NO_SQL_FOR_A_CASCADE, Policy
    from nullband.policy.sql import known_dialect
    from nullband.report.policy import (
        confirmation_headline,
        policy_headline,
        policy_sides,
        unconfirmed,
    )
    from nullband.rounds.frozen import OpenRound
    from nullband.schemas.policy import Confirmation, PolicyContent
    from nullband.study.study import Study

    require(as_sql or dialect is None, "--dialect needs --sql.")
    known_dialect(dialect)
    round_ = OpenRound.of(Study.load(study).about(name, question), name)
    result: PolicyContent | Confirmation
    if cascade:
        require(not as_sql, NO_SQL_FOR_A_CASCADE)
        require(
            not (model or served_model or recalibrate or confirm),
            "--cascade takes both models from the round's setting, as they answered: leave out "
            "--model, --served-model, --recalibrate and --confirm.",
        )
        out = outputs.POLICY.at(out)
        result = write_cascade(round_, out, audit_share=audit_share)
        headline = f"{shown(out)}   {policy_headline(result)}"
    elif confirm:
        result = confirm_policy(round_, confirm, model=model)
        headline = f"{shown(confirm)}   {confirmation_headline(result)}"
    else:
        out = outputs.POLICY.at(out)
        result = write_policy(
            round_,
            out,
            model=model,
            served_model=served_model,
            recalibrate_on=recalibrate,
            audit_share=audit_share,
        )
        headline = f"{shown(out)}   {policy_headline(result)}"
    written = Policy.load(confirm or out)
    if as_json:
        say_json(result)
    elif as_sql:
        say(written.sql(dialect=dialect))
    else:
        say("\n".join([headline, *policy_sides(result, written.content)]))
    written.require_standing()
    files = {reference.rpartition(":")[0] for reference in written.content["code"]}
    for reference, sources in written.content["sources"].items():
        files |= {str(Path(reference.rpartition(":")[0]).parent / file) for file in sources}
    local = [stage.content["local_model"] for stage in (written, written.then) if stage]
    if beside := sorted(filter(None, [*files, *local])):
        warn(f"Keep beside the policy: {', '.join(beside)}")
    if not (confirm or recalibrate or as_json or as_sql):
        chosen = {"question": question, "model": model, "served-model": served_model}
        flags = [word for flag, value in chosen.items() if value for word in (f"--{flag}", value)]
        if cascade:
            flags.append("--cascade")
        if audit_share != AUDIT_SHARE:
            flags += ["--audit-share", f"{audit_share:g}"]
        command = shlex.join(["nullband", "report", name, "--record", *flags])
        warn(f"For whoever must approve it, one page to sign: {command}")
    if (tried := written.content["confirmation"]) and not tried["confirmed"]:
        if confirm:
            raise NullbandError(unconfirmed(tried), CONDITION_FAILED)
        warn(unconfirmed(tried))


def monitor(
    policy: Annotated[Path, typer.Argument(metavar="POLICY", help="A policy file.")],
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Decisions in time order, with audits' outcomes.")
    ],
    probability: ProbabilityOption = None,
    outcome: OutcomeOption = None,
    percent: PercentOption = False,
    skip_invalid: SkipInvalidOption = False,
    chart: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Write the chart as .png or .svg.")
    ] = None,
    as_json: JsonOption = False,
    study: NoStudy = None,
) -> None:
    """Check live decisions against a policy. Exits 1 on an alarm, or if it is withdrawn."""
    from nullband.core.files import write_file
    from nullband.deployment.monitor import watch
    from nullband.policy.policy import Policy
    from nullband.report.policy import watch_sentences
    from nullband.report.text import WIDTH

    require(
        not chart or chart.suffix.lower() in (".png", ".svg"), "--chart is a .png or .svg file."
    )
    found = watch(
        Policy.load(policy),
        file,
        probability=probability,
        outcome=outcome,
        percent=percent,
        skip_invalid=skip_invalid,
    )
    for note in found.notes:
        warn(note)
    if as_json:
        say_json({key: value for key, value in vars(found).items() if key != "path"})
    else:
        say(f"{policy.name}   {found.status.upper().replace('_', ' ')}")
        say("\n".join(textwrap.fill(line, WIDTH) for line in watch_sentences(found)))
    if chart:
        from nullband.report import charts, images

        drawing = images.svg(charts.monitor, found.path, found.alarm_at)
        write_file(chart, images.png(drawing) if chart.suffix.lower() == ".png" else drawing)
    if found.failed:
        raise typer.Exit(CONDITION_FAILED)
