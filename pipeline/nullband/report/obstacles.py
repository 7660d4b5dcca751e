"""What keeps a model from a certificate when its own mistakes do not, and the way past it."""

from dataclasses import dataclass
from typing import Literal

from nullband.core.errors import count
from nullband.core.rows import where
from nullband.report.names import ANSWERS
from nullband.report.numbers import percent, whole
from nullband.report.words import why_lost
from nullband.schemas import CutoffRow, RoundRow, Tables, VerdictRow
from nullband.stats.calibration.verdict import too_many_lost
from nullband.stats.cutoffs.rare import SIDE_AGAINST


@dataclass(frozen=True)
class Obstacle:
    """`reason` completes "It may not act alone: ...", and `step` is the way on."""

    name: Literal["lost_votes", "copies", "rare_answer", "failed_calls"]
    reason: str
    step: str


def obstacle(v: VerdictRow, own: Tables) -> Obstacle | None:
    """The verdict's `held_back_by` in words, unless every call to the model failed."""
    for model in where(own.get("models", []), model=v.get("model"), answered=0):
        if model["failed"]:
            reason = f"the model gave no valid answer, and {count(model['failed'], 'case')} failed"
            step = f"Mend the cause, and then: nullband run {model['round']} --retry-failed"
            return Obstacle("failed_calls", reason, step)
    name = v.get("held_back_by")
    held = [row for row in own.get("cutoffs", []) if row.get("held_back_by") == name]
    if name == "lost_votes":
        row = max(held, key=lambda row: row["n_right"])
        reason = (
            f"lost cases stand in the way. They were {how_lost(v, own)}. At the best cutoff, "
            f"{whole(row['lost_votes'])} of {count(row['n'], 'vote')} count as wrong for that, and "
            f"{whole(row['n_right'])} of the other {whole(row['n'] - row['lost_votes'])} are right"
        )
        return Obstacle("lost_votes", reason, regaining_lost(v, own))
    if name == "rare_answer":
        reason = (
            f"{v['rare_answer']} cases are rare, and no cutoff is shown to leave "
            f"{percent(v['target'])} of them alone"
        )
        return Obstacle("rare_answer", reason, switch_to_accuracy(v, own))
    if name == "copies":
        reason = (
            "copies stand in the way. Copies of a text count once if right, and each time if "
            f"wrong, {_votes_of_copies(v, own, held)}"
        )
        step = (
            "Label cases that differ in more than digits, letter case, spacing and redacted parts."
        )
        if own.get("rounds"):
            step += " If they differ only in what the model is not sent, send it more of each."
        return Obstacle("copies", reason, step)
    return None


def how_lost(v: VerdictRow, own: Tables) -> str:
    return why_lost(v, next(iter(own.get("rounds", [])), None), own.get("models", []))


def regaining_lost(v: VerdictRow, own: Tables) -> str:
    """A sentence for each way in which this measurement lost cases."""
    round_ = next(iter(own.get("rounds", [])), None)
    if round_ is None:
        step = "Fill in the rows that are blank or invalid, and check again."
        if too_many_lost(v["lost_share"]):
            return f"If the labelled rows were picked at random, add --sampled-at-random. {step}"
        return step
    unanswered = sum(row["waiting"] for row in where(own.get("models", []), model=v["model"]))
    failed = sum(row["failed"] for row in where(own.get("models", []), model=v["model"]))
    explained = round_["skipped"] + round_["exposed"] + round_["broken"] + max(unanswered, failed)
    name, blank, steps = round_["round"], v["lost"] - explained, []
    if blank > 0 and round_["draw"] != "guided" and too_many_lost(blank / (v["n"] + v["lost"])):
        steps.append(
            f"If the labelled rows were picked at random, set sampled_at_random = true in "
            f"[rounds.{name}], and run again."
        )
    if round_["exposed"]:
        steps.append("Exposed labels cannot be mended: label fresh cases in a new round.")
    commands = _commands(round_, blank, unanswered)
    if commands:
        steps.append(f"To give the lost cases their votes: {' && '.join(commands)}")
    return " ".join(steps) or "Start a new round, and label every case of it."


def switch_to_accuracy(v: VerdictRow, own: Tables) -> str:
    """What the side against a rare answer would do if only its accuracy were tested."""
    side, target = SIDE_AGAINST[v["rare_answer"] or ""], v["target"]
    how = f"add --{side}-target {target:g}"
    if own.get("rounds"):
        how = f"set {side}_target = {target:g} in the round's [analysis] and run again"
    return (
        f"Accuracy alone would automate {percent(v['accuracy_alone_share'])} of cases, and answer "
        f"{ANSWERS[side]} to about {percent(v['accuracy_alone_loses'])} of the "
        f"{v['rare_answer']} ones. If you can bear that, {how}. It is no new try."
    )


def _commands(round_: RoundRow, blank: int, unanswered: int) -> list[str]:
    name, commands = round_["round"], []
    if blank > 0:
        commands.append(f"nullband label {name}")
    if round_["skipped"]:
        commands.append(f"nullband label {round_['deployment'] or name} --skipped")
    if unanswered:
        commands.append(f"nullband run {name}")
    return commands


def _votes_of_copies(v: VerdictRow, own: Tables, held: list[CutoffRow]) -> str:
    """What the copies do to the votes."""
    row = max(held, key=lambda row: row["share"], default=None)
    if row and row["wrong_copies"] and 2 * row["wrong_copies"] >= row["n"] - row["n_right"]:
        return (
            f"and at the best cutoff {whole(row['wrong_copies'])} of the "
            f"{count(row['n'] - row['n_right'], 'wrong vote')} repeat a text"
        )
    if row and v["cutoff_method"] != "guided":
        return (
            f"so the {whole(row['n'] + row['right_copies'])} cases past the best cutoff give only "
            f"{count(row['n'], 'vote')}, of which {whole(row['n_right'])} are right"
        )
    [round_] = own["rounds"]
    pool = round_["drawn"] - round_["gated"]
    texts = pool - (v["copies"] or 0)
    return f"and the pool's {whole(pool)} cases hold only {count(texts, 'text')}"
