"""Locks between the processes on this machine, for writes that Proxmox does not guard with a digest."""

from __future__ import annotations

import fcntl
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

from .._model.errors import Failure
from .client import Client
from .private_files import open_private, private_path

_LONGEST_PAUSE = 0.25


def turn(client: Client, subject: str) -> AbstractContextManager[None]:
    """Lock the subject against this user's other processes for a block. A killed process releases its lock.

    Raise Failure if the lock does not become free within wait_timeout.
    """
    return _holding(client, subject, [subject], client.waiter.seconds)


def place_in_queue(client: Client, subject: str, places: int) -> AbstractContextManager[None]:
    """Hold one of several locks on the subject for a block. The wait has no limit, as each holder's work has."""
    return _holding(client, subject, [f"{subject}, place {number}" for number in range(places)], math.inf)


@contextmanager
def _holding(client: Client, subject: str, names: Sequence[str], seconds: float) -> Iterator[None]:
    """Hold the first of the named locks that becomes free within `seconds`."""
    # The name leaves out the host, as two runs may reach one cluster through different nodes.
    paths = [private_path(f"{client.connection.addresses[0].port} {name}", "lock") for name in names]
    wait = client.waiter.wait(_LONGEST_PAUSE, seconds)
    while not (held := _take_first(paths)):
        if not wait.pause(f"waiting for its turn at {subject}"):
            raise Failure(f"other tasks kept {subject} busy for {wait.seconds:g} s. Run again later.")
    path, lock = held
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            os.unlink(path)
        os.close(lock)


def _take_first(paths: Sequence[str]) -> tuple[str, int] | None:
    """Return the path and descriptor of the first lock that is free, or None."""
    for path in paths:
        lock = _take(path)
        if lock is not None:
            return path, lock
    return None


def _take(path: str) -> int | None:
    """Lock the file without waiting. Return its descriptor, or None if another process holds it."""
    lock = open_private(path)
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(lock), os.stat(path)):  # else its holder has removed it since it was opened
            return lock
    os.close(lock)
    return None
