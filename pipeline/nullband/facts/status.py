"""Where each round stands, and what to do next."""

from nullband.core.errors import NullbandError
from nullband.core.rows import Row
from nullband.facts.freshness import is_fresh
from nullband.protocol.approval import is_approved
from nullband.protocol.frozen import OpenRound
from nullband.protocol.measured import is_biased, measurements
from nullband.protocol.progress import model_facts, round_facts
from nullband.protocol.tries import next_tries
from nullband.stats.measurement import read_whole
from nullband.study.study import Study

_COUNTS = ("drawn", "gated", "sealed", "skipped", "to_label", "broken", "exposed")


def status(study: Study, name: str) -> Row:
    """`answered` counts the cases that any model has answered; `missing` is the verdict's."""
    round_ = OpenRound.of(study, name)
    facts, models = round_facts(round_), model_facts(round_)
    found = [] if is_biased(round_) else [m for m in measurements(round_) if m.pairs]
    readings = [read_whole(m.judged, round_.settings.analysis, m.lost_share) for m in found]
    row = {"round": name} | {key: facts[key] for key in _COUNTS}
    row["answered"] = sum(case.answered for case in round_.state.cases.values())
    row["failed"] = sum(model["failed"] for model in models)
    row["missing"] = max((reading.cases_missing for reading in readings), default=None)
    waiting = [model["model"] for model in models if model["waiting"]]
    planned = min(next_tries(round_), key=lambda own: own.level, default=None)
    row["next_try"], row["next_try_level"] = planned and planned.number, planned and planned.level
    return row | {"next": _next_step(round_, row, waiting)}


def _next_step(round_: OpenRound, row: Row, waiting: list[str]) -> str:
    name, settings = round_.name, round_.settings
    try:
        round_.require_unchanged()
    except NullbandError as error:
        return str(error)
    if any(not is_approved(round_, model) for model in waiting):
        return f"nullband preview {name} --approve"
    fresh = is_fresh(round_.study, name)
    supplied = settings.labels or settings.labels_from or not row["drawn"]
    if waiting or (not fresh and (supplied or not row["to_label"])):
        return f"nullband run {name}"
    if row["to_label"]:
        return f"nullband label {settings.labels_from or name}"
    if row["missing"] and settings.sample:
        return f"raise sample in [rounds.{name}] by about {row['missing']:,}, or start a new round"
    return f"nullband report {name}"
