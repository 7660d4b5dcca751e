"""What a ledger from an earlier release leaves unsaid about its round, and what it meant then."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nullband.core.analysis import Analysis
from nullband.core.formats import Stored
from nullband.ledger import State
from nullband.stats.levels import PROMISE, try_level
from nullband.study.migrations import current_projection
from nullband.study.settings import Gate, Round
from nullband.study.study import Study


def current_settings(stored: Mapping[str, Any]) -> Stored:
    """The frozen settings, as they would be recorded today.

    Format 1 has only the random draw. Before the sides shared their level by what each could gain,
    they had equal shares, and such a round keeps those.
    """
    frozen = dict(stored)
    if frozen:
        frozen.setdefault("draw", "random")
        frozen.setdefault("appeals", False)
    if "projection" in frozen:
        frozen["projection"] = current_projection(frozen["projection"])
    if "analysis" in frozen:
        frozen["analysis"] = {"equal_shares": True} | frozen["analysis"]
    return frozen


def with_earlier_defaults(written: Round, frozen: Analysis, gates: tuple[Gate, ...]) -> Round:
    """A round with equal shares also keeps the method and audits that were then the defaults."""
    if not frozen.equal_shares:
        return written
    audits = {gate.title: gate.audit for gate in gates}
    return replace(
        written,
        analysis=replace(written.analysis, equal_shares=True, cutoff_method=frozen.cutoff_method),
        gates=tuple(replace(gate, audit=audits.get(gate.title)) for gate in written.gates),
    )


def with_earlier_names(written: Round, frozen: Mapping[str, Any]) -> Round:
    """A round that froze before names could be struck keeps them, whatever the study says."""
    if "projection" not in frozen or "keep_names" in frozen:
        return written
    return replace(written, projection=replace(written.projection, keep_names=True))


def was_asked_in_format_1(state: State) -> bool:
    """It then froze no text columns, and recorded a confirmation only in the confirming round."""
    return "columns" not in state.facts.frozen


def confirmed_model(record: Stored, otherwise: tuple[str, str | None]) -> tuple[str, str | None]:
    """The model and version that a confirmation tested. Earlier records name neither."""
    return record.get("model", otherwise[0]), record.get("served", otherwise[1])


def unrecorded_level(analysis: Analysis, earlier: int, models: int) -> float:
    """Fixed cutoffs once spent 0.05 on a first try, and format 1 did not write that down."""
    if analysis.equal_shares and analysis.cutoff_method != "walk":
        return (0.005 * 0.5**earlier if earlier else PROMISE) / models
    return try_level(earlier, models)


def unrecorded_order(study: Study, state: State) -> tuple[str, int]:
    """Format 1 records no tries. They are taken in the order of their rounds' first seals."""
    return state.first_sealed(), [*study.rounds, state.round].index(state.round)
