"""The user's agreement that the inbox's documents go to the policy's model."""

from contextlib import suppress
from dataclasses import dataclass

from nullband.core.errors import NullbandError
from nullband.core.hashing import digest
from nullband.deployment.deployment import Deployment
from nullband.deployment.inbox import Inbox
from nullband.deployment.log import Log
from nullband.production.reaching import entry_of
from nullband.study.models import HttpModel, PythonModel, identity, needs_approval

_EXAMPLES = 3


@dataclass(frozen=True)
class Request:
    """What a user is asked to agree to. `payloads` are the first few, as JSON."""

    to: str
    new: int
    payloads: list[str]


def is_approved(deployment: Deployment, log: Log) -> bool:
    if not needs_approval(entry_of(deployment.policy)):
        return True
    return _what(deployment) in (event.detail["of"] for event in log.events("approval"))


def request(deployment: Deployment) -> Request | None:
    """None if nothing needs approval."""
    with deployment.alone(), deployment.log(create=False) as log:
        if is_approved(deployment, log):
            return None
        inbox, preparer, payloads = Inbox(deployment, log), deployment.policy.preparer, []
        for _, document in inbox.documents():
            with suppress(NullbandError):  # Such a case goes to review, and nothing is sent.
                if preparer.gate_label(document) is None:
                    payloads.append(preparer.payload(document).json)
            if len(payloads) == _EXAMPLES:
                break
    return Request(_receiver(deployment), len(inbox.new), payloads)


def approve(deployment: Deployment) -> None:
    with deployment.log() as log:
        log.record("approval", of=_what(deployment))


def _receiver(deployment: Deployment) -> str:
    entry = entry_of(deployment.policy)
    if isinstance(entry, PythonModel):
        return f"your function {entry.function}"
    return entry.endpoint if isinstance(entry, HttpModel) else entry.kind


def _what(deployment: Deployment) -> str:
    """An approval lapses when the inbox, the model, its address or what is sent changes."""
    content, own = deployment.policy.content, deployment.settings
    sent = [content["gates"], content["projection"], content["code"], content["sources"]]
    columns = [own.inbox, own.text, content["text_columns"], content["hidden_columns"]]
    return digest(identity(entry_of(deployment.policy)), _receiver(deployment), sent, columns)[:32]
