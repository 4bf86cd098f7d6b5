import time
from contextlib import contextmanager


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
