"""Reading study.toml, with messages that name the setting at fault."""

import re
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from nullband.core.decoding import decode
from nullband.core.errors import NullbandError, nearest, require
from nullband.study.migrations import current_study
from nullband.study.models import ModelEntry
from nullband.study.prompts import read_prompts
from nullband.study.rounds import SECTIONS, rounds_of, study_models
from nullband.study.sections import build, gates_of, named
from nullband.study.settings import CorpusSettings, DeploymentSettings, MonitorSettings, Round

# What a line that does not parse often holds. The line itself is not shown, as it may hold a key.
_SLIPS = {
    r"^[^\"']*[\u2018-\u201f]|[\u2018-\u201f]\s*$": 'Use straight quotes ("), not curly ones.',
    r"\\": "Write a path or a pattern in 'single quotes', where a backslash is plain.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true or false in lower case.",
    r"=\s*\d[\d.]*[,%]": "Write a number as 0.05 or 1200, with no comma or percent sign.",
    r"=\s*[A-Za-z]": 'Put text in "quotes".',
}


@dataclass(frozen=True)
class StudyFile:
    """`rounds` holds each round's settings by the name of each of its questions."""

    corpus: CorpusSettings
    rounds: dict[str, dict[str, Round]] = field(default_factory=dict)
    models: dict[str, ModelEntry] = field(default_factory=dict)
    monitors: dict[str, MonitorSettings] = field(default_factory=dict)
    deployments: dict[str, DeploymentSettings] = field(default_factory=dict)
    sensor_asks: bool = False
    executor: Literal["in_process", "celery"] = "in_process"


def read_study_file(path: Path) -> StudyFile:
    try:
        raw = current_study(_parse(decode(path.read_bytes(), "the file")))
        read_prompts(raw, path.parent)
        return _study(raw)
    except NullbandError as error:
        raise NullbandError(f"{path.name}: {error}") from None


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1]
        hints = (hint for slip, hint in _SLIPS.items() if re.search(slip, line))
        raise NullbandError(f"this is not valid TOML: {error}. {next(hints, '')}".strip()) from None


def _study(raw: dict[str, Any]) -> StudyFile:
    known = ["format", "gates", "questions", *SECTIONS, *(f.name for f in fields(StudyFile))]
    for key in raw:
        require(key in known, f'there is no setting "{key}". {nearest(key, known)}')
    corpus = build(CorpusSettings, raw.get("corpus"), "corpus")
    for key in filter(raw.__contains__, SECTIONS):  # Also those that every round overrides.
        build(SECTIONS[key], raw[key], key)
    gates_of(raw.get("gates", []), "gates")
    models = study_models(raw)
    rounds: dict[str, dict[str, Round]] = {}
    for name, own in named(raw.get("rounds", {}), "rounds").items():
        rounds[name] = rounds_of(name, own, raw, earlier=list(rounds))
        for question, settings in rounds[name].items():
            for other in filter(rounds.__contains__, settings.reads):
                problem = f'[rounds.{name}] draws on "{other}", which does not ask "{question}".'
                require(question in rounds[other] or other == settings.same_cases_as, problem)
    monitors = named(raw.get("monitors", {}), "monitors")
    deployments = {}
    for name, own in named(raw.get("deployments", {}), "deployments").items():
        require(name not in rounds, f"[deployments.{name}] has a round's name. Choose another.")
        deployments[name] = build(DeploymentSettings, own, f"deployments.{name}")
    return build(
        StudyFile,
        {key: raw[key] for key in ("sensor_asks", "executor") if key in raw},
        "top level",
        corpus=corpus,
        rounds=rounds,
        models=models,
        deployments=deployments,
        monitors={n: build(MonitorSettings, m, f"monitors.{n}") for n, m in monitors.items()},
    )
