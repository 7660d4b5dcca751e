"""Two sets of answers, or of labels, on the same cases."""

import numpy as np

from nullband.core.rows import Row, Tables
from nullband.protocol.frozen import OpenRound
from nullband.protocol.measured import is_biased, judge, measurements
from nullband.protocol.progress import one_look
from nullband.stats.cutoffs import certify
from nullband.stats.intervals import wilson
from nullband.stats.levels import look_level
from nullband.stats.measurement import read_whole
from nullband.stats.paired import label_agreement
from nullband.stats.tables import flat


def with_teachers(round_: OpenRound) -> list[Row]:
    """Agreement with the teacher on held-out cases. It says nothing about being right."""
    state, settings, rows = round_.state, round_.settings, []
    for model, training in state.training.items():
        taught, own = state.answers.get(training.get("teacher", ""), {}), state.answers[model]
        if not (cases := [case for case in own if case in taught]):
            continue
        decisions = [settings.question.top(taught[case].p)[0] for case in cases]
        judged = judge(settings.question, [own[case] for case in cases], decisions)
        method = settings.analysis.cutoff_method
        chosen = [
            t
            for t in certify(
                judged, settings.analysis, method, look_level(one_look=one_look(round_))
            )
            if t.chosen
        ]
        rows.append(
            {"model": model, "teacher": training["teacher"], "n": len(cases)}
            | wilson(int(judged.right.sum()), len(cases)).named("agreement")
            | {"takeover_share": sum(trial.share for trial in chosen) if chosen else None}
            | {"lower_bound": min((trial.lower_bound or 0 for trial in chosen), default=None)}
        )
    return rows


def between_labellings(round_: OpenRound) -> Tables:
    """A round's labels against those of the round whose cases it judged again."""
    settings = round_.settings
    if not settings.source or not (settings.same_cases_as or settings.label_rule):
        return {}
    source, labels = round_.other(settings.source), settings.question.labels
    if source.settings.question.labels != labels:
        return {}
    earlier = source.state.cases
    both = {
        case.id: (before.label, now.label)
        for case in round_.state.cases.values()
        if (twin := earlier.get(case.id)) and twin.text == case.text
        if (before := twin.sealed) and (now := case.sealed)
    }
    position = {label: index for index, label in enumerate(labels)}
    a, b = (np.array([position[pair[k]] for pair in both.values()], dtype=np.intp) for k in (0, 1))
    return {
        "label_agreement": [{"earlier_round": source.name} | flat(label_agreement(a, b))],
        "label_changes": [
            {"case_id": case, "earlier_label": before, "label": now}
            for case, (before, now) in both.items()
            if before != now
        ],
        "verdict_changes": [] if is_biased(round_) else _verdict_changes(source, both),
    }


def _verdict_changes(source: OpenRound, both: dict[str, tuple[str, str]]) -> list[Row]:
    rows = []
    for measured in measurements(source):
        if shared := [(seal.case, answer) for seal, answer in measured.pairs if seal.case in both]:
            answers = [answer for _, answer in shared]
            before, now = (
                read_whole(
                    judge(measured.question, answers, [both[case][k] for case, _ in shared]),
                    source.settings.analysis,
                    measured.lost_share,
                )
                for k in (0, 1)
            )
            changed = [
                (*both[case], measured.question.top(answer.p)[0])
                for case, answer in shared
                if both[case][0] != both[case][1]
            ]
            rows.append(
                {"earlier_model": f"{measured.model} ({measured.served})", "n": len(shared)}
                | {"towards_model": sum(label == top for _, label, top in changed)}
                | {"away_from_model": sum(earlier == top for earlier, _, top in changed)}
                | {"earlier_verdict": before.verdict, "earlier_ece": before.calibration.ece}
                | {"verdict": now.verdict, "ece": now.calibration.ece, "band": now.calibration.band}
            )
    return rows
