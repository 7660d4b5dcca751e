"""Commands that need no study."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from nullband.core.errors import CONDITION_FAILED, NullbandError, require
from nullband_cli import outputs
from nullband_cli.terminal import (
    JsonOption,
    NoStudy,
    OpenOption,
    OutcomeOption,
    PercentOption,
    PortOption,
    ProbabilityOption,
    SampledAtRandomOption,
    SkipInvalidOption,
    announcing,
    say,
    say_json,
    shown,
    warn,
)

TrueOption = Annotated[
    str | None, typer.Option(metavar="VALUE", help="Which of two outcome words means true.")
]
AnswersOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COL", help="A judge's verdict or grade, or a predicted class. Several are votes."
    ),
]
ConfidenceOption = Annotated[
    list[str] | None,
    typer.Option(metavar="COL", help="How sure each --answer was, as a number or in words."),
]
ConfidenceOrderOption = Annotated[
    str | None,
    typer.Option(metavar="WORDS", help="Its words, least sure first, as in low,medium,high."),
]
GradesOption = Annotated[
    str | None,
    typer.Option(
        metavar="WORDS", help="A judge's grades from no to yes, as in 1,5 or poor,fair,good."
    ),
]


def check(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A table, or - to paste or pipe one.")
    ] = None,
    probability: ProbabilityOption = None,
    outcome: OutcomeOption = None,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Take the outcomes from this table, by each case's id."),
    ] = None,
    id_name: Annotated[
        str | None, typer.Option("--id", metavar="COL", help="The ids, for --labels.")
    ] = None,
    answer: AnswersOption = None,
    confidence: ConfidenceOption = None,
    confidence_order: ConfidenceOrderOption = None,
    grades: GradesOption = None,
    true: TrueOption = None,
    group: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Also judge each value of this column.")
    ] = None,
    weight: Annotated[
        str | None, typer.Option(metavar="COL", help="How much each row counts.")
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="COL", help="What related rows share, such as a conversation's id."),
    ] = None,
    text: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Each case's text, so that copies count as such."),
    ] = None,
    kind: Annotated[
        Literal["truth", "confidence"],
        typer.Option(help="P(true) and what was true, or how sure and whether it was right."),
    ] = "truth",
    percent: PercentOption = False,
    skip_invalid: SkipInvalidOption = False,
    still_labelling: Annotated[
        bool, typer.Option("--still-labelling", help="The file will grow and be checked again.")
    ] = False,
    sampled_at_random: SampledAtRandomOption = False,
    tolerance: Annotated[float, typer.Option(help="The calibration error you can bear.")] = 0.05,
    target: Annotated[float, typer.Option(help="The accuracy a cutoff must reach.")] = 0.9,
    accept_target: Annotated[float | None, typer.Option(help='A target for "yes" alone.')] = None,
    reject_target: Annotated[float | None, typer.Option(help='A target for "no" alone.')] = None,
    recall: Annotated[
        float | None, typer.Option(help='The share of true cases that must not get a "no".')
    ] = None,
    targets: Annotated[
        list[str] | None,
        typer.Option(metavar="OPTION=SHARE", help="One option's own target, as in refund=0.99."),
    ] = None,
    bins: Annotated[int, typer.Option(help="The number of bins.")] = 10,
    binning: Annotated[
        Literal["width", "mass"], typer.Option(help="Bins of equal width, or of equal mass.")
    ] = "width",
    cutoff: Annotated[
        list[float] | None, typer.Option(help="A fixed cutoff to test, in place of the walk.")
    ] = None,
    cutoff_method: Annotated[
        str | None,
        typer.Option(
            metavar="[walk|candidates]",
            help="Choose it before you look. Default: the walk, unless you give --cutoff.",
        ),
    ] = None,
    sides: Annotated[
        Literal["both", "accept", "reject"],
        typer.Option(help='Certify only "yes" (accept) or only "no" (reject).'),
    ] = "both",
    example: Annotated[
        Literal["overconfident", "calibrated", "uninformative"] | None,
        typer.Option(help="Generated pairs in place of a file."),
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="PATH", help="Write the panel.")] = None,
    policy: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Write a certified policy, or exit 1.")
    ] = None,
    demand: Annotated[
        Literal["within-tolerance", "certified"] | None,
        typer.Option(
            "--require",
            help="Exit 1 unless the error is within tolerance, or a cutoff is certified.",
        ),
    ] = None,
    as_json: JsonOption = False,
    study: NoStudy = None,
) -> None:
    """Give the verdict on ready (probability, outcome) pairs, a classifier or a judge."""
    from nullband.core.files import write_file
    from nullband.inputs.columns.joining import JOINED, join_labels
    from nullband.inputs.columns.mapping import listed
    from nullband.inputs.columns.pairs import read_pairs
    from nullband.inputs.tables import read_table
    from nullband.results.pairs import assess_example, assess_pairs, policy_of

    options: dict[str, Any] = {"tolerance": tolerance, "target": target, "bins": bins}
    options |= {"binning": binning, "sides": sides, "kind": kind}
    options |= {"cutoff_method": cutoff_method} if cutoff_method else {}
    options |= {"cutoffs": tuple(cutoff)} if cutoff else {}
    options |= {"still_labelling": still_labelling, "sampled_at_random": sampled_at_random}
    options |= {"accept_target": accept_target, "reject_target": reject_target, "recall": recall}
    options |= {"targets": dict(map(_option_target, targets or []))}
    require(bool(file) != bool(example), "Give one of: a FILE, - to paste pairs, --example NAME.")
    require(file or not group, "The examples have no column to group by.")
    require(
        file or not (weight or cluster or text), "The examples have no weights, clusters or texts."
    )
    require(file or not labels, "The examples have their own labels. Leave out --labels.")
    require(labels or not id_name, "--id matches the rows of --labels FILE. Give both, or neither.")
    html, policy = html and outputs.PANEL.at(html), policy and outputs.POLICY.at(policy)
    require(not html or html != policy, "--html and --policy name the same file.")
    for path in filter(None, (html, policy)):
        require(
            not file or path.resolve() != file.resolve(), f"{path} is the file of pairs itself."
        )
        require(not labels or path.resolve() != labels.resolve(), f"{path} is --labels itself.")
    if file:
        if str(file) == "-" and sys.stdin.isatty():
            warn("Paste one probability and one outcome per line, then press Ctrl-D.")
        named = [probability, outcome, weight, cluster, text]
        named += [*(answer or []), *(confidence or []), *(group or [])]
        table = read_table(file, list(filter(None, named)))
        notes: list[str] = []
        if labels:
            table, notes = join_labels(table, labels, id_name, outcome)
        pairs = read_pairs(
            table,
            probability=probability,
            outcome=JOINED if labels else outcome,
            answers=answer or [],
            confidences=confidence or [],
            confidence_order=listed(confidence_order),
            grades=listed(grades),
            groups=group or [],
            weight=weight,
            cluster=cluster,
            text=text,
            true=true,
            classifier=True,
            percent=percent,
            skip_invalid=skip_invalid,
        )
        result = assess_pairs(replace(pairs, notes=notes + pairs.notes), table.name, **options)
    else:
        result = assess_example(example or "", **options)
    if as_json:
        parts = group or (file and pairs.choices)
        by_part = {"subgroups": result.tables["subgroups"]} if parts else {}
        if rates := result.tables["rates"]:
            by_part["rates"] = rates
        if slices := result.tables["slices"]:
            by_part["slices"] = slices
        if result.ranked:
            by_part |= {name: result.tables[name] for name in ("confusion", "baselines")}
        taken = {"columns": result.columns.roles()} if result.columns else {}
        say_json(taken | result.to_dict() | by_part | {"notes": result.notes})
        warn("\n".join(result.notes))
    elif policy:
        from nullband.report.clearance import ADD_POLICY

        say(repr(result).replace(f"\nNext: {ADD_POLICY}", ""))
    else:
        say(repr(result))
    if html:
        write_file(html, result.to_html())
        warn(f"Wrote the panel to {shown(html)}.")
    if policy:
        from nullband.certification.content import save_policy

        save_policy(policy_of(result), policy)
        warn(f"Wrote the policy to {shown(policy)}.")
    if demand == "certified" and result.clearance != "certified":
        problem = f"Required: a certified cutoff. The clearance is {result.clearance}."
        raise NullbandError(problem, CONDITION_FAILED)
    if demand == "within-tolerance" and not result.tolerance_met:
        problem = f"Required: within tolerance. The verdict is {result.verdict}."
        if result.ranked:
            problem += " A judge has no calibration to test. Use --require certified."
        raise NullbandError(problem, CONDITION_FAILED)


def _option_target(typed: str) -> tuple[str, float]:
    option, _, share = typed.rpartition("=")
    with suppress(ValueError):
        if option:
            return option, float(share)
    raise NullbandError(f'--targets is "{typed}". Write an option and a share, as in refund=0.99.')


def workbench(port: PortOption = 0, open_browser: OpenOption = True, study: NoStudy = None) -> None:
    """Paste pairs on a page on loopback, and get the panel."""
    from nullband.web.server.one_page import serve_page
    from nullband.web.workbench import WorkbenchPage

    with suppress(KeyboardInterrupt):
        ready = announcing("The workbench", open_browser)
        serve_page(None, "/workbench/", lambda _: WorkbenchPage(), port=port, ready=ready)
