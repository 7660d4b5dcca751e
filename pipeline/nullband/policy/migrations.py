"""How a policy that an earlier release wrote becomes a current one."""

from typing import cast

from nullband.core.formats import Format, Stored
from nullband.schemas.policy import SIDES, Confirmation, PolicyContent

_SINGLE_CUTS = (*SIDES, "recall")


def _from_format_1(content: Stored) -> Stored:
    """Format 1 had one target, counted no tries, and hashed a function within its own file only."""
    promise = {"measure": "accuracy", "target": content["target"]}
    cuts = {side: content[side] | promise for side in SIDES if content.get(side)}
    empty: Stored = {
        "sources": {},
        "blanket": [],
        "earlier_tries": [],
        "labels": [],
        "options": {},
        "questions": [],
    }
    plain = {"recall": None, "guided_labels": None, "weighted": False, "clustered": False}
    plain["reach"] = plain["recalibrated_on"] = plain["then"] = None
    return empty | plain | content | cuts | {"effective_n": content["n"]}


def _from_format_2(content: Stored) -> Stored:
    """Format 2 counted no lost votes, had a recall only for rejects, and tested no gate."""
    added: Stored = {
        "format": 3,
        "recall_side": "reject",
        "rare_answer": None,
        "answer_columns": None,
        "judge": None,
        "appeals": False,
        "certified_gates": {},
        "uncertified_gates": [],
        "then": content["then"] and _from_format_2(content["then"]),
    }
    current = cast(PolicyContent, _with_defaults(content, {"lost": 0, "slips": 0}) | added)
    if tried := content["confirmation"]:
        current["confirmation"] = current_confirmation(
            tried, current["target"], current["weighted"]
        )
    return dict(current)


def current_confirmation(stored: Stored, target: float, weighted: bool) -> Confirmation:
    """A policy's confirmation, as any release stored it in the file or in a ledger."""
    tried = _with_defaults(stored, {"lost": 0, "slips": 0, "measure": "accuracy", "target": target})
    if "recall" in tried:
        tried.setdefault("recall_side", "reject")
    if not weighted:  # With clusters, `accuracy` used to be a mean over the clusters.
        for cut in _cuts(tried):
            cut["accuracy"] = cut["n_right"] / cut["n"] if cut["n"] else None
    return cast(Confirmation, tried)


def _with_defaults(stored: Stored, defaults: Stored) -> Stored:
    """A copy in which every cut has these keys."""
    copy = stored | {key: defaults | stored[key] for key in _SINGLE_CUTS if stored.get(key)}
    if "options" in stored:
        copy["options"] = {option: defaults | cut for option, cut in stored["options"].items()}
    return copy


def _cuts(stored: Stored) -> list[Stored]:
    single = [stored[key] for key in _SINGLE_CUTS if stored.get(key)]
    return [*single, *stored.get("options", {}).values()]


FORMAT = Format(migrations=(_from_format_1, _from_format_2))
