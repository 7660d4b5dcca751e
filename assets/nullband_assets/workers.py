"""Steps on Celery workers, with Redis as the broker and Postgres as Dagster's storage."""

import os
import re
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import dagster as dg
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import SQLAlchemyError

from nullband.core.errors import NullbandError, require

BROKER, POSTGRES = "NULLBAND_BROKER_URL", "NULLBAND_POSTGRES_URL"
REDELIVER = "NULLBAND_REDELIVER_SECONDS"
_REDELIVER_SECONDS = 300


def celery_steps() -> dg.ExecutorDefinition:
    """Addresses can hold passwords, so only the names of their variables are stored."""
    _require_setup()
    from dagster_celery import celery_executor

    config = {"broker": {"env": BROKER}, "backend": {"env": BROKER}, "config_source": _settings()}
    executor: dg.ExecutorDefinition = celery_executor.configured(config, name="celery")
    return executor


def shared_storage() -> dict[str, object]:
    """SQLAlchemy's default driver is not the one that dagster-postgres installs, so it is named."""
    _require_setup()
    address = re.sub(r"^postgres(ql)?://", "postgresql+psycopg2://", os.environ[POSTGRES])
    try:
        create_engine(address, poolclass=NullPool).connect().close()
    except (SQLAlchemyError, ValueError):
        raise NullbandError(f"The Postgres server in {POSTGRES} cannot be reached.") from None
    os.environ[POSTGRES] = address
    return {"storage": {"postgres": {"postgres_url": {"env": POSTGRES}}}}


def require_broker() -> None:
    from kombu.exceptions import OperationalError

    try:
        with _app().connection() as connection:
            connection.ensure_connection(max_retries=1)
    except OperationalError:
        raise NullbandError(f"The broker in {BROKER} cannot be reached.") from None


def work() -> None:
    """Take one step at a time, until stopped."""
    from dagster_celery.tasks import create_task

    from nullband_assets.heartbeat import keep_running_steps

    require_broker()
    create_task(app := _app())  # type: ignore[no-untyped-call]
    keep_running_steps(app, _redeliver_seconds())
    name = f"--hostname=nullband-{os.getpid()}@%h"
    app.worker_main(["--quiet", "worker", "--pool=solo", "--without-mingle", name])


def _require_setup() -> None:
    installed = find_spec("dagster_celery") and find_spec("dagster_postgres")
    require(installed, "executor = \"celery\" needs the extra: pip install 'nullband[celery]'")
    for name, what in ((BROKER, "redis://host:6379/0"), (POSTGRES, "postgresql://user@host/db")):
        require(os.environ.get(name), f'executor = "celery" needs {name}, such as {what}.')


def _app() -> Any:
    from dagster_celery.make_app import make_app

    addresses = dict.fromkeys(("broker", "backend"), os.environ[BROKER])
    return make_app(addresses | {"config_source": _settings()})  # type: ignore[no-untyped-call]


def _redeliver_seconds() -> int:
    seconds = os.environ.get(REDELIVER, str(_REDELIVER_SECONDS))
    require(seconds.isdecimal() and int(seconds), f"{REDELIVER} must be a number of seconds.")
    return int(seconds)


def _settings() -> Mapping[str, object]:
    """A step whose worker dies goes to another one. Every step is safe to run twice."""
    return {
        "task_acks_late": True,
        "task_reject_on_worker_lost": True,
        "worker_prefetch_multiplier": 1,
        "broker_connection_retry_on_startup": True,
        "broker_transport_options": {
            "visibility_timeout": _redeliver_seconds(),
            "unacked_restore_throttle": 1,
            "max_retries": 3,
        },
    }
