"""Which tests are slow, and what keeps the others quick.

`make test` runs the quick tests, and `make test-slow` runs the rest. A test is slow if it has the
mark `slow`, uses a browser or the public data sets, starts a process, or runs a Dagster job. The
mark `quick` keeps such a test in `make test`.
"""

import inspect
import os
import re
import shutil
from functools import cache
from pathlib import Path

_SLOW_FIXTURES = {"browser", "page", "shared"}
_SLOW_CALLS = re.compile(
    r"\bsubprocess\.|\bnullband\.(start|serve)\("  # A process.
    r'|\b(launch|execute_in_process|execute_job)\(|\bnullband\(\s*"(run|demo)"'  # A Dagster job.
)
_MEMORY, _ROOM_NEEDED = Path("/dev/shm"), 2**31


def is_slow(test):
    if test.get_closest_marker("quick") or not hasattr(test, "function"):
        return False
    if _SLOW_FIXTURES.intersection(test.fixturenames):
        return True
    return any(
        _has_slow_call(test.module, name) for name in (test.originalname, *test.fixturenames)
    )


@cache
def _has_slow_call(module, name):
    """Whether the module's function of that name, or one that it calls, makes a slow call."""
    found = inspect.unwrap(getattr(module, name, None))
    if not inspect.isfunction(found) or found.__module__ != module.__name__:
        return False
    return bool(_SLOW_CALLS.search(inspect.getsource(found))) or any(
        _has_slow_call(module, called) for called in found.__code__.co_names if called != name
    )


def use_one_thread():
    """Each core already has a test process. Call this before polars and numpy are imported."""
    for name in ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")


def keep_files_in_memory():
    """A round syncs some forty files, which costs nothing in a folder that is held in memory."""
    if os.access(_MEMORY, os.W_OK) and shutil.disk_usage(_MEMORY).free > _ROOM_NEEDED:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(_MEMORY))
