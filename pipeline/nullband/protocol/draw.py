"""The draw: which cases a round is about, in what order, and which of them a gate decides."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from nullband.core import limits
from nullband.core.document import Document
from nullband.core.errors import NullbandError, require
from nullband.core.files import locked
from nullband.core.hashing import digest
from nullband.core.parallel import in_batches
from nullband.core.rows import Row
from nullband.corpus import Gatekeeper
from nullband.ledger import Case, Ledger
from nullband.privacy import Projector
from nullband.protocol.frozen import OpenRound
from nullband.protocol.label_files import study_labels
from nullband.protocol.measured import measurements
from nullband.protocol.shifts import shift_warning, shifted
from nullband.study import usercode
from nullband.study.settings import Gate

_BATCH = 50_000


class IdsShifted(NullbandError):
    """Following the corpus would put other documents under ids that wait for a label or answer."""

    def __init__(self, round_name: str, moves: dict[str, str]) -> None:
        self.warning, self.ids = shift_warning(round_name, moves), {*moves, *moves.values()}
        super().__init__(
            f"{self.warning} To go on with the new ids instead, use a command that asks first: "
            f"nullband labels import {round_name} FILE, or nullband label {round_name}"
        )


def update_draw(round_: OpenRound, *, accept_shift: bool = False) -> None:
    """Bring the ledger's draw up to date with the corpus and the study.

    Until something is sealed, skipped or asked, other settings draw afresh. From then on the draw
    only grows, and a case is recorded again only if its content, gate or groups have changed.
    """
    round_.require_unchanged()
    corpus, settings = round_.corpus, round_.settings
    if settings.source and not (source := round_.other(settings.source)).state.draw:
        update_draw(source)
    how = digest(settings.seed, settings.cases, settings.source, _unique(round_))[:16]
    draw: Row = {"how": how, "gates": gates_hash(round_), "sample": settings.sample or 0}
    with locked(round_.study.scratch("locks/draw")), round_.ledger.writing() as entry:
        state, before = entry.state, entry.state.draw
        smaller = 0 < draw["sample"] < (before.get("sample") or len(state.cases))
        regate = before.get("gates") != draw["gates"]
        restart = bool(before) and state.untouched and (smaller or regate or before["how"] != how)
        draw |= {"corpus": len(corpus.documents), "chosen_by": settings.cases}
        if restart or any(before.get(key) != value for key, value in draw.items()):
            entry.record("draw", **draw, restart=restart)
        changed = list(_changed(round_, list(state.cases.values()), regate))
        if not (accept_shift or settings.labels_from):  # Reused seals follow the text.
            _require_same_ids(round_, state.cases, changed)
        for record in changed:
            entry.record("case", **record)
        for record in _new(round_, dict(state.cases)):
            entry.record("case", **record)
        _require_few_groups(round_, list(state.cases.values()))


def gates_hash(round_: OpenRound) -> str:
    gates, root = round_.settings.gates, round_.study.root
    code = usercode.fingerprints(root, filter(None, (gate.function for gate in gates)))
    return digest(gates, list(code.values()))[:16]


def _require_same_ids(round_: OpenRound, cases: dict[str, Case], changed: list[Row]) -> None:
    rewritten = {r["case"] for r in changed if (r["text"] or r["content"]) != cases[r["case"]].text}
    moves = shifted(cases, round_.corpus.documents) if rewritten else {}
    if rewritten & {*moves, *moves.values()}:
        raise IdsShifted(round_.name, moves)


def _changed(round_: OpenRound, cases: list[Case], regate: bool) -> Iterator[Row]:
    """An answered case keeps its content and gate for good, and any case keeps its group values."""
    corpus, names = round_.corpus, round_.study.settings.corpus.groups
    present = [case for case in cases if case.id in corpus.documents]
    stale = [
        case.id
        for case in present
        if not case.answered
        and (regate or corpus.documents[case.id].content(case.columns) != case.content)
    ]
    fresh = {record["case"]: record for record in _records(round_, stale)}
    for case in present:
        if case.id not in fresh and all(name in case.groups for name in names):
            continue
        held = _record(case.id, case.content, case.text, case.columns, case.gate, case.decision)
        record = fresh.get(case.id, held)
        if corpus.documents[case.id].content(case.columns) == case.content:
            record = held | {key: record[key] for key in ("gate", "decision")}
        groups = {name: corpus.group(case.id, name) for name in names} | dict(case.groups)
        if (record | {"groups": groups}) != (held | {"groups": dict(case.groups)}):
            yield record | {"groups": groups}


def _new(round_: OpenRound, drawn: dict[str, Case]) -> Iterator[Row]:
    sample = round_.settings.sample
    wanted = sample - sum(not case.gate for case in drawn.values()) if sample else None
    if wanted is not None and wanted <= 0:
        return
    candidates, texts = _candidates(round_, drawn)
    texts |= {case.text for case in drawn.values()} if _unique(round_) else set()
    start = 0
    while start < len(candidates):
        batch = candidates[start : start + (min(_BATCH, 2 * wanted + 50) if wanted else _BATCH)]
        start += len(batch)
        for record in _records(round_, batch):
            if _unique(round_):
                if (text := record["text"] or record["content"]) in texts:
                    continue
                texts.add(text)
            yield record
            if wanted and not record["gate"] and not (wanted := wanted - 1):
                return


def _candidates(round_: OpenRound, drawn: dict[str, Case]) -> tuple[list[str], set[str]]:
    """The ids that may still be drawn, in order, and the texts that other rounds hold."""
    settings, documents = round_.settings, round_.corpus.documents
    texts: set[str] = set()
    if settings.source:
        source = round_.other(settings.source)
        ids = list(source.state.cases)
        if settings.cases == "disagreed":
            wrong = {case for measured in measurements(source) for case in measured.wrong()}
            ids = [case for case in ids if case in wrong]
    else:
        ids = [case for case in documents if case not in drawn]
        if ids and settings.cases == "random":
            taken, texts = _taken(round_, growing=bool(drawn))
            ids = [case for case in ids if case not in taken] if taken is not None else []
        ids.sort(key=partial(digest, settings.seed, settings.name))
    if settings.cases == "labelled":
        labelled = study_labels(round_)
        ids = [case for case in ids if case in labelled]
    return [case for case in ids if case in documents and case not in drawn], texts


def _taken(round_: OpenRound, *, growing: bool) -> tuple[set[str] | None, set[str]]:
    """What other rounds drew or, if they come earlier, would draw. None if all of it is theirs."""
    study = round_.study
    names = list(study.rounds)
    fresh = [name for name in names if not study.rounds[name].source]
    later = [name for name in fresh if names.index(name) > names.index(round_.name)]
    if (
        growing
        and not round_.settings.sample
        and any(study.rounds[n].cases == "random" for n in later)
    ):
        return None, set()  # New documents are left to the later round.
    ids: set[str] = set()
    texts: set[str] = set()
    for name in set(Ledger.rounds(study)) - {round_.name}:
        if name in fresh or name not in names:
            for case in Ledger.of(study, name).read().cases.values():
                ids.add(case.id)
                texts.add(case.text)
    for earlier in map(round_.other, fresh[: fresh.index(round_.name)]):
        if not earlier.state.draw:
            for record in _new(earlier, {}):
                ids.add(record["case"])
                texts.add(record["text"] or record["content"])
    return ids, texts


def _records(round_: OpenRound, ids: Sequence[str]) -> Iterator[Row]:
    corpus, settings, root = round_.corpus, round_.settings, round_.study.root
    documents = [corpus.documents[case] for case in ids]
    size = sum(len(document.text) for document in documents) if settings.gates else 0
    gates = in_batches(partial(_stopped_by, settings.gates, root), documents, size)
    projector = Projector(settings.projection, root) if corpus.is_table and ids else None
    names = round_.study.settings.corpus.groups
    for case, document, gate in zip(ids, documents, gates, strict=True):
        columns = projector.columns_read(document) if projector and not gate else ()
        text = document.content()
        content = document.content(columns) if columns else text
        decision = settings.question.label(gate.otherwise) if gate else None
        record = _record(case, content, text, columns, gate.title if gate else None, decision)
        yield record | {"groups": {name: corpus.group(case, name) for name in names}}


def _record(
    case: str,
    content: str,
    text: str,
    columns: tuple[str, ...],
    gate: str | None,
    decision: str | None,
) -> Row:
    own = {"text": text if text != content else None, "columns": columns}
    return {"case": case, "content": content, **own, "gate": gate, "decision": decision}


def _stopped_by(gates: Sequence[Gate], root: Path, batch: Sequence[Document]) -> list[Gate | None]:
    return list(map(Gatekeeper(gates, root).stopped_by, batch))


def _unique(round_: OpenRound) -> bool:
    return round_.settings.unique or round_.study.settings.corpus.unique


def _require_few_groups(round_: OpenRound, cases: list[Case]) -> None:
    for name in round_.study.settings.corpus.groups:
        values = len({case.groups.get(name) for case in cases})
        require(
            values <= limits.GROUPS,
            f'[corpus] groups: "{name}" has {values:,} values, and the limit is {limits.GROUPS}.',
        )
