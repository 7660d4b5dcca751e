"""Anthropic's Messages API, with its own SDK as the oracle."""

import json

import anthropic
import pytest
from pytest import approx

from nullband import NullbandError
from nullband.core.question import Question
from nullband.models.findings import findings
from nullband.models.probe import QUESTIONS, make_calls, plan_calls
from nullband.study.models import HttpModel
from tests.support.chat import ask_hosted, message, payload_of

TRUTH = Question("Urgent?")
STATED = {
    "truth": (TRUTH, '{"probability": 0.9}', 0.9),
    "choice": (Question("Team?", "choice", options=("billing", "bug")), "bug", [0.1, 0.9]),
    "score": (Question("Angry?", "score", levels=("low", "high")), "low", [0.9, 0.1]),
    "number": (Question("How many?", "number", min=0, max=1), 1, [0.1, 0.9]),
}
PRICES = {"price_per_million": 1, "output_price_per_million": 5}


@pytest.fixture
def entry(vendor, monkeypatch):
    monkeypatch.setenv("KEY", "test-key")
    vendor.reply = lambda request: message("0.9")
    return lambda **more: HttpModel("anthropic", "claude-1", vendor.url, key_env="KEY", **more)


def error(status, kind, words="", **headers):
    body = {"type": "error", "error": {"type": kind, "message": words}, "request_id": "req_1"}
    return status, body, {name.replace("_", "-"): value for name, value in headers.items()}


@pytest.mark.parametrize("kind", STATED)
def test_request_is_what_the_sdk_sends_and_both_read_the_reply(entry, vendor, kind):
    question, said, p = STATED[kind]
    if kind != "truth":
        said = json.dumps({"reasoning": "It says so.", "answer": said, "confidence": 0.9})
    vendor.reply = lambda request: message(said)
    [answer] = ask_hosted(entry(), question)
    assert (answer.p, answer.served) == (approx(p), "claude-1")

    ours = vendor.requests[0]
    schema = ours["output_config"]["format"]["schema"]
    with anthropic.Anthropic(api_key="test-key", base_url=vendor.url) as sdk:
        reply = sdk.messages.create(
            model="claude-1",
            max_tokens=2048,
            system=ours["system"],
            messages=[{"role": "user", "content": ours["messages"][0]["content"]}],
            output_config={"format": {"type": "json_schema", "schema": schema}},
        )
    assert vendor.requests[1] == ours
    assert vendor.paths == ["/v1/messages"] * 2
    for name in ("Authorization", "X-Api-Key", "anthropic-version", "Content-Type"):
        assert vendor.headers[0].get(name) == vendor.headers[1].get(name)
    # The SDK moves whatever the API does not enforce into a description.
    assert "description" not in json.dumps(anthropic.transform_schema(schema))
    assert anthropic.types.Message.model_validate(message(said)).content[1].text == said
    assert reply.content[1].text == said


def test_own_prompt_goes_as_it_is(entry, vendor):
    vendor.reply = lambda request: message("The answer holds up.\nVerdict: PASS")
    [answer] = ask_hosted(entry(prompt="p.txt", prompt_text="Grade {text}. PASS or FAIL?"), TRUTH)
    content = "Grade case 0. PASS or FAIL?"
    sent = {"model": "claude-1", "max_tokens": 2048}
    assert vendor.requests == [sent | {"messages": [{"role": "user", "content": content}]}]
    assert (answer.p, answer.ranked) == (1, True)


def test_effort_keeps_the_schema_and_omit_drops_it(entry, vendor):
    ask_hosted(entry(body={"output_config": {"effort": "low"}}), TRUTH)
    ask_hosted(entry(omit=("output_config",)), TRUTH)
    assert set(vendor.requests[0]["output_config"]) == {"format", "effort"}
    assert "output_config" not in vendor.requests[1]


@pytest.mark.parametrize(
    ("stop", "told"),
    [
        ("refusal", "refused"),
        ("max_tokens", "raise max_tokens"),
        ("model_context_window_exceeded", "too long"),
        ("schema_enforcement_failed", "form of the answer"),
        ("tool_use", "stopped before"),
    ],
)
def test_unfinished_reply_fails_and_is_paid_for(entry, vendor, stop, told):
    vendor.reply = lambda request: message("0.9", stop_reason=stop)
    [failure] = ask_hosted(entry(**PRICES), TRUTH)
    assert told in failure.error
    assert (failure.retry, failure.cost) == (False, approx(200e-6))


def test_cost_counts_the_cache_and_the_output(entry, vendor):
    usage = {"input_tokens": 10, "output_tokens": 20}
    usage |= {"cache_creation_input_tokens": 300, "cache_read_input_tokens": 4000}
    vendor.reply = lambda request: message("0.9", usage=usage)
    assert ask_hosted(entry(**PRICES), TRUTH)[0].cost == approx(4410e-6)
    with pytest.raises(NullbandError, match="output_price_per_million"):
        entry(price_per_million=1)


def test_cap_holds_when_every_reply_is_as_long_as_it_may_be(entry, vendor):
    usage = {"input_tokens": 100, "output_tokens": 2048}
    vendor.reply = lambda request: message("0.9", usage=usage if vendor.requests[1:] else None)
    kept = []
    with pytest.raises(NullbandError, match="spending cap"):
        ask_hosted(entry(max_cost=0.05, **PRICES), TRUTH, 40, kept=kept)
    assert 0.03 < sum(answer.cost for answer in kept) <= 0.05


@pytest.mark.parametrize(
    ("first", "requests"),
    [
        (error(529, "overloaded_error", retry_after_ms="1"), 2),
        (error(400, "api_error", x_should_retry="true", retry_after_ms="1"), 2),
        (error(500, "api_error", x_should_retry="false"), 1),
    ],
)
def test_retries_as_the_sdk_does(entry, vendor, first, requests):
    vendor.reply = lambda request: message("0.9") if vendor.requests[1:] else first
    [outcome] = ask_hosted(entry(), TRUTH)
    assert len(vendor.requests) == requests
    assert outcome.p == 0.9 if requests == 2 else outcome.retry


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (error(401, "authentication_error"), "refused the key"),
        (error(402, "billing_error"), "no credit"),
        (error(404, "not_found_error", "model: claude-1"), "does not know the model"),
        (error(400, "invalid_request_error", "temperature: Extra inputs"), '"temperature"'),
        (error(400, "invalid_request_error", "output_config.format: not supported"), "omit"),
    ],
)
def test_fault_of_the_entry_stops_after_one_request(entry, vendor, reply, told):
    vendor.reply = lambda request: reply
    with pytest.raises(NullbandError, match=told):
        ask_hosted(entry(), TRUTH, 5)
    assert len(vendor.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [
        error(413, "request_too_large"),
        error(400, "invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"),
        error(400, "invalid_request_error", "input length and `max_tokens` exceed context limit"),
    ],
)
def test_long_input_fails_its_case_only(entry, vendor, reply):
    vendor.reply = lambda request: reply
    [failure] = ask_hosted(entry(), TRUTH)
    assert (failure.error, failure.retry) == ("the input is too long for the model", False)


def test_probe_finds_no_fault_in_a_reply_with_thinking(entry, vendor):
    def reply(request):
        fields = request["output_config"]["format"]["schema"]["properties"]
        if "answer" not in fields:
            return message('{"probability": 0.5}')
        answer = min(fields["answer"].get("enum", [1]))
        return message(json.dumps({"reasoning": "So.", "answer": answer, "confidence": 0.9}))

    vendor.reply, model, texts = reply, entry(), [payload_of("Hello")]
    seen, pin = make_calls(model, plan_calls(model, QUESTIONS[0], texts, texts, 2), 0)
    checks = findings(model, seen, pin, cutoff=0.5, published_sd=None)["checks"]
    observed = [check["observed"] for check in checks if " reply" in check["check_name"]]
    assert observed == ["all present and valid"] * 4
