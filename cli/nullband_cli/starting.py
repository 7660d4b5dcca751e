"""Commands that write a study."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from nullband.core.errors import require
from nullband_cli.pairs import AnswersOption, ConfidenceOption, ConfidenceOrderOption, GradesOption
from nullband_cli.running import run_study
from nullband_cli.terminal import (
    NoStudy,
    OutcomeOption,
    ProbabilityOption,
    SampledAtRandomOption,
    agrees,
    reader,
    say,
    shown,
    warn,
)

Folder = Annotated[Path | None, typer.Argument(metavar="[DIR]", help="The study's folder.")]


def demo(folder: Folder = None, study: NoStudy = None) -> None:
    """Write the example study (default ./demo) and run it, offline."""
    from nullband.starter.writing import write_demo
    from nullband.study.study import Study

    root = (folder or study or Path("demo")).expanduser()
    warn(f"Writing the demo to {root.resolve()}")
    write_demo(root)
    reader.named(root)
    say("The notes and labels are generated. The model is real, trained on other such notes.\n")
    run_study(Study.load(root), starting="main")
    warn("\nNext: nullband report main   (or preview main, status, ui, sql QUERY)")


def init(
    folder: Folder = None,
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE_OR_FOLDER", help="Fit the study to this data."),
    ] = None,
    probability: ProbabilityOption = None,
    outcome: OutcomeOption = None,
    answer: AnswersOption = None,
    confidence: ConfidenceOption = None,
    confidence_order: ConfidenceOrderOption = None,
    grades: GradesOption = None,
    text: Annotated[str | None, typer.Option(metavar="COL", help="Each case's text.")] = None,
    sampled_at_random: SampledAtRandomOption = False,
    study: NoStudy = None,
) -> None:
    """Write a commented study.toml, or one that fits your data."""
    from nullband.inputs.columns.mapping import NamedColumns, listed
    from nullband.starter.fitting import write_fitted
    from nullband.starter.writing import write_template
    from nullband.study.study import STUDY_VARIABLE

    def were_random(labelled: int, size: int) -> bool:
        if sampled_at_random or not (sys.stdin and sys.stdin.isatty()):
            return sampled_at_random
        return agrees(
            f"{labelled:,} of the {size:,} cases have a label. Were those picked at random, with "
            "none passed over because it was hard?"
        )

    require(source or not sampled_at_random, "--sampled-at-random needs --from FILE_OR_FOLDER.")
    named = NamedColumns(
        probability,
        outcome,
        answer or (),
        text=text,
        confidences=confidence or (),
        confidence_order=listed(confidence_order),
        grades=listed(grades),
    )
    require(source or named == NamedColumns(), "Naming a column needs --from FILE_OR_FOLDER.")
    root = folder or study or Path(os.environ.get(STUDY_VARIABLE) or ".")
    reader.named(root)
    if source:
        fitted = write_fitted(root.expanduser(), source.expanduser(), named, were_random)
        say(f"Wrote {shown(fitted.path)}.\n")
        say("\n".join(f"{topic:<12}{choice}" for topic, choice in fitted.choices))
        warn("\nCheck these choices, and put the question in your own words.")
        warn(f"Then see what would leave: nullband preview {fitted.first_round}")
        return
    say(f"Wrote {shown(write_template(root.expanduser()))}.")
    warn("Set its corpus, question and model. Then see what would leave: nullband preview first")
