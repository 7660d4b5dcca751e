"""A round in sentences: its gates, its labels, and the limits of what it measured."""

from collections.abc import Iterator

from nullband.core.errors import count
from nullband.core.rows import where
from nullband.report.agreement import is_judge
from nullband.report.numbers import error_and_band, fixed, percent, span, whole
from nullband.report.policy import HELD
from nullband.report.words import HEADLINES
from nullband.schemas import RoundRow, Tables
from nullband.stats.calibration.sizes import FEWEST_CASES


def is_guided(tables: Tables) -> bool:
    return any(row["draw"] == "guided" for row in tables.get("rounds", []))


def no_verdict(tables: Tables) -> str:
    """Why a round has no measurement."""
    [facts] = tables["rounds"]
    name = facts["round"]
    if facts["purpose"] == "triage":
        return (
            f"A triage round orders cases for review and yields no verdict: nullband label {name}"
        )
    if facts["chosen_by"] == "disagreed":
        return (
            "This round is drawn from a model's disagreements. It is biased and yields no verdict."
        )
    if not facts["drawn"]:
        return "No case is drawn."
    if not tables["models"]:
        return f"{count(facts['sealed'], 'label')} sealed. No model is measured in this round."
    if not facts["sealed"] and is_guided(tables):
        return f"No label is sealed yet. Once the pool is scored, go on with: nullband label {name}"
    if not facts["sealed"]:
        return f"No label is sealed yet, so no model was asked. Start with: nullband label {name}"
    if facts.get("held"):
        return f"Its answers {HELD}. Go on with: nullband label {name}"
    return f"{count(facts['sealed'], 'label')} sealed, and no answer to measure yet."


def labellings(tables: Tables) -> Iterator[str]:
    for row in tables.get("label_agreement", []):
        if row["n"]:
            yield (
                f"Against the round {row['earlier_round']}, {whole(row['disagreements'])} of "
                f"{count(row['n'], 'label')} differ: agreement {percent(row['agreement'])}, kappa "
                f"{fixed(row['kappa'])} ({span(row['kappa_low'], row['kappa_high'])})."
            )
    yield from _verdict_changes(tables)


def _verdict_changes(tables: Tables) -> Iterator[str]:
    for row in tables.get("verdict_changes", []):
        before, now = HEADLINES[row["earlier_verdict"]].lower(), HEADLINES[row["verdict"]].lower()
        change = f"stays at: {now}" if before == now else f"changes from {before} to {now}"
        if row["ece"] is not None:
            yield (
                f"With these labels, the verdict on {row['earlier_model']} {change}. Its error "
                f"goes from {fixed(row['earlier_ece'])} to "
                f"{error_and_band(row['ece'], row['band'])}."
            )
        if row["towards_model"] or row["away_from_model"]:
            yield (
                f"{count(row['towards_model'], 'label')} moved towards the answers of "
                f"{row['earlier_model']}, and {whole(row['away_from_model'])} away from them."
            )


def teachers(tables: Tables) -> Iterator[str]:
    for row in tables.get("teacher_agreement", []):
        share = percent(row["takeover_share"])
        over = (
            f"It could decide {share} of the traffic, and agree there as often as the target asks."
        )
        over = over if row["takeover_share"] else "No share of traffic is certified."
        yield (
            f"{row['model']} agrees with its teacher {row['teacher']} in "
            f"{percent(row['agreement'])} of {count(row['n'], 'held-out case')}, which is not "
            f"agreement with you. {over}"
        )


def cleanup(tables: Tables) -> str | None:
    if not tables.get("cleanup"):
        return None
    [facts] = tables["rounds"]
    said = f"The cleanup list has {count(facts['failing'], 'document')} with a failing answer"
    if facts["failing_share"] is not None and facts["failing_share_low"] is None:
        said += f", which is {percent(facts['failing_share'])} of the corpus"
    if asserting := facts["asserting"]:
        claim = "asserts what its" if asserting == 1 else "assert what their"
        said += f". Of those listed, {whole(asserting)} {claim} text does not support"
    return f"{said}."


def _traffic(facts: RoundRow) -> str:
    said = (
        f"The cases are the random {percent(facts['audit_share'])} of the traffic of "
        f"{facts['deployment']} from {facts['first_day']} on, with its labels."
    )
    if on_sheets := facts["labels_by_sheet"]:
        said += f" {count(on_sheets, 'label')} came on a sheet."
    if outside := facts["labels_by_api"]:
        said += (
            f" {count(outside, 'label')} came by the API, and nothing shows that they were blind. "
            "If their labellers saw the deployed model's answers, a model like it looks too good."
        )
    return said


def cautions(tables: Tables) -> Iterator[str]:
    """Facts of the round that weaken its figures."""
    [facts] = tables["rounds"]
    if facts["duplicates"] and tables["verdicts"]:
        yield (
            f"The draw has {count(facts['duplicates'], 'exact duplicate')}. Identical documents "
            "count once in a bound, except that every copy of a mistake counts. The band takes "
            "them as a cluster."
        )
    if facts["broken"]:
        yield f"{count(facts['broken'], 'seal')} broken: the label changed after a model was asked."
    if facts["exposed"]:
        yield (
            f"{count(facts['exposed'], 'label')} exposed: a model had answered that content in "
            "another round or a deployment before the seal"
            + (", or the labeller saw a model's suggestion." if facts["label_tools"] else ".")
        )
    if facts["deployment"]:
        yield _traffic(facts)
    if facts["label_tools"]:
        yield (
            f"Labels from {facts['label_tools']} are not proven blind: an export does not show "
            "whether the labeller had seen a model's answer."
        )
    if shared := facts["shared_cases"]:
        yield (
            f"The labellers agreed on {whole(shared - facts['disputed'])} of the "
            f"{count(shared, 'case')} that several of them labelled."
        )
    if facts["chosen_by"] == "labelled":
        who = facts["labellers"] or "whoever labelled them"
        yield (
            f"The labelled cases were chosen by {who}, and not drawn by nullband. Agreement and "
            "any calibration hold for the others only if that choice was random."
        )
    if facts["rule_made"]:
        yield "The labels are rule-made: a fixed rule made them from an earlier round's."
    for model in tables["models"]:
        if model["versions"] > 1:
            yield (
                f"{model['model']} was served as {model['versions']} versions, and each is "
                "measured on its own."
            )
        if model["kind"] == "recorded" and model["answered"]:
            yield (
                f'The answers of "{model["model"]}" came from a file, so nothing proves that the '
                "labels came first."
            )


def limits(tables: Tables) -> Iterator[str]:
    facts = next(iter(tables.get("rounds", [])), None)
    yield "This is one question on one corpus. It says nothing about other questions or texts."
    labellers = facts["labellers"] if facts else ""
    who = f"the labels of {labellers}" if labellers else "one set of labels"
    yield f"It measures agreement with {who}, which is not the same as truth."
    judges = [is_judge(v) for v in tables["verdicts"]]
    if not (judges and all(judges)):
        yield (
            "The bound on the error is on binned probabilities, and errors can cancel inside a bin."
        )
    calibrated = (row for row in tables["subgroups"] if row["ece"] is not None)
    if small := sum(row["n"] < FEWEST_CASES for row in calibrated):
        yield f"Too small to judge, with under {FEWEST_CASES} cases: {count(small, 'group')}."
    if facts:
        yield from cautions(tables)
        for model in where(tables["models"], pinned=False):
            yield f"{model['model']} was asked under an unpinned alias, whose version can change."
        if facts["variants"] > 1:
            tried = f"{facts['variants']} models or wordings were tried on these labels"
            yield f"{tried}, and the cutoffs' bounds are corrected for that."
        if tables["verdicts"] and not facts["one_look"] and not is_guided(tables):
            walks = any(v["cutoff_method"] == "walk" for v in tables["verdicts"])
            why = "The round is unfinished, was run before it was finished, or was enlarged"
            if facts["deployment"]:
                why = "A round on a deployment can be run on any day"
            looks = "looking more than once" if walks else "20 looks"
            yield f"{why}, so its bounds pay for {looks}."
