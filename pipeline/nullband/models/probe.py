"""Putting a running API to the test: the calls of a probe."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from nullband.core.errors import NullbandError
from nullband.core.question import InvalidAnswer, Question
from nullband.models.adapters import ADAPTERS, Adapter, adapter_for
from nullband.models.adapters.adapter import Parsed
from nullband.models.statuses import Declined, Transient
from nullband.privacy import Redacted
from nullband.study.models import HttpModel, without_provider

if TYPE_CHECKING:
    from nullband.models.client import Reply

TEXTS = (
    "The server is down and no customer can pay. Please fix it now.",
    "Thank you for the quick help last week. All is well.",
    "The invoice shows the wrong amount. Could someone look at it this week?",
    "The export is a little slow today, though it does finish.",
    "We present to the board tomorrow and one chart looks odd.",
    "I was charged twice, and nobody has answered my two messages.",
    "Is there a dark theme? It would be nice to have some day.",
    "The login page failed once this morning and then worked again.",
    "Our trial ends soon and I still have a question about the price.",
    "A colleague cannot open the shared folder. She has other work for now.",
    "The reminder went out with a typing error in its title.",
    "I may need the report by this evening, but I am not sure yet.",
)
QUESTIONS = (
    Question("Does this message need action today?"),
    Question("Which team should read this?", "choice", options=("Billing", "Technical", "Café")),
    Question("How upset is the writer?", "score", levels=("calm", "annoyed", "angry")),
    Question("How many problems does the writer name?", "number", min=0, max=3),
)
_PER_TYPE = 4


@dataclass(frozen=True)
class ProbeCall:
    """`test` is repeat, fields, negated or reordered; `item` is the payload's place."""

    test: str
    item: int
    adapter: Adapter
    payload: Redacted


@dataclass(frozen=True)
class Observed:
    call: ProbeCall
    reply: "Reply | None" = None
    parsed: Parsed | None = None
    fault: str | None = None


def plan_calls(
    entry: HttpModel,
    question: Question,
    payloads: Sequence[Redacted],
    harmless: Sequence[Redacted],
    repeats: int,
) -> list[ProbeCall]:
    """`question` is put to `payloads` again and again; the other types only to `harmless` ones."""
    main, plain = adapter_for(entry, question), entry.without_own_words()
    calls = [
        ProbeCall("repeat", i, main, p) for _ in range(repeats) for i, p in enumerate(payloads)
    ]
    for asked in QUESTIONS:
        if asked.type not in ADAPTERS[entry.kind].takes:
            continue
        adapters = {"fields": adapter_for(plain, asked)}
        if asked.type == "truth":
            adapters["negated"] = adapter_for(
                plain, Question("Can this message wait until after today?")
            )
        if asked.type == "choice":
            adapters["reordered"] = adapter_for(plain, replace(asked, options=asked.options[::-1]))
        for test, adapter in adapters.items():
            calls += [ProbeCall(test, i, adapter, p) for i, p in enumerate(harmless[:_PER_TYPE])]
    return calls


def make_calls(
    entry: HttpModel, calls: Sequence[ProbeCall], spent: float
) -> tuple[list[Observed], bool | None]:
    """What each call gave, and whether the version that answered can be asked for by name."""
    return asyncio.run(_make_calls(entry, calls, spent))


async def _make_calls(
    entry: HttpModel, calls: Sequence[ProbeCall], spent: float
) -> tuple[list[Observed], bool | None]:
    room = asyncio.Semaphore(entry.concurrency)

    async def observe(call: ProbeCall) -> Observed:
        reply = None
        try:
            async with room:
                reply = await client.send(call.adapter, call.payload)
            return Observed(call, reply, call.adapter.parse(reply.body, call.payload))
        except (Transient, Declined, InvalidAnswer) as error:
            return Observed(call, reply, fault=str(error))

    from nullband.models.client import Client  # Reading a saved probe needs no HTTP library.

    async with Client(entry, spent) as client:
        seen = [await observe(calls[0])]
        seen += await asyncio.gather(*map(observe, calls[1:]))
        served = next((found.reply.served for found in seen if found.reply), entry.model)
        served = without_provider(served)
        if served == entry.model:
            return seen, None
        pinned = adapter_for(replace(entry, model=served), calls[0].adapter.question)
        try:
            again = (await observe(replace(calls[0], adapter=pinned))).reply
        except NullbandError:
            return seen, False
        return seen, again is not None and without_provider(again.served) == served
