"""How long each request took. It is all that a request pays for the metrics."""

import time

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


def request_seconds() -> Histogram:
    return Histogram(
        "nullband_request_seconds",
        "From a request's arrival to the end of its reply.",
        ["route", "status"],
        buckets=_BUCKETS,
        registry=None,
    )


class Timing:
    """A route is named as it is declared, so nothing that a caller sends becomes a label."""

    def __init__(self, app: ASGIApp, seconds: Histogram) -> None:
        self._app, self._seconds = app, seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status = time.perf_counter(), 500

        async def send_noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, send_noted)
        finally:
            route, method = scope.get("route"), scope["method"]
            name = f"{method} {route.path}" if route and method in route.methods else "other"
            self._seconds.labels(name, status).observe(time.perf_counter() - began)
