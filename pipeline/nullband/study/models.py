"""The `[models]` entries of a study."""

import ipaddress
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qs, unquote, urlsplit

from nullband.core.errors import NullbandError, require, some
from nullband.core.judges import JudgeScale
from nullband.core.template import fields_in
from nullband.core.validation import (
    NOT_NEGATIVE,
    NotBlank,
    PositiveFloat,
    PositiveInt,
    Share,
    between,
)
from nullband.study.keys import without_keys

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
_LOOKS_PINNED = re.compile(r"\d+\.\d+\.\d+|\d{4}-?\d\d-?\d\d|@\w|[-:]v?\d+\.\d+$")
_DATED = re.compile(r"\d{4}-?\d\d-?\d\d")
_VERSIONED_BASE = re.compile(r"/(v\d\w*(/openai)?|endpoints/openapi)$")  # No /v1 follows these.
VIA = " via "
"""In a served version, it stands between the model and the provider that a gateway chose."""

_OWN_PROMPT = ("prompt_text", "system_text", "grades", "confidence_order")

Price = Annotated[float, NOT_NEGATIVE]
HttpKind = Literal[
    "systemone", "decisionnode", "openai_decisions", "chat_logprobs", "chat_stated", "anthropic"
]


@dataclass(frozen=True)
class Provider:
    base_url: str
    path: str
    key_env: str
    price_per_million: float | None = None
    headers: dict[str, str] = field(default_factory=dict)


PROVIDERS: dict[str, Provider] = {
    "systemone": Provider("https://api.typesafe.ai", "/v1/systemone", "TYPESAFE_API_KEY", 0.042),
    "decisionnode": Provider("https://api.decisionnode.com", "/v1/decide", "DECISIONNODE_API_KEY"),
    "openai_decisions": Provider("https://api.openai.com", "/v1/decisions", "OPENAI_API_KEY", 0.1),
    "chat_logprobs": Provider("https://api.openai.com", "/v1/chat/completions", "OPENAI_API_KEY"),
    "chat_stated": Provider("https://api.openai.com", "/v1/chat/completions", "OPENAI_API_KEY"),
    "anthropic": Provider(
        "https://api.anthropic.com",
        "/v1/messages",
        "ANTHROPIC_API_KEY",
        headers={"anthropic-version": "2026-10-21"},
    ),
}
_STATING = ("chat_stated", "anthropic")
_GREEDY = {"temperature": 0, "top_p": 0, "top_k": 1}


@dataclass(frozen=True)
class HttpModel:
    kind: HttpKind
    model: NotBlank
    base_url: str | None = None
    url: str | None = None
    key_env: str | None = None
    wording: str | None = None
    approval: bool | None = None
    concurrency: Annotated[int, between(1, 512)] = 16
    requests_per_second: PositiveFloat | None = None
    timeout: PositiveFloat = 30
    retries: Annotated[int, between(0, 20)] = 4
    price_per_million: Price | None = None
    output_price_per_million: Price = 0
    max_cost: PositiveFloat | None = None
    body: dict[str, Any] = field(default_factory=dict)
    omit: tuple[str, ...] = ()
    questions_per_request: PositiveInt | None = None
    key_header: Literal["Authorization", "api-key", "x-api-key"] = "Authorization"
    prompt_format: Literal[1, 2] = 2
    prompt: NotBlank | None = None
    system: NotBlank | None = None
    prompt_text: str | None = None
    system_text: str | None = None
    """The texts of the files `prompt` and `system`, which are read with the study."""
    grades: tuple[int | str, ...] = ()
    confidence_order: tuple[int | str, ...] = ()
    samples: Annotated[int, between(1, 32)] = 1

    def __post_init__(self) -> None:
        require(not (self.url and self.base_url), "give base_url or url, not both.")
        try:
            parts = urlsplit(self.endpoint)
            fits = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            raise NullbandError("the address is not a valid URL.") from None
        require(fits, "the address must start with http:// or https:// and name a host.")
        require("@" not in parts.netloc, "the address holds credentials. Use key_env for the key.")
        require(
            self.key_env is None or (self.key_env.isidentifier() and len(self.key_env) < 64),
            "key_env is the name of an environment variable, never the key itself.",
        )
        stored = {name: getattr(self, name) for name in ("body", "model", "wording", "key_env")}
        stored |= {"the prompt": self.prompt_text, "the system prompt": self.system_text}
        stored["the address"] = [unquote(self.endpoint), parse_qs(parts.query)]
        harmless = without_keys(stored, self.key_variable)
        holder = next((name for name in stored if harmless.get(name) != stored[name]), None)
        require(
            not holder,
            f"{holder} holds a key, or a field named like one, and settings are stored and shown. "
            "Take it out, put the key in an environment variable, and name that with key_env.",
        )
        require(
            parts.scheme == "https" or self.loopback or not self.key_variable,
            "a key goes over plain HTTP only to loopback. Use https://.",
        )
        require(
            self.max_cost is None or self.price is not None,
            "max_cost needs price_per_million, to know a request's cost before it is sent.",
        )
        reserved = {"model", "state", "questions", "input", "messages"} & {*self.body, *self.omit}
        require(not reserved, f"body and omit cannot change {', '.join(sorted(reserved))}.")
        require(
            self.kind != "anthropic" or not self.price or self.output_price_per_million,
            "Anthropic charges most for what the model writes. Give output_price_per_million too.",
        )
        if self.samples > 1:
            self._check_samples()
        self._check_prompt()

    def _check_prompt(self) -> None:
        if not (self.prompt or self.prompt_text):
            for key in ("system", "system_text", "grades", "confidence_order"):
                require(not getattr(self, key), f"{key} goes with prompt, a file with your prompt.")
            return
        require(self.chat, f'kind = "{self.kind}" takes no prompt. Only a chat model does.')
        require(not self.wording, "a prompt replaces the question's text. Leave out wording.")
        require(
            self.prompt_fields,
            "the prompt names no field, so the model would never see a case. Write {text}, or "
            "another of the projection's fields, where the case goes.",
        )
        require(
            self.scale == JudgeScale() or self.kind != "chat_logprobs",
            'grades and confidence_order are for a stated answer, as with kind = "chat_stated".',
        )

    @property
    def scale(self) -> JudgeScale:
        return JudgeScale(tuple(map(str, self.confidence_order)), tuple(map(str, self.grades)))

    def without_own_words(self) -> Self:
        """The same model, for a question that its user did not word."""
        return replace(
            self,
            wording=None,
            prompt=None,
            system=None,
            prompt_text=None,
            system_text=None,
            grades=(),
            confidence_order=(),
        )

    @property
    def whole_prompt(self) -> str:
        """The user's own prompt with its system part. It is empty if there is none."""
        return "\n".join(filter(None, (self.system_text, self.prompt_text)))

    def _check_samples(self) -> None:
        require(
            self.kind in _STATING,
            f'samples is for a model that states its answer, and kind = "{self.kind}" gives its '
            "probabilities in one request. Leave samples out.",
        )
        for name, value in self.body.items():
            require(
                not (name == "seed" or (name in _GREEDY and value == _GREEDY[name])),
                f"with {name} = {value} in body, every sample would be the same, and paid for. "
                f"Leave out {name}, or samples.",
            )

    @property
    def cases_at_once(self) -> int:
        """A case's samples go out together, so a crash loses no more requests than without them."""
        return max(1, self.concurrency // self.samples)

    @property
    def prompt_fields(self) -> list[str]:
        return fields_in(self.whole_prompt)

    def require_fields(self, declared: Collection[str]) -> None:
        for name in self.prompt_fields:
            require(
                name in declared,
                f"the prompt holds {{{name}}}, which is not among the projection's fields "
                f"({some(list(declared), 12)}). Declare it there, or write \\{{{name}}} to send "
                "those very characters. Nothing was sent.",
            )

    @property
    def endpoint(self) -> str:
        provider = PROVIDERS[self.kind]
        base = (self.base_url or provider.base_url).rstrip("/")
        path = provider.path.removeprefix("/v1")
        if self.url or base.endswith(path):
            return self.url or base
        return base + (path if _VERSIONED_BASE.search(urlsplit(base).path) else provider.path)

    @property
    def chat(self) -> bool:
        """Whether nullband writes a prompt for this model."""
        return self.kind in ("chat_logprobs", *_STATING)

    @property
    def host(self) -> str:
        return urlsplit(self.endpoint).netloc

    @property
    def loopback(self) -> bool:
        return is_loopback(self.endpoint)

    @property
    def _provider(self) -> Provider | None:
        """A provider's usual key and list price apply only at that provider's own address."""
        provider = PROVIDERS[self.kind]
        return provider if self.endpoint == provider.base_url + provider.path else None

    @property
    def key_variable(self) -> str | None:
        return self.key_env or (self._provider.key_env if self._provider else None)

    @property
    def price(self) -> float | None:
        """US dollars for a million input tokens, if known."""
        listed = self._provider.price_per_million if self._provider else None
        return listed if self.price_per_million is None else self.price_per_million


@dataclass(frozen=True)
class RecordedModel:
    kind: Literal["recorded"]
    file: str
    id: str = "id"
    probability: str | None = None
    confidence: str | tuple[str, ...] | None = None
    served_model: str | None = None
    model: str = "recorded"
    percent: bool = False
    skip_invalid: bool = False
    answer: str | tuple[str, ...] | None = None
    confidence_order: tuple[str, ...] = ()
    grades: tuple[str | int, ...] = ()

    def __post_init__(self) -> None:
        require(not (self.answer and self.probability), "give answer or probability, not both.")
        require(
            self.answer or not (self.confidence_order or self.grades or self.confidences[1:]),
            "confidence_order, grades and several columns of confidence are for a judge. Name the "
            "column of its verdicts in answer.",
        )
        require(
            self.confidence or not self.confidence_order,
            "confidence_order needs confidence, the column that has those words.",
        )
        require(len(set(self.answers)) == len(self.answers), "answer names a column twice.")
        _ = self.scale

    @property
    def answers(self) -> tuple[str, ...]:
        return _listed(self.answer)

    @property
    def confidences(self) -> tuple[str, ...]:
        return _listed(self.confidence)

    @property
    def scale(self) -> JudgeScale:
        return JudgeScale(self.confidence_order, tuple(map(str, self.grades)), self.percent)

    def columns(self, labels: tuple[str, ...]) -> list[str]:
        """The column of P(true), or one column for each option, or those of a judge's verdicts."""
        if self.answer:
            return list(self.answers)
        truth = labels == ("false", "true")
        name = self.probability or ("probability" if truth else "p_{option}")
        return (
            [name.replace("{option}", label) for label in labels] if "{option}" in name else [name]
        )


@dataclass(frozen=True)
class PythonModel:
    kind: Literal["python"]
    function: str
    model: str | None = None
    approval: bool = False
    confidence_order: tuple[str, ...] = ()
    grades: tuple[str | int, ...] = ()

    def __post_init__(self) -> None:
        _ = self.scale

    @property
    def scale(self) -> JudgeScale:
        return JudgeScale(self.confidence_order, tuple(map(str, self.grades)))


@dataclass(frozen=True)
class LocalModel:
    kind: Literal["local"]
    train_on: str | tuple[str, ...] | None = None
    holdout: Share = 0.5
    teacher: str | None = None
    terms_allow_training: bool = False
    features: Literal["words", "embeddings"] = "words"
    encoder: str | None = None

    def __post_init__(self) -> None:
        require(self.train_on != (), "train_on names a round or a deployment, or lists several.")
        if isinstance(self.train_on, tuple):  # It is the same model however the list is written.
            names = tuple(sorted(set(self.train_on)))
            object.__setattr__(self, "train_on", names if names[1:] else names[0])
        if self.features == "embeddings":
            object.__setattr__(self, "encoder", self.encoder or DEFAULT_ENCODER)
        require(
            self.features != "words" or not self.encoder, 'encoder needs features = "embeddings".'
        )
        require(
            self.terms_allow_training or not self.teacher,
            "some vendors' terms forbid training a model on their answers. Read yours, and if "
            "they allow it, set terms_allow_training = true.",
        )

    @property
    def learns_from(self) -> tuple[str, ...]:
        return _listed(self.train_on)


ModelEntry = HttpModel | RecordedModel | PythonModel | LocalModel


def _listed(names: str | tuple[str, ...] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) and names else tuple(names or ())


def identity(entry: ModelEntry) -> dict[str, Any]:
    """What makes an entry the same model: its answers are filed under the hash of this."""
    keys = {
        RecordedModel: ("model", "file", "probability", "answer", "confidence_order", "grades"),
        PythonModel: ("model", "function", "confidence_order", "grades"),
        HttpModel: ("model", "wording", "body", "omit", "questions_per_request", *_OWN_PROMPT),
        LocalModel: ("train_on", "holdout", "teacher", "encoder"),
    }[type(entry)]
    if isinstance(entry, HttpModel) and entry.samples > 1:
        keys += ("samples",)
    return {key: value for key in ("kind", *keys) if (value := getattr(entry, key))}


def is_pinned(requested: str, served: Sequence[str]) -> bool:
    """Whether the name asked for is a version, and the only one that answered.

    >>> is_pinned("jev-1.13.0", ["jev-1.13.0"]), is_pinned("jev-latest", ["jev-latest"])
    (True, False)
    """
    if len(set(served)) != 1 or without_provider(served[0]) != requested:
        return False
    # A gateway echoes an alias, so there only a date shows a version.
    return bool((_DATED if VIA in served[0] else _LOOKS_PINNED).search(requested))


def without_provider(served: str) -> str:
    return served.partition(VIA)[0]


def is_loopback(address: str) -> bool:
    name = urlsplit(address).hostname or ""
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def needs_approval(entry: ModelEntry) -> bool:
    if isinstance(entry, HttpModel):
        return not entry.loopback if entry.approval is None else entry.approval
    return isinstance(entry, PythonModel) and entry.approval
