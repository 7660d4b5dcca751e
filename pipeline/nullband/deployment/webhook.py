"""Telling a chat channel, or the user's own service, that a deployment has halted.

Such an address usually holds a secret, so it is neither stored nor shown. A message holds no
document, no case id and nothing that a model said.
"""

import asyncio
import html
import os
from datetime import UTC, datetime
from urllib.parse import urlsplit

from nullband.core.errors import UNANSWERED, NullbandError, require
from nullband.core.files import locked
from nullband.core.rows import Row
from nullband.core.summary import Summary
from nullband.deployment.deployment import Deployed, Deployment
from nullband.store.decision_log import Log
from nullband.study.models import is_loopback

TRIES = 5
_TIMEOUT_SECONDS = 20
_DISCORD_CHARACTERS = 2000
_HOSTS = {
    "slack": (".slack.com", ".slack-gov.com"),
    "discord": (".discord.com", ".discordapp.com"),
    "teams": (".webhook.office.com", ".logic.azure.com", ".powerplatform.com"),
}


def announce_halt(deployed: Deployed, log: Log, summary: Summary, *, again: bool = True) -> None:
    """Once a run, until a call about this halt has got through or `TRIES` have failed.

    Without `again`, only if no call has been tried. A server and a run may both see the halt.
    """
    deployment = deployed.deployment
    with locked(deployment.study.scratch(f"locks/webhook.{deployment.name}")):
        if again or log.last("halt", "webhook_failed") == log.halt:
            _announce(deployed, log, summary)


def _announce(deployed: Deployed, log: Log, summary: Summary) -> None:
    deployment, halt = deployed.deployment, log.halt
    if not deployment.settings.webhook_env or not halt or log.last("halt", "webhook") != halt:
        return
    mend = f"Mend it, and try it with: nullband verify {deployment.name} --test-webhook"
    failed = sum(event.number > halt.number for event in log.events("webhook_failed"))
    if failed >= TRIES:
        summary.notes.append(f"The webhook was never told of the halt of {deployed.key}. {mend}")
        return
    try:
        address = _address(deployment)
    except NullbandError as error:
        summary.add_problem(error)
        return
    text = f"nullband: {deployed.key} sends every case to review. {halt.detail['why']}"
    facts = {"question": deployed.name, "cause": halt.detail["cause"], "time": halt.time}
    if not (fault := _call(deployment, address, text, facts)):
        log.record("webhook", halt=halt.number)
        return
    log.record("webhook_failed", halt=halt.number, fault=fault)
    then = (
        "The next run calls it again." if failed + 1 < TRIES else f"That was the last try. {mend}"
    )
    summary.add_problem(NullbandError(f"{fault} {then}", UNANSWERED))


def send_test(deployment: Deployment) -> str:
    """Gives the format that was sent."""
    name, address = deployment.name, _address(deployment)
    text = f"nullband: this is a test. If {name} halts, a message will come here."
    facts = {"question": None, "cause": "test", "time": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"}
    if fault := _call(deployment, address, text, facts):
        raise NullbandError(f"{fault} Check its address and webhook_format.", UNANSWERED)
    return deployment.settings.webhook_format or format_of(address)


def format_of(address: str) -> str:
    """
    >>> format_of("https://discord.com/api/webhooks/1/a"), format_of("https://example.org/hook")
    ('discord', 'json')
    """
    parts = urlsplit(address)
    host = f".{parts.hostname}"
    found = next((name for name, endings in _HOSTS.items() if host.endswith(endings)), "json")
    return "slack" if found == "discord" and parts.path.endswith("/slack") else found


def _address(deployment: Deployment) -> str:
    variable = deployment.settings.webhook_env
    require(variable, f"[deployments.{deployment.name}] has no webhook. Set webhook_env there.")
    address = os.environ.get(variable or "", "").strip()
    try:
        usable = address.startswith(("https://", "http://")) and urlsplit(address).hostname
    except ValueError:
        usable = False
    require(
        usable,
        f"The webhook cannot be called: set {variable} to its address, starting with https://.",
    )
    return address


def _body(format_: str, text: str, facts: Row) -> Row:
    """An option's name is in the text, and must not be able to call on a whole channel."""
    if format_ == "discord":
        return {"content": text[:_DISCORD_CHARACTERS], "allowed_mentions": {"parse": []}}
    if format_ == "slack":
        return facts | {"text": html.escape(text, quote=False)}
    if format_ == "teams":
        card = {
            "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
            "type": "AdaptiveCard",
            "version": "1.2",
            "body": [{"type": "TextBlock", "text": text, "wrap": True}],
        }
        attached = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
        return facts | {"text": text, "type": "message", "attachments": [attached]}
    return facts | {"text": text}


def _call(deployment: Deployment, address: str, text: str, facts: Row) -> str | None:
    """Gives what went wrong, if anything did."""
    import aiohttp

    settings = deployment.settings
    format_ = settings.webhook_format or format_of(address)
    body = _body(format_, text, {"deployment": deployment.name} | facts)

    async def post() -> int:
        timeout = aiohttp.ClientTimeout(total=_TIMEOUT_SECONDS)
        async with (
            aiohttp.ClientSession(timeout=timeout, trust_env=not is_loopback(address)) as session,
            session.post(address, json=body, allow_redirects=False) as reply,
        ):
            return reply.status

    try:
        if 200 <= (status := asyncio.run(post())) < 300:
            return None
        fault = f"answered with status {status}"
    except (aiohttp.ClientError, OSError, ValueError):
        fault = "could not be reached"
    return f"The webhook in {settings.webhook_env} {fault}."
