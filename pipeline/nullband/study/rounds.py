"""A round's settings for each of its questions, put together from the sections that bear on it."""

import re
from dataclasses import replace
from typing import Any

from nullband.core.analysis import Analysis
from nullband.core.errors import nearest, require
from nullband.core.question import ONLY_QUESTION, Question
from nullband.core.values import fold
from nullband.study.models import ModelEntry
from nullband.study.sections import build, gates_of, models_of, named, section
from nullband.study.settings import CleanupSettings, ProjectionSettings, Round

Raw = dict[str, Any]

SECTIONS = {
    "question": Question,
    "projection": ProjectionSettings,
    "analysis": Analysis,
    "cleanup": CleanupSettings,
}
_OF_A_QUESTION = ("ruler", "gates", "analysis", "cleanup", "label_column", "label_map")
_SHEET_COLUMNS = ("id", "text", "note", "ambiguous", "labeller")
_BY_QUESTION = ("file", "probability", "confidence", "function")


def questions_of(study: Raw) -> dict[str, Raw]:
    """The sections [questions.NAME], checked."""
    found = named(study.get("questions", {}), "questions")
    require(
        not (found and "question" in study),
        "give [question] or [questions.NAME], and not both. A round that is under way keeps its "
        "one question as [rounds.NAME.question].",
    )
    for name, own in found.items():
        require(name not in _SHEET_COLUMNS, f'[questions] "{name}" is taken by a sheet\'s column.')
        build(Question, _asked(own), f"questions.{name}")
    return found


def rounds_of(name: str, own: Raw, study: Raw, earlier: list[str]) -> dict[str, Round]:
    """The round by each question's name, in the order in which they are asked."""
    where, questions = f"rounds.{name}", questions_of(study)
    for key in (
        "name",
        "question_name",
        "later_columns",
        "learns_from_deployments",
        "lists_cleanup",
    ):
        require(key not in own, f'[{where}] has no setting "{key}".')
    if "question" in own or not questions:
        require("questions" not in own, f'[{where}] "questions" picks from [questions.NAME].')
        return {ONLY_QUESTION: _round(name, own, study, earlier, where)}
    chosen = own.get("questions", list(questions))
    listed = isinstance(chosen, list) and chosen and len(set(map(str, chosen))) == len(chosen)
    require(listed, f'[{where}] "questions" should be a list of names, each given once.')
    require(
        len(chosen) == 1 or "label_column" not in own,
        f"[{where}] has several questions, so label_column belongs in each [questions.NAME].",
    )
    found = {}
    for asked in map(str, chosen):
        require(
            asked in questions,
            f'[{where}] names no question "{asked}". {nearest(asked, questions)}',
        )
        settings = {key: value for key, value in questions[asked].items() if key in _OF_A_QUESTION}
        place = f"questions.{asked}"
        about = study | {"question": _asked(questions[asked])}
        for key in settings.keys() & SECTIONS.keys():
            about[key] = study.get(key, {}) | section(settings.pop(key), f"{place}.{key}")
            build(SECTIONS[key], about[key], f"{place}.{key}")
        gates_of(settings.get("gates", []), f"{place}.gates")
        merged = {"label_column": asked} | settings | own
        merged |= {"questions": chosen, "question_name": asked}
        found[asked] = _round(name, merged, about, earlier, f"{where}, question {asked}")
    return found


def study_models(study: Raw) -> dict[str, ModelEntry]:
    """The study's [models], as its first question sees them."""
    name, own = next(iter(questions_of(study).items()), (None, {}))
    return _models(study.get("models", {}), "models", name, own.get("type", "truth"))


def _asked(own: Raw) -> Raw:
    return {key: value for key, value in own.items() if key not in _OF_A_QUESTION}


def _round(name: str, own: Raw, study: Raw, earlier: list[str], where: str) -> Round:
    parts: Raw = {}
    for key, kind in SECTIONS.items():
        if key in own or key in study:
            place = f"rounds.{name}.{key}" if key in own else key
            changes, base = section(own.get(key, {}), place), study.get(key, {})
            if key == "projection" and changes.keys() & {"fields", "build"}:
                base = {k: v for k, v in base.items() if k not in ("fields", "build")}
            if changes.get("type", base.get("type")) != base.get("type"):
                base = {}
            parts[key] = build(kind, base | changes, place)
    for key in ("question", "projection"):
        require(key in parts, f"the section [{key}] is missing.")
    parts["lists_cleanup"] = "cleanup" in parts
    parts["gates"] = gates_of(own.get("gates", study.get("gates", [])), f"rounds.{name}.gates")
    parts["models"] = _chosen_models(name, own, study, parts["question"].type)
    if isinstance(columns := own.get("label_column"), list):
        require(
            len(columns) == len({fold(str(column)) for column in columns}) == 3,
            f'[{where}] "label_column" is one column or, with appeals, a list of three different '
            "ones: the first, second and third look.",
        )
        own = own | {"label_column": columns[0], "later_columns": columns[1:]}
    round_ = build(Round, own, where, name=name, **parts)
    round_ = _with_deployments(round_, study, where)
    if source := round_.source:
        problem = f'[{where}] "{source}" is not an earlier round. {nearest(source, earlier)}'
        require(source in earlier, problem)
    return round_


def _with_deployments(round_: Round, study: Raw, where: str) -> Round:
    """Only the whole study tells which of the names in train_on are deployments."""
    deployments = list(section(study.get("deployments", {}), "deployments"))
    if name := round_.from_deployment:
        problem = f'[{where}] from_deployment names no deployment "{name}".'
        require(name in deployments, f"{problem} {nearest(name, deployments)}")
    known, found = [*study["rounds"], *deployments], set()
    for entry in round_.local_models:
        for name in entry.learns_from:
            problem = f'train_on names no round or deployment "{name}". {nearest(name, known)}'
            require(name in known, problem)
            if name in deployments:
                require(
                    not entry.teacher,
                    f'"{name}" keeps texts only of the cases that people label, so it cannot serve '
                    "with a teacher. Leave out teacher, or train on rounds alone.",
                )
                found.add(name)
    return replace(round_, learns_from_deployments=tuple(sorted(found)))


def _chosen_models(name: str, own: Raw, study: Raw, kind: str) -> dict[str, ModelEntry]:
    chosen, where = own.get("models"), f"rounds.{name}"
    about = own.get("question_name"), kind, len(own.get("questions", ())) > 1
    if chosen is not None and not isinstance(chosen, list):
        return _models(chosen, f"{where}.models", *about)
    known = section(study.get("models", {}), "models")
    for model in map(str, chosen or ()):
        require(model in known, f'[{where}] names no model "{model}". {nearest(model, known)}')
    picked = known if chosen is None else {str(model): known[str(model)] for model in chosen}
    return _models(picked, "models", *about)


def _models(
    raw: object, where: str, question: str | None, kind: str, several: bool = False
) -> dict[str, ModelEntry]:
    """A file, a column or a function may differ by question: as a table, or through {question}."""
    if question is None:
        return models_of(raw, where)
    entries = {}
    for name, entry in section(raw, where).items():
        entries[name] = own = dict(section(entry, f"{where}.{name}"))
        if several and own.get("kind") == "recorded":
            own.setdefault("probability", "p_{question}_{option}")
            given = [own["probability"], own.get("file")]
            require(
                any(isinstance(value, dict) or "{question}" in str(value) for value in given),
                f"[{where}.{name}] would give every question the same column. Write probability "
                '= "p_{question}_{option}", or a table with a column for each question.',
            )
        for key in own.keys() & set(_BY_QUESTION):
            if isinstance(own[key], dict):
                require(question in own[key], f'[{where}.{name}] "{key}" lacks "{question}".')
                own[key] = own[key][question]
            elif "{question}" in str(own[key]):
                pattern = (
                    re.sub(r"[-_. ]?\{option\}", "", own[key]) if kind == "truth" else own[key]
                )
                own[key] = pattern.replace("{question}", question)
    return models_of(entries, where)
