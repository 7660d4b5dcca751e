"""Where a request carries its secret.

A program sends it as a bearer. A person's link has it after "#", which a browser sends to no
server, so no proxy can log it; the sign-in page trades it for a cookie that no script can read.
Only the secret that a server on loopback prints, and that ends with it, may stand in a query.
"""

from functools import cache
from http.cookies import SimpleCookie
from pathlib import Path
from typing import Literal, NamedTuple

from starlette.requests import HTTPConnection

from nullband.core.hashing import digest
from nullband.web.server.site import Site, site_of

TOKEN_HEADER = "X-Nullband-Token"


class Credential(NamedTuple):
    secret: str
    place: Literal["bearer", "header", "query", "cookie"]


def credential_of(request: HTTPConnection) -> Credential | None:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return Credential(secret.strip(), "bearer")
    if request.scope["method"] == "POST":
        if secret := request.headers.get(TOKEN_HEADER, ""):
            return Credential(secret, "header")
    elif secret := request.query_params.get("token", ""):
        return Credential(secret, "query")
    if secret := request.cookies.get(_cookie_name(site_of(request).root), ""):
        return Credential(secret, "cookie")
    return None


def cookie_for(site: Site, secret: str) -> str:
    """The value of Set-Cookie. The cookie lasts until the browser closes.

    It is Lax so that a link in a message opens its page. The check on Origin stops foreign posts.
    """
    name = _cookie_name(site.root)
    cookie = SimpleCookie({name: secret})[name]
    cookie.update({"path": f"{site.address.prefix}/", "samesite": "Lax"})
    cookie["httponly"], cookie["secure"] = True, site.address.is_secure
    return cookie.OutputString()


@cache
def _cookie_name(root: Path | None) -> str:
    """Browsers share cookies among a host's ports, so each study has a name of its own."""
    return f"nullband-{digest(repr(root))[:12]}"
