"""Waiting and retrying, with growing pauses, jitter, a deadline and progress messages."""

from __future__ import annotations

import random
import time
from typing import Callable

_PROGRESS_EVERY = 4.0
_FIRST_PAUSE = 0.02
# Polls stay under the 5 s after which Proxmox closes a connection; retries back off further, as they add load.
POLL, RETRY = 1.0, 3.0


class Waiter:
    """Starts the waits of one task. `seconds` is their default limit, and `progress` receives their messages."""

    def __init__(self, seconds: float, subject: str, progress: Callable[[str], None]) -> None:
        self.seconds = seconds
        self._subject = subject
        self._progress = progress
        self._began = self._last_report = time.monotonic()

    def wait(self, longest_pause: float = POLL, seconds: float | None = None) -> Wait:
        """Start a wait that ends after `seconds`, or else after the default limit."""
        return Wait(self, longest_pause, self.seconds if seconds is None else seconds)

    def report(self, activity: str) -> None:
        """Report what is being waited for, at most once every few seconds."""
        now = time.monotonic()
        if now - self._last_report >= _PROGRESS_EVERY:
            self._last_report = now
            self._progress(f"{self._subject}: {activity} ({now - self._began:.0f} s)")


class Wait:
    """One wait with a deadline. Call `pause` between attempts."""

    def __init__(self, waiter: Waiter, longest_pause: float, seconds: float) -> None:
        self.seconds = seconds
        self._waiter = waiter
        self._deadline = time.monotonic() + seconds
        self._longest_pause = longest_pause
        self._pause = _FIRST_PAUSE * longest_pause
        self._jitter = random.SystemRandom()  # forked workers share the state of the default generator

    def pause(self, activity: str) -> bool:
        """Sleep before another attempt and return True, or return False once the time is up."""
        left = self._deadline - time.monotonic()
        if left <= 0:
            return False
        self._waiter.report(activity)
        time.sleep(min(left, self._pause * self._jitter.uniform(0.5, 1.0)))
        self._pause = min(self._pause * 1.6, self._longest_pause)
        return True
