"""The proxy on the way to a model, and what a failure to connect means.

A proxy's address can hold a password, so messages name only the variable that it comes from.
"""

import urllib.request

import aiohttp

from nullband.core.errors import UNANSWERED, NullbandError, require
from nullband.models.statuses import PROXY_LOGIN, Transient
from nullband.study.models import HttpModel


def proxy_for(entry: HttpModel) -> str | None:
    if entry.loopback or urllib.request.proxy_bypass(entry.host):
        return None
    if not (proxy := urllib.request.getproxies().get(_scheme(entry))):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    require(
        proxy.lower().startswith(("http://", "https://")),
        f"{_variable(entry)} names a proxy that is not an HTTP proxy. Name one that is, or add "
        f"{entry.host} to NO_PROXY.",
    )
    return proxy


def failure(
    error: aiohttp.ClientConnectorError | aiohttp.ClientHttpProxyError,
    entry: HttpModel,
    *,
    reached: bool,
) -> Transient | NullbandError:
    """`reached` says that the model has replied in this run, so an outage may soon pass."""
    check_proxy = f"Check {_variable(entry)}, or add the host to NO_PROXY"
    match error:
        case aiohttp.ClientHttpProxyError(status=407):
            why, remedy, passing = "the proxy wants a login (HTTP 407)", PROXY_LOGIN, False
        case aiohttp.ClientHttpProxyError(status=status):
            why = f"the proxy would not connect to it (HTTP {status})"
            remedy, passing = check_proxy, status >= 500
        case aiohttp.ClientProxyConnectionError():
            why, remedy, passing = "no connection to the proxy", check_proxy, True
        case aiohttp.ClientConnectorCertificateError():
            why, passing = "its TLS certificate is not trusted, or is for another name", False
            remedy = (
                "If your network or server has its own certificate authority, set SSL_CERT_FILE "
                "to that authority's certificate"
            )
        case aiohttp.ClientSSLError():
            why, passing = "the TLS handshake failed", True
            remedy = "Check in base_url that this port takes https"
        case _ if proxy_for(entry):  # Through a proxy, only the proxy's own name is looked up.
            why, remedy, passing = "no connection through the proxy", check_proxy, True
        case _:
            why, remedy, passing = "no connection", "Check base_url", True
    if reached and passing:
        return Transient(why)
    return NullbandError(
        f"{entry.host} cannot be reached: {why}. {remedy}, and run again.", UNANSWERED
    )


def _scheme(entry: HttpModel) -> str:
    return entry.endpoint.split(":")[0].lower()


def _variable(entry: HttpModel) -> str:
    return f"{_scheme(entry).upper()}_PROXY"
