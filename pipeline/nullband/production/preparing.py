"""The certified gates, projection and local model, rebuilt from a policy file."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nullband.core.document import Document
from nullband.core.errors import NullbandError
from nullband.core.question import Question
from nullband.corpus import Gatekeeper
from nullband.corpus.formats import read_document, split_front_matter
from nullband.corpus.table import row_document
from nullband.privacy import Projector
from nullband.schemas.policy import PolicyContent
from nullband.study import usercode
from nullband.study.sections import build
from nullband.study.settings import Gate, ProjectionSettings

if TYPE_CHECKING:
    from nullband.models.classifier import Classifier


class Preparer:
    def __init__(self, content: PolicyContent, question: Question, folder: Path) -> None:
        self._content, self._question, self._folder = content, question, folder
        if edits := usercode.edits(folder, content["code"], content["sources"]):
            raise NullbandError(
                f"Since it was certified, {edits[0]} has changed, which voids the policy."
            )
        gates = [build(Gate, gate, "gates") for gate in content["gates"]]
        self._gates = Gatekeeper(gates, folder)
        projection = build(ProjectionSettings, content["projection"], "projection")
        self._projector = Projector(projection, folder)

    def prepare(self, given: Any) -> dict[str, Any] | bool | int | str:
        document = self._document(given)
        if gate := self._gates.stopped_by(document):
            return self._question.value(self._question.label(gate.otherwise) or "")
        return self._projector.payload(document).data

    def answer(self, payload: Mapping[str, Any]) -> float | dict[str, float]:
        p: list[float] = self._classifier.predict([payload])[0].tolist()
        labels = self._question.labels
        return p[1] if self._question.type == "truth" else dict(zip(labels, p, strict=True))

    @cached_property
    def _classifier(self) -> "Classifier":
        from nullband.models.classifier import Classifier

        file, version = self._content["local_model"], self._content["served_model"]
        if not file or not version:
            raise NullbandError(
                "This policy is not for a local model. Send the payload to your model."
            )
        return Classifier.load(self._folder / file, len(self._question.labels), version)

    def _document(self, given: Any) -> Document:
        """As the corpus would have read it: a table's text columns, or a file's front matter."""
        columns = self._content["text_columns"]
        if isinstance(given, Path):
            return read_document(given)
        if isinstance(given, str):
            text = given.replace("\r\n", "\n")
            return Document(text.strip()) if columns else split_front_matter(text)
        if isinstance(given, Mapping):
            return row_document(given, columns or ["text"], self._content["hidden_columns"])
        if isinstance(given, Document):
            return given
        if not isinstance(getattr(given, "text", None), str):
            raise NullbandError("A document is a text, a mapping, a Path, or has .text and .meta.")
        return Document(given.text, getattr(given, "meta", {}))
