"""The documents in a deployment's inbox that its log does not have."""

from collections.abc import Iterator
from contextlib import suppress

import orjson
import polars as pl

from nullband.core.document import Document
from nullband.core.errors import NullbandError, count, require, some
from nullband.core.values import fold
from nullband.corpus.corpus import folder_corpus, table_corpus
from nullband.corpus.folder import list_files
from nullband.deployment.deployment import Deployment
from nullband.deployment.log import Log
from nullband.privacy import Projector
from nullband.study.sections import build
from nullband.study.settings import CorpusSettings, ProjectionSettings


class Inbox:
    """It is read as the corpus was. `faults` names what is in it and cannot be decided."""

    def __init__(self, deployment: Deployment, log: Log) -> None:
        study, own, policy = deployment.study, deployment.settings, deployment.policy
        self.path, section = study.path(own.inbox), f"deployments.{deployment.name}"
        require(
            self.path.exists(), f"The inbox {self.path} does not exist. It is set by [{section}]."
        )
        text = own.text or tuple(policy.content["text_columns"]) or "text"
        columns = CorpusSettings(own.inbox, own.id or study.settings.corpus.id, text)
        self._texts = {fold(name) for name in columns.text_columns}
        projection = build(ProjectionSettings, policy.content["projection"], "projection")
        self._projector = Projector(projection, policy.folder)
        cache = study.scratch(f"inbox.{deployment.name}.cache")
        if self.path.is_dir():
            self._corpus = folder_corpus(list_files(self.path.resolve(), ()), cache)
        else:
            hidden = policy.content["hidden_columns"]
            try:
                self._corpus = table_corpus(self.path, columns, hidden, cache)
            except NullbandError as error:
                raise NullbandError(str(error).replace("[corpus]", f"[{section}]")) from None
        ids, new, reused = self._corpus.ids, [], []
        for case, content in zip(ids, self._corpus.text_hashes(ids), strict=True):
            logged = log.value("SELECT content FROM decisions WHERE case_id = ?", case)
            if logged is None:
                new.append(case)
            elif logged != content:
                reused.append(case)
        self.new = pl.Series("case_id", new, pl.String)
        self.faults = list(_faults(reused, self._corpus.unreadable))

    def documents(self) -> Iterator[tuple[str, Document]]:
        return self._corpus.load(self.new)

    def shown(self, document: Document) -> str:
        """The text for a labeller, under the columns that the projection reads."""
        lines = []
        if self._corpus.is_table:
            with suppress(NullbandError):  # The case is in review because its projection failed.
                read = self._projector.columns_read(document)
                values = {n: document.meta.get(n, "") for n in read if fold(n) not in self._texts}
                lines = [
                    f"{name}: {value if isinstance(value, str) else orjson.dumps(value).decode()}"
                    for name, value in values.items()
                ]
        return "\n".join([*lines, "", document.whole]) if lines else document.whole


def _faults(reused: list[str], unreadable: dict[str, str]) -> Iterator[str]:
    if reused:
        yield (
            f"Not decided: {count(len(reused), 'document')} whose id was decided before with "
            f"another text ({some(reused)}). Give each new document an id of its own."
        )
    if unreadable:
        reasons = [f"{case}: {why}" for case, why in unreadable.items()]
        yield (
            f"Not decided: {count(len(reasons), 'file')} that cannot be read ({some(reasons, 3)}). "
            "Mend them, or take them out of the inbox."
        )
