"""`nullband ui`: Dagster's web interface on loopback."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from nullband.core.errors import NullbandError
from nullband.study.study import Study
from nullband_assets.deployments import deployment_definitions
from nullband_assets.instance import open_instance
from nullband_assets.monitors import monitor_definitions

_GRACE_SECONDS = 20


def serve_ui(study: Study, port: int, ready: Callable[[str], None]) -> int:
    """Until Ctrl-C or SIGTERM. `dagster dev` ignores the latter, so it gets a group of its own."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise NullbandError(f"Port {port} is in use. Choose another with --port.") from None
    for named in study.settings.monitors.items():  # A fault is told here, and not in a trace.
        monitor_definitions(*named)
    for name in study.settings.deployments:
        deployment_definitions(study, name)
    open_instance(study).dispose()
    command = [sys.executable, "-m", "dagster", "dev", "-m", "nullband_assets.definitions"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--log-level", "warning"]
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    child = subprocess.Popen(
        command,
        cwd=os.environ["DAGSTER_HOME"],
        stdout=sys.stderr,
        env=os.environ | {"PYTHONWARNINGS": "ignore"},
        start_new_session=True,
    )
    try:
        ready(f"http://127.0.0.1:{port}")
        return child.wait()
    except KeyboardInterrupt:
        child.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            child.wait(_GRACE_SECONDS)
        return 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
