"""Knowing, without reading anything large, that a run would find nothing to do.

Whether a table is fresh is told by its stamp alone (store/stamp.py). A run that leaves every table
fresh writes a receipt of the files that it read and wrote, which holds until one of them changes.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import polars as pl

from nullband.core.errors import NullbandError
from nullband.core.files import signature, write_file
from nullband.core.hashing import digest
from nullband.inputs.corpus import corpus_signature, reserved_columns
from nullband.inputs.corpus.folder import list_files
from nullband.ledger import Ledger
from nullband.rounds.frozen import OpenRound
from nullband.store.lineage import outdated, stamp_of
from nullband.store.parquet import read_tables, table_path
from nullband.store.schema import schemas
from nullband.study import usercode
from nullband.study.models import PythonModel, RecordedModel
from nullband.study.study import Study

_GENERATED = ("ledger", "warehouse", "models", "deployments")


def inputs(study: Study, name: str) -> str:
    """Everything that a round's outputs depend on, other than its own ledger.

    The settings count as parsed, so a comment in the study file changes nothing.
    """
    views = study.by_question(name)
    read = dict.fromkeys(other for view in views for other in view.round(name).reads)
    written = repr([study.settings.rounds[other] for other in (name, *read)])
    files = {file for view in views for file in _files_read(view, name)}
    files.update((study.root / "probes").glob("*.json"))
    return digest(
        version("nullband"),
        written,
        repr(study.settings.corpus),
        reserved_columns(study),
        [_leaves_new_documents(view, name) for view in views],
        corpus_signature(study),
        list(map(signature, sorted(files))),
    )


def _files_read(study: Study, name: str) -> list[Path]:
    settings = study.round(name)
    functions = [*settings.functions, *filter(None, [settings.label_rule])]
    files = []
    for entry in settings.models.values():
        if isinstance(entry, RecordedModel):
            files.append(study.path(entry.file))
        elif isinstance(entry, PythonModel):
            functions.append(entry.function)
    files += [study.path(settings.labels)] if settings.labels else []
    files += map(study.ledger_path, settings.reads)
    files += [file for function in functions for file in usercode.files(study.root, function)]
    return files


def _leaves_new_documents(study: Study, name: str) -> bool:
    """Of the other rounds, a draw depends only on whether one waits for new documents."""
    names = list(study.rounds)
    later = any(study.rounds[other].draws_from_corpus for other in names[names.index(name) + 1 :])
    return later and not study.round(name).sample


def file_names(study: Study) -> str:
    """Changes when a file enters or leaves the study's folder, also one that no setting names."""
    return digest(list(list_files(study.root, [study.root / name for name in _GENERATED])))


def is_fresh(study: Study, name: str) -> bool:
    with suppress(OSError):
        return _receipt_path(study, name).read_text() == _receipt(study, name)
    return False


@contextmanager
def catching_up(round_: OpenRound, part: str) -> Iterator[None]:
    """Around the work that brings the ledger's "draw" or "labels" up to date with the study."""
    before = inputs(round_.study, round_.name)
    yield
    write_file(
        _receipt_path(round_.study, f"{round_.written.key}.{part}"), _drawn_from(round_, before)
    )


def has_caught_up(round_: OpenRound, part: str) -> bool:
    """Whether that work would find nothing to do, so that the labelling page can open at once."""
    with suppress(OSError):
        held = _receipt_path(round_.study, f"{round_.written.key}.{part}").read_text()
        return held == _drawn_from(round_, inputs(round_.study, round_.name))
    return False


def _drawn_from(round_: OpenRound, inputs: str) -> str:
    state = round_.state
    draw = {key: value for key, value in state.facts.draw.items() if key != "hash"}
    return digest(inputs, draw, state.mark.cases, len(round_.ledger.losses))


def panel_warning(study: Study, name: str) -> str | None:
    """A warning if the ledger is no longer the one that the round's panel was drawn from."""
    read_tables(study, name, ["rounds"])  # Refuses a round that has no results yet.
    if is_fresh(study, name):
        return None
    ledger = Ledger.of(study, name)
    if ledger.lost():
        return (
            f"ledger/{ledger.path.name} was removed, cut short or replaced since this panel was "
            f"drawn. To see what to do: nullband verify {name}"
        )
    if (stamp := stamp_of(study, "rounds", name)) and stamp.ledger_head == ledger.head:
        return None
    return f"The ledger has grown since this panel was drawn. To catch up: nullband run {name}"


def mark_fresh(study: Study, name: str, inputs_before: str, seals_listed: int) -> None:
    """Only if nothing is waiting, and nothing changed while the run was under way."""
    receipt, ledger = _receipt(study, name), Ledger.of(study, name)
    each = [read_tables(view, name, ["models"]) for view in study.by_question(name)]
    # A recorded model has nothing more to give until its file changes, which is an input.
    asked = {
        n for n, entry in study.round(name).models.items() if not isinstance(entry, RecordedModel)
    }
    seals = sum(round_.state.mark.seals for round_ in OpenRound.each(study, name))
    if (
        inputs(study, name) == inputs_before
        and seals == seals_listed
        and not outdated(study, name, ["judgements", "verdicts"], ledger.head)
        and not any(m["waiting"] and m["model"] in asked for own in each for m in own["models"])
    ):
        write_file(_receipt_path(study, name), receipt)


def record_aside(round_: OpenRound, kind: str, **fields: object) -> None:
    """Write a record that changes no result, so that a round that was fresh stays fresh."""
    study, name, ledger = round_.study.whole, round_.name, round_.ledger
    with round_.writing() as entry:
        was_fresh, before = is_fresh(study, name), inputs(study, name)
        entry.record(kind, **fields)
    head, receipt = ledger.head, _receipt(study, name)
    ledger.read()  # Another process may have written since.
    if was_fresh and ledger.head == head and inputs(study, name) == before:
        write_file(_receipt_path(study, name), receipt)


def _receipt(study: Study, name: str) -> str:
    views, reports = study.by_question(name), study.whole.reports(name)
    outputs = [table_path(view, table, name) for view in views for table in schemas()]
    outputs += [study.ledger_path(name), *sorted(reports.rglob("*"))]
    shared = [study.warehouse / "nullband.duckdb", study.warehouse / "reports" / "index.html"]
    listed = {path.stem for path in (study.warehouse / "rounds").glob("*.parquet")}
    removed = listed - {own.key for own in study.every_question}
    present = [path.exists() for path in shared]
    signatures, labels = list(map(signature, outputs)), _awaited_labels(study, name)
    return digest(inputs(study, name), signatures, present, sorted(removed), labels)


def _awaited_labels(study: Study, name: str) -> int | None:
    """How far a deployment's labels have come, while the round could take more of them."""
    settings = study.round(name)
    if not settings.from_deployment:
        return None
    with suppress(NullbandError):  # The round's own run says what is wrong.
        round_ = OpenRound.of(study, name)
        state = round_.state
        has_room = (settings.sample or 0) > state.count(~pl.col("gated"))
        if has_room or not state.facts.served or state.count(~pl.col("sealed")):
            return round_.traffic(settings.from_deployment).labels_so_far()
    return None


def _receipt_path(study: Study, name: str) -> Path:
    return study.scratch(f"fresh/{name}")
