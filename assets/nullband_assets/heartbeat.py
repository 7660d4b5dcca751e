"""Keeps a step with the worker that is running it.

Redis hands a task out again once it has gone unfinished for a set time, even if its worker is
alive. So a worker keeps renewing its task's time, and only a dead worker's task grows old.
"""

import threading
import time
from contextlib import suppress
from typing import Any

from celery import signals
from kombu.exceptions import OperationalError
from redis import RedisError

_BEATS_PER_TIMEOUT = 4


def keep_running_steps(app: Any, timeout_seconds: int) -> None:
    running: dict[str, str] = {}

    def received(request: Any, **_: object) -> None:
        running[request.id] = request.message.delivery_tag

    def finished(task_id: str, **_: object) -> None:
        running.pop(task_id, None)

    def beat() -> None:
        while True:
            time.sleep(timeout_seconds / _BEATS_PER_TIMEOUT)
            if renewed := dict.fromkeys(running.copy().values(), time.time()):
                with suppress(RedisError, OperationalError, OSError), app.connection() as broker:
                    channel = broker.default_channel
                    channel.client.zadd(channel.unacked_index_key, renewed, xx=True)

    signals.task_received.connect(received, weak=False)
    signals.task_postrun.connect(finished, weak=False)
    threading.Thread(target=beat, daemon=True).start()
