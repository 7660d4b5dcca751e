"""`plan`: what labels will buy, before they are given."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

from nullband.core.errors import require
from nullband_cli.pairs import (
    AnswersOption,
    ConfidenceOption,
    ConfidenceOrderOption,
    GradesOption,
    TrueOption,
)
from nullband_cli.terminal import (
    JsonOption,
    OutcomeOption,
    PercentOption,
    ProbabilityOption,
    QuestionOption,
    StudyOption,
    say,
    say_json,
    warn,
)

if TYPE_CHECKING:
    from nullband.results.planning import Scores
    from nullband.schemas import ForecastRow

Share = float | None


def plan(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE_OR_ROUND]", help="Scores, with or without outcomes, or a pilot round."
        ),
    ] = None,
    probability: ProbabilityOption = None,
    outcome: OutcomeOption = None,
    answer: AnswersOption = None,
    confidence: ConfidenceOption = None,
    confidence_order: ConfidenceOrderOption = None,
    grades: GradesOption = None,
    true: TrueOption = None,
    percent: PercentOption = False,
    kind: Annotated[
        Literal["truth", "confidence"],
        typer.Option(help="A file holds P(true), or how sure an answer is."),
    ] = "truth",
    model: Annotated[str | None, typer.Option(help="Which of a round's models.")] = None,
    question: QuestionOption = None,
    target: Annotated[Share, typer.Option(help="The accuracy to reach. Default: 0.9.")] = None,
    accept_target: Annotated[Share, typer.Option(help='A target for "yes" alone.')] = None,
    reject_target: Annotated[Share, typer.Option(help='A target for "no" alone.')] = None,
    recall: Annotated[
        Share, typer.Option(help='The share of true cases that must not get a "no".')
    ] = None,
    sides: Annotated[
        Literal["both", "accept", "reject"] | None,
        typer.Option(help='Certify only "yes" (accept) or only "no" (reject).'),
    ] = None,
    pool: Annotated[
        int, typer.Option(min=100, max=200_000, help="How many cases a guide would score.")
    ] = 20_000,
    slips: Annotated[
        Share, typer.Option(help="The share of labels that are slips, to see whether appeals pay.")
    ] = None,
    detect: Annotated[float, typer.Option(help="The calibration error to be able to see.")] = 0.05,
    variance: Annotated[float, typer.Option(help="The expected mean of p(1 - p).")] = 0.21,
    bins: Annotated[int, typer.Option(help="The number of bins.")] = 10,
    as_json: JsonOption = False,
    study: StudyOption = None,
) -> None:
    """Say what a label budget would certify, or how many labels show a calibration error."""
    given = {"target": target, "accept_target": accept_target, "reject_target": reject_target}
    asked: dict[str, Any] = given | {"recall": recall, "sides": sides}
    asked = {name: value for name, value in asked.items() if value is not None}
    if source is None:
        require(
            not asked and slips is None,
            "A forecast needs scores: nullband plan FILE, or nullband plan ROUND.",
        )
        _for_calibration(detect, variance, bins, as_json)
        return
    from nullband.core.analysis import Analysis
    from nullband.core.validation import validated
    from nullband.inputs.columns.mapping import listed
    from nullband.results.planning import scores_in_file, scores_of_round
    from nullband.stats.slips import MOST_SLIPS

    require(
        slips is None or 0 <= slips <= MOST_SLIPS,
        f"--slips is a share from 0 to {MOST_SLIPS}, such as 0.05, and not {slips}.",
    )
    if source == "-" or Path(source).is_file() or set(source) & set("./"):
        scores = scores_in_file(
            Path(source),
            probability,
            outcome,
            percent=percent,
            kind=kind,
            true=true,
            answers=answer or [],
            confidences=confidence or [],
            confidence_order=listed(confidence_order),
            grades=listed(grades),
        )
    else:
        from nullband.study.study import Study

        scores = scores_of_round(Study.load(study).about(source, question), source, model)
    analysis = validated(Analysis, vars(scores.analysis) | asked)
    if slips is not None:
        scores = replace(scores, slip_rate=slips, slips=[])
    _for_certificates(replace(scores, analysis=analysis), pool, as_json)


def _for_certificates(scores: "Scores", pool: int, as_json: bool) -> None:
    from nullband.report import slips
    from nullband.report.forecast import assumptions, forecast_lines, recall_line

    found, cost = scores.forecast(pool), scores.recall_cost()
    assumed = assumptions(
        len(scores.judged.p),
        int(scores.labelled.sum()),
        pool,
        scores.level,
        judge=scores.judged.ranked,
    )
    for note in scores.notes:
        warn(note)
    advice = slips.advice([cast("ForecastRow", asdict(own)) for own in found])
    if as_json:
        shown: dict[str, Any] = {"forecasts": found, "recall": cost and asdict(cost)}
        shown |= {"slips": next(iter(scores.slips), None), "advice": advice}
        say_json(shown | {"level": scores.level, "assumptions": assumed})
        return
    say("\n".join(forecast_lines(found)))
    if advice:
        say("\n" + "\n".join([*slips.sentences({"slips": scores.slips}), advice]))
    if cost:
        say(f"\n{recall_line(cost)}")
    say("\nThis is a forecast and no certificate. It assumes:")
    say("\n".join(f"- {line}" for line in assumed))


def _for_calibration(detect: float, variance: float, bins: int, as_json: bool) -> None:
    from nullband.report.columns import columns
    from nullband.report.numbers import fixed, whole
    from nullband.stats.calibration import sizes as planning

    found = planning.plan(detect=detect, variance=variance, bins=bins)
    if as_json:
        say_json(found)
        return
    say(f"Seeing a calibration error of {detect:g} takes about {found.cases_needed:,} cases.")
    say(f"With {found.floor_reached_at:,}, chance alone still gives that much on average.\n")
    rows = [(whole(size.n), fixed(size.floor), fixed(size.detectable)) for size in found.sizes]
    say("\n".join(columns([("cases", "floor", "smallest detectable error"), *rows], range(3))))
    say("\nA certificate often takes far fewer. To see how many: nullband plan SCORES.csv")
