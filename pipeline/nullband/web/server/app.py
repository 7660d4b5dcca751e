"""The app, made from routers. Each router is a file of this package."""

import copy
import inspect
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from fastapi import APIRouter, FastAPI
from fastapi.routing import APIRoute
from starlette.responses import Response
from starlette.routing import BaseRoute, request_response
from starlette.types import ASGIApp

from nullband.core.errors import require
from nullband.web.server.access import Callers, RoleCheck, depends_on_roles_alone, roles_of
from nullband.web.server.faults import tell_faults
from nullband.web.server.guards import Paths, SameSite
from nullband.web.server.site import Site
from nullband.web.server.timing import Timing, request_seconds


def make_app(site: Site, routers: Iterable[APIRouter], *, front: str | None = None) -> FastAPI:
    """With `front`, the page at that path is also at "/"."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await site.aclose()

    app = FastAPI(
        title="nullband",
        lifespan=lifespan,
        openapi_url=None,  # FastAPI's own route for it would ask for no token.
        redirect_slashes=False,  # Its redirects know nothing of a proxy.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.site = site
    callers, own = Callers(site), [route for router in routers for route in router.routes]
    routes = [_checked(route, callers, remembers=front is None) for route in own]
    _require_own_prefix(site.address.prefix, routes)
    app.router.routes.extend(routes)
    tell_faults(app)
    # The last one added is the first to see a request.
    app.add_middleware(Paths, site.address.prefix, front)
    app.add_middleware(SameSite, site.address)
    app.state.request_seconds = request_seconds()
    app.add_middleware(Timing, app.state.request_seconds)
    return app


def _require_own_prefix(prefix: str, routes: list[APIRoute]) -> None:
    """Or it could not be told whether a proxy has taken the prefix off."""
    if prefix:
        first = prefix.split("/")[1]
        require(
            all(route.path.split("/")[1] != first for route in routes),
            f"The path of --public-url cannot begin with /{first}, which the server uses itself. "
            "Choose another, such as /nullband.",
        )


def _checked(route: BaseRoute, callers: Callers, *, remembers: bool) -> APIRoute:
    if not isinstance(route, APIRoute):
        raise TypeError(f"{route} cannot name its roles. Give make_app a router of plain routes.")
    checked = copy.copy(route)
    checked.app = RoleCheck(_handler(route), roles_of(route), callers, remembers=remembers)
    return checked


def _handler(route: APIRoute) -> ASGIApp:
    """A function from a request to a response is called as it is, which saves FastAPI's search."""
    own = inspect.signature(route.endpoint)
    is_plain = list(own.parameters) == ["request"] and own.return_annotation is Response
    if is_plain and depends_on_roles_alone(route):
        return request_response(route.endpoint)
    return route.app
