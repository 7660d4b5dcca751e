"""Training a local model, and keeping its training rows away from the rows that measure it."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from nullband.core.document import Document
from nullband.core.errors import NullbandError, count, require
from nullband.core.hashing import digest, fraction
from nullband.core.rows import Row
from nullband.core.summary import Summary
from nullband.models.classifier import Classifier, Trained, can_train, duplicate_key
from nullband.models.encoder import Encoder, open_encoder
from nullband.privacy import Redacted
from nullband.rounds.draw.drawn import describe
from nullband.rounds.draw.families import with_families
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.label_files import fixed_labels
from nullband.rounds.measured import answers_of
from nullband.rounds.payloads import documents, projector_of
from nullband.stats.intervals import mean_of
from nullband.study.models import LocalModel, identity

FEWEST_ROWS = 20
_VALIDATION_SHARE = 0.2
_COMMON_SHARE = 0.02


class _Lesson(NamedTuple):
    """A training row: its payload, its label, and its `_marks`."""

    data: Row
    label: str
    marks: list[str]


def model_path(round_: OpenRound, version: str) -> Path:
    return round_.study.root / "models" / f"{version.replace('@', '-')}.skops"


def trained_model(
    round_: OpenRound, name: str, entry: LocalModel, found: dict[str, Redacted], summary: Summary
) -> Trained | None:
    """Its training rows are frozen when it is first asked.

    They leave `found`. The other cases of their families and clusters are withheld too: those are
    asked, since its policy decides such cases, but they are in no figure of calibration.
    """
    record, entry_hash = round_.state.facts.training.get(name), digest(identity(entry))[:16]
    if record is None or record["entry"] != entry_hash:
        record = _train(round_, entry)
        if record is None:
            summary.notes.append(
                f"{round_.name} · {name}: not trained yet. It needs {FEWEST_ROWS} training rows, "
                "with at least three for each of two labels."
            )
            return None
        with round_.writing() as writing:
            round_.freeze_request(writing, **fixed_labels(round_))
            writing.record("training", model=name, entry=entry_hash, **record)
        summary.notes.append(
            f"{round_.name} · {name}: trained on {count(len(record['cases']), 'case')}, which are "
            "now frozen. To train on later labels too, add the model again under a new name."
        )
    ids, keys = set(record["cases"]), set(record["keys"])
    marks = _marks(round_.state.cases("text", "family", "cluster", ids=list(found)))
    withheld = [
        case
        for case, payload in found.items()
        if case in ids or keys & {duplicate_key(payload.data), *marks[case]}
    ]
    if withheld:
        with round_.writing() as writing:
            writing.record("withheld", model=name, cases=withheld)
    for case in ids.intersection(withheld):
        del found[case]
    return Trained(load_model(round_, record), round_.settings.question)


def load_model(round_: OpenRound, record: Row) -> Classifier:
    """The saved model or, if its file is gone, the same rows trained again."""
    options = len(round_.settings.question.labels)
    with suppress(NullbandError):
        path = model_path(round_, record["version"])
        return Classifier.load(path, options, record["version"], round_.study.root)
    found: dict[str, _Lesson] = {}
    for source in [record["round"]] if isinstance(record["round"], str) else record["round"]:
        found |= _lessons(round_, source, record.get("teacher"))
    require(
        found.keys() >= set(record["cases"]),
        f"{model_path(round_, record['version'])} is gone, and so are some of the documents that "
        "trained it. Restore the file, or add the model again under a new name.",
    )
    classifier = Classifier.train(
        [found[case].data for case in record["cases"]],
        record["labels"],
        options,
        _encoder(round_, record.get("encoder")),
    )
    classifier.save(model_path(round_, classifier.version))
    return classifier


def _train(round_: OpenRound, entry: LocalModel) -> Row | None:
    question = round_.settings.question
    lessons: dict[str, _Lesson] = {}
    for source in entry.learns_from or [round_.name]:
        lessons |= _lessons(round_, source, entry.teacher)
    keys = {case: duplicate_key(own.data) for case, own in lessons.items()}
    marks = {case: own.marks for case, own in lessons.items()}
    held_out = set() if entry.train_on else _held_out(keys, marks, entry.holdout)
    rows = {case: own for case, own in lessons.items() if case not in held_out}
    inputs = [own.data for own in rows.values()]
    labels = [question.labels.index(own.label) for own in rows.values()]
    if len(rows) < FEWEST_ROWS or not can_train(labels):
        return None
    encoder = _encoder(round_, entry.encoder)
    classifier = Classifier.train(inputs, labels, len(question.labels), encoder)
    classifier.save(model_path(round_, classifier.version))
    return {
        "round": entry.train_on or round_.name,
        "teacher": entry.teacher,
        "encoder": entry.encoder,
        "version": classifier.version,
        "cases": list(rows),
        "labels": labels,
        "keys": sorted({key for case in rows for key in (keys[case], *marks[case])}),
        "curve": _learning_curve(round_, inputs, labels, encoder),
    }


def _lessons(round_: OpenRound, name: str, teacher: str | None) -> dict[str, _Lesson]:
    """What that round or deployment can teach, through the projection of the model's own round.

    Where its ids are of other documents than this round's, they are marked with their place.
    """
    if name in round_.study.settings.deployments:
        place: str | None = name
        cases, found = _of_a_deployment(round_, name)
    else:
        source = round_.other(name)
        require(
            source.settings.question.labels == round_.settings.question.labels,
            f'the round "{name}" asks a question with other answers, so it cannot train this.',
        )
        place, cases = source.deployment, _training_labels(source, teacher)
        known = source.state.cases("text", "family", "cluster", ids=cases["case_id"])
        cases = cases.join(known, on="case_id", maintain_order="left")
        found = dict(documents(source, cases["case_id"]))
    payloads = dict(zip(found, projector_of(round_).payloads(list(found.values())), strict=True))
    prefix = "" if place == round_.deployment else f"{place or '[corpus]'}: "
    marks = _marks(cases)
    return {
        prefix + case: _Lesson(payloads[case].data, label, marks[case])
        for case, label in cases.select("case_id", "label").iter_rows()
        if case in payloads
    }


def _of_a_deployment(round_: OpenRound, name: str) -> tuple[pl.DataFrame, dict[str, Document]]:
    """Its labelled cases outside the random sample, as this round would have drawn them."""
    traffic = round_.traffic(name)
    asked = traffic.question() or round_.settings.question
    require(
        asked.labels == round_.settings.question.labels,
        f'the deployment "{name}" asks a question with other answers, so it cannot train this.',
    )
    labelled = traffic.to_learn()
    found = traffic.documents(labelled)
    reading = round_.reading(found)
    cases = with_families(reading, describe(reading, reading.corpus.ids))
    cases = cases.filter(pl.col("gate").is_null()).with_columns(
        family=pl.coalesce("family", "content")
    )
    labels = labelled.select("case_id", "label")
    return cases.join(labels, on="case_id", maintain_order="left"), found


def _held_out(keys: dict[str, str], marks: dict[str, list[str]], share: float) -> set[str]:
    """A cluster or family stays on one side, or the model could pass by remembering it.

    But one that is common must not escape the count by training. So that share of its cases is
    held out in any event, to be withheld.
    """
    sizes = Counter(mark for case in keys for mark in marks[case][1:])
    common = max(2, _COMMON_SHARE * len(keys))
    first_keys: dict[str, str] = {}
    held_out = set()
    for case, key in keys.items():
        _, family, *cluster = marks[case]
        side = fraction("holdout", *cluster or [first_keys.setdefault(family, key)])
        is_common = any(sizes[mark] > common for mark in (family, *cluster))
        if side < share or (is_common and fraction("common", case) < share):
            held_out.add(case)
    return held_out


def _marks(cases: pl.DataFrame) -> dict[str, list[str]]:
    """For each case, a hash of its text, of its family and, if it has one, of its cluster."""
    cases = cases.select("case_id", "text", "family", "cluster")
    return {
        case: [text[:16], digest("family", family)[:16]]
        + ([] if cluster is None else [digest("cluster", cluster)[:16]])
        for case, text, family, cluster in cases.iter_rows()
    }


def _encoder(round_: OpenRound, source: str | None) -> Encoder | None:
    """Only `asking` trains, and only once the user has agreed to any download."""
    return open_encoder(source, round_.study.root, download=True) if source else None


def _training_labels(source: OpenRound, teacher: str | None) -> pl.DataFrame:
    """`case_id`, and the label to learn."""
    state = source.state
    if teacher is None:
        return state.cases("label", where=pl.col("sealed") & ~pl.col("gated"))
    require(
        teacher in {*source.settings.models, *state.facts.models},
        f'the teacher "{teacher}" is not a model of the round "{source.name}".',
    )
    given = answers_of(state, teacher, source.settings.question).select("case_id", label="answer")
    return state.cases().join(given, on="case_id", maintain_order="left")


def _learning_curve(
    round_: OpenRound, inputs: list[Row], labels: list[int], encoder: Encoder | None
) -> list[Row]:
    """Scored on a fifth of the training rows, so the rows that certify the model stay unseen."""
    question, curve = round_.settings.question, []
    aside = [fraction("curve", duplicate_key(payload)) < _VALIDATION_SHARE for payload in inputs]
    test, train = np.flatnonzero(aside), np.flatnonzero(np.logical_not(aside))
    y = np.array(labels)
    for size in (len(train) // 8, len(train) // 4, len(train) // 2, len(train)):
        if len(test) > 1 and can_train(seen := y[train[:size]].tolist()):
            model = Classifier.train(
                [inputs[i] for i in train[:size]], seen, len(question.labels), encoder
            )
            p = model.predict([inputs[i] for i in test])
            # Over all options, and halved, so that for two options it is the usual Brier score.
            brier = mean_of(((p - np.eye(p.shape[1])[y[test]]) ** 2).sum(axis=1) / 2).named("brier")
            agreement = float((p.argmax(axis=1) == y[test]).mean())
            curve.append({"trained_on": size, "n": len(test), **brier, "agreement": agreement})
    return curve
