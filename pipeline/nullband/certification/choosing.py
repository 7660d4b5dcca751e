"""The measurement that a policy is about, and those of its cases that are fresh evidence."""

import polars as pl

from nullband.core.errors import NullbandError, nearest, require, some
from nullband.ledger.state import CaseColumn
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.looks import held_note
from nullband.rounds.measured import MeasuredPairs, is_biased, measurements, scoring_version

RELATED: tuple[CaseColumn, ...] = ("text", "family", "cluster")


def certifiable(round_: OpenRound, model: str | None, served: str | None) -> MeasuredPairs:
    name = round_.name
    require(
        round_.settings.purpose != "triage", f'"{name}" is a triage round: it certifies nothing.'
    )
    require(not is_biased(round_), f'"{name}" is drawn from disagreements: it certifies nothing.')
    return measurement_of(round_, model, served)


def measurement_of(round_: OpenRound, model: str | None, served: str | None) -> MeasuredPairs:
    found = [m for m in measurements(round_) if m.judgements.height or is_guide(round_, m)]
    if not any(measured.judgements.height for measured in found) and (note := held_note(round_)):
        raise NullbandError(note)
    require(found, f'"{round_.name}" has no measured answers yet. Run: nullband run {round_.name}')
    names = sorted({measured.model for measured in found})
    require(model or len(names) == 1, f"Name the model with --model: {some(names)}.")
    model = model or names[0]
    require(model in names, f'"{model}" has no answers in "{round_.name}". {nearest(model, names)}')
    found = [measured for measured in found if measured.model == model]
    versions = some([measured.served for measured in found])
    found = [measured for measured in found if served in (None, measured.served)]
    require(found, f'In "{round_.name}", {model} was served as {versions}, not as {served}.')
    require(len(found) == 1, f"{model} was served as {versions}. Choose one with --served-model.")
    return found[0]


def is_guide(round_: OpenRound, measured: MeasuredPairs) -> bool:
    guide = round_.settings.guide
    return measured.model == guide and measured.served == scoring_version(round_) is not None


def unrelated_pairs(round_: OpenRound, pairs: pl.DataFrame, used: pl.DataFrame) -> pl.DataFrame:
    """The round's pairs, less those whose text, family or cluster is among the `used` ones."""
    others = round_.state.cases(*RELATED)
    for name in RELATED:
        others = others.join(used, on=name, how="anti")
    return pairs.join(others, on="case_id", how="semi", maintain_order="left")
