"""The answer to "may it act alone?" in sentences, and the step that follows from it."""

import shlex
from collections import Counter

from nullband.core.errors import count, some
from nullband.core.question import ONLY_QUESTION
from nullband.core.rows import where
from nullband.report.names import CLEARANCES
from nullband.report.numbers import about, at_least, percent, whole
from nullband.report.production import blanket
from nullband.report.words import cut, earlier_tries
from nullband.schemas import CutoffRow, RoundRow, Tables, VerdictRow
from nullband.stats.intervals import wilson

_OPTIONS_LISTED = 12
_TOO_MANY_LABELS = 10**6
_BARRED = {
    "lost_cases": "over 5% of the cases are lost, and more labels do not mend that",
    "does_not_discriminate": "the model does not discriminate, so treating every case alike, such "
    "as accepting everything, would do as well",
    "pilot": "this round is a pilot, which gives every figure but no certificate",
}


def headline(v: VerdictRow) -> str:
    """The answer in a few words, for a table's cell or a picture's title."""
    name = CLEARANCES[v["clearance"]]
    return f"{name} for {percent(v['automated_share'])} of cases" if _is_certified(v) else name


def answer(v: VerdictRow, own: Tables) -> str:
    if _is_certified(v):
        bound = v["accuracy_at_least"]
        right = f", and is right in at least {at_least(bound)} of those" if bound else ""
        if bound and where(_certified(own), measure="recall"):
            right = f", and is right in at least {at_least(bound)} of those that it accepts"
        return f"It may act alone on {percent(v['automated_share'])} of cases{right}."
    opening = "It may not act alone" + " yet" * (v["clearance"] == "not_yet")
    if barred := v.get("barred_by"):
        return f"{opening}: {_BARRED[barred]}."
    tested = [row for row in tested_cutoffs(v, own) if row["n"]]
    if not tested:
        return f"{opening}: too few labelled cases pass any cutoff."
    if v["clearance"] == "out_of_reach":
        best = max(tested, key=lambda row: (row["upper_bound"] or 0) - row["cutoff_target"])
        scope = " at these fixed cutoffs" * bool(_walk_advice(v, own))
        return (
            f"{opening}{scope}, and more labels will not help: the best cutoff tested reaches at "
            f"most {percent(best['upper_bound'])} {best['measure']}, and the target is "
            f"{percent(best['cutoff_target'])}."
        )
    best = max(tested, key=lambda row: (row["lower_bound"] or 0) - row["cutoff_target"])
    bound, target = best["lower_bound"], percent(best["cutoff_target"])
    return (
        f"{opening}: no cutoff is shown to reach {target} {best['measure']}."
        + f" The best lower bound is {at_least(bound)}." * bool(bound)
    )


def tested_cutoffs(v: VerdictRow, own: Tables) -> list[CutoffRow]:
    """Those of the method that was chosen beforehand, which alone can certify."""
    return where(own.get("cutoffs", []), method=v.get("cutoff_method"))


def rule(row: CutoffRow, v: VerdictRow) -> str:
    side = row["side"] if row["option"] is None else f'{row["side"]} "{row["option"]}"'
    return cut(side, row["cutoff"], v)


def sides(v: VerdictRow, own: Tables) -> list[str]:
    """Each certified cutoff with its promise, and what is left to a person."""
    if not (certified := _certified(own)):
        return []
    said = [_promise(row, v) for row in certified]
    covered = {(row["side"], row["option"]) for row in certified}
    tested = dict.fromkeys((row["side"], row["option"]) for row in tested_cutoffs(v, own))
    left = [
        f"the {side} side" if option is None else f'"{option}"'
        for side, option in tested
        if (side, option) not in covered
    ]
    rest = f"A person decides the other {percent(1 - (v['automated_share'] or 0))}."
    if left:
        return [*said, f"No cutoff is certified for {some(left, _OPTIONS_LISTED)}. {rest}"]
    return said + [rest] * ((v["automated_share"] or 0) < 1 - 1e-9)


def next_step(v: VerdictRow, own: Tables) -> str | None:
    """`own` holds no round where the pairs came from a file."""
    round_ = next(iter(own.get("rounds", [])), None)
    if _is_certified(v):
        if round_:
            return f"Write the cutoffs to a policy file: {_policy_command(v, own, round_)}"
        return "Write the cutoffs to a policy file: add --policy policy.json to nullband check."
    if v.get("barred_by") == "does_not_discriminate":
        return "Try another model, or give this one more of each document."
    if v.get("barred_by") == "lost_cases":
        if round_:
            return "Label or ask again the cases that are lost, or start a new round."
        return "Mend the rows that are blank or invalid, and check again."
    if v["clearance"] == "out_of_reach":
        return next(iter(_walk_advice(v, own)), None) or _lower_target(v, round_)
    if v.get("barred_by") == "pilot":
        size = about(v["n"] + (v["labels_missing"] or 0))
        hint = f" About {size} labels might do." * (
            0 < (v["labels_missing"] or 0) < _TOO_MANY_LABELS
        )
        return f"To certify, label a round that is not a pilot.{hint}"
    return _more_labels(v, round_)


def notes(v: VerdictRow, own: Tables) -> list[str]:
    """What the answer covers, and what it paid for."""
    said = []
    if _is_certified(v) and any(row["gated"] for row in own.get("rounds", [])):
        said.append("These shares are of the cases that no gate decides.")
    if clusters := v.get("clusters"):
        said.append(
            f"The cases come in {count(clusters, 'cluster')}, and each cluster has one vote: every "
            "bound is about a case from a random cluster, not about a random case."
        )
    if options := _accepted_options(own):
        counts = [f'"{name}" {whole(right)} of {whole(n)}' for name, right, n in options]
        among = "accepted cases" + " of the random share" * (v["cutoff_method"] == "guided")
        said.append(
            f"One bound covers all options together. Right among the {among}: "
            f"{some(counts, _OPTIONS_LISTED)}."
        )
    if v["clearance"] != "out_of_reach":  # There it is the next step.
        said += _walk_advice(v, own)
    return said + earlier_tries(v, own.get("tries", []))


def warnings(v: VerdictRow, own: Tables) -> list[str]:
    """Where a certificate promises less than it seems to."""
    certified = _certified(own)
    said = [
        blanket(row["side"])
        for row in certified
        if row["option"] is None
        and ((row["blanket_bound"] or 0) >= row["cutoff_target"] or row["share"] == 1)
    ]
    for name, right, n in _accepted_options(own):
        target = certified[0]["cutoff_target"]
        if (wilson(right, n).high or 0) < target:
            said.append(
                f'The option "{name}" is accepted, but right in only {whole(right)} of '
                f"{count(n, 'accepted case')}. To give each option a bound of its own, set "
                f'targets = {{ "{name}" = {target:g} }} for a next round.'
            )
    return said


def paragraphs(v: VerdictRow, own: Tables) -> list[str]:
    """Everything above, in reading order."""
    step = next_step(v, own)
    opening = [answer(v, own), *sides(v, own), *warnings(v, own), *notes(v, own)]
    return opening + [f"Next: {step}"] * bool(step)


def _is_certified(v: VerdictRow) -> bool:
    return v["clearance"] == "certified"


def _certified(own: Tables) -> list[CutoffRow]:
    return sorted(where(own.get("cutoffs", []), certified=True), key=lambda row: row["side"])


def _promise(row: CutoffRow, v: VerdictRow) -> str:
    named, bound = rule(row, v), at_least(row["lower_bound"])
    promise = f"at least {bound} of those are right"
    if row["measure"] == "recall":
        promise = f"the recall is at least {bound}: that share of the true cases is not rejected"
    return f"{named[0].upper()}{named[1:]}: {percent(row['share'])} of cases, and {promise}."


def _policy_command(v: VerdictRow, own: Tables, round_: RoundRow) -> str:
    model = f" --model {shlex.quote(v['model'])}" * (len(own.get("models", [])) > 1)
    if (question := round_["question_name"]) != ONLY_QUESTION:
        return (
            f"nullband policy {round_['round']} --question {question}{model} --out {question}.json"
        )
    return f"nullband policy {round_['round']}{model} --out policy.json"


def _lower_target(v: VerdictRow, round_: RoundRow | None) -> str:
    if not (target := v["target_in_reach"]):
        return "These labels support no target of 50% accuracy or more. Try another model."
    how = f"set target = {target:g} for a new round" if round_ else f"use --target {target:g}"
    fresh = "" if round_ else " on new labels"
    return f"An accuracy of {percent(target)} is in reach. If that is enough, {how}{fresh}."


def _more_labels(v: VerdictRow, round_: RoundRow | None) -> str | None:
    if not (missing := v["labels_missing"]):
        return None
    if missing >= _TOO_MANY_LABELS:
        return f"It would take over a million more labels. {_lower_target(v, round_)}"
    more = f"About {about(missing)} more {'label' if missing == 1 else 'labels'} might certify it"
    if not round_:
        return f"{more}. Add cases picked at random, and check with --still-labelling."
    name, waiting = round_["round"], round_["to_label"]
    if round_["draw"] == "guided":
        if waiting:
            return f"{more}: nullband label {name}"
        return f"{more}. This round takes no more: start a guided round with a larger sample."
    if waiting >= missing:
        return f"{more}: nullband label {name}"
    if (left := waiting + (round_["corpus"] or 0) - round_["drawn"]) < missing:
        supply = f"has at most {whole(left)} left" if left > 0 else "is used up"
        label = f" Label those that are drawn: nullband label {name}" * bool(waiting)
        return f"{more}, but the corpus {supply}.{label}"
    return (
        f"{more}. Raise sample in [rounds.{name}] by {about(missing - waiting)}, and then: "
        f"nullband label {name}"
    )


def _walk_advice(v: VerdictRow, own: Tables) -> list[str]:
    share = v.get("walk_share") or 0
    if share < (v["automated_share"] or 0) + 0.01 or v.get("barred_by") not in (None, "pilot"):
        return []
    how = 'For a next round, set cutoff_method = "walk" in [analysis]'
    how = how if own.get("rounds") else "For new labels, choose --cutoff-method walk"
    return [f"{how}: it would have certified {percent(share)} of these cases."]


def _accepted_options(own: Tables) -> list[tuple[str, int, int]]:
    """Each option with its right and its accepted cases under a pooled bound, the worst first."""
    right: Counter[str] = Counter()
    taken: Counter[str] = Counter()
    for row in own.get("confusion", []):
        if accepted := row.get("accepted"):
            taken[row["answer"]] += accepted
            right[row["answer"]] += accepted * (row["label_order"] == row["answer_order"])
    counts = [(name, right[name], n) for name, n in taken.items()]
    return sorted(counts, key=lambda own: own[1] / own[2])
