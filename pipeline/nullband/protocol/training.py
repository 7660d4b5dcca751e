"""Training a local model, and keeping its training rows away from the rows that measure it."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from nullband.core.errors import NullbandError, count, require
from nullband.core.hashing import digest, fraction
from nullband.core.rows import Row
from nullband.core.summary import Summary
from nullband.ledger import Case
from nullband.models.classifier import Classifier, can_train, duplicate_key
from nullband.models.trained import Trained
from nullband.privacy import Redacted
from nullband.protocol.frozen import OpenRound
from nullband.protocol.payloads import payloads
from nullband.stats.intervals import mean_of
from nullband.study.models import LocalModel, identity

FEWEST_ROWS = 20
_VALIDATION_SHARE = 0.2


def model_path(round_: OpenRound, version: str) -> Path:
    return round_.study.root / "models" / f"{version.replace('@', '-')}.skops"


def trained_model(
    round_: OpenRound, name: str, entry: LocalModel, found: dict[str, Redacted], summary: Summary
) -> Trained | None:
    """Its training rows are frozen when it is first asked. Their duplicates leave `found`."""
    record, entry_hash = round_.state.training.get(name), digest(identity(entry))[:16]
    if record is None or record["entry"] != entry_hash:
        record = _train(round_, entry)
        if record is None:
            summary.notes.append(
                f"{round_.name} · {name}: not trained yet. It needs {FEWEST_ROWS} training rows, "
                "with at least three for each of two labels."
            )
            return None
        with round_.ledger.writing() as writing:
            round_.freeze_request(writing)
            writing.record("training", model=name, entry=entry_hash, **record)
        summary.notes.append(
            f"{round_.name} · {name}: trained on {count(len(record['cases']), 'case')}, which are "
            "now frozen. To train on later labels too, add the model again under a new name."
        )
    ids, keys, cases = set(record["cases"]), set(record["keys"]), round_.state.cases
    withheld = [
        case
        for case, payload in found.items()
        if case in ids or keys & {duplicate_key(payload.data), cases[case].text[:16]}
    ]
    if withheld:
        with round_.ledger.writing() as writing:
            writing.record("withheld", model=name, cases=withheld)
    for case in withheld:
        del found[case]
    return Trained(load_model(round_, record), round_.settings.question)


def load_model(round_: OpenRound, record: Row) -> Classifier:
    """The saved model or, if its file is gone, the same rows trained again."""
    options = len(round_.settings.question.labels)
    with suppress(NullbandError):
        return Classifier.load(model_path(round_, record["version"]), options, record["version"])
    cases = round_.other(record["round"]).state.cases
    found = payloads(round_, [cases[case] for case in record["cases"]])
    require(
        len(found) == len(record["cases"]),
        f"{model_path(round_, record['version'])} is gone, and so are some of the documents that "
        "trained it. Restore the file, or add the model again under a new name.",
    )
    classifier = Classifier.train([p.data for p in found.values()], record["labels"], options)
    classifier.save(model_path(round_, classifier.version))
    return classifier


def _train(round_: OpenRound, entry: LocalModel) -> Row | None:
    source, question = round_.other(entry.train_on or round_.name), round_.settings.question
    require(
        source.settings.question.labels == question.labels,
        f'the round "{source.name}" asks a question with other answers, so it cannot train this.',
    )
    labelled = _training_labels(source, entry.teacher)
    data = {case: p.data for case, p in payloads(round_, [case for case, _ in labelled]).items()}
    keys = {case: duplicate_key(payload) for case, payload in data.items()}
    rows = [
        (case, question.labels.index(label))
        for case, label in labelled
        if case.id in data
        if entry.train_on or fraction("holdout", keys[case.id]) >= entry.holdout
    ]
    inputs, labels = [data[case.id] for case, _ in rows], [label for _, label in rows]
    if len(rows) < FEWEST_ROWS or not can_train(labels):
        return None
    classifier = Classifier.train(inputs, labels, len(question.labels))
    classifier.save(model_path(round_, classifier.version))
    return {
        "round": source.name,
        "teacher": entry.teacher,
        "version": classifier.version,
        "cases": [case.id for case, _ in rows],
        "labels": labels,
        "keys": sorted({key for case, _ in rows for key in (keys[case.id], case.text[:16])}),
        "curve": _learning_curve(round_, inputs, labels),
    }


def _training_labels(source: OpenRound, teacher: str | None) -> list[tuple[Case, str]]:
    state, question = source.state, source.settings.question
    if teacher is None:
        return [(c, seal.label) for c in state.cases.values() if not c.gate and (seal := c.sealed)]
    require(
        teacher in {*source.settings.models, *state.models},
        f'the teacher "{teacher}" is not a model of the round "{source.name}".',
    )
    given = state.answers[teacher]
    return [(c, question.top(given[c.id].p)[0]) for c in state.cases.values() if c.id in given]


def _learning_curve(round_: OpenRound, inputs: list[Row], labels: list[int]) -> list[Row]:
    """Scored on a fifth of the training rows, so the rows that certify the model stay unseen."""
    question, curve = round_.settings.question, []
    aside = [fraction("curve", duplicate_key(payload)) < _VALIDATION_SHARE for payload in inputs]
    test, train = np.flatnonzero(aside), np.flatnonzero(np.logical_not(aside))
    y = np.array(labels)
    for size in (len(train) // 8, len(train) // 4, len(train) // 2, len(train)):
        if len(test) > 1 and can_train(seen := y[train[:size]].tolist()):
            model = Classifier.train([inputs[i] for i in train[:size]], seen, len(question.labels))
            p = model.predict([inputs[i] for i in test])
            # Over all options, and halved, so that for two options it is the usual Brier score.
            brier = mean_of(((p - np.eye(p.shape[1])[y[test]]) ** 2).sum(axis=1) / 2).named("brier")
            agreement = float((p.argmax(axis=1) == y[test]).mean())
            curve.append({"trained_on": size, "n": len(test), **brier, "agreement": agreement})
    return curve
