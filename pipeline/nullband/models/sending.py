"""What would go to a model, and at what cost: the thing that a user is asked to approve."""

from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from nullband.core.rows import Row
from nullband.models.adapters import Bundle
from nullband.models.rate_limits import likely_output, likely_tokens, price
from nullband.privacy import Redacted
from nullband.study.models import DEFAULT_ENCODER, HttpModel, LocalModel, ModelEntry, PythonModel


@dataclass(frozen=True)
class Sending:
    """What one model would get, at most. `request` is the first one."""

    model: str
    to: str
    cases: int
    approved: bool
    request: Row | None = None
    tokens: int | None = None
    cost_usd: float | None = None
    samples: int = 1


def sending(
    model: str,
    entry: ModelEntry,
    bundles: Sequence[Bundle],
    payloads: Sequence[Redacted],
    cases: int,
    *,
    approved: bool,
) -> Sending | None:
    """None if the model is given nothing, or runs here with nothing to fetch.

    `payloads` are those of the `cases`, or a sample. Each goes out in each of the `bundles`, as
    often as the entry's `samples` says.
    """
    if not (to := receiver(entry)):
        return None
    if not isinstance(entry, HttpModel):
        return Sending(model, to, cases, approved)
    if not payloads:
        return Sending(model, to, cases, approved, None, 0, price(entry, 0))
    sizes = [len(payload.json.encode()) for payload in payloads]
    requests = [bundle.request(payloads[0]) for bundle in bundles]
    frames = [len(orjson.dumps(request)) - sizes[0] for request in requests]
    sampled = sum(likely_tokens(frame + size) for size in sizes for frame in frames)
    tokens = round(sampled * cases / len(payloads)) * entry.samples
    written = sum(map(likely_output, requests)) * cases * entry.samples
    first = next(iter(requests), None)
    cost = price(entry, tokens, written)
    return Sending(model, to, cases, approved, first, tokens, cost, entry.samples)


def receiver(entry: ModelEntry) -> str | None:
    """Where payloads go, in words. A deployment's stored approval hashes them."""
    if isinstance(entry, PythonModel):
        return f"your function {entry.function}"
    if must_download(entry):
        return f"this machine, after downloading {DEFAULT_ENCODER} (91 MB) from Hugging Face"
    return entry.endpoint if isinstance(entry, HttpModel) else None


def must_download(entry: ModelEntry) -> bool:
    if not (isinstance(entry, LocalModel) and entry.encoder):
        return False
    from nullband.models.encoder import is_at_hand

    return not is_at_hand(entry.encoder)
