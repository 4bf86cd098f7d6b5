import time
from contextlib import contextmanager

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._api import waiting
from tests.support.modules import Modules


class Clock:
    """The collection's pauses, cut short. Deadlines stay real, and generous, unless a test is `hurried`."""

    def __init__(self):
        self.pauses = []
        self._skipped, self._hurried = 0.0, False

    def monotonic(self):
        return time.monotonic() + self._skipped

    def sleep(self, seconds):
        self.pauses.append(seconds)
        if self._hurried:
            self._skipped += seconds
        else:
            time.sleep(seconds / 30)

    @contextmanager
    def hurried(self):
        """For waits that are meant to run out."""
        self._hurried = True
        try:
            yield
        finally:
            self._hurried = False


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(waiting, "time", clock)
    return clock


@pytest.fixture
def run(sim):
    return Modules(sim, wait_timeout=60)
