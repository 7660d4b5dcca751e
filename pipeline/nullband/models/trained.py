"""A trained local model, asked like any other."""

from collections.abc import Iterator

from nullband.core.question import Question
from nullband.ledger import Answer
from nullband.models.classifier import Classifier
from nullband.models.model import Keep, Request, batches


class Trained:
    def __init__(self, classifier: Classifier, question: Question) -> None:
        self._classifier, self._truth = classifier, question.type == "truth"

    def answer(self, requests: Iterator[Request], keep: Keep) -> None:
        served = self._classifier.version
        for batch in batches(requests):
            found = self._classifier.predict([request.payload.data for request in batch])
            answers = (found[:, 1] if self._truth else found).tolist()
            keep(
                [
                    (r, Answer(served, p, r.payload.hash))
                    for r, p in zip(batch, answers, strict=True)
                ]
            )
