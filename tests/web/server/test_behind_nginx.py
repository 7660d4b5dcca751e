"""The manual's service unit and nginx configuration, with only names, paths and ports changed."""

import os
import re
import shlex
import shutil
import ssl
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.support.commands import PROGRAM, free_port
from tests.support.deployments import Live
from tests.web.test_api import D, note

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parents[3] / "docs"
AROUND = """daemon off; master_process off; pid nginx.pid; error_log error.log info; events {}
http {
    access_log access.log; client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    include nullband.conf;
}"""


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    return found or pytest.skip(f"{name} is not installed")


def adapted(file, changes):
    text = (DOCS / file).read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, str(new))
    return text


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def nginx_in(folder, port, upstream):
    """The command that starts it."""
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test "
    request += "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    subprocess.run([program("openssl"), *request.split()], cwd=folder, check=True)
    changes = {"listen 443": f"listen 127.0.0.1:{port}", ":8400": f":{upstream}"}
    changes |= {"nullband.example.org": "127.0.0.1"}
    changes |= dict.fromkeys(("/etc/nullband/", "/var/log/nginx/"), f"{folder}/")
    (folder / "nullband.conf").write_text(adapted("nginx.conf", changes))
    (folder / "nginx.conf").write_text(AROUND)
    return [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "error.log"]


def wait_for(client, status):
    for _ in range(300):
        with suppress(httpx.TransportError):
            if client.get("/healthz").status_code == status:
                return
        time.sleep(0.1)
    pytest.fail(f"/healthz never gave {status}")


def test_a_decision_and_a_label_pass_and_no_log_holds_a_token(project, vendor, nullband, tmp_path):
    live, port, upstream = Live(project, vendor), free_port(), free_port()
    origin, folder = f"https://127.0.0.1:{port}", tmp_path / "nginx"
    folder.mkdir()
    changes = {"/opt/nullband/.venv/bin/nullband": shlex.quote(PROGRAM), "8400": upstream}
    changes |= {
        "/srv/study": shlex.quote(str(project.root)),
        "https://nullband.example.org": origin,
    }
    [line] = re.findall(r"^ExecStart=(.*)", adapted("nullband.service", changes), re.M)
    command = nginx_in(folder, port, upstream)
    trusting = ssl.create_default_context(cafile=folder / "certificate.pem")
    with (
        (folder / "journal.log").open("w") as journal,
        running(shlex.split(line), stdout=journal, stderr=journal) as server,
        running(command),
        httpx.Client(base_url=origin, verify=trusting, timeout=30, trust_env=False) as client,
    ):
        wait_for(client, 200)
        desk = nullband("token", "add", "desk", "--role", "service", study=project).out.split()[-1]
        link, ana = nullband("token", "add", "ana", "--role", "labeller", study=project).out.split()
        assert link == f"{origin}/sign-in#{ana}"
        bearer = {"Authorization": f"Bearer {desk}"}
        assert client.post(f"{D}/cases", json=note("a", 50), headers=bearer).json()["needs_person"]

        client.headers["Origin"] = origin  # From here on, as her browser does.
        signed_in = client.post("/sign-in", headers={"X-Nullband-Token": ana})
        assert "Secure" in signed_in.headers["set-cookie"]
        assert 'href="/label/live/"' in client.get("/").text
        assert client.get("/label/live/").status_code == 200
        case = client.post("/label/live/api/show", json={}).json()["case"]
        client.post("/label/live/api/label", json={"handle": case["handle"], "label": "true"})
        [row] = live.rows()
        assert (row["label"], row["labeller"]) == ("true", "ana")

        server.terminate()
        assert server.wait(30) == 0
        slip = f"/?token={ana}"  # nginx's own error would quote it.
        assert client.get(slip, headers={"Referer": origin + slip}).status_code == 502
        wait_for(client, 502)
    logs = "".join(path.read_text() for path in folder.glob("*.log"))
    assert f'"POST {D}/cases" 200' in logs and '"GET /" 502' in logs
    assert desk not in logs and ana not in logs and "token=" not in logs


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    unit = tmp_path / "nullband.service"
    unit.write_text(adapted(unit.name, {"/opt/nullband/.venv/bin/nullband": PROGRAM}))
    command = [program("systemd-analyze"), "verify", unit]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0 and unit.name not in checked.stderr, checked.stderr
