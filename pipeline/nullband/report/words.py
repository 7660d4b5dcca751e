"""One measurement in sentences, for the terminal and the panel alike."""

from collections.abc import Sequence

from nullband.core.errors import count, some
from nullband.core.rows import where
from nullband.report.names import answering
from nullband.report.numbers import (
    about,
    error_and_band,
    exact,
    fixed,
    percent,
    share_and_interval,
    span,
    whole,
)
from nullband.schemas import BinRow, ModelRow, RoundRow, Tables, TryRow, VerdictRow
from nullband.stats.calibration.sizes import FEWEST_CASES
from nullband.stats.calibration.verdict import FEWEST_BINS, too_many_lost

HEADLINES = {
    "no_answer_yet": "No answer yet",
    "does_not_discriminate": "Does not discriminate",
    "miscalibrated": "Miscalibrated",
    "within_tolerance": "Within tolerance",
    "no_probabilities": "No probabilities",
}
PREDICTORS = {
    "model": "The model",
    "constant": "A constant",
    "isotonic": "Recalibrated: isotonic",
    "temperature": "Recalibrated: temperature",
    "platt": "Recalibrated: Platt",
}
SIGNALS = {
    "margin": "margin",
    "confidence": "confidence",
    "probability": "probability",
    "within_one": "within one",
    "vendor": "stated confidence",
}
_DIRECTIONS = {
    "too high": "too high on average",
    "too low": "too low on average",
    "too sure": "too sure: more extreme than what happened",
    "too cautious": "too cautious: less extreme than what happened",
    "uneven": "uneven: too high in some ranges and too low in others",
}
_RECALIBRATIONS = {"isotonic": "isotonic", "temperature": "temperature", "platt": "Platt"}
_FEWEST_DISAGREEMENTS = 10


def sentences(v: VerdictRow) -> list[str]:
    """The verdict. The first sentence always holds the error with its band."""
    if not v["n"] and v.get("cutoff_method") == "guided":
        return ["No case of the random share is measured, so there is no calibration figure."]
    if not v["n"]:
        return ["No case could be measured: every one failed or left the measurement."]
    said = [
        f"The calibration error is {fixed(v['ece'])}, and chance alone reaches "
        f"{fixed(v['band'])} with {count(v['n'], 'case')}."
    ]
    match v["verdict"]:
        case "miscalibrated":
            faults = (_DIRECTIONS[part] for part in (v["direction"] or "uneven").split(" and "))
            said.append(f"The model's probabilities are {', and '.join(faults)}.")
            if v["tolerance_met"]:
                said.append(f"The error is real, but under your tolerance of {v['tolerance']:g}.")
        case "within_tolerance":
            said.append(
                f"The true error is shown to be under your tolerance of {v['tolerance']:g}."
            )
        case "does_not_discriminate":
            said.append("That decides nothing, because the probabilities barely tell cases apart.")
            if v["auc_high"] is not None and v["auc_high"] < 0.5:
                said.append("They even point the wrong way: the labels may be swapped.")
        case _ if v["n"] < FEWEST_CASES:
            said.append(f"A verdict needs at least {FEWEST_CASES} cases.")
        case _ if v["ece"] > v["band"]:
            said.append("That is above the band, but not by enough to rule out luck.")
    return said


def beside_a_certificate(v: VerdictRow) -> str | None:
    """Why a model can be certified and miscalibrated at once."""
    if v["clearance"] != "certified" or v["verdict"] != "miscalibrated":
        return None
    return "The certificate counts right answers. Use its cutoffs, and do not read scores as odds."


def why_lost(v: VerdictRow, facts: RoundRow | None, models: Sequence[ModelRow]) -> str:
    """The ways in which this measurement lost cases, and no others."""
    if not facts:
        return "left blank or invalid"
    own = [row for row in models if row["model"] == v["model"]]
    ways = {
        "skipped": facts["skipped"] - facts["disputed"],
        "disputed": facts["disputed"],
        "labelled after the answer was seen": facts["exposed"],
        "relabelled after the model was asked": facts["broken"],
        "not answered": sum(max(row["waiting"], row["failed"]) for row in own),
    }
    explained = sum(max(cases, 0) for cases in ways.values())
    ways["left blank" if own else "left blank or not answered"] = v["lost"] - explained
    return " or ".join(way for way, cases in ways.items() if cases > 0) or "left blank"


def next_step(v: VerdictRow, facts: RoundRow | None, models: Sequence[ModelRow] = ()) -> str | None:
    """How many cases the calibration verdict lacks, or why more labels cannot help."""
    if facts and facts["draw"] == "guided":
        unsettled = v.get("cases_missing") or too_many_lost(v["lost_share"])
        return "Settling this takes a round that is drawn at random." if unsettled else None
    if too_many_lost(v["lost_share"]):
        why = why_lost(v, facts, models)
        return (
            f"{count(v['lost'], 'case')} ({percent(v['lost_share'])}) are lost: {why}. With over "
            "5% lost, its calibration can fail but not pass, and labelling further on does not "
            "mend that."
        )
    if not (missing := v.get("cases_missing")):
        return None
    if v["bins"] < FEWEST_BINS:
        return (
            f"Fewer than {FEWEST_BINS} bins can convict a model and never pass it, because "
            f"opposite errors cancel inside a wide bin. Use {FEWEST_BINS} bins or more."
        )
    more = about(missing)
    settle = f"About {more} more labelled cases should settle it"
    if not facts:
        return f"{settle}."
    left = facts["to_label"] + (facts["corpus"] or 0) - facts["drawn"]
    if facts["to_label"] and (facts["deployment"] or left >= missing):
        return f"{settle}: nullband label {facts['round']}"
    if facts["deployment"]:
        return f"{settle}. {more_traffic(facts, missing)}"
    if left < missing:
        supply = f"has at most {whole(left)} left" if left > 0 else "is used up"
        return f"It would take about {more} more cases to settle it, and the corpus {supply}."
    return f"{settle}. This round's draw is all labelled: enlarge it, or start a larger round."


def more_traffic(facts: RoundRow, missing: int) -> str:
    """How a round on a deployment's sample gets that many more cases."""
    name, size = facts["round"], facts["drawn"] - facts["gated"] + missing
    return (
        f"Set sample to at least {size} in [rounds.{name}]. Once {facts['deployment']} has more "
        f"labelled traffic: nullband run {name}"
    )


def hurdles(v: VerdictRow) -> list[tuple[str, str, str]]:
    """Each hurdle's name, state and evidence."""
    if not v["n"]:
        return []
    lost = f", {whole(v['lost'])} lost" if v["lost"] else ""
    area = f"AUC {fixed(v['auc'])} ({span(v['auc_low'], v['auc_high'])})"
    if v["auc_low"] is None:
        area = "too few of one outcome for an AUC"
    if v["question_type"] not in ("truth", "confidence"):
        area += f"; right {percent(v['agreement'])}, a constant {percent(v['base_rate'])}"
    error = f"{error_and_band(v['ece'], v['band'])}, at most {fixed(v['ece_upper'])}"
    return [
        ("Enough cases", v["hurdle_enough_cases"], f"{whole(v['n'])} measured{lost}"),
        ("Discriminates", v["hurdle_discriminates"], area),
        ("Calibration", v["hurdle_calibration"], f"{error}; tolerance {v['tolerance']:g}"),
    ]


def agreement(v: VerdictRow) -> str:
    told = share_and_interval(v["agreement"], v["agreement_low"], v["agreement_high"])
    if v["question_type"] == "confidence":
        return f"The answers are right in {told}."
    base = "The base rate" if v["question_type"] == "truth" else "The commonest label's share"
    return f"The model agrees with the labels in {told}. {base} is {percent(v['base_rate'])}."


def recalibration(v: VerdictRow, own: Tables) -> str | None:
    """Sums up every recalibration in the table `baselines`, so that the two cannot disagree."""
    rows = [row for row in own["baselines"] if row["predictor"] in _RECALIBRATIONS]
    rows = [row for row in rows if row["gain_low"] is not None]
    if not rows or v["verdict"] == "does_not_discriminate":
        return None
    better = [_RECALIBRATIONS[row["predictor"]] for row in rows if (row["gain_low"] or 0) > 0]
    worse = [_RECALIBRATIONS[row["predictor"]] for row in rows if (row["gain_high"] or 0) < 0]
    if len(worse) == len(rows):
        return "Recalibration does not help here: it scores worse than the model as it is."
    but = f" With {' or '.join(worse)}, it scores worse than before." if worse else ""
    if not better:
        return f"There is no evidence that recalibration helps.{but}"
    if v["disagreements"] < _FEWEST_DISAGREEMENTS:
        return (
            f"Recalibration scores better ({', '.join(better)}), but that rests on "
            f"{count(v['disagreements'], 'wrong answer')}, which is too few to rely on.{but}"
        )
    return (
        f"Recalibration helps ({', '.join(better)}): the model sorts cases better than it states "
        f"their odds.{but}"
    )


def sides(v: VerdictRow, bins: list[BinRow]) -> str:
    """Which side of the reliability diagram is too sure, and which too cautious."""
    truth = v["question_type"] == "truth"
    said: dict[str, list[str]] = {"too sure": [], "too cautious": []}
    for row in bins:
        stated = row["mean_probability"]
        if row["n"] >= 10 and not row["observed_low"] <= stated <= row["observed_high"]:
            sure = (stated > row["observed"]) == (stated >= 0.5 or not truth)
            said["too sure" if sure else "too cautious"].append(percent(round(stated, 2)))
    parts = [f"{word} where it says about {', '.join(at[:6])}" for word, at in said.items() if at]
    if not parts:
        return "No bin of ten cases or more lies clear of the diagonal."
    caveat = "" if v["verdict"] == "miscalibrated" else " One bin in twenty does that by chance."
    return f"Bin by bin, the model looks {' and '.join(parts)}.{caveat}"


def review(own: Tables, signal: str) -> str:
    rows = where(own["risk_coverage"], signal=signal)
    left = {round(100 * row["review_share"]): percent(row["risk"]) for row in rows}
    return (
        f"Acting alone, it is wrong in {left[0]}. Reviewing the least sure 10% leaves {left[10]} "
        f"of the rest wrong; 20% leaves {left[20]}; 30%, {left[30]}; and 50%, {left[50]}."
    )


def cut(side: str, cutoff: float, v: VerdictRow, option: str | None = None) -> str:
    signal = "p" if v["question_type"] == "truth" else SIGNALS[v["signal"]]
    action = answering(side, option, v["question_type"])
    return f"{action} at {signal} {'≤' if side == 'reject' else '≥'} {exact(cutoff)}"


def earlier_tries(v: VerdictRow, earlier: list[TryRow]) -> list[str]:
    """What this measurement paid for, and what the other models on its labels add to the risk."""
    if not earlier or v.get("try_number") is None:
        return []

    def named(rows: list[TryRow]) -> str:
        parts = (
            (row["earlier_round"], row["earlier_model"], row["earlier_variant"]) for row in rows
        )
        return some([" · ".join(filter(None, part)) for part in parts], 12)

    said, level = [], "its cutoffs must pass a stricter test"
    if same := where(earlier, same_model=True):
        said.append(
            f"This is try {v['try_number']} of this model, after {named(same)}, so {level}."
        )
    if others := where(earlier, same_model=False):
        risk = min(1, v["look_level"] + sum(row["earlier_level"] or 0 for row in earlier))
        said.append(
            f"These labels were tried before with {named(others)}, so {level}. The chance that any "
            f"of their certificates or this one is false is at most {percent(risk)}."
        )
    own = v["round"], v["model"]
    reused = where(earlier, same_labels=True)
    if any((row["earlier_round"], row["earlier_model"]) != own for row in reused):
        said.append(
            "If a model, a wording or a gate was changed to fit the mistakes on these cases, no "
            "test makes up for that. Certify it on fresh cases instead."
        )
    return said


def warnings(v: VerdictRow, own: Tables) -> list[str]:
    """What a reader must not miss, whatever the verdict."""
    said = []
    if first := v.get("first_sealed_verdict"):
        said.append(
            "With the broken seals kept as first sealed, the verdict is: "
            f"{HEADLINES[first].lower()}, at an error of "
            f"{error_and_band(v['first_sealed_ece'], v['first_sealed_band'])}."
        )
    if not v["n"]:
        return said
    convicted = [row["value"] for row in where(own["subgroups"], verdict="miscalibrated")]
    if convicted and v["verdict"] != "miscalibrated":
        said.append(
            f"Miscalibrated in part ({', '.join(convicted[:5])}), though not as a whole: opposite "
            "errors cancel."
        )
    if v["certain_and_wrong"]:
        said.append(
            f"Certain and wrong: {count(v['certain_and_wrong'], 'case')} given exactly 0 or 1."
        )
    if v["confidence_mismatches"]:
        off = count(v["confidence_mismatches"], "answer")
        said.append(f"In {off}, the stated confidence does not follow its formula.")
    return said


def inversions(own: Tables) -> list[str]:
    """The clearest inversion of each signal."""
    rows = where(own["inversions"], inverted=True)
    rows.sort(key=lambda row: row["difference_low"] or 0)
    return [
        f"Inversion: surer cases are wrong more often. At {SIGNALS[row['signal']]} ≥ "
        f"{row['threshold']:g} the error is "
        f"{percent(row['error_above'])}, and below it only {percent(row['error_below'])} "
        f"(difference {span(row['difference_low'], row['difference_high'], sign='+')}"
        f"{'' if (row['difference_low'] or 0) > 0 else ', which chance can explain'})."
        for row in {row["signal"]: row for row in rows}.values()
    ]
