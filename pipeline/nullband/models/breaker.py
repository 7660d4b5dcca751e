"""Stops asking what keeps failing, and tries it again now and then."""

import time

FAILURES = 5
PAUSE_SECONDS = 2.0


class Breaker:
    """After `FAILURES` in a row it refuses all but one trial after each pause, until one passes."""

    def __init__(self) -> None:
        self._failures, self._reason, self._until = 0, "", 0.0

    def refusal(self, trial_seconds: float) -> str | None:
        """Why not to ask now. `trial_seconds` is the longest that asking can take."""
        if self._failures < FAILURES:
            return None
        if time.monotonic() < self._until:
            return f"not asked, since the latest requests failed: {self._reason}"
        self._until = time.monotonic() + trial_seconds
        return None

    def note(self, failure: str | None) -> None:
        if failure is None:
            self._failures = 0
        else:
            self._failures += 1
            self._reason, self._until = failure, time.monotonic() + PAUSE_SECONDS
