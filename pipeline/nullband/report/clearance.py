"""The answer to "may it act alone?" in sentences, and the step that follows from it."""

import shlex
from collections import Counter
from typing import get_args

from nullband.core.errors import count, some
from nullband.core.question import ONLY_QUESTION, question_flag
from nullband.core.rows import where
from nullband.report import gates, mistakes, slices
from nullband.report.names import ANSWERS, CLEARANCES, answering
from nullband.report.numbers import about, percent, whole
from nullband.report.obstacles import (
    how_lost,
    obstacle,
    regaining_lost,
    switch_to_accuracy,
)
from nullband.report.policy import BY_MAJORITY, HELD, blanket
from nullband.report.words import cut, earlier_tries, more_traffic
from nullband.schemas import CutoffRow, RoundRow, Tables, VerdictRow
from nullband.schemas.policy import PROTECTED
from nullband.stats.calibration.verdict import too_many_lost
from nullband.stats.cutoffs.bounds import fewest_cases
from nullband.stats.cutoffs.giving_in import Doubt
from nullband.stats.cutoffs.rare import SIDE_AGAINST
from nullband.stats.intervals import wilson

TABLES = ("verdicts", "cutoffs", "gate_certificates", "gate_audit", "rounds", "models")
"""Those that `in_brief` reads."""

ADD_POLICY = "Write the cutoffs to a policy file: add --policy policy.json to nullband check."

_OPTIONS_LISTED = 12
_TOO_MANY_LABELS = 10**6
_WORTH_SWITCHING = 0.005
_BARRED = {
    "does_not_discriminate": "the model does not discriminate, so treating every case alike, such "
    "as always giving one answer, would do as well",
    "pilot": "this round is a pilot, which gives every figure but no certificate",
    "slice_found_here": "a slice goes to a person, and these are cases in which it could be "
    "found, so the rest looks better here than it is",
    "gave_in": "repeats side with the model more than first labels do, so the labellers may "
    "be giving in on cases that they recognise",
    "changed_labels": "repeats change a label that agreed with the model far more often than "
    "slips would, so the labellers may be changing labels that they recognise",
    "too_few_decoys": "the appeals that the model won look like slips, but too few repeats of "
    "agreed cases have shown that the labellers slip against it too",
    "refuted": "a confirmation on fresh cases refuted this round's certificate",
}


def headline(v: VerdictRow) -> str:
    """The answer in a few words, for a table's cell or a picture's title."""
    name = CLEARANCES[v["clearance"]]
    return f"{name} for {percent(v['automated_share'])} of cases" if _is_certified(v) else name


def answer(v: VerdictRow, own: Tables) -> str:
    if _is_certified(v):
        return _promise(v, own)
    opening = "It may not act alone"
    if v["clearance"] == "not_yet":
        opening += " yet"
    if _is_held(own):
        return f"{opening}: its latest answers {HELD}."
    if barred := v.get("barred_by"):
        return f"{opening}: {_BARRED[barred]}."
    if found := obstacle(v, own):
        return f"{opening}: {found.reason}."
    tested = [row for row in own.get("cutoffs", []) if row["n"]]
    if not tested:
        return f"{opening}: too few labelled cases pass any cutoff."
    tested = [row for row in tested if not row["reaches_target"]] or tested
    if v["clearance"] == "out_of_reach":
        best = max(tested, key=lambda row: (row["upper_bound"] or 0) - row["target"])
        scope = " at these fixed cutoffs" if v["cutoff_method"] == "candidates" else ""
        return (
            f"{opening}{scope}, and more labels will not help: the best cutoff tested reaches at "
            f"most {percent(best['upper_bound'])} {best['measure']}, and the target is "
            f"{percent(best['target'])}."
        )
    best = max(tested, key=lambda row: (row["lower_bound"] or 0) - row["target"])
    return (
        f"{opening}: no cutoff is shown to reach {percent(best['target'])} "
        f"{best['measure']}. The nearest has {seen(best)}."
    )


def seen(row: CutoffRow) -> str:
    """What a cutoff's test counted."""
    counts = f"{whole(row['n_right'])} of {whole(row['n'])}"
    if row["measure"] == "recall":
        return f"{counts} {PROTECTED[row['side']]} cases left alone"
    return f"{counts} right"


def rule(row: CutoffRow, v: VerdictRow) -> str:
    if in_words := row.get("in_words"):
        return f"{answering(row['side'], row['option'], v['question_type'])} {in_words}"
    return cut(row["side"], row["cutoff"], v, row["option"])


def sides(v: VerdictRow, own: Tables) -> list[str]:
    """Each certified cutoff with its promise, and what is left to a person."""
    if not (certified := _certified(own)):
        return []
    said = [_side(row, v) for row in certified]
    covered = {(row["side"], row["option"]) for row in certified}
    tested = dict.fromkeys((row["side"], row["option"]) for row in own["cutoffs"])
    left = [
        ANSWERS[side] if option is None else f'"{option}"'
        for side, option in tested
        if (side, option) not in covered
    ]
    rest = f"A person decides the other {percent(1 - (v['automated_share'] or 0))}."
    if left:
        return [*said, f"No cutoff is certified for {some(left, _OPTIONS_LISTED)}. {rest}"]
    if (v["automated_share"] or 0) < 1 - 1e-9:
        said.append(rest)
    return said


def rare_answer(v: VerdictRow, own: Tables) -> list[str]:
    """The second promise of the side against a rare answer, or what it holds back."""
    if not (rare := v.get("rare_answer")) or not _is_certified(v):
        return []
    side, target = SIDE_AGAINST[rare], percent(v["target"])
    recalls = where(own["cutoffs"], side=side, measure="recall")
    opening = f"{rare.capitalize()} cases are rare, so a cutoff for {ANSWERS[side]}"
    if where(_certified(own), side=side):
        row = max(where(recalls, reaches_target=True), key=lambda row: row["share"])
        said = [f"{opening} also promises to leave {target} of them alone. Seen: {seen(row)}."]
    else:
        said = [f"{opening} must also be shown to leave {target} of them alone."]
        if recalls:
            nearest = max(recalls, key=lambda row: row["n_right"])
            needed = fewest_cases(nearest["target"], nearest["level"])
            too_few = f", and it takes at least {needed}" if nearest["n"] < needed else ""
            said[0] += f" The nearest cutoff has {seen(nearest)}{too_few}."
    if (v["accuracy_alone_share"] or 0) > (v["automated_share"] or 0) + _WORTH_SWITCHING:
        said.append(switch_to_accuracy(v, own))
    return said


def next_step(v: VerdictRow, own: Tables) -> str | None:
    """`own` holds no round where the pairs came from a file."""
    round_ = next(iter(own.get("rounds", [])), None)
    if _is_certified(v):
        if round_:
            return f"Write the cutoffs to a policy file: {_policy_command(v, own, round_)}"
        return ADD_POLICY
    if round_ and _is_held(own):
        return f"nullband label {round_['round']}, and then nullband run {round_['round']}"
    if v.get("barred_by") == "does_not_discriminate":
        return _or_improving("Try another model, or give this one more of each document.", v, own)
    if v.get("barred_by") == "slice_found_here":
        return "Certify the rest in a new round with the same gate, on fresh cases."
    if v.get("barred_by") == "too_few_decoys" and round_ and round_["to_label"]:
        return f"Label the cases that are left: nullband label {round_['round']}"
    if v.get("barred_by") in get_args(Doubt):
        return "Start a new round in which other people label the repeats, or one without appeals."
    if v.get("barred_by") == "refuted":
        return "Stop using its policy, and certify again in a new round on today's cases."
    if found := obstacle(v, own):
        more = _more_labels(v, round_) if found.name == "rare_answer" else None
        return f"{found.step} {more}" if more else found.step
    if v["clearance"] == "out_of_reach":
        return _or_improving(_lower_target(v, round_), v, own)
    if v.get("barred_by") == "pilot":
        step, missing = "To certify, label a round that is not a pilot.", v["labels_missing"] or 0
        if 0 < missing < _TOO_MANY_LABELS:
            step += f" About {about(v['n'] + missing)} labels might do."
        return _or_improving(step, v, own)
    return _or_improving(_more_labels(v, round_), v, own)


def record_step(v: VerdictRow, own: Tables) -> str:
    """For a round's certificate."""
    return f"For whoever must approve it, one page to sign: {record_command(v, own)}"


def record_command(v: VerdictRow, own: Tables) -> str:
    [round_] = own["rounds"]
    model = f" --model {shlex.quote(v['model'])}" if len(own["models"]) > 1 else ""
    if any(row["model"] == v["model"] and row["versions"] > 1 for row in own["models"]):
        model += f" --served-model {shlex.quote(v['served_model'] or '')}"
    which = f"{round_['round']} --record{question_flag(round_['question_name'])}{model}"
    return f"nullband report {which}"


def notes(v: VerdictRow, own: Tables) -> list[str]:
    """What the answer covers, and what it paid for."""
    said = []
    if _is_certified(v) and any(row["gated"] for row in own.get("rounds", [])):
        said.append("These shares are of the cases that no gate decides.")
    said += _vote_notes(v, own)
    if options := _accepted_options(own):
        counts = [f'"{name}" {whole(right)} of {whole(n)}' for name, right, n in options]
        among = "cases that it decides"
        if v["cutoff_method"] == "guided":
            among += " of the random share"
        said.append(
            f"One bound covers all options together. Right among the {among}: "
            f"{some(counts, _OPTIONS_LISTED)}."
        )
    return said + earlier_tries(v, own.get("tries", []))


def warnings(v: VerdictRow, own: Tables) -> list[str]:
    """Where a certificate promises less than it seems to, and where the model is weak."""
    certified = _certified(own)
    said = [
        blanket(row["side"], v["question_type"])
        for row in certified
        if row["option"] is None
        and ((row["blanket_bound"] or 0) >= row["target"] or row["share"] == 1)
    ]
    for name, right, n in _accepted_options(own):
        target = certified[0]["target"]
        if (wilson(right, n).high or 0) < target:
            said.append(
                f'The option "{name}" is given alone, but right in only {whole(right)} of '
                f"{count(n, 'such case')}. To give each option a bound of its own, set "
                f'targets = {{ "{name}" = {target:g} }} for a next round.'
            )
    return said + slices.findings(own)


def conditions(v: VerdictRow, own: Tables) -> list[str]:
    """What else the certificate had to show: for a rare answer, and for each gate."""
    said = [*rare_answer(v, own), *gates.certificates(own), *gates.sent_to_a_person(own)]
    if any(row.get("appeals") and row["model"] == v["model"] for row in own.get("models", [])):
        said.insert(0, f"{BY_MAJORITY} The other figures use each case's first label.")
    return said


def in_brief(v: VerdictRow, own: Tables) -> list[str]:
    """The answer for a status line or a check, with the way past an obstacle."""
    said = [answer(v, own), *conditions(v, own)]
    if obstacle(v, own):
        said.append(f"Next: {next_step(v, own)}")
    return said


def paragraphs(v: VerdictRow, own: Tables) -> list[str]:
    """Everything above, in reading order."""
    said = [answer(v, own), *sides(v, own), *conditions(v, own), *warnings(v, own), *notes(v, own)]
    if step := next_step(v, own):
        said.append(f"Next: {step}")
    return said


def _is_certified(v: VerdictRow) -> bool:
    return v["clearance"] == "certified"


def _is_held(own: Tables) -> bool:
    return any(row.get("held") for row in own.get("rounds", []))


def _certified(own: Tables) -> list[CutoffRow]:
    return sorted(where(own.get("cutoffs", []), certified=True), key=lambda row: row["side"])


def _promise(v: VerdictRow, own: Tables) -> str:
    """The target, and what was seen. The bound that picked a cutoff is no promise."""
    opening = f"It may act alone on {percent(v['automated_share'])} of cases"
    certified = _certified(own)
    accuracies = where(certified, measure="accuracy")
    if not accuracies:
        [row] = certified
        return (
            f"{opening}, and leaves at least {percent(row['target'])} of the "
            f"{PROTECTED[row['side']]} cases alone. Seen: {seen(row)}."
        )
    those = "those" if accuracies == certified else f"its {ANSWERS[accuracies[0]['side']]} answers"
    right, n = (sum(row["n_right"] for row in accuracies), sum(row["n"] for row in accuracies))
    said = (
        f"{opening}, and is right in at least {percent(v['accuracy_at_least'])} of {those}. "
        f"Seen: {whole(right)} of {whole(n)} right."
    )
    if v["signal"] == "within_one":
        said += ' "Right" here means within one of the label, and not exact.'
    return said


def _side(row: CutoffRow, v: VerdictRow) -> str:
    named, target = rule(row, v), percent(row["target"])
    if row["measure"] == "recall":
        target = f"a recall of {target}"
    return (
        f"{named[0].upper()}{named[1:]}: {percent(row['share'])} of cases. {seen(row)}, which "
        f"certifies {target}."
    )


def _vote_notes(v: VerdictRow, own: Tables) -> list[str]:
    """Where the votes are not simply the labelled cases."""
    said = []
    if lost := max((row["lost_votes"] for row in _certified(own)), default=0):
        said.append(
            f"A lost case ({how_lost(v, own)}) counts as wrong: up to {whole(lost)} at a certified "
            "cutoff."
        )
    if _is_certified(v) and too_many_lost(v["lost_share"]) and (v["automated_share"] or 0) < 1:
        said.append(f"With fewer lost cases, it might do more. {regaining_lost(v, own)}")
    held = obstacle(v, own)
    models = where(own.get("models", []), model=v.get("model"))
    if mates := sum(row.get("pilot_mates") or 0 for row in models):
        said.append(
            f"It may have been fitted to the pilot's near-copies and cluster-mates, here "
            f"{count(mates, 'case')}. Together they count once if right, and each time if wrong."
        )
    if (copies := v.get("copies")) and not (held and held.name == "copies"):
        said.append(
            f"The cases include {count(copies, 'repeat')} of a text, exact or nearly. Copies count "
            "once if right, and each time if wrong."
        )
    if clusters := v.get("clusters"):
        said.append(
            f"The cases come in {count(clusters, 'cluster')}, so a cutoff must pass both by case "
            "and by cluster."
        )
    return said


def _policy_command(v: VerdictRow, own: Tables, round_: RoundRow) -> str:
    model = f" --model {shlex.quote(v['model'])}" if len(own.get("models", [])) > 1 else ""
    if (question := round_["question_name"]) != ONLY_QUESTION:
        return (
            f"nullband policy {round_['round']} --question {question}{model} --out {question}.json"
        )
    return f"nullband policy {round_['round']}{model} --out policy.json"


def _or_improving(step: str | None, v: VerdictRow, own: Tables) -> str | None:
    """The step, and the other way to a certificate: a model that errs less."""
    if not (command := mistakes.command(v, own)):
        return step
    if where(own.get("models", []), model=v["model"], kind="recorded"):
        improving = f"To see where it errs: {command}"
    elif own["rounds"][0]["purpose"] == "pilot":
        improving = f"Editing the model is free here, so start from its mistakes: {command}"
    else:
        improving = (
            'To improve the model, edit it in a round with purpose = "pilot", and certify it on '
            f"fresh cases. Start from its mistakes: {command}"
        )
    if not step:
        return improving
    return f"{step} {improving}" if step.endswith(".") else f"{improving}. {step}"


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
    if round_["deployment"]:
        return f"{more}. {more_traffic(round_, missing)}"
    if (left := waiting + (round_["corpus"] or 0) - round_["drawn"]) < missing:
        supply = f"has at most {whole(left)} left" if left > 0 else "is used up"
        label = f" Label those that are drawn: nullband label {name}" if waiting else ""
        return f"{more}, but the corpus {supply}.{label}"
    return (
        f"{more}. Raise sample in [rounds.{name}] by {about(missing - waiting)}, and then: "
        f"nullband label {name}"
    )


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
