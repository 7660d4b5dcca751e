"""A model that has answered stays as it is: its entry, its code, and its recorded answers."""

from dataclasses import replace

import orjson
import polars as pl

from nullband.core.errors import count, require, some
from nullband.core.hashing import digest
from nullband.ledger.records import Record, filled
from nullband.ledger.state import AnswerColumn
from nullband.rounds.frozen import OpenRound
from nullband.study import usercode
from nullband.study.keys import without_keys
from nullband.study.models import HttpModel, ModelEntry, PythonModel, RecordedModel, identity


def model_record(round_: OpenRound, name: str) -> Record:
    """What the ledger records of a model as the study has it now."""
    entry = as_begun(round_, name)
    functions = [entry.function] if isinstance(entry, PythonModel) else []
    prompt: Record = {}
    if isinstance(entry, HttpModel) and entry.chat and entry.prompt_format != 1:
        prompt["prompt_format"] = entry.prompt_format  # A record without this field means 1.
    return prompt | {
        "model": name,
        "entry": digest(identity(entry) | prompt)[:16],
        "identity": identity(entry),
        "sources": usercode.fingerprints(round_.study.root, functions),
    }


def is_recorded_as_is(round_: OpenRound, name: str) -> bool:
    """Until a model has answered, a changed entry simply replaces the recorded one."""
    facts = round_.state.facts
    if name in facts.served:
        return True
    held, now = facts.models.get(name, {}), model_record(round_, name)
    return (held.get("entry"), held.get("sources", {})) == (now["entry"], now["sources"])


def as_begun(round_: OpenRound, name: str) -> ModelEntry:
    """The entry to ask with. A chat model keeps the prompt that its first answer here had."""
    entry, facts = round_.settings.models[name], round_.state.facts
    if isinstance(entry, HttpModel) and entry.chat and name in facts.served:
        return replace(entry, prompt_format=facts.models[name].get("prompt_format", 1))
    return entry


def require_same_model(round_: OpenRound, name: str) -> None:
    change = _change(round_, name) if name in round_.state.facts.served else None
    require(
        not change,
        f"{change}. Put that back, and give the changed model a new name under [models].",
    )


def _change(round_: OpenRound, name: str) -> str | None:
    entry, facts, root = round_.settings.models[name], round_.state.facts, round_.study.root
    held, variable = (
        facts.models[name],
        entry.key_variable if isinstance(entry, HttpModel) else None,
    )
    before = filled(without_keys(held["identity"], variable))  # Format 1 took a key in `body`.
    if digest(identity(entry)) not in (digest(before), digest(held["identity"])):
        for key in ("prompt", "system"):
            was, file = before.get(f"{key}_text"), getattr(entry, key, None)
            if was and file and was != identity(entry)[f"{key}_text"]:
                return (
                    f"{file} has changed since it answered (ledger/{round_.ledger.path.name} has "
                    f"the earlier text, as {key}_text)"
                )
        return f"its entry has changed since it answered as {orjson.dumps(before).decode()}"
    if isinstance(entry, PythonModel):
        edits = usercode.edits(root, {}, held.get("sources", {}))
        version = f"@{usercode.code_hash(root, entry.function)[:8]}"  # All that format 1 knows.
        if edits or not any(served.endswith(version) for served in facts.served[name]):
            what = edits[0] if edits else f"the code of {entry.function}"
            return f"{what} has changed since it answered"
    if isinstance(entry, RecordedModel) and (edited := _edited(round_, name, entry)):
        return (
            f"{entry.file} has changed since it was read, for {count(len(edited), 'case')}: "
            f"{some(edited)}. The round keeps the answers that it took"
        )
    return None


def _edited(round_: OpenRound, name: str, entry: RecordedModel) -> list[str]:
    """The cases to which the file now gives another answer. One that it has dropped is no
    change."""
    from nullband.models.recorded import read_recorded

    if not (path := round_.study.path(entry.file)).exists():
        return []
    columns: tuple[AnswerColumn, ...] = ("served", "p", "probabilities", "confidence")
    now = read_recorded(entry, round_.settings.question, path).frame
    both = round_.state.answers(name, *columns).join(now, on="case_id", maintain_order="left")
    differs = pl.any_horizontal(pl.col(c).ne_missing(pl.col(f"{c}_right")) for c in columns)
    return both.filter(differs)["case_id"].to_list()
