"""A model that has answered stays as it is: its entry, its code, and its recorded answers.

In a pilot, a change makes another variant instead (rounds/variants.py).
"""

from dataclasses import replace

import orjson
import polars as pl

from nullband.core.errors import count, require, some
from nullband.core.hashing import digest
from nullband.ledger.records import Record, filled
from nullband.ledger.state import AnswerColumn, State
from nullband.rounds.frozen import OpenRound
from nullband.study import usercode
from nullband.study.keys import without_keys
from nullband.study.models import HttpModel, ModelEntry, PythonModel, RecordedModel, identity


def model_record(round_: OpenRound, name: str) -> Record:
    """What the ledger records of a model as the study has it now."""
    entry = round_.settings.models[name]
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
    if name in facts.served or round_.state.variant(name):
        return True
    held, now = facts.models.get(name, {}), model_record(round_, name)
    return (held.get("entry"), held.get("sources", {})) == (now["entry"], now["sources"])


def as_begun(round_: OpenRound, name: str) -> ModelEntry:
    """The entry to ask with. A chat model keeps the prompt that its first answer here had."""
    entry, facts = round_.settings.models[name], round_.state.facts
    if isinstance(entry, HttpModel) and entry.chat and round_.state.versions(name):
        return replace(entry, prompt_format=facts.models[name].get("prompt_format", 1))
    return entry


def require_same_model(round_: OpenRound, name: str) -> None:
    state, change = round_.state, None
    if state.versions(name):
        change = change_since(round_, name, state.facts.models[name], state)
    require(
        not change,
        f"{change}. Put that back, and give the changed model a new name under [models].",
    )


def change_since(round_: OpenRound, name: str, held: Record, state: State) -> str | None:
    """How the study's model differs from the one that `state` has recorded as `held`."""
    entry, root = round_.settings.models[name], round_.study.root
    versions = state.facts.entries.get(held["model"], {}).get(held["entry"], [])
    variable = entry.key_variable if isinstance(entry, HttpModel) else None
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
        if edits or (versions and not any(served.endswith(version) for served in versions)):
            what = edits[0] if edits else f"the code of {entry.function}"
            return f"{what} has changed since it answered"
    if isinstance(entry, RecordedModel) and (edited := _edited(round_, entry, held, state)):
        return (
            f"{entry.file} has changed since it was read, for {count(len(edited), 'case')}: "
            f"{some(edited)}. The round keeps the answers that it took"
        )
    return None


def _edited(round_: OpenRound, entry: RecordedModel, held: Record, state: State) -> list[str]:
    """The cases to which the file now gives another answer. One that it has dropped is no
    change."""
    from nullband.models.recorded import read_recorded

    if not (path := round_.study.path(entry.file)).exists():
        return []
    columns: tuple[AnswerColumn, ...] = ("served", "p", "probabilities", "confidence")
    now = read_recorded(entry, round_.settings.question, path).frame
    taken = state.answers(held["model"], *columns, entry=held["entry"])
    both = taken.join(now, on="case_id", maintain_order="left")
    differs = pl.any_horizontal(pl.col(c).ne_missing(pl.col(f"{c}_right")) for c in columns)
    return both.filter(differs)["case_id"].to_list()
