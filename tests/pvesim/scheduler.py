"""Concurrency: jobs are threads that take turns under one monitor, and give it up only to wait.

So API code reads like a plain script, and races happen only where Proxmox would be waiting too.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Callable

from .errors import ApiError, Killed


@dataclass(eq=False)
class Job:
    """A write, a task or something the cluster does by itself."""

    direct: bool = False  # made by the test itself, so spared delays and faults
    stall: float = 0.0  # to be spent holding the first guest lock that it takes
    has_waited: bool = False
    done: bool = False
    interrupted: bool = False
    killed: bool = False
    result: Any = None
    error: Exception | None = None


class Scheduler:
    def __init__(self) -> None:
        self.monitor = threading.Condition()
        self.jobs: set[Job] = set()
        self.crashes: list[Exception] = []
        self._local = threading.local()
        self._holders: dict[str, list[bool]] = {}
        self._closed = False

    @property
    def job(self) -> Job:
        """The calling thread's job; a read has a throwaway one."""
        return getattr(self._local, "job", None) or Job()

    def spawn(self, work: Callable[[], Any], job: Job | None = None) -> Job:
        """Start a job, and return once it has ended or has to wait for the first time."""
        started = job or Job()
        self.jobs.add(started)
        threading.Thread(target=self._run, args=(started, work), daemon=True).start()
        self.monitor.wait_for(lambda: started.done or started.has_waited)
        return started

    def _run(self, job: Job, work: Callable[[], Any]) -> None:
        self._local.job = job
        with self.monitor:
            try:
                job.result = work()
            except ApiError as error:
                job.error = error
            except Killed:
                job.error = ApiError("Connection reset by peer", 596)
            except Exception as error:
                job.error = error
                self.crashes.append(error)
            finally:
                job.done = True
                self.jobs.discard(job)
                self.monitor.notify_all()

    def wait(self, ready: Callable[[], bool], seconds: float) -> bool:
        """Let others run until `ready` or the time is up. Signals arrive here."""
        job, deadline = self.job, time.monotonic() + seconds
        while True:
            if job.killed or self._closed:
                raise Killed
            if job.interrupted:
                job.interrupted = False
                raise ApiError("interrupted by signal")
            remaining = deadline - time.monotonic()
            if ready() or remaining <= 0:
                return ready()
            if not job.has_waited:
                job.has_waited = True
                self.monitor.notify_all()
            self.monitor.wait(min(remaining, 3600))

    def sleep(self, seconds: float) -> None:
        self.wait(lambda: False, seconds)

    def pause(self, seconds: Callable[[], float]) -> None:
        """A sleep that a test can cut short by lowering a switch."""
        began = time.monotonic()
        self.wait(lambda: time.monotonic() - began >= seconds(), seconds())

    def dawdle(self, seconds: float) -> None:
        """A delay that the test's own calls are spared."""
        self.sleep(0 if self.job.direct else seconds)

    @contextmanager
    def lock(self, name: str, seconds: float, timeout_text: str, shared: bool = False) -> Iterator[None]:
        holders = self._holders.setdefault(name, [])
        if not self.wait(lambda: not holders or (shared and all(holders)), seconds):
            raise ApiError(timeout_text)
        holders.append(shared)
        try:
            yield
        finally:
            holders.remove(shared)
            self.monitor.notify_all()

    def close(self) -> None:
        with self.monitor:
            self._closed = True
            self.monitor.notify_all()
