"""The certified gates, projection and local model, rebuilt from a policy file."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nullband.core.document import Document
from nullband.core.errors import CONDITION_FAILED, NullbandError
from nullband.core.paths import Fields
from nullband.core.question import ONLY_QUESTION, Question
from nullband.inputs.corpus import Gatekeeper
from nullband.inputs.corpus.table import cells_document, row_document
from nullband.inputs.documents.formats import read_document, split_front_matter
from nullband.policy.decision import Decided, gate_reason
from nullband.privacy import Projector, Redacted
from nullband.schemas.policy import PolicyContent
from nullband.study import usercode
from nullband.study.migrations import current_projection
from nullband.study.sections import build, gates_of
from nullband.study.settings import ProjectionSettings, SliceGate

if TYPE_CHECKING:
    from nullband.models.classifier import Classifier


class Preparer:
    def __init__(self, content: PolicyContent, question: Question, folder: Path) -> None:
        self._content, self._question, self._folder = content, question, folder
        self._require_unedited(content["code"], content["sources"])
        self._gates = self._gatekeeper(content["gates"])
        stored = current_projection(content["projection"])
        projection = build(ProjectionSettings, stored, "projection")
        self._projector = Projector(projection, folder, content["text_columns"])

    def prepare(self, given: Any) -> dict[str, Any] | bool | int | str:
        document = self.document(given)
        if not (gated := self.gated(document)):
            return self.payload(document).data
        if gated.decision == "review":
            raise NullbandError(f"This case goes to a person: {gated.reason}.", CONDITION_FAILED)
        return self._question.value(gated.label or "")

    def gated(self, document: Document) -> Decided | None:
        """What the first gate that stops the document makes of it, if one does."""
        if not (gate := self._gates.stopped_by(document)):
            return None
        if isinstance(gate, SliceGate):
            return Decided("review", reason=f'the gate "{gate.title}" sends it to a person')
        label = self._question.label(gate.otherwise) or ""
        if gate.title in self._content["uncertified_gates"]:
            reason = f'the gate "{gate.title}" stopped it, and has no certificate'
            return Decided("review", reason=reason, label=label)
        no = self._question.type == "truth" and label == "false"
        answer = self._question.value(label)
        return Decided(
            "reject" if no else "accept", answer, reason=gate_reason(gate.title), label=label
        )

    def payload(self, document: Document) -> Redacted:
        # Unlike a row, front matter may lack a key.
        if self._content["text_columns"] or isinstance(document.meta, Fields):
            self._projector.require_struck_columns(document)
        return self._projector.payload(document)

    def columns_read(self, document: Document) -> list[str]:
        """The columns of a row that its payload is made from."""
        return list(self._projector.columns_read(document))

    @cached_property
    def questions(self) -> dict[str, Question]:
        """All that the round asked of a case, in its order."""
        asked = self._content["questions"]
        named = {own["name"]: build(Question, own["question"], "questions") for own in asked}
        return named or {ONLY_QUESTION: self._question}

    def ungated(self, document: Document) -> tuple[str, ...]:
        """The questions that go to the model, for a document that passes this policy's gates."""
        others = self._other_gates
        return tuple(
            q for q in self.questions if not (q in others and others[q].stopped_by(document))
        )

    @cached_property
    def _other_gates(self) -> dict[str, Gatekeeper]:
        if reach := self._content["reach"]:
            self._require_unedited({}, reach["gate_sources"])
        others = (asked for asked in self._content["questions"] if not asked["own"])
        return {asked["name"]: self._gatekeeper(asked["gates"]) for asked in others}

    def _gatekeeper(self, gates: list[dict[str, Any]]) -> Gatekeeper:
        of_rows = bool(self._content["text_columns"])
        return Gatekeeper(gates_of(gates, "gates"), self._folder, whole_rows=of_rows)

    def _require_unedited(self, code: dict[str, str], sources: dict[str, dict[str, str]]) -> None:
        if edits := usercode.edits(self._folder, code, sources):
            raise NullbandError(
                f"Since it was certified, {edits[0]} has changed, which voids the policy."
            )

    def answer(self, payload: Mapping[str, Any]) -> float | dict[str, float]:
        p: list[float] = self.classifier.predict([payload])[0].tolist()
        labels = self._question.labels
        return p[1] if self._question.type == "truth" else dict(zip(labels, p, strict=True))

    @cached_property
    def classifier(self) -> "Classifier":
        try:
            from nullband.models.classifier import Classifier
        except ModuleNotFoundError as error:
            raise NullbandError(
                f"A local model needs {error.name}. Install nullband-light with its extra [local]."
            ) from None

        file, version = self._content["local_model"], self._content["served_model"]
        if not file or not version:
            raise NullbandError(
                "This policy is not for a local model. Send the payload to your model."
            )
        return Classifier.load(self._folder / file, len(self._question.labels), version)

    def document(self, given: Any) -> Document:
        """As the corpus would have read it: a table's text columns, or a file's front matter."""
        columns = self._content["text_columns"]
        if isinstance(given, Path):
            return read_document(given)
        if isinstance(given, str):
            text = given.replace("\r\n", "\n")
            return cells_document([text], {}) if columns else split_front_matter(text)
        if isinstance(given, Mapping):
            return row_document(given, columns or ["text"], self._content["hidden_columns"])
        if isinstance(given, Document) and (given.raw or given.front_matter or not columns):
            return given
        if not isinstance(getattr(given, "text", None), str):
            raise NullbandError("A document is a text, a mapping, a Path, or has .text and .meta.")
        meta = getattr(given, "meta", None) or {}
        return cells_document([given.text], meta) if columns else Document(given.text, meta)
