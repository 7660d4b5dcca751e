"""Where the server listens, and under which address people reach it."""

import errno
import ipaddress
import re
import socket
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nullband.core.errors import NullbandError, require
from nullband.study.models import is_loopback

LOOPBACK = "127.0.0.1"

_EVERY_INTERFACE = ("0.0.0.0", "::")
_PORTS = {"http": "80", "https": "443"}
_HOST = re.compile(r"(?P<name>[a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}))?")
_PUBLIC = re.compile(
    rf"(?P<scheme>https?)://(?P<host>{_HOST.pattern})(?P<prefix>(?:/[\w~-][\w.~-]*)*)/?",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class Address:
    """One that would send tokens over a network in the clear cannot be made.

    `public_url` is what people type, such as the address of a proxy that ends TLS.
    """

    host: str = LOOPBACK
    port: int = 0
    certificate: Path | None = None
    key: Path | None = None
    public_url: str | None = None

    def __post_init__(self) -> None:
        require(
            (self.certificate is None) == (self.key is None), "Give --certificate and --key both."
        )
        require(
            _is_name(self._name),
            f'"{self.host}" is not a host. Give a name or an IP address alone, such as 127.0.0.1.',
        )
        if self.public_url is not None:
            require(
                self._public and _is_name(self._public["name"].lower()),
                "--public-url must look like https://example.org or https://example.org/nullband.",
            )
            require(
                self.is_secure or is_loopback(self.public_url),
                "--public-url must begin with https://, or tokens would travel in the clear.",
            )
        require(
            self.is_secure or is_loopback(f"//{self._name}"),
            f'"{self.host}" is beyond loopback, where tokens and documents would travel in the '
            "clear. Give --certificate FILE and --key FILE, or declare the proxy that ends TLS "
            "with --public-url https://NAME.",
        )
        require(
            self._public or self.host not in _EVERY_INTERFACE,
            "On every interface, the server must be told its name. Add --public-url "
            "https://NAME:PORT, or give that name as --host.",
        )

    @cached_property
    def _public(self) -> re.Match[str] | None:
        return _PUBLIC.fullmatch(self.public_url or "")

    @cached_property
    def _name(self) -> str:
        """The host as a URL has it."""
        return f"[{self.host.lower()}]" if ":" in self.host else self.host.lower()

    @cached_property
    def scheme(self) -> str:
        if self._public:
            return self._public["scheme"].lower()
        return "https" if self.certificate else "http"

    @property
    def is_secure(self) -> bool:
        """Whether browsers reach it by TLS, so that a cookie must be Secure."""
        return self.scheme == "https"

    @cached_property
    def prefix(self) -> str:
        """What stands before every path in a link or a cookie: "" or such as "/nullband"."""
        return self._public["prefix"] if self._public else ""

    @cached_property
    def origin(self) -> str:
        """As a browser writes it, without the scheme's usual port."""
        host = self._public["host"].lower() if self._public else f"{self._name}:{self.port}"
        return f"{self.scheme}://{host.removesuffix(':' + _PORTS[self.scheme])}"

    def link(self, path: str) -> str:
        """
        >>> Address(public_url="https://Example.org:443/nullband/").link("/label/first/")
        'https://example.org/nullband/label/first/'
        """
        return self.origin + self.prefix + path

    def admits(self, host: str, origin: str | None) -> bool:
        """Whether a request with these headers is meant for us, and comes from no other site.

        The Host may have any port, so that an SSH tunnel works. It may be a loopback name even
        behind a proxy, which by default sends that, as does a health check.
        """
        if not (found := _HOST.fullmatch(host.lower())) or found["name"] not in self._names:
            return False
        return origin in (None, self.origin if self._public else f"{self.scheme}://{host}")

    @cached_property
    def _names(self) -> set[str]:
        names = {LOOPBACK, "localhost", "[::1]"}
        if self._public:
            names.add(self._public["name"].lower())
        if self.host not in _EVERY_INTERFACE:
            names.add(self._name)
        return names

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server((self.host, self.port), family=family, backlog=2048)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                problem = f"Port {self.port} is in use. Choose another with --port."
            else:
                problem = (
                    f"Cannot listen on {self._name}:{self.port}: {error.strerror}. "
                    "Choose another --host or --port."
                )
            raise NullbandError(problem) from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener


def _is_name(name: str) -> bool:
    """
    >>> [_is_name(name) for name in ("example.org", "[::1]", "[127.0.0.1:80]", "a b", "")]
    [True, True, False, False, False]
    """
    if not name.startswith("["):
        return bool(re.fullmatch(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*", name))
    try:
        ipaddress.IPv6Address(name[1:-1])
    except ValueError:
        return False
    return True
