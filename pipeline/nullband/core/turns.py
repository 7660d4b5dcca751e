"""Looking at a file once for all the requests that an event loop takes up together."""

import asyncio
from pathlib import Path

from nullband.core.files import signature

_SEEN: dict[asyncio.AbstractEventLoop, dict[Path, str]] = {}


def signature_this_turn(path: Path) -> str:
    """No request meets an older file than there was when it came, since it came before this turn.

    Outside a loop, it looks each time.
    """
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        return signature(path)
    if (seen := _SEEN.get(loop)) is None:
        seen = _SEEN[loop] = {}
        loop.call_soon(_SEEN.pop, loop)
    return seen.get(path) or seen.setdefault(path, signature(path))
