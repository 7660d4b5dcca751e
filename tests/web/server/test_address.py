"""Where the server may listen, and whom it answers. Only loopback is ever bound."""

import shutil
import socket
import ssl
import subprocess

import httpx
import pytest
from fastapi import APIRouter

from nullband.core.errors import NullbandError
from nullband.web.server.address import Address
from tests.support.server import serving

PUBLIC = "https://tickets.example/nullband"

router = APIRouter()


@router.api_route("/ping", methods=["GET", "POST"])
async def ping():
    return "pong"


@pytest.fixture
def unbound(monkeypatch):
    """If a refusal were missing, the test would fail here and still bind nothing."""
    monkeypatch.setattr(Address, "listen", lambda address: pytest.fail(f"{address} would listen"))


@pytest.mark.parametrize(
    "flags, told",
    [
        ("--host 0.0.0.0", "beyond loopback"),
        ("--host ::", "beyond loopback"),
        ("--host 0", "beyond loopback"),
        ("--host 192.0.2.1", "beyond loopback"),
        ("--host localhost.example", "beyond loopback"),
        ("--host 0.0.0.0 --public-url http://localhost", "beyond loopback"),
        ("--public-url http://tickets.example", "must begin with https://"),
        ("--public-url tickets.example", "must look like"),
        ("--public-url https://tickets.example/a?b", "must look like"),
        ("--public-url https://tickets.example/..", "must look like"),
        ("--public-url http://[1]", "must look like"),
        ("--host 0.0.0.0 --certificate c.pem", "both"),
        ("--host 0.0.0.0 --certificate c.pem --key k.pem", "must be told its name"),
        ("--host 127.0.0.1:80", "not a host"),
        ("--host=", "not a host"),
    ],
)
def test_an_unsafe_or_mistyped_address_is_refused(project, nullband, unbound, flags, told):
    assert told in nullband("serve", *flags.split(), study=project.fill(3), status=2).err


def test_tls_or_a_proxy_allows_another_interface(tmp_path):
    assert Address("0.0.0.0", 80, public_url=PUBLIC).link("/") == f"{PUBLIC}/"
    own = Address("Box.example", 8443, tmp_path, tmp_path)
    assert own.link("/") == "https://box.example:8443/"
    assert own.admits("box.example:8443", "https://box.example:8443")
    assert not own.admits("box.example:8443", "http://box.example:8443")


def test_a_port_in_use_and_a_bad_certificate_are_told(project, nullband):
    project.fill(3)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "is in use" in nullband("serve", "--port", port, study=project, status=2).err
    for file in (project.root / "absent.pem", project.root / "cases.csv"):
        flags = "--port", 0, "--certificate", file, "--key", file
        result = nullband("serve", *flags, study=project, status=2)
        assert "not a certificate and its key" in result.err
        assert not result.out


def test_on_loopback_only_its_own_host_and_origin_get_in():
    with serving(None, [router]) as server:

        def status(**headers):
            reply = server.owner.post("/ping", headers=headers)
            assert "frame-ancestors 'none'" in reply.headers["content-security-policy"]
            return reply.status_code

        assert status() == status(Origin=server.origin) == 200
        assert status(Host="localhost:9", Origin="http://localhost:9") == 200  # A tunnel.
        for host in ("tickets.example", "127.0.0.1.example", "a@localhost", "[", ""):
            assert status(Host=host) in (400, 403)
        for origin in ("null", "http://127.0.0.1:9", "http://tickets.example"):
            assert status(Origin=origin) == 403
        assert status(Host="tickets.example", **{"X-Forwarded-Host": "localhost"}) == 403


def test_behind_a_proxy_the_public_address_rules():
    with serving(None, [router], public_url=PUBLIC) as server:
        public = {"Host": "tickets.example", "Origin": "https://tickets.example"}
        for path in ("/ping", "/nullband/ping"):
            assert server.owner.post(path, headers=public).json() == "pong"
        assert server.owner.post("/nullbandping", headers=public).status_code == 404
        for wrong in ({"Host": "other.example"}, {"Origin": "http://tickets.example"}):
            assert server.owner.post("/ping", headers=public | wrong).status_code == 403
        assert server.owner.post("/ping", headers={"Origin": server.origin}).status_code == 403


def test_a_prefix_cannot_be_one_of_the_servers_own_paths():
    with (
        pytest.raises(NullbandError, match="cannot begin with /ping"),
        serving(None, [router], public_url="https://tickets.example/ping"),
    ):
        pass


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_it_speaks_tls(project, nullband, tmp_path):
    certificate, key = tmp_path / "c.pem", tmp_path / "k.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext"
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), "subjectAltName=IP:127.0.0.1", *files], check=True)
    project.fill(3, rounds={"first": {}})
    secret = nullband("token", "add", "me", "--role", "owner", study=project).out.split()[-1]
    flags = "--port", 0, "--certificate", certificate, "--key", key
    server = nullband.serve("serve", *flags, study=project)
    origin = server.url.removesuffix("/")
    assert origin.startswith("https://127.0.0.1:")
    reply = httpx.post(
        f"{origin}/label/first/api/show",
        json={},
        headers={"Authorization": f"Bearer {secret}", "Origin": origin},
        verify=ssl.create_default_context(cafile=certificate),
        timeout=60,
    )
    assert reply.json()["left"] == 3
