"""What a record's certificate rests on, and where it ends."""

from collections.abc import Iterator

from nullband.core.errors import count, some
from nullband.core.rows import Row
from nullband.report.facts import cautions
from nullband.report.names import ANSWERS
from nullband.report.numbers import percent, whole
from nullband.report.record.facts import ModelOnRecord, RecordFacts, stages_of
from nullband.report.record.fitting import MOST_NAMES, names, short
from nullband.schemas import RoundRow
from nullband.schemas.policy import promises
from nullband.stats.levels import PROMISE


def basis(facts: RecordFacts) -> dict[str, str]:
    """Each paragraph, by its heading."""
    said = {
        "Question": _question(facts.round),
        "Model": " Then ".join(map(_model, facts.models)) or "None is measured.",
        "Data": _data(facts),
        "Labels": _labels(facts),
        "Earlier tries": _tries(facts),
    }
    if tested_again := _confirmation(facts):
        said["Tested again"] = tested_again
    return said


def _question(round_: RoundRow) -> str:
    said = short(round_["question"], 240)
    if ruler := round_["ruler"]:
        said += f" Labellers were told: {short(ruler, 200)}"
    return said


def _model(own: ModelOnRecord) -> str:
    name = short(own.row["model"])
    said = f"{name}, version {short(own.served or 'unknown', 80)}."
    if own.row["kind"] == "recorded" and own.served in (None, "recorded"):
        said = f"{name}, from recorded answers that name no version."
    if wording := own.row["wording"]:
        said += f" It was asked: {short(wording, 120)}"
    if own.failed_share:
        said += f" It gave no answer in {percent(own.failed_share)} of cases, which go to a person."
    return said


def _data(facts: RecordFacts) -> str:
    round_, policy = facts.round, facts.policy
    if not round_["drawn"]:
        return "None yet."
    said = _source(facts)
    if round_["gated"]:
        said += f" Gates, which are fixed rules, stopped {whole(round_['gated'])}."
    if round_["draw"] == "guided":
        said += " The model was asked first, and its hidden scores picked the cases to label."
    elif policy:
        said += f" The model was tested on {whole(policy['n'])}."
    if policy and policy["weighted"]:
        said += " Shares and promises are weighted, and counts are not."
    if policy and policy["clustered"]:
        said += " The test allows for cases that come in clusters."
    return f"{said} Fields shown to a model: {short(round_['fields'], 100)}."


def _source(facts: RecordFacts) -> str:
    round_ = facts.round
    said, corpus = count(round_["drawn"], "case"), short(facts.corpus, 60)
    if not round_["deployment"] and round_["drawn"] == round_["corpus"]:
        return f"{said}: every document in {corpus}."
    if round_["chosen_by"] == "random" and round_["purpose"] != "triage":
        said += " drawn at random"
    if round_["deployment"]:
        said += f" from the traffic of {short(round_['deployment'])}"
    elif round_["corpus"]:
        said += f" from {count(round_['corpus'], 'document')} in {corpus}"
    return f"{said}."


def _labels(facts: RecordFacts) -> str:
    if not facts.label_days:
        return "None yet."
    first, last = facts.label_days[0], facts.label_days[-1]
    when = f"on {first}" if first == last else f"from {first} to {last}"
    who = [f"{short(name) or 'no name given'} ({whole(n)})" for name, n in facts.labellers.items()]
    said = f"{count(facts.round['sealed'], 'label')}, entered {when}. By: {some(who, MOST_NAMES)}."
    if facts.other_labellers:
        said += f" Also by: {names(facts.other_labellers)}."
    if skipped := facts.round["skipped"]:
        said += f" {count(skipped, 'case')} skipped."
    if waiting := facts.round["to_label"]:
        said += f" {whole(waiting)} still to label."
    return said


def _tries(facts: RecordFacts) -> str:
    rows = [row for own in facts.models for row in own.earlier]
    if not (earlier := list(dict.fromkeys(map(_try_name, rows)))):
        return "None in this study."
    said = f"{some(earlier, MOST_NAMES)}. The test was made stricter to pay for that."
    risk = max(own.level + sum(row["level"] or 0 for row in own.earlier) for own in facts.models)
    if risk > PROMISE + 1e-9:
        said += f" The chance that any of them or this is false is at most {percent(min(1, risk))}."
    own_tries = {(facts.round["round"], own.row["model"]) for own in facts.models}
    if any(row["same_labels"] and (row["round"], row["model"]) not in own_tries for row in rows):
        said += " Nothing pays for a model that was changed to fit these same cases."
    return said


def _try_name(row: Row) -> str:
    model = row["model"] + (f" ({row['variant']})" if row["variant"] else "")
    return f'{short(model, 40)} in the round "{short(row["round"], 20)}"'


def _confirmation(facts: RecordFacts) -> str | None:
    if not (facts.policy and (tried := facts.policy["confirmation"])):
        return None
    if tried["confirmed"]:
        return f"Confirmed on the round {tried['round']}."
    return f"On the round {tried['round']}, which had too few cases to confirm or refute it."


def limits(facts: RecordFacts) -> Iterator[str]:
    if facts.policy:
        yield (
            "It holds for this question, this model version and cases like these. After a change "
            "to any of them, certify again."
        )
        option = "" if facts.policy["kind"] == "truth" else ", or an option without its own line,"
        yield (
            '"Right" is agreement with these labels, which is not the same as truth. The promise '
            f"is an average, so a group of cases{option} can do worse. The panel shows where."
        )
    if facts.differing:
        yield (
            f"The policy in use, {names(facts.differing)}, has other cutoffs or targets than "
            "these. This record does not cover it."
        )
    for stage in stages_of(facts):
        for side in stage.content["blanket"]:
            same = "Taking its answer to every case"
            if stage.content["kind"] == "truth":
                same = f"Answering {ANSWERS[side]} to every case"
            yield f"{same} would also reach the target, so this does not show that its scores help."
        if lost := max(promise.cut["lost"] for promise in promises(stage.content)):
            yield f"Cases without a usable label were counted as wrong: up to {lost:,} in a line."
    rows = [own.row for own in facts.models]
    round_ = facts.round.copy()
    if changed := round_["broken"]:
        round_["broken"] = 0  # The panel's caution would not say which label counts.
        yield (
            f"{count(changed, 'label')} changed after a model was asked. The test used each as "
            "first entered."
        )
    round_["labellers"] = round_["labellers"] and short(round_["labellers"], 80)
    yield from cautions({"rounds": [round_], "models": rows, "verdicts": []})
    for row in rows:
        if row["pinned"] is False:
            yield f"{short(row['model'])} was asked under a name whose version can change."
