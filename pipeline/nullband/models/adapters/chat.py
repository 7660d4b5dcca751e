"""Chat models on any OpenAI-compatible server."""

import math
import re
from collections.abc import Sequence
from functools import cached_property
from string import ascii_uppercase
from typing import ClassVar, Self

from nullband.core.question import InvalidAnswer, probability
from nullband.core.values import fold
from nullband.models.adapters.adapter import REFUSED, Json, Parsed, ServerFault
from nullband.models.adapters.prompted import Prompted, Stated, Written
from nullband.privacy import Redacted

_LISTED = 20
_LEAST_MASS = 0.05
_LIMITS = {"max_tokens", "max_completion_tokens"}
_LEAST_OPENAI_LIMIT = 16
_OPENAI_MODEL = re.compile(r"(^|[/:])(gpt-\d|o\d)")
_OPENAI_HOSTS = (".openai.com", ".azure.com")
_THINKING = (
    'the model spent its output on thinking; turn that off, as with reasoning_effort = "none" in '
    "body"
)

_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")  # Thai, Japanese, Chinese.
_CHARACTERS_PER_TOKEN = 4
_MARGIN = 0.9
_ALWAYS_FITS = 200  # Tokens. No server's context is this small.
_CONTEXTS = {2**power + offset for power in range(10, 21) for offset in (-1, 0, 2, 3)}
"""The usual context sizes. Ollama cuts to one of them, or to half of one and 2 or 3 tokens more."""


class _Chat(Prompted):
    envelope: ClassVar = "choices"

    def _messages(self, payload: Redacted) -> Json:
        prompt = self.prompt(payload)
        parts = {"system": prompt.system, "user": prompt.user}
        return {"messages": [{"role": r, "content": t} for r, t in parts.items() if t is not None]}

    @property
    def _openai(self) -> bool:
        entry = self.entry
        return bool(_OPENAI_MODEL.search(entry.model)) or entry.host.endswith(_OPENAI_HOSTS)

    @property
    def _openrouter(self) -> bool:
        return f".{self.entry.host}".endswith(".openrouter.ai")

    def _limit(self, tokens: int) -> Json:
        """Ollama reads only max_tokens. Recent GPT models refuse that name, and a limit of one."""
        if self.entry.prompt_format == 1:
            return {"max_completion_tokens": tokens}
        if _LIMITS & {*self.entry.body, *self.entry.omit}:
            return {}
        if self._openai:
            name = "max_tokens" if self._openrouter else "max_completion_tokens"
            return {name: max(tokens, _LEAST_OPENAI_LIMIT)}
        return {"max_tokens": tokens}

    def _was_cut(self, reply: Json, payload: Redacted) -> bool:
        tokens = (reply.get("usage") or {}).get("prompt_tokens")
        if not isinstance(tokens, int) or tokens <= 0:
            return False
        if self.entry.host.endswith(_OPENAI_HOSTS):  # These refuse a prompt that is too long.
            return False
        sent = self.prompt(payload).user if self.entry.prompt_text else payload.json
        return fills_a_context(tokens) or is_too_few(tokens, sent)

    def answer_in(self, reply: Json) -> Json:
        choice = dict(reply["choices"][0])
        filtered = choice.get("finish_reason") == "content_filter"
        message = choice.get("message") or {}
        if filtered or message.get("refusal"):
            raise InvalidAnswer(REFUSED)
        thought = message.get("reasoning") or message.get("reasoning_content")
        if thought and not message.get("content"):
            raise InvalidAnswer(_THINKING)
        return choice


class ChatLogprobs(_Chat):
    """The first token's probabilities, over Yes and No or over one letter per option."""

    takes: ClassVar = {"truth": 2, "choice": _LISTED, "score": _LISTED}

    def request(self, payload: Redacted, others: Sequence[Self] = ()) -> Json:
        """Unless it is told not to, OpenRouter also uses providers without log-probabilities."""
        body = super().request(payload, others)
        routing = body.get("provider", {})
        unchanged = self.entry.prompt_format == 1 or "provider" in self.entry.omit
        if self._openrouter and isinstance(routing, dict) and not unchanged:
            body["provider"] = {"require_parameters": True} | routing
        return body

    @property
    def _tokens(self) -> list[str]:
        truth = self.question.type == "truth"
        return ["No", "Yes"] if truth else list(ascii_uppercase[: len(self.question.labels)])

    @property
    def _instructions(self) -> str:
        if self.question.type == "truth":
            return f"{self._with_criteria()}\n\nAnswer with one word: Yes or No."
        pairs = zip(self._tokens, self.question.labels, strict=True)
        options = "\n".join(f"{letter}. {self._described(label)}" for letter, label in pairs)
        return f"{self.wording}\n{options}\n\nAnswer with one letter."

    def _body(self, payload: Redacted, asked: Sequence[Self]) -> Json:
        limits = self._limit(1) | {"logprobs": True, "top_logprobs": _LISTED}
        return self._messages(payload) | limits

    @property
    def documented(self) -> tuple[str, ...]:
        return ("message", "logprobs")

    @cached_property
    def _own_words(self) -> list[tuple[str, str]]:
        """The words that can answer the user's own prompt, each with its label."""
        question = self.question
        if question.type != "truth":
            return [(fold(label), label) for label in question.labels]
        words = {"yes", "no", "0", "1", *re.findall(r"\w\w+", fold(self.entry.whole_prompt))}
        return [(word, label) for word in words if (label := question.label(word))]

    def _masses(self, listed: list[tuple[str, float]]) -> list[float]:
        """What the listed tokens give each label. A user's own word may take several tokens."""
        if not self.entry.prompt_text:
            return [sum(p for token, p in listed if token == own.lower()) for own in self._tokens]
        masses, shared = dict.fromkeys(self.question.labels, 0.0), 0.0
        for token, p in listed:
            start = fold(token)
            labels = {label for word, label in self._own_words if _opens(start, word)}
            if len(labels) == 1:
                masses[labels.pop()] += p
            elif labels:
                shared += p
        if shared >= _LEAST_MASS:
            raise InvalidAnswer('two answers start with the same token; use kind = "chat_stated"')
        return list(masses.values())

    def _read(self, reply: Json) -> Parsed:
        content = (self.answer_in(reply).get("logprobs") or {}).get("content")
        if not content:
            raise ServerFault("the reply has no log-probabilities")
        listed = [
            (item["token"].strip().lower(), probability(math.exp(item["logprob"] - 1e-6)))
            for item in content[0]["top_logprobs"]
        ]
        found = self._masses(listed)
        if not (mass := sum(found)):
            raise InvalidAnswer("no valid answer is among the likeliest first tokens")
        if mass < _LEAST_MASS:
            raise InvalidAnswer("the valid answers together hold almost no probability")
        # An answer that is not listed has at most the least listed share, and at most what is left.
        absent = found.count(0)
        left = max(0.0, 1 - sum(p for _, p in listed)) / max(absent, 1)
        shares = [share or min(left, *(p for _, p in listed if p)) for share in found]
        stated = {
            label: s / sum(shares) for label, s in zip(self.question.labels, shares, strict=True)
        }
        return Parsed(self.question.probabilities(stated), mass=mass, bounded=absent > 0)


class ChatStated(_Chat, Stated):
    """A probability, a verdict or a grade that the model writes out."""

    def _body(self, payload: Redacted, asked: Sequence[Self]) -> Json:
        body = self._messages(payload) | self._limit(self.output_tokens)
        if self.schema:
            described = {"name": "answer", "strict": True, "schema": self.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": described}
        return body

    @property
    def documented(self) -> tuple[str, ...]:
        return ("message",)

    def _written(self, reply: Json) -> Written:
        choice = self.answer_in(reply)
        return Written(choice["message"]["content"] or "", choice.get("finish_reason") != "length")


def _opens(token: str, word: str) -> bool:
    """A single letter, such as "I", opens too many other words. A digit does not."""
    return token == word or (word.startswith(token) and (len(token) > 1 or token.isdigit()))


def is_too_few(tokens: int, prompt: str) -> bool:
    """Whether the server read only part of the prompt, as Ollama does without an error.

    Tokenizers spend a token or more on each word, so a smaller count means a cut.

    >>> is_too_few(500, "word " * 2000), is_too_few(2100, "word " * 2000)
    (True, False)
    """
    words = sum(any(map(str.isalnum, word)) for word in prompt.split())
    least = _MARGIN * max(words, len(_UNSPACED.findall(prompt)) / _CHARACTERS_PER_TOKEN)
    return least > max(tokens, _ALWAYS_FITS)


def fills_a_context(tokens: int) -> bool:
    """This finds a small cut too. A whole prompt has such a length only by rare chance."""
    return tokens in _CONTEXTS
