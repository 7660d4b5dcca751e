"""Listens, and runs the app until it is stopped."""

import signal
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import uvicorn
from fastapi import APIRouter

from nullband.core.errors import NullbandError
from nullband.store.tokens import TokenStore
from nullband.web.server.address import Address
from nullband.web.server.app import make_app
from nullband.web.server.site import Site

STOP_SECONDS = 30
"""How long `serve` lets the requests in flight go on, once it is told to stop."""


def serve(
    root: Path | None,
    address: Address,
    routers: Iterable[APIRouter],
    *,
    ready: Callable[[str], None],
    front: str | None = None,
) -> None:
    """Serve until stopped. `ready` gets the address.

    Only on plain loopback does it let the owner in. Elsewhere a service's journal or a proxy's log
    would keep the secret.
    """
    with address.listen() as listener:
        site = Site(root, replace(address, port=listener.getsockname()[1]))
        server = make_server(site, routers, front=front, stop_seconds=STOP_SECONDS)
        # uvicorn raises the signal again once it has stopped, which by default would kill us.
        signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
        if root:
            TokenStore(root).remember_address(site.address.link(""))
        is_shared = address.public_url or address.certificate
        ready(site.address.link("/" if is_shared else f"/?token={site.secret}"))
        server.run([listener])


def make_server(
    site: Site, routers: Iterable[APIRouter], *, front: str | None = None, stop_seconds: int = 2
) -> uvicorn.Server:
    address = site.address
    config = uvicorn.Config(
        make_app(site, routers, front=front),
        log_level="error",
        access_log=False,  # An address can hold a token.
        lifespan="on",
        ws="none",
        proxy_headers=False,  # The declared address rules, and never what a request claims.
        server_header=False,
        timeout_graceful_shutdown=stop_seconds,
        ssl_certfile=address.certificate,
        ssl_keyfile=address.key,
    )
    try:
        config.load()
    except OSError as error:
        raise NullbandError(
            f"{address.certificate} and {address.key} are not a certificate and its key, in PEM "
            f"and readable: {error.strerror}."
        ) from None
    return uvicorn.Server(config)
