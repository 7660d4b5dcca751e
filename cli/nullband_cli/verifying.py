"""The command that checks the ledgers, and mends one that was lost or merged."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from nullband.core.errors import CONDITION_FAILED, NullbandError, count, require, some
from nullband_cli.terminal import AnyRound, StudyOption, YesOption, agrees, say, shown, warn

if TYPE_CHECKING:
    from nullband.ledger import Ledger
    from nullband.study.study import Study


def verify(
    name: AnyRound = None,
    head: Annotated[
        str | None, typer.Option(metavar="HASH", help="An earlier head that must be in a chain.")
    ] = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Join two copies of a ledger that git has merged.")
    ] = False,
    accept_loss: Annotated[
        bool, typer.Option("--accept-loss", help="Go on without a ledger's lost records.")
    ] = False,
    yes: YesOption = False,
    study: StudyOption = None,
) -> None:
    """Check that the ledgers are whole and unedited."""
    from nullband.ledger import Ledger
    from nullband.study.study import Study

    loaded = Study.load(study)
    head = head and head.strip().lower()
    is_hash = head is None or re.fullmatch(r"[0-9a-f]{8,64}", head)
    require(is_hash, "--head takes a ledger's head, or at least its first 8 characters.")
    require(name or not (merge or accept_loss), "--merge and --accept-loss need a round's name.")
    names = Ledger.rounds(loaded)
    if name:  # A round that has left the study file still has a ledger to answer for.
        names = [name if name in names else loaded.round(name).name]
        if merge:
            _merge(Ledger.of(loaded, name))
        if accept_loss:
            _accept_loss(Ledger.of(loaded, name), yes)
    _check(loaded, names, head)


def _check(study: "Study", names: list[str], head: str | None) -> None:
    from nullband.ledger import Ledger

    problems, holders = [], []
    for name in names:
        ledger = Ledger.of(study, name)
        try:
            records, has_head = ledger.verify(head)
        except NullbandError as error:
            problems.append(str(error))
            continue
        say(f"{name}: intact, {records:,} records, head {ledger.head or 'none yet'}")
        for loss in ledger.losses:
            say(f"{name}: records up to the head {loss['head']} were lost, and that was accepted")
        holders += [name] * has_head
    if not names:
        say("There is no ledger yet.")
    if holders:
        say(f"The head {head} is in the chain of {holders[0]}.")
    elif head:
        problems.append(f"The head {head} is in no intact chain: one was cut short or rewritten.")
    if problems:
        raise NullbandError("\n".join(problems), CONDITION_FAILED)


def _merge(ledger: "Ledger") -> None:
    if not (merged := ledger.merge()):
        warn(f"{shown(ledger.path)} holds no second copy, so there is nothing to merge.")
        return
    say(
        f"Added {count(merged.seals, 'label')} and {count(merged.answers, 'answer')} from the "
        f"other copy. The file as git left it is {shown(merged.copy)}."
    )
    if merged.conflicts:
        say(
            f"The copies disagree on {count(len(merged.conflicts), 'case')}: "
            f"{some(merged.conflicts, 50)}. Where a model has answered, the seal is broken. "
            "Elsewhere the other copy's label stands until you label the case again."
        )
    warn("To finish, add the ledger to git and commit it.")


def _accept_loss(ledger: "Ledger", yes: bool) -> None:
    if not (lost := ledger.lost()):
        warn(f"{shown(ledger.path)} has lost nothing, so there is nothing to accept.")
        return
    paid = f" Lost answers of {some(lost.models)} will be asked for again." if lost.models else ""
    warn(f"{shown(ledger.path)} no longer has the head {lost.head}.{paid}")
    require(
        yes or agrees("Go on without the lost records, and write that in the ledger?"),
        "Nothing was changed. Restore the file, or agree with --yes.",
    )
    ledger.accept_loss()
