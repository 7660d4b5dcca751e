"""Writing a study that fits the user's data, and saying what was chosen."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import orjson

from nullband.core.errors import count, require, some
from nullband.core.files import write_file
from nullband.inputs.columns.mapping import NamedColumns
from nullband.inputs.tables import Nested, Table
from nullband.starter.recorded import AlreadyRecorded, Place
from nullband.starter.survey import Survey, survey
from nullband.stats.planning.forecast import FEWEST_SCORES
from nullband.study.ignoring import write_gitignore
from nullband.study.study import STUDY_FILE

_NO_MODEL = """\
# Fill in a model, and remove the # signs.
# [models.vendor]
# kind = "systemone"  # Or decisionnode, openai_decisions, chat_logprobs, chat_stated, anthropic.
# model = "jev-1.13.0"          # Name a version: an alias can move.
# key_env = "TYPESAFE_API_KEY"  # The environment variable that holds the key.
"""
_ABOUT_THE_PILOT = """\
# The pilot is for improving the model: read its mistakes, edit, and run again as often as you like.
# It certifies nothing, and says when to go on.
"""
_ABOUT_MAIN = "# It can certify, on other cases. It starts only when named: nullband run main\n"
_UNLABELLED_MAIN = """\
[rounds.main]
# ruler = "..."   # How to judge. Labellers see it, and models do not.
# sample = 600    # Default: all cases that no earlier round drew.
"""
_MOST_TO_LABEL, _MOST_LABELLED = 50, 200
_ANALYSIS = """\
[analysis]
# target = 0.9   # How often the model must be right where it acts alone.
"""
_IF_RANDOM = """\
# A case without a label counts as wrong, since it may be a hard one. If the labelled cases were
# picked at random, remove the # below before you run: the round then draws only those.
# sampled_at_random = true
"""


@dataclass(frozen=True)
class Fitted:
    """`choices` has a topic and a sentence for each thing that was chosen."""

    path: Path
    choices: list[tuple[str, str]]
    first_round: str


def write_fitted(
    root: Path, source: Path, named: NamedColumns, were_random: Callable[[int, int], bool]
) -> Fitted:
    """If only some cases have a label, `were_random` gets their number and that of all cases."""
    path = root / STUDY_FILE
    require(not path.exists(), f"{path} exists. Edit it, or name another folder.")
    found = survey(source.resolve(), named)
    at_random = bool(found.unlabelled) and were_random(found.size - found.unlabelled, found.size)
    corpus = Place(found.path, found.id or "", "")
    if found.table and not found.id:
        corpus = _numbered_copy(found.table, root / f"{found.path.stem}-numbered.jsonl")
    write_file(path, "\n".join(_sections(found, corpus, root.resolve(), at_random)).encode())
    write_gitignore(root, found.path, corpus.path)
    choices = list(_choices(found, corpus, at_random))
    return Fitted(path, choices, "first" if _pilot_size(found) else "main")


def _numbered_copy(table: Table, path: Path) -> Place:
    """A label is sealed to an id, so a table without ids needs a copy that has them."""
    require(not path.exists(), f"{path} exists. Move it away, or name another folder.")
    name = "id"
    while table.find(name):
        name = f"row_{name}"
    lines = []
    for number, row in enumerate(zip(*table.columns.values(), strict=True), 1):
        cells = [orjson.loads(str(cell)) if isinstance(cell, Nested) else cell for cell in row]
        record = {name: str(number)} | dict(zip(table.columns, cells, strict=True))
        lines.append(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
    write_file(path, b"".join(lines))
    return Place(path.resolve(), name, "")


def _sections(found: Survey, corpus: Place, root: Path, at_random: bool) -> Iterator[str]:
    def located(place: Place) -> tuple[str, str]:
        place = corpus if place.path == found.path else place
        inside = place.path.is_relative_to(root)
        return (place.path.relative_to(root) if inside else place.path).as_posix(), place.id

    question = found.recorded.question
    yield "format = 1\n"
    yield _section(
        "corpus",
        path=located(corpus)[0],
        id=corpus.id or None,
        text=_one_or_all(found.text),
        groups=found.groups,
        cluster=found.cluster,
    )
    yield "# Put the question in your own words before you run. Only a pilot lets you edit it."
    yield _section(
        "question",
        type=question.type,
        text=question.text,
        options=list(question.options),
        min=question.min,
        max=question.max,
    )
    yield '# Only these fields leave, redacted. "excerpt" is the opening, and "text" is all of it.'
    if found.giveaways:
        yield f"# Never add these, which give the label away: {_toml(found.giveaways)}"
    yield _section(
        "projection", fields=_log_fields(found) or ["excerpt"], redact_columns=found.personal
    )
    yield _ANALYSIS
    if found.recorded.answers:
        file, id_name = located(found.recorded.answers)
        yield _section(
            "models.recorded",
            kind="recorded",
            file=file,
            id=id_name,
            **_model_columns(found.recorded, found.recorded.answers),
        )
    else:
        yield _NO_MODEL
    pilot = _pilot_size(found)
    if not found.recorded.labels:
        if pilot:
            yield _ABOUT_THE_PILOT + _section("rounds.first", purpose="pilot", sample=pilot)
        yield _ABOUT_MAIN + _UNLABELLED_MAIN if pilot else _UNLABELLED_MAIN
        return
    file, id_name = located(found.recorded.labels)
    labels = {"labels": file, "label_id": id_name, "label_column": found.recorded.labels.column}
    labels_are_doubtful = bool(found.unlabelled) and not at_random
    if_random = _IF_RANDOM if labels_are_doubtful else ""
    main = _section("rounds.main", **labels, sampled_at_random=at_random or None) + if_random
    if not pilot:
        yield main
        return
    first = _section(
        "rounds.first",
        purpose="pilot",
        sample=pilot,
        **labels,
        cases="labelled" if labels_are_doubtful else None,
        sampled_at_random=at_random or None,
    )
    yield _ABOUT_THE_PILOT + first + if_random
    yield _ABOUT_MAIN + main


def _pilot_size(found: Survey) -> int:
    """A quarter of the cases, and enough for a forecast if that leaves twice as many.

    Recorded answers cannot be improved, so their study has no pilot.
    """
    if found.recorded.answers:
        return 0
    cases = found.size - found.unlabelled if found.recorded.labels else found.size
    fewest = FEWEST_SCORES if cases >= 3 * FEWEST_SCORES else 1
    most = _MOST_LABELLED if found.recorded.labels else _MOST_TO_LABEL
    return min(most, max(fewest, cases // 4))


def _log_fields(found: Survey) -> list[str]:
    """A log's case is its input and its output, and an opening might not reach the output."""
    return found.text if found.table and found.table.log and found.text[1:] else []


def _model_columns(recorded: AlreadyRecorded, answers: Place) -> dict[str, object]:
    if not (judge := recorded.judge):
        return {"probability": answers.column, "confidence": recorded.confidence}
    return {
        "answer": _one_or_all(judge.answers),
        "confidence": _one_or_all(judge.confidences),
        "confidence_order": list(judge.scale.confidence_order),
        "grades": list(judge.scale.grades),
    }


def _one_or_all(names: Sequence[str]) -> str | list[str]:
    return names[0] if len(names) == 1 else list(names)


def _section(name: str, **settings: object) -> str:
    given = (f"{key} = {_toml(v)}\n" for key, v in settings.items() if v not in (None, []))
    return f"[{name}]\n{''.join(given)}"


def _toml(value: object) -> str:
    """JSON's strings, numbers and lists are TOML's too, except that TOML escapes DEL."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _choices(found: Survey, corpus: Place, at_random: bool) -> Iterator[tuple[str, str]]:
    yield "Corpus", f"{found.path.name}, {count(found.size, 'row' if found.table else 'file')}"
    if found.table:
        copied = f"no column has one per row, so the study reads a copy: {corpus.path.name}"
        yield "Id", found.id or copied
        yield "Text", ", ".join(found.text)
    if labels := found.recorded.labels:
        hint = f"a {found.recorded.question.type} question, {found.recorded.question.hint}"
        yield "Labels", f"{labels.column} in {labels.path.name}: {hint}"
    else:
        yield "Labels", "none found. Label blind, or set labels and label_column in a round"
    blank = count(found.unlabelled, "case")
    if at_random:
        yield "Unlabelled", f"{blank}, which do not count: the others were picked at random"
    elif found.unlabelled:
        rounds = "both rounds" if _pilot_size(found) else "[rounds.main]"
        way_on = "If the labelled ones were picked at random, set sampled_at_random = true"
        yield "Unlabelled", f"{blank}, counted as wrong. {way_on} in {rounds}"
    answers, judge = found.recorded.answers, found.recorded.judge
    if answers and judge:
        yield "Model", f"a judge's recorded answers, {some(judge.answers)} in {answers.path.name}"
        if judge.confidences:
            yield "Confidence", ", ".join(judge.confidences)
    elif answers:
        what = (
            f"answers with their {found.recorded.confidence}"
            if found.recorded.confidence
            else "probabilities"
        )
        yield "Model", f"recorded {what}, {answers.column} in {answers.path.name}"
    elif found.recorded.unfit:
        unfit = (
            f"{some(found.recorded.unfit)} gives no probability for each answer of this question"
        )
        yield "Model", f"none: {unfit}. Fill in [models.vendor]"
    else:
        yield "Model", "no recorded probabilities found. Fill in [models.vendor]"
    if pilot := _pilot_size(found):
        yield "Pilot", f'{count(pilot, "case")}, in the round "first". "main" certifies on others'
    yield "Groups", ", ".join(found.groups) or "none"
    yield "Cluster", found.cluster or "none"
    sent = " and ".join(_log_fields(found)) or "the opening of the text"
    yield "Sent", f"{sent}, redacted, and no other column"
    if found.personal:
        yield "Struck", f"each case's own {', '.join(found.personal)}, from its text"
    if found.giveaways:
        yield "Never send", f"{', '.join(found.giveaways)}: each gives the label away"
    if found.copies:
        counted = "Copies count once if right, and each time if wrong"
        yield "Repeats", f"{count(found.copies, 'row')} with an earlier row's text. {counted}"
    if found.unused:
        yield "Not used", some([path.name for path in found.unused])
