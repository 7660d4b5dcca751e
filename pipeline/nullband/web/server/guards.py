"""What every request passes first: other web pages can neither read ours nor post to them."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nullband.web.server.address import Address
from nullband.web.server.faults import refusal

_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
        b"img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        b"frame-ancestors 'none'",
    ),
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"strict-origin"),  # An address can hold the printed secret.
    (b"x-content-type-options", b"nosniff"),
]
_ELSEWHERE = (
    "The request's Host or Origin is not this server's. Open the address that nullband printed. "
    "Behind a proxy, declare its address with: nullband serve --public-url URL"
)


class SameSite:
    """Checks Host and Origin, and adds the security headers that a response does not set itself."""

    def __init__(self, app: ASGIApp, address: Address) -> None:
        self._app, self._address = app, address

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = dict(headers := message.get("headers", ()))
                message["headers"] = [*headers, *(pair for pair in _HEADERS if pair[0] not in own)]
            await send(message)

        headers = Headers(scope=scope)
        is_ours = self._address.admits(headers.get("host", ""), headers.get("origin"))
        app = self._app if is_ours else refusal(headers, 403, _ELSEWHERE)
        await app(scope, receive, send_guarded)


class Paths:
    """Routes see their own path, whether or not a proxy took its prefix off.

    With `front`, a page's path such as "/label/first/", that page is also at "/".
    """

    def __init__(self, app: ASGIApp, prefix: str, front: str | None) -> None:
        self._app, self._prefix, self._front = app, prefix, front

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = scope["path"]
            if self._prefix and f"{path}/".startswith(f"{self._prefix}/"):
                path = path.removeprefix(self._prefix) or "/"
            if self._front and (path == "/" or path.startswith("/api/")):
                path = self._front + path[1:]
            scope["path"] = path
        await self._app(scope, receive, send)
