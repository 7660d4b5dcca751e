"""Telling the user's own service that a deployment has halted.

Such an address usually holds a secret, so it is neither stored nor shown.
"""

import asyncio
import os

from nullband.core.errors import UNANSWERED, NullbandError, require
from nullband.deployment.deployment import Deployed
from nullband.store.decision_log import Event

_TIMEOUT_SECONDS = 20


def _address(variable: str) -> str:
    address = os.environ.get(variable, "").strip()
    require(
        address.startswith(("https://", "http://")),
        f"The webhook cannot be called: set {variable} to its address, starting with https://.",
    )
    return address


def call_webhook(variable: str, deployed: Deployed, halt: Event) -> None:
    """The body holds no document, no case id and nothing that a model said."""
    import aiohttp

    address = _address(variable)
    text = f"nullband: {deployed.key} sends every case to review. {halt.detail['why']}"
    body = {"deployment": deployed.deployment.name, "question": deployed.name}
    body |= {"cause": halt.detail["cause"], "time": halt.time, "text": text}

    async def post() -> int:
        timeout = aiohttp.ClientTimeout(total=_TIMEOUT_SECONDS)
        async with (
            aiohttp.ClientSession(timeout=timeout, trust_env=True) as session,
            session.post(address, json=body, allow_redirects=False) as reply,
        ):
            return reply.status

    try:
        if 200 <= (status := asyncio.run(post())) < 300:
            return
        fault = f"answered with status {status}"
    except (aiohttp.ClientError, OSError, ValueError):
        fault = "could not be reached"
    raise NullbandError(
        f"The webhook in {variable} {fault}. The next run calls it again.", UNANSWERED
    )
