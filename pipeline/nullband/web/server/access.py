"""Who is calling, and which routes they may reach.

    @router.get("/things", dependencies=[allow("service")])
    async def things(request: Request) -> ...:
        caller = caller_of(request)

The owner reaches every route, and nobody else reaches one that names no role.
"""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from fastapi import Depends
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nullband.core import limits
from nullband.core.errors import NullbandError
from nullband.store.tokens import Token, TokenStore
from nullband.web.server.allowances import RateLimit, within
from nullband.web.server.credentials import Credential, cookie_for, credential_of
from nullband.web.server.site import Site, site_of

Role = Literal["owner", "labeller", "service", "anyone"]
"""A route for "anyone" reads no token, and its caller has that role."""

_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_NOT_KNOWN = "This study has no such token. Check that the secret is whole, or ask for a new one."
_OPEN_A_LINK = (
    "Open the whole address that nullband printed in the terminal, or the link that the study's "
    "owner gave you."
)


@dataclass(frozen=True)
class Caller:
    """Whoever has the secret that the server printed is an owner with no name."""

    name: str
    role: Role


_NOBODY, _OWNER = Caller("", "anyone"), Caller("", "owner")


@dataclass(frozen=True)
class _Allowed:
    roles: frozenset[Role]

    async def __call__(self, request: Request) -> Caller:
        return caller_of(request)


def allow(*roles: Role) -> Any:
    """The dependency that names a route's roles. As a parameter's, it gives the Caller."""
    return Depends(_Allowed(frozenset(roles)))


def caller_of(request: HTTPConnection) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


def roles_of(route: APIRoute) -> frozenset[Role]:
    """Where a router and its route both name roles, only those that both name count."""
    named = list(_named_roles(route.dependant))
    return (frozenset.intersection(*named) if named else frozenset()) | {"owner"}


def depends_on_roles_alone(route: APIRoute) -> bool:
    return all(isinstance(inner.call, _Allowed) for inner in route.dependant.dependencies)


def _named_roles(dependant: Dependant) -> Iterator[frozenset[Role]]:
    for inner in dependant.dependencies:
        if isinstance(inner.call, _Allowed):
            yield inner.call.roles
        yield from _named_roles(inner)


class Callers:
    """Tells who sent a request, and counts it against their rate."""

    def __init__(self, site: Site) -> None:
        self._printed = site.secret.encode()
        self._tokens = TokenStore(site.root) if site.root else None
        self._guesses = RateLimit(limits.WRONG_SECRETS_A_MINUTE, "wrong secrets")
        self._labellers = RateLimit(limits.LABELLER_REQUESTS_A_MINUTE, "requests")
        self._others = RateLimit(limits.REQUESTS_A_MINUTE, "requests")

    def identify(self, given: Credential, address: str) -> Caller:
        """A good secret is never held against its address, so a stranger can lock nobody out."""
        if secrets.compare_digest(given.secret.encode(errors="replace"), self._printed):
            self._others.spend("printed")
            return _OWNER
        if given.place == "query" or not (token := self._find(given.secret)):
            self._guesses.spend(address)
            raise _unknown(given, _NOT_KNOWN if given.place == "bearer" else _OPEN_A_LINK)
        if token.revoked:
            raise _unknown(given, "This token was revoked. Ask the study's owner for a new one.")
        rate = self._labellers if token.role == "labeller" else self._others
        rate.spend(token.sha256)
        return Caller(token.name, token.role.value)

    def _find(self, secret: str) -> Token | None:
        """A stranger is not told where the file lies."""
        try:
            return self._tokens.find(secret) if self._tokens else None
        except (NullbandError, OSError):
            told = "The server cannot read its tokens. To see why, run: nullband token list"
            raise HTTPException(503, told) from None


class RoleCheck:
    """Stands before one route, so that a refused caller's body is never read.

    With `remembers`, a browser that opens the printed address gets a cookie for the other pages.
    """

    def __init__(
        self, app: ASGIApp, roles: frozenset[Role], callers: Callers, *, remembers: bool
    ) -> None:
        self._app, self._roles, self._callers, self._remembers = app, roles, callers, remembers
        self._body_bytes = _body_limit(roles)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, scope["caller"] = HTTPConnection(scope), _NOBODY
        given = None if "anyone" in self._roles else self._credential(request)
        if given:
            address = request.client.host if request.client else ""
            caller = scope["caller"] = self._callers.identify(given, address)
            if caller.role not in self._roles:
                raise HTTPException(403, f"The token of a {caller.role} does not reach this.")
            if given.place == "query" and self._remembers:
                send = _with_cookie(send, cookie_for(site_of(request), given.secret))
        await self._app(scope, within(self._body_bytes, request.headers, receive), send)

    def _credential(self, request: HTTPConnection) -> Credential:
        if given := credential_of(request):
            return given
        if "service" in self._roles:
            told = "Send a valid token, in the header Authorization: Bearer SECRET."
            raise HTTPException(401, told, _CHALLENGE)
        raise HTTPException(403, _OPEN_A_LINK)


def _unknown(given: Credential, told: str) -> HTTPException:
    """A 401 asks for a bearer, which is of no use to a page."""
    if given.place == "bearer":
        return HTTPException(401, told, _CHALLENGE)
    return HTTPException(403, told)


def _body_limit(roles: frozenset[Role]) -> int:
    """The more callers can reach a route, the less it takes."""
    if roles & {"anyone", "labeller"}:
        return limits.PAGE_BODY_BYTES
    return limits.API_BODY_BYTES if "service" in roles else limits.UPLOAD_BYTES


def _with_cookie(send: Send, cookie: str) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message.get("headers", ()), (b"set-cookie", cookie.encode())]
        await send(message)

    return sending
