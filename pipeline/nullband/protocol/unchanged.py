"""A model that has answered stays as it is: its entry, its code, and its recorded answers."""

import orjson

from nullband.core.errors import count, require, some
from nullband.core.hashing import digest
from nullband.protocol.frozen import OpenRound
from nullband.study import usercode
from nullband.study.fingerprints import Fingerprint
from nullband.study.models import PythonModel, RecordedModel, identity


def model_sources(round_: OpenRound, name: str) -> dict[str, Fingerprint]:
    entry = round_.settings.models[name]
    functions = [entry.function] if isinstance(entry, PythonModel) else []
    return usercode.fingerprints(round_.study.root, functions)


def require_same_model(round_: OpenRound, name: str) -> None:
    change = _change(round_, name) if round_.state.answers[name] else None
    require(
        not change,
        f"{change}. Put that back, and give the changed model a new name under [models].",
    )


def _change(round_: OpenRound, name: str) -> str | None:
    entry, state, root = round_.settings.models[name], round_.state, round_.study.root
    held, answers = state.models[name], state.answers[name]
    if held["entry"] != digest(identity(entry))[:16]:
        before = orjson.dumps(held["identity"]).decode()
        return f"its entry has changed since it answered as {before}"
    if isinstance(entry, PythonModel):
        edits = usercode.edits(root, {}, held.get("sources", {}))
        version = f"@{usercode.code_hash(root, entry.function)[:8]}"  # All that format 1 knows.
        if edits or not any(answer.served.endswith(version) for answer in answers.values()):
            what = edits[0] if edits else f"the code of {entry.function}"
            return f"{what} has changed since it answered"
    if isinstance(entry, RecordedModel) and (path := round_.study.path(entry.file)).exists():
        from nullband.models.recorded import Recorded

        recorded = Recorded(entry, round_.settings.question, path)
        if edited := [case for case, answer in answers.items() if recorded.differs(case, answer)]:
            return (
                f"{entry.file} has changed since it was read, for {count(len(edited), 'case')}: "
                f"{some(edited)}. The round keeps the answers that it took"
            )
    return None
