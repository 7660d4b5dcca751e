"""Runs the monitor and publishes as a log grows, so that no label or decision waits for that."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

from nullband.core.errors import NullbandError
from nullband.deployment.deployment import Deployment
from nullband.deployment.live_monitor import monitoring
from nullband.study.study import Study

_PAUSE_SECONDS = 0.5
_PIPE_BYTES = 2**16


@contextmanager
def following(deployment: Deployment) -> Iterator[None]:
    """From the first label or halt on, a process of its own publishes.

    It ends when it has published all that it was told of and its input has closed: also
    if we are killed.
    """
    command = [sys.executable, "-P", "-m", __name__, str(deployment.study.root), deployment.name]
    quiet = subprocess.DEVNULL
    with ExitStack() as processes:

        @cache
        def publisher() -> subprocess.Popen[bytes]:
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
            )
            return processes.enter_context(process)

        def tell() -> None:
            if told := publisher().stdin:
                os.set_blocking(told.fileno(), False)
                with suppress(OSError):  # It has news enough waiting, or has died.
                    os.write(told.fileno(), b".")

        with monitoring(deployment, tell):
            yield


def _follow(root: str, name: str) -> None:
    """Once for all the news that has gathered. So decisions alone cost a server no publishing."""
    os.nice(10)
    from nullband.deployment.publishing import refresh

    while os.read(sys.stdin.fileno(), _PIPE_BYTES):
        with suppress(NullbandError, OSError):  # The page shows a fault, as does the next command.
            refresh(Deployment(Study.load(root), name))
        time.sleep(_PAUSE_SECONDS)


if __name__ == "__main__":
    _follow(*sys.argv[1:])
