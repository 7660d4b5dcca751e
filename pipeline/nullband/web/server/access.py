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
from starlette.types import ASGIApp, Receive, Scope, Send

from nullband.web.server.site import site_of

Role = Literal["owner", "labeller", "service", "anyone"]
""""anyone" is the role of a caller with no valid token."""

TOKEN_HEADER = "X-Nullband-Token"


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


def _named_roles(dependant: Dependant) -> Iterator[frozenset[Role]]:
    for inner in dependant.dependencies:
        if isinstance(inner.call, _Allowed):
            yield inner.call.roles
        yield from _named_roles(inner)


class RoleCheck:
    """Stands before one route, so that a refused caller's body is never read."""

    def __init__(self, app: ASGIApp, roles: frozenset[Role]) -> None:
        self._app, self._roles = app, roles

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller = scope["caller"] = _identify(HTTPConnection(scope))
        if caller.role not in self._roles and "anyone" not in self._roles:
            raise self._refusal(caller)
        await self._app(scope, receive, send)

    def _refusal(self, caller: Caller) -> HTTPException:
        if caller != _NOBODY:
            return HTTPException(403, f"The token of a {caller.role} does not reach this.")
        if "service" in self._roles:
            told = "Send a valid token, in the header Authorization: Bearer SECRET."
            return HTTPException(401, told, {"WWW-Authenticate": "Bearer"})
        return HTTPException(403, "Open the whole address that nullband printed in the terminal.")


def _identify(request: HTTPConnection) -> Caller:
    given = _secret_in(request)
    if secrets.compare_digest(given.encode(), site_of(request).secret.encode()):
        return _OWNER
    return _NOBODY


def _secret_in(request: HTTPConnection) -> str:
    """A program sends it as a bearer. A page has it in its address, and posts it in a header."""
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return secret.strip()
    if request.scope["method"] == "POST":
        return request.headers.get(TOKEN_HEADER, "")
    return request.query_params.get("token", "")
