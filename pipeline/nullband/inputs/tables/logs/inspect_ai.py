"""Inspect's logs: one JSON object, or an .eval archive with a file for each sample and epoch."""

import json
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, BinaryIO

from nullband.core import limits
from nullband.core.errors import NullbandError
from nullband.inputs.tables.cells import as_cell
from nullband.inputs.tables.logs.runs import JUDGE, LoggedRun, Scored, log_table
from nullband.inputs.tables.table import Table

NAME = "Inspect"
_HEADERS = {"header.json", "_journal/start.json"}
# Correct, incorrect, no answer and partly correct, worth what Inspect's own metrics make of them.
_VERDICTS = {"C": "pass", "I": "fail", "N": "fail"}
_GRADES = {"C": "1", "I": "0", "N": "0", "P": "0.5"}
_NO_GRADE = "Grade not found in model output"  # Some releases score such a reply as incorrect.


def fits(whole: dict[str, Any]) -> bool:
    about = whole.get("eval")
    return isinstance(about, dict) and "task" in about and "status" in whole


def table(whole: dict[str, Any], name: str) -> Table:
    return _table(whole.get("samples") or [], name)


def packed_table(file: BinaryIO, name: str) -> Table | None:
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    is_log = name.lower().endswith(".eval")
    try:
        with zipfile.ZipFile(file) as archive:
            if not (is_log := not _HEADERS.isdisjoint(archive.namelist())):
                return None
            # A sample that was run again is in the archive twice, and the later one counts.
            samples = {m.filename: m for m in archive.infolist() if _is_sample(m.filename)}
            size = sum(member.file_size for member in samples.values())
            limits.check_size(f"{name}, unpacked,", size, limits.TABLE_BYTES)
            return _table((json.loads(archive.read(m)) for m in samples.values()), name)
    except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, RuntimeError):
        if not is_log:
            return None
        raise NullbandError(
            f"{name} is a damaged log of {NAME}. Copy it again, once the run has ended."
        ) from None


def _is_sample(path: str) -> bool:
    return path.startswith("samples/") and path.endswith(".json")


def _table(samples: Iterable[dict[str, Any]], name: str) -> Table:
    """The judge is the only scorer, or else the only one that asked a model for its grade."""
    placed, graders = [], set()
    for sample in samples:
        place = (isinstance(sample["id"], str), sample["id"], sample["epoch"])
        placed.append((place, _run(sample)))
        for scorer, score in (sample.get("scores") or {}).items():
            if scorer.startswith("model_graded") or "grading" in (score.get("metadata") or {}):
                graders.add(scorer)
    runs = [run for _, run in sorted(placed, key=lambda found: found[0])]
    words = _words(runs)
    judges = graders & words.keys() or set(words)
    names = dict.fromkeys(judges, JUDGE) if len(judges) == 1 else {}

    def in_words(run: LoggedRun) -> Iterator[tuple[str, Scored]]:
        for scorer, said in run.scores.items():
            verdict, edit = (words[scorer].get(cell, cell) for cell in (said.verdict, said.edit))
            yield names.get(scorer, scorer), Scored(verdict, said.reasoning, edit)

    return log_table(name, NAME, [replace(run, scores=dict(in_words(run))) for run in runs])


def _words(runs: list[LoggedRun]) -> dict[str, dict[str, str]]:
    """What each scorer's letters stand for. Among other values, a "C" is just that."""
    used: dict[str, set[str]] = {}
    for run in runs:
        for scorer, said in run.scores.items():
            used.setdefault(scorer, set()).update({said.verdict} - {""})
    return {
        scorer: next((known for known in (_VERDICTS, _GRADES) if own <= known.keys()), {})
        for scorer, own in used.items()
    }


def _run(sample: dict[str, Any]) -> LoggedRun:
    attached, output = sample.get("attachments") or {}, sample.get("output") or {}

    def text(content: Any) -> str:
        """Of a message, without its images and its model's hidden thoughts."""
        if not isinstance(content, str):
            return "\n".join(text(part["text"]) for part in content if part["type"] == "text")
        kind, _, key = content.partition("://")
        return as_cell(attached.get(key, content) if kind == "attachment" else content)

    asked = sample["input"]
    if not isinstance(asked, str):
        asked = "\n\n".join(f"{said['role']}: {text(said['content'])}" for said in asked)
    replies = [choice["message"]["content"] for choice in output.get("choices") or []]
    scores = {
        column: scored
        for scorer, score in (sample.get("scores") or {}).items()
        for column, scored in _scores(scorer, score)
    }
    return LoggedRun(
        str(sample["id"]),
        text(asked),
        text(output.get("completion") or next(iter(replies), "")),
        scores,
        {"target": sample.get("target")} | (sample.get("metadata") or {}),
    )


def _scores(scorer: str, score: dict[str, Any]) -> Iterator[tuple[str, Scored]]:
    """After an edit, the scorer's own score opens the history, unless a person gave that too."""
    own, edit = score, None
    if history := score.get("history"):
        own = history[0] if history[1:] and not history[0].get("provenance") else {}
        edit = score["value"]
    reasoning = as_cell(own.get("explanation"))
    verdicts = _by_column(scorer, None if reasoning.startswith(_NO_GRADE) else own.get("value"))
    edits = _by_column(scorer, edit)
    for column in verdicts | edits:
        yield column, Scored(verdicts.get(column, ""), reasoning, edits.get(column, ""))


def _by_column(scorer: str, value: object) -> dict[str, str]:
    """A scorer may give several named values. NaN stands for no score."""
    if isinstance(value, dict):
        values = {f"{scorer}_{key}": inner for key, inner in value.items()}
    else:
        values = {scorer: value}
    cells = {column: as_cell(inner) for column, inner in values.items()}
    return {column: cell for column, cell in cells.items() if cell not in ("", "nan")}
