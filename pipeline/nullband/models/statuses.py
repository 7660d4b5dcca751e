"""What an HTTP error means for the case and for the run.

A server's own words are matched here and never passed on: they can echo a key or a document.
"""

import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from nullband.core.errors import UNANSWERED, NullbandError
from nullband.models.adapters.adapter import REFUSED, TOO_LONG, Json
from nullband.study.models import HttpModel

PROXY_LOGIN = "Put your name and password in the proxy's address, in HTTPS_PROXY or HTTP_PROXY"
_TOO_LONG = {"max_tokens_exceeded", "context_length_exceeded", "exceed_context_size_error"}
_REFUSALS = {
    "refusal_error",
    "content_filter",
    "content_policy_violation",
    "invalid_prompt",
    "flagged_input",
}
_SPENT = {"billing_error", "key_spend_cap_reached", "insufficient_quota", "3036"}
_PARAMETERS = {"max_tokens", "max_completion_tokens", "temperature", "reasoning_effort"}
_CHAT_REFUSALS = {
    "top_logprobs": "lists fewer tokens than were asked for. Set body = { top_logprobs = 5 }",
    "logprobs": "gives no log-probabilities for this model. On GPT-5.1 and later, set body = "
    '{ reasoning_effort = "none" }. Otherwise choose another model, or kind = "chat_stated"',
    "response_format": 'refused the schema for its reply. Set omit = ["response_format"]',
    "output limit": "reached the output limit before it answered. Raise max_completion_tokens "
    "with body, or turn the model's reasoning off",
    "output_config": "refused the output_config. For a model without structured output, set omit = "
    '["output_config"]',
}
# What comes as a plain 400 from some servers, with only its words to tell.
_TOO_LONG_WORDS = re.compile(
    r"maximum (context|model) length|(prompt|input) is too long|input token count.{0,40}exceeds"
    r"|input length and .{0,20} exceed context limit"
)
_SPENT_WORDS = re.compile(
    r"credit balance is too low|insufficient (balance|credit|funds)|api usage limits"
    r"|billing hard limit|enable billing"
)
_DEAD_KEY_WORDS = re.compile(
    r"api.key (is |has )?(not valid|not found|invalid|expired)|(valid|incorrect) api.key"
    r"|organization has been disabled"
)
_NAMED_FIRST = re.compile(r"`?(max_tokens|temperature|top_p|top_k|thinking|seed)\b")
"""Anthropic names a refused setting only at the start of its message."""
_UNKNOWN_MODEL = re.compile(
    r"(unknown|invalid|no such|not a valid) model|model.{0,80}not (found|exist)"
)


class Transient(Exception):
    """Worth asking again. `crowded` slows the whole run, for `wait` seconds if the server says.

    Unless `in_this_run`, the server has asked for no retry, so it is left to the next run.
    """

    def __init__(self, reason: str, *, crowded: bool = False, wait: float | None = None) -> None:
        super().__init__(reason)
        self.crowded, self.wait, self.in_this_run = crowded, wait, True


class Declined(Exception):
    """This case fails. Unless `specific`, the fault may lie with the settings instead."""

    def __init__(self, reason: str, *, specific: bool = True) -> None:
        super().__init__(reason)
        self.specific = specific


def meaning(status: int, body: Json, headers: Mapping[str, str], entry: HttpModel) -> Exception:
    """Transient, Declined, or a NullbandError that stops the run.

    The header x-should-retry overrides the status, as in Anthropic's and OpenAI's own SDKs.
    """
    error, advice = _by_status(status, body, headers, entry), headers.get("x-should-retry")
    if isinstance(error, Transient):
        error.in_this_run = advice != "false"
    elif advice == "true":
        return Transient(f"HTTP {status}", wait=retry_after(headers))
    return error


def _by_status(status: int, body: Json, headers: Mapping[str, str], entry: HttpModel) -> Exception:
    codes, words = _details(body)
    plain = words if status == 400 else ""
    if codes & _TOO_LONG or status == 413 or _TOO_LONG_WORDS.search(plain):
        return Declined(TOO_LONG)
    if codes & _REFUSALS:
        return Declined(REFUSED)
    if status == 402 and not codes & _SPENT and (wait := retry_after(headers)) is not None:
        return Transient("HTTP 402: asked to wait", crowded=True, wait=wait)
    if codes & _SPENT or status == 402 or _SPENT_WORDS.search(plain):
        problem = "the account has no credit or allowance left"
        return NullbandError(f"{problem} (HTTP {status}). Mend that and run again.", UNANSWERED)
    if status in (429, 529, 503):
        return Transient(f"HTTP {status}: overloaded", crowded=True, wait=retry_after(headers))
    if status in (408, 409) or status >= 500 or status < 300:
        reason = f"HTTP {status}" if status >= 300 else "the reply is not the API's JSON"
        return Transient(reason, wait=retry_after(headers))
    if status < 400:
        return NullbandError(
            f"{entry.host} redirects (HTTP {status}), and redirects are not followed. Set "
            "base_url to the final address."
        )
    if status == 407:
        return NullbandError(f"the proxy wants a login (HTTP 407). {PROXY_LOGIN}.", UNANSWERED)
    if entry.chat and status in (400, 403, 422):
        for sign, problem in _CHAT_REFUSALS.items():
            if sign in codes or sign in words:
                return NullbandError(f"{entry.host} (HTTP {status}) {problem}.")
    if status in (401, 403) or _DEAD_KEY_WORDS.search(plain):
        key = entry.key_variable
        remedy = f"Check the key in {key}." if key else "Name the key's variable with key_env."
        if entry.host.endswith(".azure.com") and entry.key_header != "api-key":
            remedy += ' An Azure API key needs key_header = "api-key".'
        return NullbandError(f"{entry.host} refused the key (HTTP {status}). {remedy}")
    first = _NAMED_FIRST.match(plain)
    if named := codes & _PARAMETERS or (first and {first[1]}):
        return NullbandError(
            f'{entry.host} refused the setting "{min(named)}" (HTTP {status}). Change it with '
            "body, or leave it out with omit."
        )
    about_model = codes & {"api_usage_error", "model_not_found", "model"}
    if status in (404, 405) or about_model or _UNKNOWN_MODEL.search(words):
        return NullbandError(
            f'{entry.host} does not know the model "{entry.model}", or this form of request '
            f"(HTTP {status}). Check the entry's model, kind and base_url."
        )
    return Declined(f"HTTP {status}: the request was refused", specific=False)


def status_within(body: Json, envelope: str) -> int | None:
    """The status of an error that came in a 200. OpenRouter sends those once a model has begun."""
    error = _choice_error(body) or (None if body.get(envelope) else body.get("error"))
    if not error:
        return None
    code = error.get("code") if isinstance(error, dict) else None
    return code if isinstance(code, int) and 400 <= code < 600 else 502


def _choice_error(body: Json) -> object:
    match body.get("choices"):
        case [{"error": error}, *_]:
            return error
    return None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds, from retry-after-ms or from Retry-After as a number or a date."""
    for name, scale in (("retry-after-ms", 1000), ("Retry-After", 1)):
        try:
            if math.isfinite(seconds := float(headers.get(name, "")) / scale):
                return max(0.0, seconds)
        except ValueError:
            continue
    try:
        return max(
            0.0, parsedate_to_datetime(headers.get("Retry-After", "")).timestamp() - time.time()
        )
    except (ValueError, OverflowError):
        return None


def _details(body: Json) -> tuple[set[str], str]:
    """The error's codes and its message, wherever this API puts them."""
    codes, words = set(), ""
    places = [body.get(name) for name in ("detail", "error", "errors", "message")]
    for found in (*places, _choice_error(body)):
        for item in found if isinstance(found, list) else [found]:
            if isinstance(item, dict):
                codes |= {str(item.get(key)) for key in ("error_type", "type", "code", "param")}
                if isinstance(metadata := item.get("metadata"), dict):  # OpenRouter's.
                    codes |= {str(metadata.get("error_type")), *metadata.keys() & _REFUSALS}
                words += str(item.get("message", ""))[:500]
            elif isinstance(item, str):
                words += item[:500]
    return codes, words.lower()
